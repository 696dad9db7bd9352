import io
import zipfile

import openpyxl
import pytest

from semiont_jobs.errors import DeclinedError
from semiont_jobs.formats.media_types import media_type_of
from semiont_jobs.formats.reading import read_document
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


def docx_starting(xml):
    return edited("letter.docx", "word/document.xml", lambda old: old.replace(b"<w:body>", b"<w:body>" + xml))


def many_cells():
    rows = b"<sheetData><row>" + b"<c/>" * 450_001 + b"</row>"
    return edited("costs.xlsx", "xl/worksheets/sheet1.xml", lambda old: old.replace(b"<sheetData>", rows))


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
        "Moss2 agrees." if suffix == "doc" else "Moss 2 agrees.",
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
    [("word/comments.xml", "damaged or missing parts"), ("word/embeddings/a.bin", "embedded objects")],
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
        ("a.xlsx", many_cells, "450,000 stored cells"),
        ("a.xlsx", far_corner, "4,000,000 cells"),
        ("a.rtf", lambda: b"{\\rtf1" + b"{" * 2000, "1,000 levels"),
    ],
)
def test_a_refusal_names_the_limit(name, make, limit):
    with pytest.raises(DeclinedError, match=f"limit of {limit}") as declined:
        read(name, make())
    assert declined.value.reason == "too-large"
