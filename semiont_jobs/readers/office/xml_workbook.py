"""Excel 2003 XML, which many programs export with the suffix .xls."""

from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.package import Element, attribute, each
from semiont_jobs.readers.office.sheets import header_text


def read_xml_workbook(book: Element, draft: Draft) -> None:
    for sheet in each(book, "Worksheet"):
        draft.begin("sheet", attribute(sheet, "Name"))
        rows = ("\t".join(filter(None, map(_text, row.iterfind("*/{*}Data")))) for row in each(sheet, "Row"))
        draft.add(["\n".join(filter(None, rows))])
        draft.add(header_text(attribute(margin, "Data")) for margin in each(sheet, "Header", "Footer"))
        draft.add(map(_text, each(sheet, "Comment")))


def _text(data: Element) -> str:
    text = "".join(data.itertext()).strip().replace("\n", " ")
    if attribute(data, "Type") == "DateTime":
        return text.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    return text
