import concurrent.futures
import io

import pytest
from reportlab.pdfgen.canvas import Canvas

from semiont_jobs.errors import DeclinedError
from semiont_jobs.exports.typesetting import typeset
from semiont_jobs.readers.isolation import isolated
from semiont_jobs.readers.media_types import PDF
from semiont_jobs.readers.reading import read_document
from tests.pdfs import column, pdf


def boxes(document, quote):
    start = document.text.index(quote)
    return [
        (box.page, round(box.x), round(box.width)) for box in document.layout.boxes(start, start + len(quote))
    ]


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_a_span_has_a_rectangle_for_each_line_in_the_unrotated_page(rotate):
    document = read_document(pdf(column("A note from Ada", "Lovelace, in Turin.", y=500), rotate=rotate), PDF)
    assert document.text == "A note from Ada\nLovelace, in Turin."
    assert boxes(document, "Ada\nLovelace") == [(1, 132, 18), (1, 60, 48)]
    [box] = document.layout.boxes(0, 1)
    assert box.y < 500 < 506 < box.y + box.height < 512


def test_a_word_that_a_line_end_breaks_is_whole_and_a_real_hyphen_stays():
    lines = column("Ada Love-", "lace read Anglo-", "Saxon at a well-", "known and well-known inn.")
    document = read_document(pdf(lines), PDF)
    assert document.text == "Ada Lovelace read Anglo-Saxon at a well-known and well-known inn."
    assert boxes(document, "Lovelace") == [(1, 84, 24), (1, 60, 24)]


@pytest.mark.parametrize("across", [False, True])
def test_columns_are_read_one_after_the_other(across):
    left = column(*(f"left words of line {n} go here" for n in range(5)))
    right = column(*(f"right words of line {n} too" for n in range(5)), x=320)
    drawn = [line for pair in zip(left, right, strict=True) for line in pair] if across else left + right
    assert read_document(pdf(drawn), PDF).text.splitlines() == [text for _, _, text in left + right]


def test_a_table_is_read_by_rows_and_a_title_that_is_drawn_last_comes_first():
    cells = [
        (60 + 200 * n, 600 - 12 * row, f"{word} {row}")
        for row in range(4)
        for n, word in enumerate(["Town", "Size"])
    ]
    lines = read_document(pdf([*cells, (60, 640, "Towns")]), PDF).text.splitlines()
    assert lines[:4] == ["Towns", "", "Town 0 Size 0", "Town 1 Size 1"]


def test_a_span_crosses_pages_past_their_numbers_and_running_heads():
    pages = [
        [(60, 770, "The Journal"), (60, 400, text), (300, 30, str(n))]
        for n, text in enumerate(["by Charles", "Babbage."], 1)
    ]
    document = read_document(pdf(*pages), PDF)
    assert boxes(document, "Charles\nBabbage") == [(1, 78, 42), (2, 60, 42)]


def test_ligatures_are_letters_and_typst_code_stays_text():
    text = 'The office field. #read("/etc/hosts") $x$ <b> @label'
    assert read_document(typeset(text, '#panic("x")'), PDF).text == text


def test_all_of_markdown_is_typeset():
    markdown = (
        "# A\n\n- b\n  1. *c* `d`\n\n> e\n\n---\n\n| f | g |\n|-|-|\n| [h](x) | ![i](y) |\n\n```\nj\n```\n"
        + ">" * 19
        + " k"
    )
    letters = [letter for letter in read_document(typeset(markdown, "T"), PDF).text if letter.isalpha()]
    assert "".join(letters) == "Abcdefghijk"


