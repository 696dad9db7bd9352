"""Reading a DOCX file: its XML is made into what a person sees, and then converted."""

import re
from functools import cache

from lxml import etree

from semiont_jobs.readers.declines import damaged
from semiont_jobs.readers.markup import is_word_ending
from semiont_jobs.readers.office import scans
from semiont_jobs.readers.office.controls import control_text
from semiont_jobs.readers.office.conversion import add_converted
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.drawings import descriptions, linked_text
from semiont_jobs.readers.office.package import Element, attribute, each, name_of
from semiont_jobs.readers.office.parts import Parts
from semiont_jobs.readers.office.symbols import BOXES, in_font

MAX_SEARCHES = 200
"""The most pieces of words that are looked for in the converted text. Each search may read all of it."""

_LOOKS = ("vanish", "vertAlign", "rFonts")
_ON = ("1", "true", "on")
_UNPRINTED = re.compile("[\0-\x1f\ufffe\uffff]")
_WORD = re.compile(r"[^\W_]+")


def read_docx(parts: Parts, main: str, root: Element) -> None:
    package, draft = parts.package, parts.draft
    if (body := root.find("{*}body")) is None:
        raise damaged("it has no body")
    scans.check_pages(scans.ooxml_sizes(body), draft)
    looks = {name: package.optional(name, draft) for name in package.linked(main, "styles", "numbering")}
    stories = {name: parts.xml(name) for name in package.linked(main, "footnotes", "endnotes")} | {main: root}
    styles = {attribute(style, "styleId"): style for part in looks.values() for style in each(part, "style")}
    _show_controls(parts, main, body)
    margins = parts.linked(main, "header", "footer")
    asides = [text for margin in margins for text in _asides(margin)]
    for margin in {"".join(margin.itertext()): margin for margin in margins}.values():
        body.extend(margin)
    for comment in (comment for part in parts.linked(main, "comments") for comment in part):
        body.extend(comment)
    for story in stories.values():
        _as_shown(story, styles)
        _as_runs(story)
    add_converted(package.repacked(looks | stories), "docx", draft)
    _check_words(body, draft)
    for source in (main, *package.linked(main, "header", "footer", "footnotes", "endnotes")):
        draft.add(linked_text(parts, source))
    draft.add(dict.fromkeys(asides + [text for story in stories.values() for text in _asides(story)]))


def _asides(part: Element) -> list[str]:
    """The texts that stand in attributes: WordArt, which is what a watermark is, and descriptions."""
    return [art.get("string", "") for art in each(part, "textpath")] + descriptions(part)


def _show_controls(parts: Parts, main: str, body: Element) -> None:
    """Put a run with the text of each ActiveX control where the control stands."""
    controls = each(body, "control")
    links = parts.package.links(main) if controls else {}
    for control in controls:
        if link := links.get(attribute(control, "id")):
            _add_before(control, f" {control_text(parts, link[1])} ")


def _add_before(element: Element, text: str) -> None:
    """Add a run before the one that holds the element."""
    space = _space(element)
    if text.strip() and (run := next(element.iterancestors(f"{space}r"), None)) is not None:
        run.addprevious(shown := etree.Element(f"{space}r"))
        _set_text(etree.SubElement(shown, f"{space}t"), _UNPRINTED.sub(" ", text))


def _check_words(body: Element, draft: Draft) -> None:
    """Warn if the converter passed over text, as it does in an element that it does not know."""
    text, space = draft.text, _space(body)
    etree.strip_elements(body, f"{space}del", f"{space}moveFrom", "{*}Fallback")
    written = set(" ".join(run.text or "" for run in body.iter(f"{space}t")).split())
    # Most of these are the parts of a word that is split between two runs.
    pieces = set(_WORD.findall(" ".join(written.difference(text.split()))))
    if any(piece not in text for piece in sorted(pieces, key=lambda it: (-len(it), it))[:MAX_SEARCHES]):
        draft.leave_out("passages in elements of an unknown kind")


