"""Reading ODT, ODS and ODP files."""

from collections.abc import Iterator

from lxml import etree

from semiont_jobs.readers.declines import damaged, encrypted, over_limit
from semiont_jobs.readers.markup import is_word_ending
from semiont_jobs.readers.office import scans
from semiont_jobs.readers.office.conversion import add_converted
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.objects import opendocument_objects
from semiont_jobs.readers.office.package import Element, Package, attribute, each, name_of, resolve
from semiont_jobs.text_files import check_size

MAX_REPEATS = 4_000_000

_UNSEEN = {"tracked-changes", "page-number", "page-count", "sheet-name", "hidden-text", "desc", "binary-data"}
_MARGINS = ("header", "footer", "header-left", "footer-left", "header-first", "footer-first")
_GAPS = {"s": " ", "tab": "\t", "line-break": "\n"}


def read_opendocument(package: Package, draft: Draft) -> None:
    manifest = "META-INF/manifest.xml"
    if manifest in package and b"encryption-data" in package.read(manifest):
        raise encrypted()
    content = package.xml("content.xml")
    styles = package.optional("styles.xml", draft) if "styles.xml" in package else etree.Element("missing")
    if (body := content.find("{*}body/*")) is None:
        raise damaged("it has no body")
    draft.has_pictures = bool(each(body, "image"))
    files = opendocument_objects(package)
    draft.has_files = bool(files)
    if any(resolve("", attribute(one, "href")) not in files for one in each(body, "object-ole")):
        draft.leave_out("embedded objects")
    _as_shown(body, each(styles, "style") + each(content, "style"))
    margins = [
        text
        for page in each(styles, "master-page")
        for margin in each(page, *_MARGINS)
        if attribute(margin, "display") != "false"
        for text in _paragraphs(margin)
    ]
    if name_of(body) == "text":
        scans.check_pages(scans.opendocument_sizes(body), draft)
        comments = list(_take_comments(body))
        add_converted(package.repacked({"content.xml": content, "styles.xml": styles}), "odt", draft)
        draft.add([*dict.fromkeys(margins), *comments, *_charts(package, body, draft)])
        return
    declared = {attribute(it, "name"): it.text or "" for it in each(body, "header-decl", "footer-decl")}
    slides = _page_sizes(styles)
    for number, page in enumerate(body.iterchildren("{*}table", "{*}page"), 1):
        if name_of(page) == "table":
            draft.begin("sheet", attribute(page, "name"))
        else:
            draft.begin("slide", number)
        comments = list(_take_comments(page))
        draft.add(texts := list(_paragraphs(page)))
        if name_of(page) == "page" and not any(map(str.strip, texts)) and each(page, "image"):
            draft.leave_out("slides that hold only pictures")
        elif name_of(page) == "page":
            size = slides.get(attribute(page, "master-page-name"), (0, 0))
            scans.check_slide(scans.opendocument_sizes(page), size, draft)
        draft.add(_charts(package, page, draft))
        draft.add(declared.get(attribute(page, f"use-{it}-name"), "") for it in ("header", "footer"))
        draft.add(comments)
        if number == 1:
            draft.add(dict.fromkeys(margins))


def _page_sizes(styles: Element) -> dict[str, scans.Size]:
    """The size of each master page, by its name."""
    layouts = {
        attribute(it, "name"): it.find("{*}page-layout-properties") for it in each(styles, "page-layout")
    }
    return {
        attribute(page, "name"): scans.size_of(
            layouts.get(attribute(page, "page-layout-name")), "page-width", "page-height"
        )
        for page in each(styles, "master-page")
    }


def _charts(package: Package, element: Element, draft: Draft) -> Iterator[str]:
    """The titles and labels of the objects that are charts. Other objects are named as not read."""
    for embedded in each(element, "object"):
        name = resolve("", attribute(embedded, "href") + "/content.xml")
        chart = package.optional(name, draft).find("{*}body/{*}chart") if name in package else None
        if chart is None:
            if name.removesuffix("content.xml") not in opendocument_objects(package):
                draft.leave_out("embedded objects")
            continue
        for cell in each(chart, "table-cell"):
            if attribute(cell, "value-type") != "string":
                cell.clear()
        yield from _paragraphs(chart)


def _as_shown(body: Element, styles: list[Element]) -> None:
    """Take out hidden text, and set a superscript apart from its word."""
    looks = {attribute(style, "name"): style.find("{*}text-properties") for style in styles}
    parents = {attribute(style, "name"): attribute(style, "parent-style-name") for style in styles}

    def look(style: str, name: str) -> str:
        return attribute(looks.get(style), name) or attribute(looks.get(parents.get(style, "")), name)

    hidden = {style for style in looks if look(style, "display") == "none"}
    raised = {
        style
        for style in looks
        if look(style, "text-position").lstrip("0").startswith((*tuple("123456789"), "super"))
    }
    for element in each(body, "span", "p", "h", "section") if hidden or raised else ():
        style = attribute(element, "style-name")
        if style in hidden or attribute(element, "display") == "none":
            element.clear(keep_tail=True)
        elif style in raised and element.text and not is_word_ending(element.text):
            element.text = " " + element.text
            element.tail = " " * (element.tail or "")[:1].isalnum() + (element.tail or "")


def _take_comments(element: Element) -> Iterator[str]:
    for comment in each(element, "annotation"):
        yield from _paragraphs(comment)
        comment.clear(keep_tail=True)


def _paragraphs(element: Element) -> Iterator[str]:
    name = name_of(element)
    if name in ("p", "h"):
        yield _words(element)
    elif name == "table":
        yield _table(element)
        for shapes in element.iterchildren("{*}shapes"):
            yield from _paragraphs(shapes)
    elif name not in _UNSEEN:
        for child in element:
            yield from _paragraphs(child)


def _table(table: Element) -> str:
    rows, size = [], 0
    for row in table.iter("{*}table-row"):
        if next(row.iterancestors("{*}table")) is not table:
            continue
        line = ""
        for cell in row:
            if len(cell) and (text := " ".join(_paragraphs(cell)).strip()):
                line += _repeated(text + "\t", attribute(cell, "number-columns-repeated"), size + len(line))
        if line:
            rows.append(_repeated(line[:-1] + "\n", attribute(row, "number-rows-repeated"), size))
            size += len(rows[-1])
    return "".join(rows)


def _repeated(text: str, count: str, size: int) -> str:
    times = int(count[:12]) if count.isdecimal() else 1
    if times > MAX_REPEATS:
        raise over_limit(f"{MAX_REPEATS:,} repeated cells")
    check_size(size + len(text) * times, "its text")
    return text * times


def _words(element: Element) -> str:
    name = name_of(element)
    if name in _UNSEEN or name in _GAPS:
        return _GAPS.get(name, "")
    words = (element.text or "") + "".join(_words(child) + (child.tail or "") for child in element)
    return f"{words}\n" if name == "p" and name_of(element.getparent()) == "text-box" else words