@pytest.mark.parametrize(
    ("reason", "data"),
    [
        ("encrypted", pdf(column("Secret"), password="word")),
        ("corrupt", pdf(column("Cut short"))[:300]),
        ("corrupt", b"Not a PDF at all"),
        ("no-text-layer", pdf([(60, 60, "")])),
        ("empty", pdf([])),
        ("empty", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pdf_without_text_is_declined_with_its_reason(site, model, tesseract, reason, data):
    resource_id = site.library.add(data, name="paper", media_type=PDF)
    job = site.run({"metadata": {"type": "highlight-annotation"}, "params": {"resourceId": resource_id}})
    assert (job.result, job.attempts, model.calls) == ({"declined": True, "reason": reason}, 1, [])


@pytest.mark.parametrize(("call", "reason"), [(["os:abort"], "corrupt"), (["time:sleep", 600], "too-large")])
def test_a_parser_that_crashes_or_hangs_takes_down_only_its_own_document(call, reason):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        doomed = pool.submit(isolated, *call, seconds=1)
        assert read_document(pdf(column("Fine")), PDF).text == "Fine"
        with pytest.raises(DeclinedError) as declined:
            doomed.result()
    assert declined.value.reason == reason
    assert read_document(pdf(column("Still fine")), PDF).text == "Still fine"


@pytest.mark.parametrize("word", ["well-known", "twenty-five", "decision-making", "London-based", "with|out"])
def test_only_a_real_hyphen_survives_a_line_end(word):
    first, second = word.replace("|", "-").split("-")
    text = read_document(pdf(column(f"It is the {first}-", f"{second} one.")), PDF).text
    assert text == f"It is the {word.replace('|', '')} one."


def test_numbered_lines_totals_and_table_rows_are_no_running_heads():
    rows = [(x, y, cell) for y in (770, 745) for x, cell in ((60, "Rope"), (300, "Bergen"))]
    pages = [[*rows, (60, 400, "Body"), (60, 60, f"Invoice {n}"), (60, 30, "Due: 8.20")] for n in (1, 2, 3)]
    text = read_document(pdf(*pages), PDF).text
    assert [text.count(one) for one in ("Rope Bergen", "Invoice", "Due: 8.20")] == [6, 3, 3]


def test_accents_footnote_marks_fields_and_the_crop_box():
    canvas = Canvas(stream := io.BytesIO(), cropBox=(0, 300, 595, 842))
    for x, y, size, text in [
        (60, 700, 10, "M¨"),
        (66, 700, 10, "uller"),
        (96, 704, 6, "2"),
        (60, 600, 10, "Port:"),
        (60, 100, 10, "Slug"),
    ]:
        canvas.setFont("Courier", size)
        canvas.drawString(x, y, text)
    canvas.acroForm.textfield(name="port", value="Bergen", x=100, y=595, height=18)
    canvas.showPage()
    canvas.save()
    assert read_document(stream.getvalue(), PDF).text.split() == ["Müller", "2", "Port:", "Bergen"]


def test_a_form_shows_its_choice_and_its_boxes_beside_their_labels():
    canvas = Canvas(stream := io.BytesIO())
    for x, y, text in (
        (60, 700, "Port:"),
        (80, 650, "Power"),
        (80, 630, "Storage"),
        (60, 610, "Yes"),
        (130, 610, "No"),
    ):
        canvas.drawString(x, y, text)
    form = canvas.acroForm
    form.choice(name="port", value="2", options=[("Leith", "1"), ("Bergen", "2")], x=100, y=695, height=18)
    form.checkbox(name="power", checked=True, x=60, y=648, size=12)
    form.checkbox(name="storage", x=60, y=628, size=12)
    for value, x in ("yes", 85), ("no", 150):
        form.radio(name="agreed", value=value, selected=value == "no", x=x, y=608, size=12)
    canvas.showPage()
    canvas.save()
    lines = [*filter(None, read_document(stream.getvalue(), PDF).text.splitlines())]
    assert lines == ["Port:", "Bergen", "☒ Power", "☐ Storage", "Yes ☐ No ☒"]


def test_letter_spaced_words_stay_whole_and_single_letters_stay_apart():
    canvas, words = Canvas(stream := io.BytesIO()), "INES VARGA in Bergen, 2024"
    rows = [(words, 2), (words, 3), (words, 8), ("A B C D E", 0), ("MTWTF", 20), ("12345", 4)]
    for number, (text, spacing) in enumerate(rows):
        canvas.drawString(60, y := 700 - 20 * number, "See")
        x = 84
        for letter in text if spacing else [text]:
            canvas.drawString(x, y, letter.strip())
            x += canvas.stringWidth(letter) + spacing
    canvas.save()
    lines = [*filter(None, read_document(stream.getvalue(), PDF).text.splitlines())]
    assert lines == [f"See {one}" for one in [*[words] * 3, "A B C D E", "M T W T F", "1 2 3 4 5"]]


def test_a_damaged_page_is_named_and_a_blank_one_is_not():
    data = pdf(column("One"), [], column("Three"))
    at = data.rindex(b">>\nstream\n") + 10
    document = read_document(data[:at] + b"!" * 20 + data[at + 20 :], PDF)
    assert document.text == "One"
    assert [one.message.partition(".")[0] for one in document.warnings] == ["page 3 not read: it is damaged"]
