import io
import tarfile
import zipfile
from pathlib import Path

import openpyxl
import pytest

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.media_types import media_type_of
from semiont_jobs.readers.reading import read_document
from tests.samples.office import samples

FILES = {name: data for name, (data, _) in samples().items()}
MATH = "http://schemas.openxmlformats.org/officeDocument/2006/math"


def read(name, data=None):
    return read_document(data or FILES[name], media_type_of(name))


def edited(name, part, edit):
    source = zipfile.ZipFile(io.BytesIO(FILES[name]))
    parts = {member: source.read(member) for member in source.namelist()}
    parts[part] = edit(parts.get(part, b""))
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member, data in parts.items():
            archive.writestr(member, data)
    return stream.getvalue()


def pictured(name):
    """A line of text with a picture: `page` has a page-sized one, and `logo` a small one."""
    with tarfile.open(Path(__file__).parents[1] / "samples/office_pictures.tar.xz") as archive:
        return read(name, archive.extractfile(name).read())


def docx_starting(xml):
    return edited("letter.docx", "word/document.xml", lambda old: old.replace(b"<w:body>", b"<w:body>" + xml))


def many_cells():
    rows = b"<sheetData><row>" + b"<c/>" * 2_000_001 + b"</row>"
    return edited("costs.xlsx", "xl/worksheets/sheet1.xml", lambda old: old.replace(b"<sheetData>", rows))


def large(rows=b""):
    """With too many cells to have their formats applied."""
    rows = (b"<row>" + b"<c/>" * 100 + b"</row>") * 4001 + rows + b"</sheetData>"
    return edited("costs.xlsx", "xl/worksheets/sheet1.xml", lambda old: old.replace(b"</sheetData>", rows))


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "near", "far"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("suffix", ["docx", "doc", "rtf", "odt"])
def test_a_letter_has_its_margins_notes_and_comments_and_nothing_hidden(suffix):
    document = read(f"letter.{suffix}")
    assert set(document.text.split("\n\n")) == {
        "Marta Lindqvist opened the depot in Zürich.",
        "It pays well.",
        "Moss 2 agrees.",
        "Boxed in Oslo",
        "Clause 1 Rent\nClause 2 Tar",
        "0\t0",
        "Halden Ferries",
        "Printed in Tromsø",
        "Ask Ines Duarte",
        "See Daniel Moss",
        "Ended in Leeds",
    }
    assert not document.warnings


def test_an_epub_has_its_chapter_and_notes():
    text = read("letter.epub").text
    assert text.startswith("Marta Lindqvist 1 opened the depot in Zürich.")
    assert "1 See Daniel Moss" in text


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_cells_read_as_they_are_shown_and_know_their_sheet(suffix):
    document = read(f"costs.{suffix}")
    assert document.text.startswith("Tobias Okafor\t2024-03-01\t25%\t1,275.50\t4471\nFolded row\n\n")
    places = {"Ines": "Costs", "Oslo": "Costs", "Tromsø": "Costs", "Zürich": "Ports", "Leeds": "Old"}
    assert {word: document.place_at(document.text.index(word))[1] for word in places} == places


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_slides_keep_their_numbers_notes_and_comments(suffix):
    document = read(f"talk.{suffix}")
    places = {"Helen Ward": 1, "Daniel Moss": 1, "Halden": 1, "Zürich": 3, "Ines": 3}
    assert {word: document.page_at(document.text.index(word)) for word in places} == places


@pytest.mark.parametrize(
    "xml",
    [
        "<w:sdt><w:sdtContent><w:p><w:r><w:t>k=12</w:t></w:r></w:p></w:sdtContent></w:sdt>",
        '<w:p><w:fldSimple w:instr="MERGEFIELD a"><w:r><w:t>k=12</w:t></w:r></w:fldSimple></w:p>',
        f'<w:p><m:oMath xmlns:m="{MATH}"><m:r><m:t>k=12</m:t></m:r></m:oMath></w:p>',
        "<w:p><w:moveFrom><w:r><w:t>x</w:t></w:r></w:moveFrom><w:ins><w:r><w:t>k=12</w:t></w:r></w:ins></w:p>",
        '<w:p><w:r><w:rPr><w:vanish w:val="0"/></w:rPr><w:t>k=12</w:t></w:r></w:p>',
    ],
)
def test_docx_text_is_found_in_whatever_wraps_it(xml):
    assert read("a.docx", docx_starting(xml.encode())).text.startswith("k=12\n\nMarta")


def test_the_content_decides_the_format():
    for name in ("letter.rtf", "letter.docx"):
        assert read("a.doc", FILES[name]).text == read(name).text
    assert read("a.xls", b"\r\n<TABLE><tr><td>0<td>0").text == "0\t0"


