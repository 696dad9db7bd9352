import contextvars
import struct
import zlib

import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from semiont_jobs.errors import DeclinedError
from semiont_jobs.knowledge.annotations import annotate_span
from semiont_jobs.readers.media_types import PDF
from semiont_jobs.readers.monitor import MONITOR, Monitor, ReadCancelledError
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.reading import read_document
from tests.pdfs import column, pdf, picture, saved, scan

LINES = ["Marta Lindqvist opened the depot in Bergen.", "Her brother keeps the books and the post."]
PAGE = picture(*LINES)
(EXIF := Image.Exif())[0x0112] = 6
PICTURES = {
    "exif": ("JPEG", PAGE.rotate(90, expand=True), {"exif": EXIF}),
    "clear": ("PNG", Image.merge("LA", [Image.new("L", PAGE.size), ImageOps.invert(PAGE)]), {}),
    "deep": ("TIFF", PAGE.convert("I").point(lambda shade: shade * 200 + 999).convert("I;16"), {}),
}


@pytest.mark.parametrize("kind", PICTURES)
def test_a_picture_is_read_as_it_is_shown(tesseract, kind):
    form, image, options = PICTURES[kind]
    document = read_document(saved(form, image, **options), f"image/{form.lower()}")
    made = annotate_span(
        document, 0, 5, resource_id="r", motivation="linking", body=None, creator=None, generator={}
    )
    page, _, box = made["target"]["selector"][0]["value"].partition("xywh=")
    assert (document.text[:15], page) == ("Marta Lindqvist", "page=1&" * (form == "TIFF"))
    assert [*map(int, box.split(","))] == pytest.approx([102, 108, 82, 24], abs=8)


@pytest.mark.parametrize("degrees", [90, 180, 8])
def test_a_turned_page_is_read_and_its_boxes_hold_the_ink(tesseract, degrees):
    image = PAGE.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    document = read_document(saved("PNG", image), "image/png")
    assert document.text.split() == " ".join(LINES).split()
    for _, x, y, width, height in document.layout.boxes(0, len(document.text)):
        image.paste(255, (int(x) - 3, int(y) - 3, int(x + width) + 3, int(y + height) + 3))
    assert image.getextrema()[0] > 128


@pytest.mark.parametrize(("ocr", "way"), [("auto", "apt install tesseract-ocr"), ("never", "--ocr never")])
def test_pages_that_need_ocr_are_named_without_it(no_tesseract, ocr, way):
    document = read_document(scan("Cover", PAGE, PAGE, stamp="HF-1"), PDF, options=ReadOptions(ocr=ocr))
    [warning] = document.warnings
    assert (document.text[:5], warning.code) == ("Cover", "pages-not-read")
    assert all(part in warning.message for part in ("pages 2-3", way, "--reread"))
    with pytest.raises(DeclinedError) as declined:
        read_document(scan(PAGE), PDF, options=ReadOptions(ocr=ocr))
    assert way in declined.value.cause


def test_a_cancelled_scan_resumes_and_repeats_no_page(tesseract):
    saves, progress, data = [], [], scan(*[PAGE] * 3, stamp="HF-1")

    class Pages(dict):
        def save(self, page, result):
            saves.append(page)
            self[page] = result

    pages, context = Pages(), contextvars.copy_context()
    context.run(MONITOR.set, Monitor(is_cancelled=lambda: bool(pages)))
    with pytest.raises(ReadCancelledError):
        context.run(read_document, data, PDF, pages=pages)
    first = saves[0]
    context.run(MONITOR.set, Monitor(lambda *told: progress.append(told)))
    document = context.run(read_document, data, PDF, pages=pages)
    assert (document.text.count("Marta Lindqvist"), document.text.count("HF-1")) == (3, 1)
    assert (saves.count(first), progress[-1]) == (1, (3, 3))
    assert [one.code for one in document.warnings] == ["ocr-pages"]


def test_a_billion_pixels_are_refused_by_the_limit():
    data = saved("PNG", PAGE)
    header = b"IHDR" + struct.pack(">II", 40_000, 25_000) + data[24:29]
    with pytest.raises(DeclinedError, match="limit of 120,000,000"):
        read_document(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], "image/png")


def test_each_page_of_a_tiff_is_read_and_a_blank_one_is_no_warning(tesseract):
    document = read_document(saved("TIFF", PAGE, picture(), PAGE), "image/tiff")
    assert document.page_at(document.text.rindex("Marta")) == 3
    assert [one.message for one in document.warnings] == ["pages 1, 3 read by OCR, which can misread words"]


def test_a_missing_language_is_named_with_its_package(tesseract, monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    [warning] = read_document(scan("Cover", PAGE), PDF, options=ReadOptions(language="zh-TW")).warnings
    assert "apt install tesseract-ocr-chi-tra" in warning.message


def test_ocr_can_be_forced_and_says_when_it_could_not_be(tesseract):
    data = pdf(column(*LINES))
    assert read_document(data, PDF).warnings == ()
    forced = read_document(data, PDF, options=ReadOptions(ocr="always"))
    assert ([one.code for one in forced.warnings], forced.text.count("Lindqvist")) == (["ocr-pages"], 1)
    unable = read_document(data, PDF, options=ReadOptions(ocr="always", language="tlh"))
    assert [one.code for one in unable.warnings] == ["ocr-not-run"]


def test_the_language_is_used_and_a_page_in_another_has_low_confidence(tesseract):
    page = Image.new("L", (1400, 200), "white")
    font = ImageFont.truetype("DejaVuSans.ttf", 40)
    ImageDraw.Draw(page).text((60, 70), "Жители Ярославля ждали щедрый урожай", font=font)
    right, wrong = (
        read_document(saved("PNG", page), "image/png", options=ReadOptions(language=tag))
        for tag in ("ru", None)
    )
    assert ("Ярославля" in right.text, [one.code for one in right.warnings]) == (True, ["ocr-pages"])
    assert "ocr-low-confidence" in [one.code for one in wrong.warnings]


@pytest.mark.parametrize("media_type", ["image/png", PDF])
def test_shaded_rows_are_read(tesseract, media_type):
    names = ["Ines Varga", "Tomas Reck", "Marta Holm", "Daniel Moss", "Helen Ward"]
    draw = ImageDraw.Draw(image := Image.new("L", (1200, 500), "white"))
    for number, name in enumerate(names):
        draw.rectangle((50, top := 60 + 64 * number, 1150, top + 63), 255 if number % 2 else 185)
        draw.text((70, top + 14), name, font=ImageFont.load_default(30))
    text = read_document(scan(image) if media_type == PDF else saved("PNG", image), media_type).text
    assert [name for name in names if name in text] == names