def _space(element: Element) -> str:
    return str(element.tag).rpartition("}")[0] + "}"


def _set_text(element: Element, text: str) -> None:
    element.text = text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _as_runs(part: Element) -> None:
    """Turn symbols, form fields and the words under ruby into plain runs."""
    space = _space(part)
    for symbol in list(part.iter(f"{space}sym")):
        code = attribute(symbol, "char")
        sign = chr(int(code, 16)) if re.fullmatch("[0-9A-Fa-f]{2,4}", code) else ""
        symbol.tag, sign = f"{space}t", in_font(sign, attribute(symbol, "font"))
        _set_text(symbol, sign if sign.isprintable() else "•")
    for field in list(part.iter(f"{space}ffData")):
        _add_before(field, _field_value(field))
    for ruby in list(part.iter(f"{space}ruby")):
        for content in ruby.findall(f"{space}rubyBase//{space}r/*"):
            if name_of(content) != "rPr":
                ruby.addprevious(content)
    etree.strip_elements(part, f"{space}ruby")
    etree.strip_tags(part, f"{space}dir", f"{space}bdo")


def _field_value(field: Element) -> str:
    """What a legacy check box or drop-down shows. A text field has its value in runs."""
    own = {name_of(it): attribute(it, "val", "1") for it in field.iterfind("*/*")}
    if each(field, "checkBox"):
        return BOXES[own.get("checked", own.get("default")) in _ON]
    choices = {str(at): attribute(it, "val") for at, it in enumerate(each(field, "listEntry"))}
    return choices.get(own.get("result", own.get("default", "0")), "")


def _as_shown(part: Element, styles: dict[str, Element]) -> None:
    """Take out hidden runs, set a superscript apart from its word, and apply the symbol fonts."""
    space = _space(part)

    def value_of(setting: Element) -> str:
        is_font = setting.tag == f"{space}rFonts"
        return str(setting.get(f"{space}ascii", "") if is_font else setting.get(f"{space}val", "1"))

    @cache
    def of_style(style_id: str, name: str) -> str:
        style = styles.get(style_id)
        for _ in range(20):  # styles can be based on each other in a circle
            if style is None:
                break
            if (found := style.find(f"{{*}}rPr/{{*}}{name}")) is not None:
                return value_of(found)
            style = styles.get(attribute(style.find("{*}basedOn"), "val"))
        return ""

    @cache
    def look_of(paragraph_style: str, *settings: tuple[str, str]) -> list[str]:
        own = {tag.removeprefix(space): value for tag, value in settings}
        return [
            own.get(name) or of_style(own.get("rStyle", ""), name) or of_style(paragraph_style, name)
            for name in _LOOKS
        ]

    wanted = [space + name for name in ("rStyle", *_LOOKS)]
    for paragraph in list(part.iter(f"{space}p")):
        if not len(paragraph):
            continue
        paragraph_style = attribute(next(paragraph[0].iterchildren(f"{space}pStyle"), None), "val")
        was_raised = False
        for run in list(paragraph.iter(f"{space}r")):
            if (
                run.getparent() is not paragraph
                and next(run.iterancestors(f"{space}p"), None) is not paragraph
            ):
                continue
            looks = run.iterchildren(f"{space}rPr")
            own = [(it.tag, value_of(it)) for look in looks for it in look.iterchildren(*wanted)]
            hidden, position, font = look_of(paragraph_style, *own)
            if hidden in _ON:
                run[:] = run.findall(f"{space}fldChar")
                etree.strip_elements(run, f"{space}ffData")
            for text in run.iterchildren(f"{space}t"):
                if not (words := text.text):
                    continue
                shown = in_font(words, font) if font else words
                is_raised = position == "superscript" and not is_word_ending(shown)
                if is_raised != was_raised and shown[0].isalnum():
                    shown = " " + shown
                if shown != words:
                    _set_text(text, shown)
                was_raised = is_raised
