"""OpenDocument, HTML and the older Office formats: what a person sees is read, or is named in a warning."""

import io
import struct
import zipfile

import olefile
import pytest

from benchmarks import planted
from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.markup import visible_text
from semiont_jobs.readers.office.reader import read_office
from semiont_jobs.readers.options import ReadOptions
from tests.samples.office import samples

FILES = {name: data for name, (data, _) in samples().items()}
LEVELS = """<text:list-style style:name="N">
<text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="." text:start-value="3"/>
<text:list-level-style-number text:level="2" style:num-format="a" text:display-levels="2"/></text:list-style>
<text:outline-style><text:outline-level-style text:level="1" style:num-format="I"/></text:outline-style>"""


def read(data):
    return read_office(data, "application/msword", ReadOptions())


def packed(flat, parts=None):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in ({"content.xml": flat, "styles.xml": flat} | (parts or {})).items():
            archive.writestr(name, data)
    return stream.getvalue()


def opened(kind, body, parts=None):
    styles = f"<office:automatic-styles>{LEVELS}</office:automatic-styles>"
    flat = planted.flat(kind, f"{styles}<office:body><office:{kind}>{body}</office:{kind}></office:body>")
    return read(packed(flat, parts))


def messages(document):
    return " ".join(warning.message for warning in document.warnings)


@pytest.mark.parametrize(
    ("kind", "places"),
    [("text", planted.TEXT), ("spreadsheet", planted.SPREADSHEET), ("presentation", planted.PRESENTATION)],
)
def test_every_place_is_read_and_nothing_hidden(kind, places):
    # Only a program that saves the file makes parts of its objects.
    places = [it for it in places if "<draw:object>" not in it.xml and it.name != "sheet's name"]
    document = read(packed(planted.source(kind, places)))
    unlike_page = [it.name for it in places if (it.word in document.text) != it.is_shown]
    assert (unlike_page, document.warnings) == (["alternative text"], ())
    assert "☒ Zqcheckboxslabelz" in document.text
    assert "reading" not in document.text


def test_a_list_goes_on_after_a_paragraph_and_headings_have_their_numbers():
    body = """<h>Lease</h><list text:style-name="N" xml:id="a"><i><p>Rent</p><list><i><p>Pay</p></i></list>
    </i></list><p>Late</p><list text:style-name="N" text:continue-numbering="true"><i><list><i>
    <p>Receipt</p></i></list></i><i><p>Insurance</p><p>Fire</p></i></list><h>Annex</h>
    <list text:style-name="N"><i><p>New</p></i><i text:start-value="9"><p>Far</p></i></list>
    <list text:style-name="N" text:continue-list="a"><i><p>Last</p></i></list>"""
    for short, name in {"h": "h", "p": "p", "list": "list", "i": "list-item"}.items():
        for shape in ("<{}>", "<{} ", "</{}>"):
            body = body.replace(shape.format(short), shape.format(f"text:{name}"))
    assert opened("text", body).text.split("\n\n") == [
        "I Lease",
        "3. Rent\n3.a Pay",
        "Late",
        "3.b Receipt\n4. Insurance\nFire",
        "II Annex",
        "3. New\n9. Far",
        "5. Last",
    ]


def table(*rows):
    return f"<table:table>{''.join(f'<table:table-row>{it}</table:table-row>' for it in rows)}</table:table>"


@pytest.mark.parametrize("kind", ["text", "spreadsheet", "presentation"])
def test_blank_and_merged_cells_keep_their_columns(kind):
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    blank = '<table:table-cell table:number-columns-repeated="{}"/>'.format
    body = table(
        blank(1) + cell("Paid") + cell("Owed") + blank(16000),
        cell("Tomas") + "<table:covered-table-cell/>" + '<table:table-cell office:value="340"/>',
        blank(2) + cell("75"),
    )
    body = f"<draw:page>{body}</draw:page>" if kind == "presentation" else body
    assert opened(kind, body).text == "\tPaid\tOwed\nTomas\t\t340\n\t\t75"


def test_repeated_blank_cells_count_towards_the_limit():
    row = '<table:table-cell table:number-columns-repeated="9999999999"/><table:table-cell office:value="1"/>'
    body = table(row).replace("<table:table-row>", '<table:table-row table:number-rows-repeated="1000000">')
    with pytest.raises(DeclinedError) as declined:
        opened("spreadsheet", body)
    assert declined.value.reason == "too-large"


def test_a_slide_that_hides_its_masters_shapes_has_none_of_their_text():
    source = planted.source("presentation", [it for it in planted.PRESENTATION if "master" in it.slot])
    assert "Zqmasterstextz" in read(packed(source)).text
    assert "Zq" not in read(packed(source.replace('visible="true"', 'visible="false"'))).text


