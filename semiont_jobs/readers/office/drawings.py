"""The text of the shapes, tables, charts and diagrams that DOCX, XLSX and PPTX files share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from semiont_jobs.readers.markup import is_word_ending
from semiont_jobs.readers.numerals import numeral
from semiont_jobs.readers.office.dates import date_text
from semiont_jobs.readers.office.draft import Description, table_text
from semiont_jobs.readers.office.package import Element, attribute, each, name_of
from semiont_jobs.readers.office.parts import Parts
from semiont_jobs.readers.office.symbols import in_font, in_symbol_font

_LABELS = ("strCache", "multiLvlStrCache", "strLit", "strDim", "dlblRangeCache", "text")
_FILE_NAME = re.compile(r".*\.(?:png|jpe?g|gif|bmp|tiff?|[ew]mf|svg|webp)|cid:\S*|picture", re.I)
_NUMBERING = re.compile(r"(alpha|roman)(Lc|Uc)")
_AROUND_NUMBER = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def linked_text(parts: Parts, source: str) -> Iterator[str]:
    """The text of the charts and SmartArt diagrams in a part."""
    for name in parts.package.linked(source, "chart", "chartEx", "diagramData"):
        roots = map(parts.xml, (name, *parts.package.linked(name, "chartUserShapes")))
        texts = chain.from_iterable(map(drawn_text, roots))
        # Each series of a chart repeats the categories.
        yield from dict.fromkeys(texts) if "chart" in name else texts


def descriptions(part: Element) -> list[str]:
    """The alternative texts of pictures, shapes and tables. Many programs give a file's name as one."""
    holders = each(part, "docPr", "cNvPr", "shape", "tblCaption", "tblDescription")
    texts = (attribute(it, name).strip() for it in holders for name in ("title", "descr", "alt", "val"))
    return as_descriptions(texts)


def as_descriptions(texts: Iterable[str]) -> list[str]:
    """The alternative texts that are more than a picture's file name."""
    return [Description(text) for text in dict.fromkeys(texts) if text and not _FILE_NAME.fullmatch(text)]


def drawn_text(element: Element, templates: Sequence[Element] = ()) -> Iterator[str]:
    """The paragraphs in an element. `templates` are a slide's layout and master, if they number lists."""
    name = name_of(element)
    if name == "txBody" and (templates or each(element, "buAutoNum")):
        yield from _numbered(element, templates)
    elif name == "p":
        yield "".join(map(_run_text, element))
    elif name == "tbl":
        yield table_text(map(_cell_text, each(row, "tc")) for row in each(element, "tr"))
    elif name in _LABELS:
        points = each(element, "pt") or [element]
        yield "\t".join(filter(None, ("".join(point.itertext()).strip() for point in points)))
    elif name == "cat" and each(element, "numCache", "numLit"):
        code = element.findtext(".//{*}formatCode") or ""
        yield "\t".join(_category(value.text or "", code) for value in each(element, "v"))
    elif name == "name" or (name == "v" and name_of(element.getparent()) in ("tx", "txData")):
        yield element.text or ""
    else:
        for child in element[:1] if name == "AlternateContent" else element:
            if len(child) or child.text:
                yield from drawn_text(child, templates)


def _cell_text(cell: Element) -> str:
    is_covered = {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}
    return "" if is_covered else " ".join(drawn_text(cell))


def _category(value: str, code: str) -> str:
    try:
        return date_text(float(value), code) or f"{float(value):.15g}"
    except ValueError:
        return value


def _numbered(body: Element, templates: Sequence[Element]) -> Iterator[str]:
    """The paragraphs of a shape, each after the number that its list gives it."""
    styles = [body.find("{*}lstStyle"), *_inherited_styles(body.getparent(), templates)]
    styles = [style for style in styles if style is not None and len(style)]
    counts: dict[int, tuple[tuple[str, str], int]] = {}
    for paragraph in body.iterchildren("{*}p"):
        if not (text := "".join(map(_run_text, paragraph))).strip():
            continue
        own = paragraph.find("{*}pPr")
        level = int(depth) if (depth := attribute(own, "lvl")[:1]).isdecimal() else 0
        looks = (own, *(style.find(f"{{*}}lvl{level + 1}pPr") for style in styles))
        kinds = ("buAutoNum", "buNone", "buChar", "buBlip")
        bullet = next((it for look in looks if look is not None for it in each(look, *kinds)), None)
        kind = scheme, start = attribute(bullet, "type"), attribute(bullet, "startAt", "1")[:6]
        before, number = counts.get(level, (None, 0))
        counts = {above: count for above, count in counts.items() if above < level}
        if scheme:
            number = number + 1 if before == kind else int(start) if start.isdecimal() else 1
            counts[level] = kind, number
            text = f"{_label(scheme, number)} {text}"
        yield text


def _inherited_styles(shape: Element, templates: Sequence[Element]) -> Iterator[Element]:
    if not templates or (place := shape.find("{*}nvSpPr/{*}nvPr/{*}ph")) is None:
        return
    is_body = place.get("type", "body") in ("body", "obj")
    for template in templates:
        key, value = ("type", "body") if name_of(template) == "sldMaster" else ("idx", place.get("idx"))
        for other in template.iter("{*}ph") if is_body else ():
            if other.get(key) == value:
                yield from (it.find("{*}txBody/{*}lstStyle") for it in other.iterancestors("{*}sp"))
        yield template.find("{*}txStyles/{*}bodyStyle") if is_body else None


def _label(scheme: str, number: int) -> str:
    found = _NUMBERING.match(scheme)
    kind = f"{'upper' if found[2] == 'Uc' else 'lower'}_{found[1]}" if found else "decimal"
    around = next((form for end, form in _AROUND_NUMBER.items() if scheme.endswith(end)), "{}.")
    return around.format(numeral(kind, number))


def _run_text(run: Element) -> str:
    if name_of(run) == "br":
        return "\n"
    if run.get("type") == "slidenum":
        return ""
    shown = run[0] if name_of(run) == "AlternateContent" and len(run) else run
    text = "".join(part.text or "" for part in each(shown, "t"))
    if not text or (look := run.find("{*}rPr")) is None:
        return text
    for font in look.iterchildren("{*}latin", "{*}sym"):
        text = (in_font if name_of(font) == "latin" else in_symbol_font)(text, font.get("typeface", ""))
    is_raised = look.get("baseline", "").lstrip("0")[:1].isdigit()
    return f" {text} " if is_raised and not is_word_ending(text) else text
