import io
import zipfile

import docx
import pytest

from semiont_jobs.errors import DeclinedError
from semiont_jobs.formats.media_types import DOCX
from semiont_jobs.formats.reading import read_document

PAGE = """<html><head>{}<title>Unseen</title><style>p {{}}</style></head><body><h1>Café
  Lune</h1><script>unseen()</script>
<!-- unseen --><p>Ada <b>Love</b>lace &amp; co<br>Turin<span hidden>unseen</span></p>
<table><tr><td>a<td>b<tr><td>c<td>d</table><pre>x\n  y</pre>"""


@pytest.mark.parametrize(
    ("encoding", "head"),
    [("utf-8", ""), ("utf-16", '<meta charset="utf-8">'), ("cp1252", '<META CHARSET="Windows-1252">')],
)
def test_html_is_the_text_that_a_reader_sees(encoding, head):
    text = read_document(PAGE.format(head).encode(encoding), "text/html").text
    assert text == "Café Lune\n\nAda Lovelace & co\nTurin\n\na\tb\nc\td\n\nx\n  y"


def test_docx_has_its_paragraphs_and_tables_and_can_be_annotated(site):
    document = docx.Document()
    document.add_heading("Notes")
    document.add_paragraph("Ada ").add_run("Lovelace <b>").bold = True
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, "ab", strict=True):
        cell.text = text
    document.save(file := site.folder / "notes.docx")
    assert read_document(file.read_bytes(), DOCX).text == "Notes\n\nAda Lovelace <b>\n\na\tb"
    [found] = site.cli_json("annotate", file, "--entities", "Person")
    assert found["target"]["selector"][0]["start"] == 7


def bomb():
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 61_000_000)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("reason", "media_type", "make"),
    [
        ("too-large", DOCX, bomb),
        ("corrupt", DOCX, lambda: b"PK, and then nothing"),
        ("encrypted", DOCX, lambda: bytes.fromhex("d0cf11e0a1b11ae1")),
        ("too-large", "text/html", lambda: b"<div>" * 2000),
    ],
)
def test_what_cannot_be_read_is_declined_with_the_reason(reason, media_type, make):
    with pytest.raises(DeclinedError) as declined:
        read_document(make(), media_type)
    assert declined.value.reason == reason
