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
from semiont_jobs.readers.numerals import numeral
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.text_files import decode_text
from semiont_jobs.wire import JobWarning

MAX_DEPTH = 1000
MAX_TAGS = 1_500_000
MAX_SPAN = 100
"""The most columns that merged cells move a cell by."""
MAX_SELECTOR_TESTS = 50_000_000
"""The limit for a page's selectors times its tags. Past it, what a style sheet hides is kept."""

_UNSEEN = {"head", "title", "script", "style", "template", "noscript", "iframe", "desc", "metadata", "rp"}
_UNSEEN |= {"annotation", "annotation-xml", "noembed", "datalist", "rt", "rtc"}
_PARAGRAPHS = (
    "p h1 h2 h3 h4 h5 h6 blockquote pre table ul ol dl section article header footer nav aside main figure "
    "hr center form fieldset details dialog hgroup menu dir search listing xmp plaintext"
)
_LINES = "div li tr br dt dd caption figcaption address option optgroup summary legend textarea text marquee"
_EDGE = "\0"
"""A gap that is a space only where two words would otherwise join."""
_BREAKS = (
    dict.fromkeys(["button", "label", "select", "input", "img", "svg"], _EDGE)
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
_PROPERTIES = ("display", "visibility", "vertical-align", "top", "list-style", "list-style-type")
_STYLED = re.compile("(?i)display|visibility|super|list-style")
_NUMERALS = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}
_NAMED_NUMERALS = re.compile(r"(lower|upper)-(alpha|latin|roman)|decimal|none|disc|circle|square")
_Style = dict[str, str]


class _Label(str):
    """A list item's number, which goes before its first word. An empty one ends the item."""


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
    gap, label, tabs, is_in_row = "", "", 0, False
    for part in _parts(page.root, _sheet_styles(page)):
        if isinstance(part, int):
            tabs, is_in_row = (tabs + part, is_in_row) if part else (0, False)
        elif type(part) is _Label:
            label = part and label + part
        elif part not in _STRENGTH:
            if not parts or (tabs and is_in_row):
                gap = ""
            elif gap == _EDGE:
                gap = " " * (parts[-1][-1].isalnum() and part[0].isalnum())
            parts += [gap + "\t" * tabs + label, part]
            gap, label, tabs, is_in_row = "", "", 0, True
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
    if not style and (tag := node.tag) not in ("p", "sup"):
        return _BREAKS.get(tag, "")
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


def _number(value: str | None, default: int) -> int:
    return int(found[0]) if value and (found := re.match(r"\s*-?[0-9]{1,9}", value)) else default


def _numerals(node: Any, style: _Style, inherited: str) -> str:
    """How a list or its item is numbered, such as `lower_roman`, or "" if it is not."""
    named = _NAMED_NUMERALS.search(style.get("list-style-type") or style.get("list-style", ""))
    if named and named[1]:
        return f"{named[1]}_{named[2].replace('latin', 'alpha')}"
    if named:
        return "decimal" if named[0] == "decimal" else ""
    return _NUMERALS.get(node.attributes.get("type"), inherited)