@pytest.mark.parametrize(
    ("part", "message"),
    [("word/comments.xml", "damaged or missing parts"), ("word/embeddings/a.bin", "embedded files")],
)
def test_what_is_not_read_is_named_and_costs_nothing_else(part, message):
    document = read("a.docx", edited("letter.docx", part, lambda _: b"<"))
    assert [(it.code, message in it.message) for it in document.warnings] == [("content-not-read", True)]
    assert "Marta Lindqvist" in document.text


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith("rtf")])
def test_a_file_that_is_cut_short_is_corrupt(name):
    with pytest.raises(DeclinedError) as declined:
        read(name, FILES[name][:1500])
    assert declined.value.reason == "corrupt"


def test_an_encrypted_file_is_declined():
    locked = edited("letter.odt", "META-INF/manifest.xml", lambda _: b"<a><encryption-data/></a>")
    with pytest.raises(DeclinedError) as declined:
        read("a.odt", locked)
    assert declined.value.reason == "encrypted"


@pytest.mark.parametrize(
    ("name", "make", "limit"),
    [
        ("a.docx", lambda: docx_starting(b"<w:p/>" * 2_100_000), "2,000,000 XML elements"),
        ("a.docx", lambda: docx_starting(b"<w:p>" * 300), "256 levels"),
        (
            "a.odt",
            lambda: edited("letter.odt", "content.xml", lambda _: b'<!DOCTYPE a [<!ENTITY b "">]>'),
            "0 d",
        ),
        ("a.xlsx", many_cells, "2,000,000 stored cells"),
        ("a.xlsx", far_corner, "4,000,000 cells"),
        ("a.xlsx", lambda: large(b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'), "15,000,000 c"),
        ("a.rtf", lambda: b"{\\rtf1" + b"{" * 2000, "1,000 levels"),
    ],
)
def test_a_refusal_names_the_limit(name, make, limit):
    with pytest.raises(DeclinedError, match=f"limit of {limit}") as declined:
        read(name, make())
    assert declined.value.reason == "too-large"


def test_a_large_workbook_has_all_its_sheets_and_notes_with_plain_numbers():
    document = read("a.xlsx", large(b'<row><c t="inlineStr"><is><t>Last Row</t></is></c></row>'))
    assert document.text.startswith("Tobias Okafor\t2024-03-01\t0.25\t1275.5\t4471\nFolded row\nLast Row\n\n")
    places = {"Ines": "Costs", "Oslo": "Costs", "Tromsø": "Costs", "Zürich": "Ports", "Leeds": "Old"}
    assert {word: document.place_at(document.text.index(word))[1] for word in places} == places


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_xls_that_is_text_or_xml_is_read(encoding):
    table = "Statement\r\n1\tRené Petrov\r\n"
    assert read("a.xls", table.encode(encoding)).text == table
    xml = (
        '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet Name="Pay"><Table><Row>'
        "<Cell><Data>René <B>Stone</B></Data><Comment><Data>Ask Ines</Data></Comment></Cell>"
        '<Cell><Data Type="DateTime">2024-03-01T00:00:00.000</Data></Cell>'
        "</Row></Table></Worksheet></Workbook>"
    )
    document = read("a.xls", xml.encode(encoding))
    assert (document.text, document.place_at(0)) == ("René Stone\t2024-03-01\n\nAsk Ines", ("sheet", "Pay"))


def test_a_file_in_no_office_format_says_so_in_its_cause():
    with pytest.raises(DeclinedError) as declined:
        read("a.xls", bytes(range(256)))
    assert "no Office format" in declined.value.cause


def test_a_chart_is_read_and_its_workbook_is_no_embedded_object():
    link = b'<Relationships><Relationship Id="a" Type="x/%b" Target="%b"/></Relationships>'
    data = edited(
        "talk.pptx",
        "ppt/slides/_rels/slide1.xml.rels",
        lambda old: old.replace(b"</Relationships>", link[15:] % (b"chart", b"../charts/chart1.xml")),
    )
    with zipfile.ZipFile(stream := io.BytesIO(data), "a") as archive:
        archive.writestr("ppt/charts/chart1.xml", "<chart><strCache><v>Narvik</v></strCache></chart>")
        archive.writestr("ppt/charts/_rels/chart1.xml.rels", link % (b"package", b"../embeddings/Sheet.xlsx"))
        archive.writestr("ppt/embeddings/Sheet.xlsx", "")
    document = read("a.pptx", stream.getvalue())
    assert ("Narvik" in document.text, document.warnings) == (True, ())


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf", "epub", "pptx", "ppt", "odp"])
def test_a_page_sized_picture_is_named_and_a_logo_is_not(suffix):
    [warning] = pictured(f"page.{suffix}").warnings
    assert (warning.code, "page-sized pictures" in warning.message) == ("content-not-read", True)
    assert not pictured(f"logo.{suffix}").warnings


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_a_superscript_on_a_slide_is_apart_unless_it_ends_a_word(suffix):
    assert pictured(f"logo.{suffix}").text.split() == ["Fiona", "Moss", "2", "on", "the", "3rd"]


def test_a_span_that_is_shifted_up_is_a_superscript():
    html = b"<style>.a {position: relative; top: -0.33em}</style><p>Moss<span class=a>2</span>"
    assert read("a.html", html).text == "Moss 2"
