import io
import os
import struct
import zipfile
from datetime import datetime, time
from posixpath import relpath

import docx
import openpyxl
import pytest
from msoffcrypto.format.ooxml import OOXMLFile
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.rows import Fields
from semiont_jobs.readers.containers.sheets import read_sheets
from semiont_jobs.readers.media_types import media_type_of
from semiont_jobs.readers.office.dates import date_text
from semiont_jobs.readers.office.reader import read_office
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.reading import read_document
from tests.samples.office import samples

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORD = f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{LINKS}"'


def read(data, name="a.docx"):
    return read_office(data, media_type_of(name), ReadOptions())


def messages(document):
    return [warning.message for warning in document.warnings]


def saved(file):
    file.save(stream := io.BytesIO())
    return stream.getvalue()


def package(main, parts, links=()):
    """A ZIP of the parts. `links` has the kind and name of what each refers to, with ids from r0."""
    parts = dict(parts)
    for source, targets in {"": [("officeDocument", main)], **dict(links)}.items():
        folder, _, file = source.rpartition("/")
        entries = "".join(
            f'<Relationship Id="r{at}" Type="{LINKS}/{kind}" Target="{relpath(name, folder or os.curdir)}"/>'
            for at, (kind, name) in enumerate(targets)
        )
        space = "http://schemas.openxmlformats.org/package/2006/relationships"
        parts[f"{folder}/_rels/{file}.rels".lstrip("/")] = (
            f'<Relationships xmlns="{space}">{entries}</Relationships>'
        )
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return stream.getvalue()


def letter(paragraph, parts=(), links=()):
    main = "word/document.xml"
    xml = f"<w:document {WORD}><w:body><w:p>{paragraph}</w:p></w:body></w:document>"
    return package(main, {main: xml, **dict(parts)}, {main: [], **dict(links)})


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(data):
    start = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
    return start + '<w:r><w:instrText>FORM</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        (
            field(
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>'
            ),
            "B",
        ),
        (field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>') + run(" Power"), "☒ Power"),
        (field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), "☐"),
        (
            '<w:sdt><w:sdtPr><w:dropDownList><w:listItem w:value="A"/></w:dropDownList></w:sdtPr>'
            f"<w:sdtContent>{run('B')}</w:sdtContent></w:sdt>",
            "B",
        ),
        ('<w:r><w:t>50</w:t><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r>', "50µg"),
        (run("\uf067b", '<w:rFonts w:ascii="Symbol"/>') + run("ü", '<w:rFonts w:ascii="Wingdings"/>'), "γβ✓"),
        (
            f"<w:r><w:ruby><w:rt>{run('もり')}</w:rt><w:rubyBase>{run('森')}</w:rubyBase></w:ruby></w:r>{run('川')}",
            "森川",
        ),
        (f"<w:dir>{run('Ines')}</w:dir><w:del><w:r><w:delText>x</w:delText></w:r></w:del>", "Ines"),
        (
            run("A") + '<w:r><w:pict><shape alt="A ferry"><textpath string="DRAFT"/></shape></w:pict></w:r>',
            "A\n\nDRAFT\n\nA ferry",
        ),
    ],
)
def test_a_letter_reads_as_it_is_shown(xml, text):
    document = read(letter(xml))
    assert (document.text, messages(document)) == (text, [])


def test_an_activex_control_has_its_tick_and_caption_or_is_named():
    strings = struct.pack("<II8x", 1 | 1 << 31, 5 | 1 << 31) + b"1\0\0\0Power"
    stored = bytes(20) + struct.pack("<Q", 1 << 8 | 1 << 22 | 1 << 23) + strings
    links = {"word/document.xml": [("control", "a.xml")], "a.xml": [("activeXControlBinary", "a.bin")]}
    known, unknown = (
        read(letter('<w:r><w:object><w:control r:id="r0"/></w:object></w:r>', parts, links))
        for parts in ({"a.xml": f'<ocx classid="{{{it}"/>', "a.bin": stored} for it in ("8BD21D40", "0"))
    )
    assert (known.text, messages(known)) == ("☒ Power", [])
    assert messages(unknown) == ["its ActiveX controls were not read"]


@pytest.mark.parametrize(
    ("xml", "parts", "named"),
    [
        ("<w:novel>Ines</w:novel>", {}, "<novel> elements"),
        (f"<w:r><w:novel><w:rt>{run('Ines')}</w:rt></w:novel></w:r>", {}, "passages"),
        ("", {"word/novel.xml": "<a>Ines</a>", "word/empty.xml": "<a b='1'/>"}, "(word/novel.xml)"),
        ("", {"word/novel.bin": "Ines"}, "(word/novel.bin)"),
    ],
)
def test_text_in_an_unknown_place_is_named(xml, parts, named):
    [message] = messages(read(letter(run("Bergen") + xml, parts)))
    assert named in message


