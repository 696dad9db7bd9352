"""HTML, as the text that a reader sees. This runs in the parser's own process."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import tinycss2
import webencodings
from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from w3lib.encoding import html_body_declared_encoding

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import too_large
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.text_files import decode_text
from semiont_jobs.wire import JobWarning

MAX_DEPTH = 1000
MAX_TAGS = 1_500_000
MAX_SELECTOR_TESTS = 50_000_000
"""The limit for a page's selectors times its tags. Past it, what a style sheet hides is kept."""

_UNSEEN = {"head", "title", "script", "style", "template", "noscript", "iframe", "desc", "metadata", "rp"}
_UNSEEN |= {"annotation", "annotation-xml", "noembed", "datalist"}
_PARAGRAPHS = (
    "p h1 h2 h3 h4 h5 h6 blockquote pre table ul ol dl section article header footer nav aside main figure "
    "hr center form fieldset details dialog hgroup menu dir search listing xmp plaintext"
)
_LINES = "div li tr br dt dd caption figcaption address option optgroup summary legend textarea text marquee"
_EDGE = "\0"
"""A gap that is a space only where two words would otherwise join."""
_BREAKS = (
    dict.fromkeys(["rt", "button", "label", "select", "input", "img", "svg"], _EDGE)
    | dict.fromkeys(["td", "th"], "\t")
    | dict.fromkeys(_LINES.split(), "\n")
    | dict.fromkeys(_PARAGRAPHS.split(), "\n\n")
)
_STRENGTH = {gap: rank for rank, gap in enumerate(("", _EDGE, " ", "\t", "\n", "\n\n"))}
_SPACE = re.compile(r"[ \t\r\n\f]+")
_ENDING = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|me|lle|o")
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*+)[^<>]*+", re.I | re.S
)
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr|frame|html|body")
_SELF_ENDING = {"p", "li", "dt", "dd", "td", "th", "tr", "option", "optgroup"}
_PROPERTIES = ("display", "visibility", "vertical-align", "top")
_Style = dict[str, str]


def declared_encoding(data: bytes) -> str | None:
    """The older encoding that a page declares, if any."""
    declared = webencodings.lookup(html_body_declared_encoding(data) or "utf-8")
    # A page whose declaration could be read as ASCII is not UTF-16, whatever it says.
    return declared.codec_info.name if declared and not declared.name.startswith("utf-") else None


def read_html(data: bytes, media_type: str, options: ReadOptions) -> Document:
    page = _parse(decode_text(data, options.encoding or declared_encoding(data)))
    text, unread = _text(page), []
    if page.css_first("frame, iframe[srcdoc], object[data], embed[src]"):
        unread.append("its frames and embedded objects were not read")
    if not text and page.css_first("img"):
        unread.append("it holds only pictures, which were not read")
    warnings = tuple(JobWarning(code="content-not-read", message=message) for message in unread)
    return Document(text, media_type, warnings=warnings)


def visible_text(html: str) -> str:
    """What a reader of the page sees, with a blank line between paragraphs and a tab between cells."""
    return _text(_parse(html))


def is_word_ending(raised: str) -> bool:
    """Whether a superscript belongs to its word, as in 1st, and is no note's mark or exponent."""
    return bool(_ENDING.fullmatch(raised.strip()))


def _too_deep() -> DeclinedError:
    return too_large(f"it is nested deeper than the limit of {MAX_DEPTH:,} levels")


def _parse(html: str) -> LexborHTMLParser:
    if html.count("<") > MAX_TAGS:
        raise too_large(f"it has more tags than the limit of {MAX_TAGS:,}")
    _check_depth(html)
    return LexborHTMLParser(html)


def _check_depth(html: str) -> None:
    """Estimate the depth from the tags, since parsing takes time with its square."""
    stack: list[str] = []
    opened: Counter[str] = Counter()
    for tag in _TAG.finditer(html):
        name = (tag[3] or "").lower()
        is_block = _BREAKS.get(name, _EDGE) != _EDGE
        if not name or _VOID.fullmatch(name) or (tag[0].endswith("/") and not is_block):
            continue
        if tag[2] and is_block:
            while opened[name]:
                opened[last := stack.pop()] -= 1
                if last == name:
                    break
        elif tag[2]:
            if opened[name] and _BREAKS.get(stack[-1], _EDGE) == _EDGE:
                opened[stack.pop()] -= 1
        else:
            if name in _SELF_ENDING:
                while opened[name] and (stack[-1] in _SELF_ENDING or stack[-1] not in _BREAKS):
                    opened[stack.pop()] -= 1
            if not (name == "a" and opened[name]):
                stack.append(name)
                opened[name] += 1
            # The margin is for unclosed tags that the parser would close.
            if len(stack) > 3 * MAX_DEPTH:
                raise _too_deep()


