"""The page, in headless Chromium."""

import io
import itertools
import random
import re
from dataclasses import replace

import pytest
from PIL import Image

from semiont_jobs.exports.html.blocks import blocks
from semiont_jobs.exports.html.page import page
from semiont_jobs.readers.reading import read_document
from tests.exports.pages import document, names, passage
from tests.pdfs import column, pdf
from tests.texts import chatty, diary

MARKUP = '<script>document.title = "ran"</script><img src="http://127.0.0.1:9/x"> {{ 6 * 7 }}'


def background(browser, selector):
    return browser.locator(selector).first.evaluate("element => getComputedStyle(element).backgroundColor")


def test_the_page_shows_filters_and_navigates_by_keyboard_and_markup_stays_text(site, model, browser):
    def script(call):
        return (
            {"commenting": [{"quote": "Lovelace read the notes", "comment": MARKUP}]}
            if call.units == ["commenting"]
            else chatty(call)
        )

    model.script, text = script, f"{diary(1)}\n\n{MARKUP}"
    site.configure(price="1,5")
    file = site.file("<b>diary.txt", text)
    site.cli(
        "annotate", file, "--entities", "Person,Location", "--comments", "--highlights", "--html", "page.html"
    )
    requests = []
    browser.on("request", lambda request: requests.append(request.url))
    browser.goto((site.folder / "page.html").as_uri())
    assert (browser.title(), len(requests), browser.locator("script, img").count()) == ("<b>diary.txt", 1, 0)
    assert "\n\n".join(browser.locator(".row > p").all_text_contents()) == text
    assert [label.strip() for label in browser.locator(".legend label").all_inner_texts()] == [
        "Person 2",
        "Location 1",
        "Highlight 1",
        "Comment 1",
    ]
    assert browser.locator("mark.glow mark.name mark.note").inner_text() == "Lovelace"
    assert browser.locator(".comment p").inner_text() == MARKUP
    assert (
        abs(
            browser.locator(".comment").bounding_box()["y"]
            - browser.locator(".row > p").first.bounding_box()["y"]
        )
        < 5
    )
    assert "$0.0" in browser.locator(".jobs").inner_text()

    shown = background(browser, "mark.k0")
    browser.keyboard.press("Tab")
    browser.keyboard.press("Space")
    assert shown != background(browser, "mark.k0") == "rgba(0, 0, 0, 0)"
    assert not browser.locator("nav .k0").is_visible()
    for key in ["Tab"] * 5 + ["Enter", "Tab", "Enter"]:
        browser.keyboard.press(key)
    assert browser.locator(":target").inner_text() == "Turin"

    light = background(browser, "body")
    browser.emulate_media(color_scheme="dark")
    assert background(browser, "body") != light


def test_a_heading_loses_its_marks_and_none_of_its_words(site, browser):
    site.file("chart.md", "## #1 hit\n\nAda Lovelace sang it.")
    site.cli("annotate", "chart.md", "--entities", "Person", "--html", "page.html")
    browser.goto((site.folder / "page.html").as_uri())
    assert browser.locator(".row").first.inner_text() == "#1 hit"