class _Counters:
    """The numbers of list items and the columns of cells, as a walk in the page's order meets them."""

    def __init__(self) -> None:
        self._lists: dict[int, tuple[str, int, int]] = {}
        self._grid_id = self._row_id = self._row = self._column = self._width = 0
        self._merged_until: dict[int, int] = {}

    def around(self, node: Any, tag: str, style: _Style) -> tuple[list[Any], list[Any]]:
        """What goes before and after the element's content."""
        if tag == "ol":
            step = -1 if "reversed" in node.attributes else 1
            first = 1 if step > 0 else sum(child.tag == "li" for child in node.iter())
            start = _number(node.attributes.get("start"), first)
            self._lists[node.mem_id] = _numerals(node, style, "decimal"), start, step
        elif tag == "li" and (key := node.parent.mem_id) in self._lists:
            kind, number, step = self._lists[key]
            number = _number(node.attributes.get("value"), number)
            self._lists[key] = kind, number + step, step
            if style.get("display", "list-item") == "list-item" and (kind := _numerals(node, style, kind)):
                return [_Label(f"{numeral(kind, number)}. ")], [_Label()]
        elif tag == "table":
            # A table that holds another lays out the page, and has no columns to keep.
            is_outer = any(child.css_first("table") for child in node.iter())
            if not is_outer and node.attributes.get("role") != "presentation":
                self._grid_id, self._merged_until = node.mem_id, {}
        elif tag == "tr" and node.parent.parent.mem_id == self._grid_id:
            self._row_id, self._row, self._column, self._width = node.mem_id, self._row + 1, 0, 0
            return [0], [0]
        return [], []

    def place(self, node: Any, cell: dict[str, str | None]) -> int:
        """How many columns the cell is to the right of the one before it."""
        if node.parent.mem_id != self._row_id:
            return 0
        before, self._column = self._column, self._column + self._width
        while self._merged_until.get(self._column, 0) > self._row:
            self._column += 1
        self._width = max(1, min(_number(cell.get("colspan"), 1), MAX_SPAN)) if "colspan" in cell else 1
        if "rowspan" in cell:
            columns = range(self._column, min(self._column + self._width, MAX_SPAN))
            self._merged_until |= dict.fromkeys(columns, self._row + _number(cell["rowspan"], 1))
        return self._column - before


def _shown_by_control(node: Any, attributes: dict[str, str | None]) -> list[Any]:
    """What an input or a list of choices shows."""
    if node.tag == "select":
        is_open = "multiple" in attributes or _number(attributes.get("size"), 1) > 1
        chosen = node.css("option[selected]") or node.css("option")[:1]
        return list(node.iter()) if is_open else [it for option in chosen[-1:] for it in option.iter(True)]
    kind = (attributes.get("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        return ["☒" if "checked" in attributes else "☐"]
    is_blank = kind in ("hidden", "password", "file", "image", "range", "color")
    return [] if is_blank else [attributes.get("value") or ""]


def _parts(root: Any, styles: dict[int, _Style]) -> Iterator[str | int]:
    """Words, the gaps between them, and how many columns each cell moves on by. Zero is a row's edge."""
    counters = _Counters()
    stack: list[tuple[Any, int, bool, bool]] = [(root, 0, False, True)]
    while stack:
        node, depth, is_verbatim, is_visible = stack.pop()
        if depth > MAX_DEPTH:
            raise _too_deep()
        if isinstance(node, (str, int)):
            yield node
        elif node.tag == "-text":
            text = node.text_content if is_verbatim else _SPACE.sub(" ", node.text_content)
            if not is_visible:
                yield _EDGE
            elif is_verbatim or (words := text.strip(" ")) == text:
                yield text
            else:
                yield from (" " * text.startswith(" "), words, " " * text.endswith(" "))
        elif node.is_element_node and (tag := node.tag) not in _UNSEEN:
            attributes, style = node.attributes, styles.get(node.mem_id, {})
            if "style" in attributes and _STYLED.search(attributes["style"] or ""):
                with suppress(RecursionError):
                    style = style | _style(attributes["style"])
            # A page that hides all of itself does so only until its scripts have run.
            if tag in ("html", "body"):
                style = {}
            display = style.get("display", "")
            if display == "none" or attributes.get("hidden", "until-found") != "until-found":
                continue
            if tag == "dialog" and "open" not in attributes:
                continue
            if style.get("visibility", "inherit") != "inherit":
                is_visible = not _hides(style["visibility"])
            yield (gap := _gap(node, style))
            children = list(node.iter(include_text=True))
            if tag in ("input", "select") and is_visible:
                children = _shown_by_control(node, attributes)
            if display.endswith(("flex", "grid")):
                children = [part for child in children for part in (child, _EDGE)]
            if tag in ("td", "th"):
                yield counters.place(node, attributes) or ""
            elif tag in ("tr", "li", "ol", "table"):
                before, after = counters.around(node, tag, style)
                yield from before
                children += after
            is_verbatim = is_verbatim or tag in ("pre", "textarea")
            stack += [(child, depth + 1, is_verbatim, is_visible) for child in [gap, *reversed(children)]]
