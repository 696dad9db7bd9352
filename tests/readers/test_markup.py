import io
import zipfile

import docx
import pytest

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.media_types import DOCX
from semiont_jobs.readers.reading import read_document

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
        archive.writestr("word/document.xml", b" " * 101_000_000)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("reason", "media_type", "make"),
    [
        ("too-large", DOCX, bomb),
        ("corrupt", DOCX, lambda: b"PK, and then nothing"),
        ("corrupt", DOCX, lambda: bytes.fromhex("d0cf11e0a1b11ae1")),
        ("too-large", "text/html", lambda: b"<div>" * 2000),
    ],
)
def test_what_cannot_be_read_is_declined_with_the_reason(reason, media_type, make):
    with pytest.raises(DeclinedError) as declined:
        read_document(make(), media_type)
    assert declined.value.reason == reason


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<center>a</center><center>b</center><fieldset><legend>c</legend>d", "a\n\nb\n\nc\nd"),
        ("Moss<sup>2</sup>, 1<sup>st</sup>, H<sub>2</sub>O", "Moss 2, 1st, H2O"),
        ('a<div style="DISPLAY: None !important">x</div>', "a"),
        ('<p style="visibility:hidden">x<b style="visibility:visible">a</b>', "a"),
        ("<style>.x, #y {display:none}</style>a<p class=x>x<p id=y>y", "a"),
        ("<style>@media print {p {display:none}} body {display:none}</style><p>a", "a"),
        ("<style>p {display:none} @media (min-width:9em) {p {display:block}}</style><p>a", "a"),
        ("<style>i {display:block} p!! {display:none}</style><i>a</i><i>b</i>", "a\nb"),
        ("<button>a</button><button>b</button><svg><text>c</text></svg>", "a b\nc"),
    ],
)
def test_styles_and_elements_decide_what_is_seen_and_what_is_apart(html, text):
    assert read_document(html.encode(), "text/html").text == text


def test_unclosed_tags_are_not_taken_for_depth():
    page = b"<table>" + b"<tr><td><font>a<td><p><span>b" * 4000
    assert read_document(page, "text/html").text == "\n".join(["a\tb"] * 4000)


@pytest.mark.parametrize("level", [b"<div>", b"<span><div></span>", b"<ul><li>", b"<div/>"])
def test_deep_nesting_is_refused_with_the_limit(level):
    with pytest.raises(DeclinedError, match="1,000 levels"):
        read_document(level * 300_000, "text/html")