def test_a_table_keeps_its_columns_and_a_plain_letter_has_a_date_and_no_warning():
    file = docx.Document()
    file.core_properties.created = datetime.fromisoformat("2024-03-05T10:00")
    table = file.add_table(3, 3)
    table.cell(1, 0).merge(table.cell(1, 1))
    for row, column, text in ((0, 1, "Paid"), (0, 2, "Owed"), (1, 0, "Ines"), (1, 2, "340"), (2, 2, "75")):
        table.cell(row, column).text = text
    document = read(saved(file))
    assert (document.text, messages(document)) == ("\tPaid\tOwed\nInes\t\t340\n\t\t75", [])
    assert document.date == "2024-03-05T10:00:00+00:00"


@pytest.mark.parametrize("variant", ["plain", "1904", "iso"])
def test_a_workbook_reads_as_it_is_shown(variant):
    book = openpyxl.Workbook(iso_dates=variant == "iso")
    if variant == "1904":
        book.epoch = CALENDAR_MAC_1904
    sheet = book.active
    sheet.append([None, datetime.fromisoformat("2024-03-05"), time(14, 30), "ü"])
    sheet.append(
        [2023, 5, "a_x000D_\nb_x005F_x0020_", CellRichText("5 ", TextBlock(InlineFont("Symbol"), "m"), "g")]
    )
    sheet["B1"].number_format, sheet["C1"].number_format = "d mmmm yyyy", "h:mm AM/PM"
    sheet["D1"].font, sheet["A2"].comment = Font("Wingdings"), Comment("Ask Ines", "Ada")
    (chart := BarChart()).add_data(Reference(sheet, 2, 2))
    sheet.add_chart(chart)
    document = read(saved(book), "a.xltx")
    assert document.text == "\t5 March 2024\t2:30 PM\t✓\n2023\t5\ta b_x0020_\t5 µg\n\nAsk Ines"
    assert not document.warnings


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("dd/mm/yyyy hh:mm", "05/03/2024 14:30"),
        ("[$-409]dddd\\,\\ mmm\\ d;@", "Tuesday, Mar 5"),
        ('yy"年"m"月"', "24年3月"),
        ("mm:ss.0", "30:00.0"),
        ("[h]:mm", "1088558:30"),
        ("[$-407]dd.mm.yyyy", "05.03.2024"),
        ("[$-407]d. mmmm yyyy", None),
        ('0.0 "days"', None),
        ("General", None),
    ],
)
def test_a_date_follows_its_format_or_is_left_as_it_is(code, text):
    assert date_text(45356 + 14.5 / 24, code) == text


def test_a_date_in_an_xls_file_follows_its_format():
    data, _ = samples()["costs.xls"]
    [old] = [code for code in (rb"yyyy\-mm\-dd", rb"YYYY\-MM\-DD") if code in data or wide(code) in data]
    data = data.replace(old, rb"dd\/mm\/yyyy").replace(wide(old), wide(rb"dd\/mm\/yyyy"))
    assert read(data, "a.xls").text.startswith("Tobias Okafor\t01/03/2024\t25%")


def wide(text):
    return text.decode().encode("utf-16-le")


def test_the_default_password_needs_no_flag():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "text", "Ines"
    OOXMLFile(io.BytesIO(saved(book))).encrypt("VelvetSweatshop", stream := io.BytesIO())
    assert read(stream.getvalue(), "a.xlsx").text == "text\nInes"
    assert read_sheets(stream.getvalue(), Fields("text", None))["Sheet"][0].text == "Ines"


def record(kind, *content):
    data = b"".join(
        it if isinstance(it, bytes) else struct.pack("<I", len(it)) + wide(it.encode()) for it in content
    )
    return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data


