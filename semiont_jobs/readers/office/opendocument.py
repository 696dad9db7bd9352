"""Reading ODT, ODS and ODP files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from lxml import etree

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import damaged, encrypted
from semiont_jobs.readers.office import scans
from semiont_jobs.readers.office.draft import Description, Draft
from semiont_jobs.readers.office.inventory import PICTURES, Inventory
from semiont_jobs.readers.office.objects import opendocument_objects
from semiont_jobs.readers.office.odf_styles import Styles
from semiont_jobs.readers.office.odf_text import UNSEEN, Text
from semiont_jobs.readers.office.package import Element, Package, attribute, each, name_of, resolve

OPENDOCUMENT = Inventory(
    read="p h title desc header-decl footer-decl date-time-decl",
    textless=f"{' '.join(UNSEEN)} index-title-template index-entry-span",
    textless_parts=f"{PICTURES} mimetype meta-inf/* *meta.xml *settings.xml */styles.xml *.rdf layout-cache "
    "thumbnails/* pictures/* objectreplacements/* *configurations2/* fonts/* basic/* dialogs/* scripts/*",
)

_MARGINS = ("header", "footer", "header-left", "footer-left", "header-first", "footer-first")
_SLIDE_MARGINS = ("header", "footer", "date-time")


def read_opendocument(package: Package, draft: Draft) -> None:
    manifest = "META-INF/manifest.xml"
    if manifest in package and b"encryption-data" in package.read(manifest):
        raise encrypted()
    content = package.xml("content.xml")
    common = package.optional("styles.xml", draft) if "styles.xml" in package else etree.Element("missing")
    if (body := content.find("{*}body/*")) is None:
        raise damaged("it has no body")
    draft.has_pictures, draft.date = bool(each(body, "image")), _date(package)
    reader = _Reader(package, draft, Styles(common, content), body)
    for part in (body, *common.iterchildren("{*}master-styles")):
        reader.styles.apply(part)
    masters = {attribute(page, "name"): page for page in each(common, "master-page")}
    if name_of(body) == "text":
        reader.add_text(masters.values())
    elif name_of(body) == "spreadsheet":
        reader.add_sheets(masters.values())
    else:
        reader.add_slides(masters, _page_sizes(common))
    for part in (body, *masters.values()):
        OPENDOCUMENT.check_elements(part, draft)
    settled = (name for name in package.parts if name.partition("/")[0] in reader.objects)
    OPENDOCUMENT.check_parts(package, draft, settled)


class _Reader:
    def __init__(self, package: Package, draft: Draft, styles: Styles, body: Element) -> None:
        self.styles = styles
        self._files = {name.rstrip("/").lower() for name in opendocument_objects(package)}
        self.objects = set(self._files)
        """The embedded files and folders that become parts, or that a warning has named."""
        self._package, self._draft, self._body = package, draft, body
        self._text = Text(styles, body)
        draft.has_files = bool(self._files)

    def add_text(self, masters: Iterable[Element]) -> None:
        scans.check_pages(scans.opendocument_sizes(self._body), self._draft)
        comments = self._take_comments(self._body)
        self._draft.add(self._text.paragraphs(self._body))
        margins = self._margins(masters)
        self._draft.add([*self._text.notes, *margins, *comments, *self._objects(self._body)])

    def add_sheets(self, masters: Iterable[Element]) -> None:
        messages = [it for part in self._body if name_of(part) != "table" for it in self._all(part)]
        once = dict.fromkeys([*self._margins(masters), *messages])
        for sheet in self._body.iterchildren("{*}table"):
            self._draft.begin("sheet", attribute(sheet, "name"))
            self._draft.add([*self._all(sheet), *once])
            once = {}

    def add_slides(self, masters: dict[str, Element], sizes: dict[str, scans.Size]) -> None:
        declared = {
            (kind, attribute(it, "name")): it.text or ""
            for kind in _SLIDE_MARGINS
            for it in self._body.iterchildren(f"{{*}}{kind}-decl")
        }
        unread = {name: _shapes_by_role(master) for name, master in masters.items()}
        seen = set[str]()
        for number, page in enumerate(self._body.iterchildren("{*}page"), 1):
            self._draft.begin("slide", number)
            master, style = attribute(page, "master-page-name"), attribute(page, "style-name")
            comments = self._take_comments(page)
            self._draft.add(texts := list(self._text.paragraphs(page)))
            if each(page, "image") and all(isinstance(it, Description) or not it.strip() for it in texts):
                self._draft.leave_out("slides that hold only pictures")
            else:
                scans.check_slide(scans.opendocument_sizes(page), sizes.get(master, (0, 0)), self._draft)
            self._draft.add(self._objects(page))
            roles = [it for it in _SLIDE_MARGINS if self.styles.look(style, f"display-{it}") != "false"]
            self._draft.add(declared.get((it, attribute(page, f"use-{it}-name")), "") for it in roles)
            for notes in page.iterchildren("{*}notes"):
                margins = (
                    declared.get((it, attribute(notes, f"use-{it}-name")), "") for it in _SLIDE_MARGINS
                )
                self._add_new(margins, seen)
            if self.styles.look(style, "background-objects-visible") != "false":
                roles.append("")
            for shape in (it for role in roles for it in unread.get(master, {}).pop(role, ())):
                self._add_new(self._all(shape), seen)
            self._draft.add(comments)

    def _add_new(self, texts: Iterable[str], seen: set[str]) -> None:
        self._draft.add(new := [text for text in dict.fromkeys(texts) if text not in seen])
        seen.update(new)

    def _all(self, element: Element) -> list[str]:
        comments = self._take_comments(element)
        return [*self._text.paragraphs(element), *self._objects(element), *comments]

    def _margins(self, masters: Iterable[Element]) -> dict[str, None]:
        margins = (it for page in masters for it in page if name_of(it) in _MARGINS)
        return dict.fromkeys(
            text
            for margin in margins
            if attribute(margin, "display") != "false"
            for text in self._all(margin)
        )

    def _take_comments(self, element: Element) -> list[str]:
        texts: list[str] = []
        for comment in each(element, "annotation"):
            if next(comment.iterancestors("{*}tracked-changes"), None) is None:
                texts += self._text.paragraphs(comment)
            comment.clear(keep_tail=True)
        return texts

    def _objects(self, element: Element) -> Iterator[str]:
        """The formulas, and the titles and labels of charts. Other objects become parts, or are named."""
        for embedded in each(element, "object", "object-ole"):
            self.objects.add(path := resolve("", attribute(embedded, "href")).lower())
            if path in self._files:
                continue
            name = f"{path}/content.xml"
            root = self._package.optional(name, self._draft) if name in self._package else embedded
            if (chart := root.find("{*}body/{*}chart")) is not None:
                for cell in each(chart, "table-cell"):
                    if attribute(cell, "value-type") != "string":
                        cell.clear()
                yield from self._text.paragraphs(chart)
            elif name_of(root) == "math":
                yield root.findtext(".//{*}annotation") or " ".join("".join(root.itertext()).split())
            else:
                self._draft.leave_out("embedded objects")


def _shapes_by_role(master: Element) -> dict[str, list[Element]]:
    """A master's shapes by the placeholder that they are, such as `footer`, or under "" if they are none."""
    shapes: dict[str, list[Element]] = {}
    for shape in master:
        if name_of(shape) != "notes":
            shapes.setdefault(attribute(shape, "class"), []).append(shape)
    return shapes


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


def _date(package: Package) -> str | None:
    """When the file was made, by its properties."""
    with suppress(DeclinedError, ValueError):
        made = package.xml("meta.xml").findtext(".//{*}creation-date", "")
        return datetime.fromisoformat(made.strip()).isoformat(timespec="seconds")
    return None
