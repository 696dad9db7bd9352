"""Reading DOCX, XLSX and PPTX files."""

import re
from collections.abc import Iterator
from functools import cache

from lxml import etree

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import damaged
from semiont_jobs.readers.markup import is_word_ending
from semiont_jobs.readers.office import large_sheets, scans
from semiont_jobs.readers.office.conversion import add_converted, convert
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.objects import ooxml_objects
from semiont_jobs.readers.office.package import Element, Package, attribute, each, name_of
from semiont_jobs.readers.office.sheets import add_sheets, converted_cells, header_text

_DRAWN = ("chart", "chartEx", "diagramData")
_HIDDEN = re.compile(rb"""(<(?:\w+:)?(?:row|col)\s[^<>]*?)\shidden=["']\w+["']""")


def read_ooxml(package: Package, draft: Draft) -> None:
    usual = (name for name in ("word/document.xml", "xl/workbook.xml") if name in package)
    main = next(package.linked("", "officeDocument"), None) or next(usual, "")
    root = package.xml(main)
    read = {"document": _read_docx, "workbook": _read_xlsx, "presentation": _read_pptx}.get(name_of(root))
    if not read:
        raise damaged("it holds no text document, workbook or presentation")
    draft.has_pictures = any("media/" in name for name in package.parts)
    draft.has_files = bool(ooxml_objects(package))
    if each(root, "altChunk", "subDoc"):
        draft.leave_out("embedded objects")
    read(package, main, root, draft)


def _read_docx(package: Package, main: str, root: Element, draft: Draft) -> None:
    if (body := root.find("{*}body")) is None:
        raise damaged("it has no body")
    scans.check_pages(scans.ooxml_sizes(body), draft)
    kinds = ("styles", "numbering", "footnotes", "endnotes")
    parts = {name: package.optional(name, draft) for name in package.linked(main, *kinds)} | {main: root}
    styles = {attribute(style, "styleId"): style for part in parts.values() for style in each(part, "style")}
    margins = [package.optional(name, draft) for name in package.linked(main, "header", "footer")]
    comments = [package.optional(name, draft) for name in package.linked(main, "comments")]
    for margin in {"".join(margin.itertext()): margin for margin in margins}.values():
        body.extend(margin)
    for comment in (comment for part in comments for comment in part):
        body.extend(comment)
    for part in parts.values():
        _as_shown(part, styles)
    add_converted(package.repacked(parts), "docx", draft)
    for source in (main, *package.linked(main, "header", "footer", "footnotes", "endnotes")):
        for name in package.linked(source, *_DRAWN):
            draft.add(_drawn_text(package.optional(name, draft)))


def _as_shown(part: Element, styles: dict[str, Element]) -> None:
    """Take out hidden runs, and set a superscript apart from its word."""

    @cache
    def of_style(style_id: str, name: str) -> str:
        style = styles.get(style_id)
        for _ in range(20):  # styles can be based on each other in a circle
            if style is None:
                break
            if (found := style.find(f"{{*}}rPr/{{*}}{name}")) is not None:
                return attribute(found, "val", "1")
            style = styles.get(attribute(style.find("{*}basedOn"), "val"))
        return ""

    space = part.tag.rpartition("}")[0] + "}"
    for paragraph in list(part.iter(f"{space}p")):
        if not len(paragraph):
            continue
        paragraph_style = attribute(paragraph.find(f"{space}pPr/{space}pStyle"), "val")
        was_raised = False
        for run in list(paragraph.iter(f"{space}r")):
            if next(run.iterancestors(f"{space}p")) is not paragraph:
                continue
            own = {name_of(it): attribute(it, "val", "1") for it in run.iterfind(f"{space}rPr/*")}
            hidden, position = (
                own.get(name) or of_style(own.get("rStyle", ""), name) or of_style(paragraph_style, name)
                for name in ("vanish", "vertAlign")
            )
            if hidden in ("1", "true", "on"):
                run[:] = run.findall(f"{space}fldChar")
            elif (text := run.find(f"{space}t")) is not None and text.text:
                is_raised = position == "superscript" and not is_word_ending(text.text)
                if is_raised != was_raised and text.text[0].isalnum():
                    text.text = " " + text.text
                    text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
                was_raised = is_raised