@pytest.mark.parametrize("rotate", [0, 90])
def test_a_rectangle_is_drawn_over_its_words(site, browser, rotate):
    site.file("paper.pdf", pdf(column("Turin", x=100, y=300), rotate=rotate))
    site.cli("annotate", "paper.pdf", "--entities", "Location", "--html", "page.html")
    browser.set_viewport_size({"width": 1300, "height": 1600})
    browser.goto((site.folder / "page.html").as_uri())
    box, sheet = browser.locator("rect").bounding_box(), browser.locator("svg").bounding_box()
    inner = {
        "x": sheet["x"] + 5,
        "y": sheet["y"] + 5,
        "width": sheet["width"] - 10,
        "height": sheet["height"] - 10,
    }
    browser.uncheck("#k0")
    ink = (
        Image.open(io.BytesIO(browser.screenshot(clip=inner)))
        .convert("L")
        .point(lambda level: 255 * (level < 160))
        .getbbox()
    )
    drawn = (box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"])
    assert [edge + inner["xy"[n % 2]] for n, edge in enumerate(ink)] == pytest.approx(drawn, abs=7)


PROSE = " ".join(diary(5).split())
OVERLAPPING = [
    passage(205, 326, "Comment"),
    passage(289, 376, "Comment"),
    passage(205, 270, "Assessment"),
    passage(377, 534, "Method"),
    passage(396, 444, "Result"),
]
PHONE = {"width": 390, "height": 800}


@pytest.fixture
def show(browser, tmp_path):
    def show(text, marks=()):
        (tmp_path / "page.html").write_bytes(page(document(text, marks)).encode())
        browser.goto((tmp_path / "page.html").as_uri())

    return show


def outlined(browser):
    return browser.locator("main mark").evaluate_all(
        "all => all.filter(one => getComputedStyle(one).outlineStyle != 'none')"
        ".map(one => one.textContent).join('')"
    )


def focused(browser):
    return browser.evaluate("document.activeElement.getAttribute('href') ?? document.activeElement.id")


def in_view(browser, selector):
    """Whether it is what a finger would touch at its first line."""
    return browser.locator(selector).first.evaluate(
        """one => {
            const box = one.getClientRects()[0];
            const top = box && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return !!top && one.contains(top);
        }"""
    )


def test_each_of_several_overlapping_passages_can_be_seen(browser, show):
    show(PROSE, OVERLAPPING)
    drawn = []
    for number, marked in enumerate(sorted(OVERLAPPING, key=lambda one: one[:2])):
        assert (
            "".join(browser.locator(f"mark.m{number}").all_text_contents())
            == PROSE[marked.start : marked.end]
        )
        drawn += browser.locator(f"mark.m{number}").evaluate_all(
            "all => all.flatMap(one => [...one.getClientRects()]).map(at => [at.bottom, at.left, at.right])"
        )
    for (bottom, left, right), (other, other_left, other_right) in itertools.combinations(drawn, 2):
        assert abs(bottom - other) >= 3 or min(right, other_right) - max(left, other_left) < 1
    picture = Image.open(io.BytesIO(browser.screenshot())).convert("RGB")
    for bottom, left, right in drawn:
        line = picture.crop((left, bottom - 2, right + 1, bottom))
        assert any(max(colour) - min(colour) > 40 for _, colour in line.getcolors(10**6))


@pytest.mark.parametrize("size", [PHONE, {"width": 1300, "height": 800}], ids=["phone", "desktop"])
def test_a_note_and_its_whole_passage_lead_to_each_other(browser, show, size):
    text = f"{PROSE} {PROSE}\n\n{PROSE}"
    marks = [*OVERLAPPING, passage(1500, 1700, "Comment"), *names(text, "Ada Lovelace")]
    browser.set_viewport_size(size)
    show(text, marks)
    for number, marked in enumerate(sorted(marks, key=lambda one: one[:2])):
        if marked.is_entity:
            continue
        browser.click(f'.ref[href="#n{number}"]')
        assert (focused(browser), in_view(browser, f"#n{number}")) == (f"n{number}", True)
        browser.keyboard.press("Tab")
        browser.keyboard.press("Enter")
        browser.wait_for_url(f"**/*#m{number}")
        assert outlined(browser) == text[marked.start : marked.end].replace("\n", "")
        assert in_view(browser, f"#m{number}")
        browser.keyboard.press("Tab")
        assert focused(browser) == f"#n{number}"


def test_a_count_stays_beside_a_name_that_fills_its_line(browser, show):
    wanted = [f"Royal Observatory {'of the Cape of Good Hope'[:length]}x" for length in range(0, 24, 2)]
    text = ". ".join(wanted * 11)
    show(text, names(text, r"Royal[^.]+", "Organization"))
    assert browser.locator("summary").count() == len(wanted)
    for summary in browser.locator("summary").all():
        name, count = summary.locator("bdi").bounding_box(), summary.locator(".count").bounding_box()
        assert abs(count["y"] - name["y"]) < 4
        assert count["x"] >= name["x"] + name["width"]


@pytest.mark.parametrize(
    ("text", "way"),
    [
        ("Microsoft Corporation هي شركة أمريكية متعددة الجنسيات", "rtl"),
        ("Ada כתבה את ההערות", "rtl"),
        ("القاهرة is the Arabic name of Cairo.", "ltr"),
    ],
)
def test_a_paragraph_runs_the_way_of_its_words_and_not_of_its_first(browser, show, text, way):
    show(text)
    assert browser.locator(".row > p").evaluate("one => getComputedStyle(one).direction") == way


def test_markdown_lists_and_headings_are_shown_as_such(browser, show):
    item = "Ada Lovelace read the notes from Turin once more, and mended a table."
    text = f"# Title\nIt begins here.\n\n1. {item}\n2. {item}\n   And more.\n3. {item}\n## Next\n- one\n- two"
    show(text, names(text, "Ada Lovelace"))
    assert browser.locator("main :is(h2, h3)").all_inner_texts() == ["Title", "Next"]
    assert browser.locator("main ol > li").all_inner_texts() == [
        f"1.{item}",
        f"2.{item} And more.",
        f"3.{item}",
    ]
    assert browser.locator("main ul > li").all_inner_texts() == ["one", "two"]


@pytest.mark.parametrize(
    ("text", "styles"),
    [
        ("```sh\n# a comment\n\n- x\n```\nAfter.", ["code", "prose"]),
        (f"{'word ' * 12}in the year\n79. Then it ended.", ["prose"]),
        ("Steps:\r\n2. this\r\n3. that", ["prose", "numbered", "numbered"]),
        ("* * *\n\n- - -\n\n#hashtag", ["prose"] * 3),
        ("Roses are red,\nviolets blue.", ["lines"]),
        (" \n\n", []),
    ],
)
def test_what_only_looks_like_a_heading_or_a_list_is_not_one(text, styles):
    assert [block.style for block in blocks(text)] == styles


def test_on_a_phone_the_legend_and_the_entities_are_within_reach_and_out_of_the_way(browser, show):
    text = diary(300)
    marks = [
        one for number in range(10) for one in names(text, rf"Entry \d*{number}\b", f"Long type {number}")
    ]
    browser.set_viewport_size(PHONE)
    show(text, marks)
    browser.evaluate("document.getElementById('m150').scrollIntoView()")
    assert browser.locator(".bar").bounding_box()["height"] < 60
    assert browser.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert (in_view(browser, ".legend label"), in_view(browser, "#entities")) == (True, False)

    browser.click(".opener")
    assert in_view(browser, "#entities summary")
    browser.click(".closer")
    assert (in_view(browser, "#entities"), in_view(browser, "#m150")) == (False, True)

    browser.focus(".opener")
    for key in ["Enter", "Tab", "Tab", "Enter", "Tab", "Enter"]:
        browser.keyboard.press(key)
    assert (in_view(browser, "#entities"), in_view(browser, "mark:target")) == (False, True)
    assert browser.locator(":target").inner_text() == "Entry 0"


def test_whatever_the_marks_each_block_holds_the_text_from_its_offset_and_each_mark_its_words(browser, show):
    chance = random.Random(1)
    parts = ["word ", "😀", "<b>", "&amp;", "\n", "\r\n", "\n\n", "\n# ", "\n1. ", "\n  - ", "نص ", "\t"]
    text = "".join(chance.choices(parts, weights=[9, *[1] * 11], k=900))
    starts = [chance.randrange(len(text) - 60) for _ in range(250)]
    labels = ["Comment", "Highlight", "Method"]
    marks = sorted(
        (passage(at, at + chance.choice([1, 3, 20, 60]), chance.choice(labels)) for at in starts),
        key=lambda one: one[:2],
    )
    show(text, marks)
    shown = browser.locator("[data-start]").evaluate_all(
        "all => all.map(one => [+one.dataset.start, one.textContent])"
    )
    assert all(text.startswith(words, start) for start, words in shown)
    assert "".join("".join(words for _, words in shown).split()) == "".join(text.split())
    found = browser.evaluate(
        """count => [...Array(count).keys()].map(number => [
            document.querySelectorAll(`#m${number}`).length,
            [...document.querySelectorAll(`.m${number}`)].map(one => one.textContent).join(''),
        ])""",
        len(marks),
    )

    def letters(words):
        return re.sub(r"[\s#1.-]", "", words)

    assert [(ids, letters(words)) for ids, words in found] == [
        (1, letters(text[one.start : one.end])) for one in marks
    ]


def test_a_review_shows_and_its_author_does_not(browser, show):
    text, review = (
        "Ada met Charles.",
        {"id": "r", "state": "added", "by": "me@example.org", "at": "2026-01-01"},
    )
    show(text, [*names(text, "Ada", review=review), *names(text, "Charles")])
    assert browser.locator("mark.reviewed").get_attribute("title") == "Person, added in review"
    assert "1 of 2 annotations reviewed" in browser.inner_text("header")
    assert "example.org" not in browser.content()


def test_a_passage_on_a_pdf_s_page_and_its_note_lead_to_each_other_in_the_dark(browser, tmp_path):
    data = pdf(column("Ada Lovelace read the notes", "and mended a table."))
    read = read_document(data, "application/pdf", name="a.pdf")
    annotated = replace(document(read.text, [passage(4, 38, "Comment")]), document=read, data=lambda: data)
    (tmp_path / "page.html").write_text(page(annotated))
    browser.emulate_media(color_scheme="dark")
    browser.goto((tmp_path / "page.html").as_uri())
    browser.press(".comment a", "Enter")
    outlines = browser.locator("rect").evaluate_all("all => all.map(one => getComputedStyle(one).outline)")
    assert ["rgb(0, 0, 0) solid" in outline for outline in outlines] == [True, True]
    browser.keyboard.press("Enter")
    assert focused(browser) == "n0"


def test_plain_text_is_shown_as_typed_and_a_form_keeps_its_lines_in_any_format(browser, tmp_path):
    signs = "# of units: 40\n+ 5 degrees at noon\n- 3 degrees at night"
    form = (
        "Patient: Ada Lovelace, born 10 December 1815\nAllergies: none known at the time of admission\n"
        "Dose: 5 mg"
    )
    text = f"{signs}\n\n{form}\n"
    (tmp_path / "page.html").write_text(page(document(text, names(text, "Ada"), media_type="text/plain")))
    browser.goto((tmp_path / "page.html").as_uri())
    assert browser.locator("main .row > *").all_inner_texts() == [signs, form]
    assert [block.style for block in blocks(form)] == ["lines"]


def test_each_of_the_notes_on_the_same_words_of_a_pdf_can_be_clicked(browser, tmp_path):
    data = pdf(column("Ada Lovelace read the notes", "and mended a table."))
    read = read_document(data, "application/pdf", name="a.pdf")
    marks = [passage(13, 27, "Comment"), passage(13, 27, "Assessment"), passage(0, 3, "Comment")]
    annotated = document(read.text, [*marks, *names(read.text, "Ada")])
    (tmp_path / "page.html").write_text(page(replace(annotated, document=read, data=lambda: data)))
    browser.goto((tmp_path / "page.html").as_uri())
    for selector, count in ("rect.stripe", 2), (".badge", 3):
        reached = set()
        for one in browser.locator(selector).all():
            one.click()
            reached.add(browser.locator(".comment:target").get_attribute("id"))
        assert len(reached) == count
