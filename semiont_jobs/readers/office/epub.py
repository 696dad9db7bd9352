"""Reading the chapters of an EPUB book."""

import re
from contextlib import suppress
from datetime import date

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.declines import damaged, encrypted
from semiont_jobs.readers.markup import visible_text
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.inventory import PICTURES, Inventory
from semiont_jobs.readers.office.package import Element, Package, each, resolve
from semiont_jobs.readers.office.scans import has_page_of_pixels
from semiont_jobs.text_files import decode_text

EPUB = Inventory(
    read="",
    textless="",
    textless_parts=f"{PICTURES} mimetype meta-inf/* itunes* *.css *.xpgt *.js *.ncx *.opf *.smil *.pls "
    "*.otf *.ttf *.ttc *.woff *.woff2 *.ds_store *thumbs.db __macosx/*",
)

# An HTML parser takes XHTML's <title/> for a start tag, and the whole chapter for its content.
_EMPTY = re.compile(r"<(?!br\b)([a-z][a-z0-9]*+)([^<>]*)/>")
_SHEET = re.compile(r"""<link\s[^<>]*?href=["']([^"'<>]+\.css)""")


def read_epub(package: Package, draft: Draft) -> None:
    if not (roots := each(package.xml("META-INF/container.xml"), "rootfile")):
        raise damaged("it names no book")
    book = package.xml(path := roots[0].get("full-path", ""))
    items = {item.get("id"): resolve(path, item.get("href", "")) for item in each(book, "item")}
    chapters = [items.get(entry.get("idref"), "") for entry in each(book, "itemref")]
    pages = [item for item in each(book, "item") if "html" in item.get("media-type", "")]
    chapters += [items[page.get("id")] for page in pages if "nav" not in page.get("properties", "")]
    if (locks := "META-INF/encryption.xml") in package:
        locked = {resolve("", it.get("URI", "")) for it in each(package.xml(locks), "CipherReference")}
        if locked.intersection(chapters):
            raise encrypted()
    draft.has_pictures = any(item.get("media-type", "").startswith("image/") for item in each(book, "item"))
    draft.has_scans = _has_scans(package, path, book)
    with suppress(ValueError):
        draft.date = date.fromisoformat(book.findtext(".//{*}date", "").strip()[:10]).isoformat()
    for name in dict.fromkeys(chapters):
        if name not in package:
            draft.leave_out("missing chapters")
            continue
        try:
            html = _EMPTY.sub(r"<\1\2></\1>", decode_text(package.read(name)))
            sheets = dict.fromkeys(resolve(name, link) for link in _SHEET.findall(html))
            css = b"\n".join(package.read(sheet) for sheet in sheets if sheet in package)
            draft.add([visible_text(f"{html}<style>{css.decode(errors='replace')}</style>")])
        except InputError:
            draft.leave_out("chapters that are neither UTF-8 nor UTF-16")
    # The table of contents repeats the headings, and a picture or a font may have any suffix.
    textless = [
        it for it in each(book, "item") if re.search("html|ncx|image/|font|css", it.get("media-type", ""))
    ]
    EPUB.check_parts(package, draft, (items[it.get("id")] for it in textless))


def _has_scans(package: Package, path: str, book: Element) -> bool:
    """Whether one of the largest pictures is page-sized. The cover does not count: every book has one."""
    covers = {meta.get("content") for meta in each(book, "meta") if meta.get("name") == "cover"}
    names = {
        resolve(path, item.get("href", "")).lower()
        for item in each(book, "item")
        if item.get("media-type", "").startswith("image/")
        and item.get("id") not in covers
        and "cover-image" not in item.get("properties", "")
    }
    for name in sorted(names & package.parts.keys(), key=lambda name: -package.parts[name].file_size)[:50]:
        with suppress(DeclinedError):
            if has_page_of_pixels(package.unpacked(name, 2**17)):
                return True
    return False