def test_unknown_elements_and_parts_are_named_and_the_date_is_kept():
    meta = "<a><creation-date>2024-03-05T10:00:00.123456789</creation-date></a>"
    parts = {"extra.xml": "<a>Words</a>", "empty.xml": "<a/>", "meta.xml": meta}
    document = opened("text", "<text:new>Lost<text:p>Found</text:p></text:new>", parts)
    assert (document.text, document.date) == ("Found", "2024-03-05T10:00:00")
    assert messages(document) == "its <new> elements were not read its other parts (extra.xml) were not read"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<ol start=7><li>a<li hidden>x<li><p>b<ul><li>c</ul><li><li value=2>d", "7. a\n\n8. b\n\nc\n\n2. d"),
        ("<ol reversed type=I><li>a<li style='list-style-type: lower-alpha'>b</ol>", "II. a\na. b"),
        ("<style>ol {list-style: none}</style><ol><li>a</ol>", "a"),
        ("<ruby>森川<rp>(<rt>もりかわ<rp>)</ruby><ruby>春子<rt>はるこ</ruby>さんは", "森川春子さんは"),
        ("<dialog>x</dialog><dialog open>a</dialog>", "a"),
        (
            "<table><tr><td><th>a<th>b<tr><td>c<td>&nbsp;<td><div>d</div><td></table>e",
            "\ta\tb\nc\t\xa0\td\n\ne",
        ),
        ("<table><tr><td rowspan=2>a<td colspan=2>b<td>c<tr><td><td>d</table>", "a\tb\t\tc\n\t\td"),
        ("<table><tr><td><td><table><tr><td>a</table><td><td>b</table>", "a\n\nb"),
        ("<input type=checkbox checked> a <select><option>x<option selected>b</select>", "☒ a b"),
    ],
)
def test_html_has_list_numbers_columns_and_only_what_is_shown(html, text):
    assert visible_text(html) == text


def with_stream(name, stream, edit):
    file = olefile.OleFileIO(copy := io.BytesIO(FILES[name]))
    old = file.openstream(stream).read()
    file.write_stream(stream, edit(old))
    return read(copy.getvalue())


def swap(old, new):
    return lambda data: data.replace(old.encode("utf-16-le"), new.encode("utf-16-le"))


def word_art(data):
    at = data.index(b"\x0a\xf0\x08\0\0\0")
    return data[: at - 2] + struct.pack("<H", 136 << 4 | 2) + data[at:]


@pytest.mark.parametrize(
    ("name", "stream", "edit", "named"),
    [
        ("letter.doc", "WordDocument", swap("opened", "\x13EQ a\x15"), "ruby"),
        ("letter.doc", "WordDocument", swap("opened", "\uf061pened"), "Symbol"),
        ("letter.doc", "1Table", word_art, "watermarks"),
        ("costs.xls", "Workbook", word_art, "WordArt"),
        ("talk.ppt", "PowerPoint Document", word_art, "WordArt"),
        ("talk.ppt", "PowerPoint Document", swap("Helen", "\uf061elen"), "Symbol"),
        (
            "talk.ppt",
            "PowerPoint Document",
            swap("Helen W", b"drs/diagrams/a".decode("utf-16-le")),
            "SmartArt",
        ),
    ],
)
def test_what_an_older_format_does_not_give_is_named(name, stream, edit, named):
    assert not read(FILES[name]).warnings
    assert named in messages(with_stream(name, stream, edit))


def test_what_an_rtf_file_does_not_give_is_named():
    document = read(
        rb"{\rtf1{\info{\creatim\yr2024\mo3\dy5\hr9\min0}}a\u-3999?{\field{\*\fldinst {\b EQ \\o(b,c)}}}"
        rb"{\shp{\*\shpinst{\sp{\sn gtextUNICODE}{\sv Draft}}}}}"
    )
    assert all(word in messages(document) for word in ("ruby", "watermarks", "Symbol"))
    assert document.date == "2024-03-05T09:00:00"


@pytest.mark.parametrize(
    ("body", "is_named"),
    [
        (rb"50 {\f1\b m}g", True),
        (rb"{\f1\'a3} 90", True),
        (rb"a{\field{\*\fldinst SYMBOL 98 \\f Symbol}{\fldrslt}}", True),
        (rb"{\listtext\pard\plain\f1 \'b7\tab}a{\f1 }\f1\plain b\f1\f10 c", False),
    ],
)
def test_rtf_letters_in_a_symbol_font_are_named_and_bullets_are_not(body, is_named):
    document = read(rb"{\rtf1{\fonttbl{\f10 Arial;}{\f1\fcharset2{\*\panose 05}Symbol;}}%b}" % body)
    assert ("Symbol" in messages(document)) == is_named


def test_a_part_of_a_book_that_is_no_chapter_is_named():
    assert not read(FILES["letter.epub"]).warnings
    with zipfile.ZipFile(stream := io.BytesIO(FILES["letter.epub"]), "a") as archive:
        archive.writestr("errata.pdf", "%PDF")
    assert messages(read(stream.getvalue())) == "its other parts (errata.pdf) were not read"


def test_paragraphs_are_read_at_the_greatest_depth_that_is_allowed():
    assert opened("text", "<text:p>" * 250 + "Deep" + "</text:p>" * 250).text == "Deep"
