"""Reading DOCX, XLSX, XLSB and PPTX files."""

from contextlib import suppress
from datetime import datetime

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import damaged
from semiont_jobs.readers.office.docx import read_docx
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.objects import ooxml_objects
from semiont_jobs.readers.office.package import Package, each, name_of
from semiont_jobs.readers.office.parts import OOXML, Parts
from semiont_jobs.readers.office.pptx import read_pptx
from semiont_jobs.readers.office.xlsb import read_xlsb
from semiont_jobs.readers.office.xlsx import read_xlsx

_READERS = {"document": read_docx, "workbook": read_xlsx, "presentation": read_pptx}


def read_ooxml(package: Package, draft: Draft) -> None:
    usual = (name for name in ("word/document.xml", "xl/workbook.xml", "xl/workbook.bin") if name in package)
    main = next(package.linked("", "officeDocument"), None) or next(usual, "")
    draft.has_pictures = any("media/" in name for name in package.parts)
    draft.has_files = bool(ooxml_objects(package))
    if main.endswith(".bin"):
        read_xlsb(Parts(package, draft), main)
    elif read := _READERS.get(name_of(root := package.xml(main))):
        if each(root, "altChunk", "subDoc"):
            draft.leave_out("embedded objects")
        OOXML.check_elements(root, draft)
        read(Parts(package, draft), main, root)
    else:
        raise damaged("it holds no text document, workbook or presentation")
    draft.date = _date(package)
    embeddings = (name for name in package.parts if "/embeddings/" in name)
    OOXML.check_parts(package, draft, [*embeddings, *package.linked(main, "aFChunk")])


def _date(package: Package) -> str | None:
    """When the file was made, by its properties."""
    with suppress(DeclinedError, ValueError):
        for name in package.linked("", "core-properties"):
            return datetime.fromisoformat(package.xml(name).findtext("{*}created", "").strip()).isoformat()
    return None