def _read_xlsx(package: Package, main: str, root: Element, draft: Draft) -> None:
    links = package.links(main)
    parts = {name: package.read(name) for name in package.linked(main, "styles")}
    strings = {name: package.unpacked(name) for name in package.linked(main, "sharedStrings")}
    stored = _stored_sheets(package, main)
    if is_large := large_sheets.is_large(list(stored.values()), b"".join(strings.values())):
        large_sheets.check_limits(list(stored.values()), b"".join(strings.values()))
    sheets: dict[str, list[str]] = {}
    filled: dict[str, str] = {}
    for sheet in each(root, "sheet"):
        sheet.attrib.pop("state", None)
        _, name = links.get(attribute(sheet, "id"), ("", ""))
        xml = stored.get(name, b"")
        cells = package.optional(name, draft, large_sheets.without_rows(xml) if is_large else xml)
        notes = sheets[sheet.get("name", "")] = [
            header_text(line.text or "") for lines in each(cells, "headerFooter") for line in lines
        ]
        if name_of(cells) == "worksheet":
            filled[name] = sheet.get("name", "")
            parts[name] = xml if is_large else _HIDDEN.sub(rb"\1", etree.tostring(cells, encoding="utf-8"))
        # Each thread is also stored as a plain comment, for older programs.
        for other in package.linked(name, "comments"):
            comments = each(package.optional(other, draft), "comment")
            notes += ["".join(text.text or "" for text in each(comment, "t")) for comment in comments]
        for drawing in package.linked(name, "drawing"):
            for other in (drawing, *package.linked(drawing, *_DRAWN)):
                notes += _drawn_text(package.optional(other, draft))
        del cells
    book = package.repacked(parts | strings | {main: root})
    del stored, parts
    if is_large:
        add_sheets(large_sheets.read_cells(book, filled.values()), sheets, draft)
    else:
        add_sheets(converted_cells(convert(book, "xlsx"), sheets), sheets, draft)


def _stored_sheets(package: Package, main: str) -> dict[str, bytes]:
    """The XML of each sheet that can be unpacked."""
    stored = {}
    for name in package.linked(main, "worksheet", "chartsheet", "dialogsheet", "xlMacrosheet"):
        try:
            stored[name] = package.unpacked(name)
        except DeclinedError as error:
            if error.reason != "corrupt":
                raise
    return stored


def _read_pptx(package: Package, main: str, root: Element, draft: Draft) -> None:
    links, seen = package.links(main), set[str]()
    size = scans.size_of(root.find("{*}sldSz"))
    template_of = cache(lambda name: package.optional(name, draft))
    for number, entry in enumerate(root.findall("{*}sldIdLst/{*}sldId"), 1):
        draft.begin("slide", number)
        _, name = links.get(next((v for key, v in entry.items() if key.endswith("}id")), ""), ("", ""))
        slide = package.optional(name, draft)
        draft.add(texts := list(_drawn_text(slide)))
        if not any(map(str.strip, texts)) and each(slide, "pic"):
            draft.leave_out("slides that hold only pictures")
        elif each(slide, "pic"):
            layouts = map(template_of, package.linked(name, "slideLayout"))
            scans.check_slide(scans.ooxml_sizes(slide, next(layouts, None)), size, draft)
        for other in package.linked(name, *_DRAWN, "notesSlide", "comments"):
            draft.add(_drawn_text(package.optional(other, draft)))
        for layout in package.linked(name, "slideLayout"):
            templates = () if layout in seen else (layout, *package.linked(layout, "slideMaster"))
            for template in templates:
                if template not in seen:
                    seen.add(template)
                    draft.add(_template_text(template_of(template)))


def _template_text(template: Element) -> Iterator[str]:
    """A layout's or master's own words, without its prompts to the author."""
    for shape in each(template, "sp"):
        if not each(shape, "ph"):
            yield from _drawn_text(shape)


def _drawn_text(element: Element) -> Iterator[str]:
    """The text of shapes, tables, charts and comments."""
    name = name_of(element)
    if name == "p":
        yield "".join(map(_run_text, element))
    elif name == "tbl":
        rows = ([" ".join(_drawn_text(cell)) for cell in each(row, "tc")] for row in each(element, "tr"))
        yield "\n".join(map("\t".join, rows))
    elif name in ("strCache", "multiLvlStrCache", "text"):
        yield "\t".join(filter(None, map(str.strip, element.itertext())))
    else:
        for child in element[:1] if name == "AlternateContent" else element:
            yield from _drawn_text(child)


def _run_text(run: Element) -> str:
    if name_of(run) == "br":
        return "\n"
    if run.get("type") == "slidenum":
        return ""
    shown = run[0] if name_of(run) == "AlternateContent" and len(run) else run
    text = "".join(part.text or "" for part in each(shown, "t"))
    is_raised = attribute(run.find("{*}rPr"), "baseline").lstrip("0")[:1].isdigit()
    return f" {text} " if is_raised and not is_word_ending(text) else text