def binary_workbook(extra=b""):
    """One hidden sheet with a hidden row, a date, a footer and a comment."""
    book = (
        record(131)
        + record(143)
        + record(156, struct.pack("<II", 1, 1), "r0", "Costs")
        + record(144)
        + record(132)
    )
    styles = record(278) + record(615, b"\1\0\0\0") + record(44, b"\xa4\0", "d mmmm yyyy") + record(616)
    styles += (
        record(617, b"\2\0\0\0")
        + record(47, bytes(16))
        + record(47, b"\0\0\xa4" + bytes(13))
        + record(618)
        + record(279)
    )
    sheet = record(129) + record(148, bytes(16)) + record(145) + record(0, bytes(11) + b"\x10" + bytes(5))
    sheet += record(6, bytes(8), "Ines") + record(2, struct.pack("<III", 2, 1, 45356 << 2 | 2)) + extra
    sheet += record(146) + record(479, bytes(2), "&LHalden", *[b"\xff" * 4] * 5) + record(480) + record(130)
    parts = {"xl/workbook.bin": book, "xl/styles.bin": styles, "xl/worksheets/sheet1.bin": sheet}
    links = {
        "xl/workbook.bin": [("worksheet", "xl/worksheets/sheet1.bin"), ("styles", "xl/styles.bin")],
        "xl/worksheets/sheet1.bin": [("comments", "xl/comments1.bin")],
    }
    return package("xl/workbook.bin", parts | {"xl/comments1.bin": record(637, b"\0", "Ask Ada")}, links)


def test_a_binary_workbook_is_read_within_limits():
    kind = media_type_of("a.xlsb")
    document = read_document(binary_workbook(), kind)
    assert (document.text, document.warnings) == ("Ines\t\t5 March 2024\n\nHalden\n\nAsk Ada", ())
    assert list(read_sheets(binary_workbook(), Fields("Ines", None))) == ["Costs"]
    assert document.place_at(0) == ("sheet", "Costs")
    far = record(0, struct.pack("<I", 1_048_575) + bytes(13)) + record(
        6, struct.pack("<II", 16_383, 0), "far"
    )
    for extra, reason in ((record(0), "corrupt"), (far, "too-large")):
        with pytest.raises(DeclinedError) as declined:
            read_document(binary_workbook(extra), kind)
        assert declined.value.reason == reason


def talk(slide, shows="1", chart="<chart/>"):
    parts = {
        "p.xml": '<presentation xmlns:r="r"><sldIdLst><sldId r:id="r0"/></sldIdLst></presentation>',
        "slide.xml": f'<sld showMasterSp="{shows}">{slide}</sld>',
        "ppt/slideLayouts/a.xml": "<sldLayout><sp><nvSpPr><nvPr><ph idx='1'/></nvPr></nvSpPr><txBody>"
        "<lstStyle><lvl1pPr><buAutoNum type='romanUcPeriod'/></lvl1pPr></lstStyle></txBody></sp></sldLayout>",
        "ppt/slideMasters/a.xml": f"<sldMaster><sp>{line('Halden')}</sp></sldMaster>",
        "chart.xml": chart,
    }
    links = {
        "p.xml": [("slide", "slide.xml")],
        "slide.xml": [("slideLayout", "ppt/slideLayouts/a.xml"), ("chart", "chart.xml")],
        "ppt/slideLayouts/a.xml": [("slideMaster", "ppt/slideMasters/a.xml")],
    }
    document = read(package("p.xml", parts, links), "a.potx")
    assert not document.warnings
    return document.text.split("\n\n")


def line(text, look=""):
    return f"<p>{look}<r><t>{text}</t></r></p>"


def test_a_slide_reads_as_it_is_shown():
    outer = "<pPr><buAutoNum type='arabicPeriod' startAt='4'/></pPr>"
    inner = "<pPr lvl='1'><buAutoNum type='alphaLcParenR'/></pPr>"
    items = line("A", outer) + line("B", inner) + line("", outer) + line("C", outer) + line("D", inner)
    assert talk(f"<sp><txBody>{items}</txBody></sp>") == ["4. A", "a) B", "5. C", "a) D", "Halden"]
    placed = f"<sp><nvSpPr><nvPr><ph idx='1'/></nvPr></nvSpPr><txBody>{line('A')}{line('B')}</txBody></sp>"
    assert talk(placed, shows="0") == ["I. A", "II. B"]
    a, b, c = (f"<tc>{line(text)}</tc>" for text in "ABC")
    table = f"<tbl><tr><tc/>{a}</tr><tr>{b}<tc/>{c}</tr></tbl>"
    years = "<cat><numCache><pt><v>2023</v></pt><pt><v>2024</v></pt></numCache></cat>"
    assert talk(table, "0", f"<chart>{years}{years}</chart>") == ["\tA\nB\t\tC", "2023\t2024"]
    assert talk("<p><r><rPr><sym typeface='Symbol'/></rPr><t>5 \uf06dg</t></r></p>", "0") == ["5 µg"]