def _text(page: LexborHTMLParser) -> str:
    parts: list[str] = []
    gap = ""
    for part in _parts(page.root, _sheet_styles(page)):
        if part not in _STRENGTH:
            if parts and gap == _EDGE:
                gap = " " * (parts[-1][-1].isalnum() and part[0].isalnum())
            parts += [gap if parts else "", part]
            gap = ""
        elif _STRENGTH[part] > _STRENGTH[gap]:
            gap = part
    return "".join(parts)


def _style(css: Any) -> _Style:
    return {
        found.lower_name: tinycss2.serialize(found.value).strip().lower()
        for found in tinycss2.parse_blocks_contents(css, skip_comments=True)
        if found.type == "declaration" and found.lower_name in _PROPERTIES
    }


def _hides(value: str | None) -> bool:
    return value in ("none", "hidden", "collapse")


def _rules(rules: Iterable[Any], is_conditional: bool, depth: int = 0) -> Iterator[tuple[str, _Style]]:
    """The rules that show something, and those that hide it on every screen and in every state."""
    for rule in rules:
        if rule.type == "at-rule" and rule.content and depth < 5:
            yield from _rules(tinycss2.parse_rule_list(rule.content), True, depth + 1)
        elif rule.type == "qualified-rule" and (style := _style(rule.content)):
            selector = tinycss2.serialize(rule.prelude).strip()
            if is_conditional or ":" in selector:
                style = {name: value for name, value in style.items() if not _hides(value)}
            if style:
                yield selector, style


def _sheet_styles(page: LexborHTMLParser) -> dict[int, _Style]:
    """Each element's style from the style sheets. If one rule hides it and another shows it, it is shown."""
    rules: list[tuple[str, _Style]] = []
    for sheet in page.css("style"):
        media = (sheet.attributes.get("media") or "all").strip().lower()
        is_conditional = media not in ("all", "screen") or getattr(sheet.parent, "tag", "") == "noscript"
        with suppress(RecursionError):
            rules += _rules(tinycss2.parse_stylesheet(sheet.text()), is_conditional)
    styles: dict[int, _Style] = {}
    if rules and len(rules) * len(page.css("*")) <= MAX_SELECTOR_TESTS:
        for selector, style in rules:
            with suppress(SelectolaxError):
                for node in page.css(selector):
                    known = styles.setdefault(node.mem_id, {})
                    known |= {k: value for k, value in style.items() if k not in known or not _hides(value)}
    return styles


def _gap(node: Any, style: _Style) -> str:
    display = style.get("display", "")
    if node.tag == "p" and node.parent.tag in ("td", "th"):
        return " "
    # LibreOffice raises a superscript with a negative offset.
    is_shifted = node.tag == "span" and not display and style.get("top", "").startswith("-")
    if node.tag == "sup" or style.get("vertical-align") == "super" or is_shifted:
        return "" if is_word_ending(node.text(deep=False)) else _EDGE
    if node.tag in _BREAKS or display in ("", "inline", "contents"):
        return _BREAKS.get(node.tag, "")
    return _EDGE if display.startswith("inline") else "\n"


def _parts(root: Any, styles: dict[int, _Style]) -> Iterator[str]:
    """Words, and the gaps between them."""
    stack: list[tuple[Any, int, bool, bool]] = [(root, 0, False, True)]
    while stack:
        node, depth, is_verbatim, is_visible = stack.pop()
        if depth > MAX_DEPTH:
            raise _too_deep()
        if isinstance(node, str):
            yield node
        elif node.tag == "-text":
            text = node.text_content if is_verbatim else _SPACE.sub(" ", node.text_content)
            words = [" " * text.startswith(" "), text.strip(" "), " " * text.endswith(" ")]
            yield from [_EDGE] if not is_visible else [text] if is_verbatim else words
        elif node.is_element_node and node.tag not in _UNSEEN:
            attributes, style = node.attributes, styles.get(node.mem_id, {})
            if re.search("(?i)display|visibility|super", attributes.get("style") or ""):
                with suppress(RecursionError):
                    style = style | _style(attributes["style"])
            # A page that hides all of itself does so only until its scripts have run.
            if node.tag in ("html", "body"):
                style = {}
            display = style.get("display", "")
            if display == "none" or attributes.get("hidden", "until-found") != "until-found":
                continue
            if style.get("visibility", "inherit") != "inherit":
                is_visible = not _hides(style["visibility"])
            yield (gap := _gap(node, style))
            children = list(node.iter(include_text=True))
            if node.tag == "input" and is_visible and attributes.get("type", "text") in ("text", "email"):
                children = [attributes.get("value") or ""]
            if display.endswith(("flex", "grid")):
                children = [part for child in children for part in (child, _EDGE)]
            is_verbatim = is_verbatim or node.tag in ("pre", "textarea")
            stack += [(child, depth + 1, is_verbatim, is_visible) for child in [gap, *reversed(children)]]
