"""The page, in headless Chromium."""

import io

import pytest
from PIL import Image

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
    assert browser.locator("mark.note mark.glow mark.name").inner_text() == "Lovelace"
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
