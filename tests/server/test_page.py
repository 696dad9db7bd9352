"""The review page, in Chromium."""

import csv
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from semiont_jobs.testing import Status
from tests.mentions import annotated
from tests.pdfs import column, pdf
from tests.reviewer import open_document, press, settled, signed_in
from tests.served import Served
from tests.texts import diary, held, perfect

LETTER = "[Ada Lovelace] wrote to [Charles Babbage] from [Turin|Location]. [Lovelace] liked [Turin|Location]."
HOSTILE = '</script><img src=x onerror="window.ran=1"><script>window.ran=1</script>{{7*7}}'


@pytest.fixture
def served(site):
    site.configure(embedder="openai:scripted")
    return Served(site)


@pytest.fixture
def tab(served, browser):
    errors = []
    browser.on("pageerror", lambda error: errors.append(error))
    browser.on("console", lambda said: "Content Security" in said.text and errors.append(said.text))
    browser.on("request", lambda asked: served.url in asked.url or errors.append(asked.url))
    expect.set_options(timeout=30_000)
    yield signed_in(browser, served, user="Ada")
    assert not errors


def upload(tab, name, content):
    tab.set_input_files("#files", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def marks(served, resource_id):
    library = served.site.library
    text = library.content(resource_id).text
    return [
        (text[one.start : one.end], one.label, one.review_state)
        for one in library.reviews.apply(resource_id).marks
    ]


def downloaded(tab):
    tab.click(".menu summary")
    with tab.expect_download() as download:
        tab.click("button[value=csv]")
    return [*csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())]


def test_from_a_pdf_to_a_corrected_csv(served, browser):
    browser.goto(f"{served.url}/sign-in?code={served.site.library.tokens.link_code('default', 'Ada')}")
    lines = column("Ada Lovelace wrote to Charles Babbage", "from Turin, about Luigi Menabrea.")
    upload(browser, "letter.pdf", pdf(lines))
    expect(browser.locator("#estimate")).to_contain_text("1 document · ", timeout=30_000)
    browser.click("#start")
    browser.get_by_role("link", name="Review", exact=True).click()
    press(settled(browser), "a", "r", "3")
    assert browser.request.get(served.url + browser.get_attribute("image", "href")).body()[8:12] == b"WEBP"

    words = browser.locator(".word")
    words.nth(10).drag_to(words.nth(12))
    expect(browser.locator("#quote")).to_have_text("Luigi Menabrea")
    press(browser, "1")
    assert [(row["quote"], row["type"], row["review"]) for row in downloaded(browser)] == [
        ("Ada Lovelace", "Person", "accepted"),
        ("Turin", "Organization", "changed"),
        ("Luigi Menabrea", "Person", "added"),
    ]


def test_a_download_has_every_type_that_the_page_shows(served, tab):
    annotated(served.site.library, "letter", "[Ada] left Turin.")
    open_document(tab, served, annotated(served.site.library, "letter", "Ada left [Turin|Location]."))
    assert [row["quote"] for row in downloaded(tab)] == ["Ada", "Turin"]


def test_a_selection_after_an_emoji_marks_those_words(served, tab):
    text = "# 🎉 Notes\r\n\r\n👩‍🔬 [Ada] 𝒳\r\nand 😀 met Menabrea today."
    open_document(tab, served, resource_id := annotated(served.site.library, "notes", text))
    middle = """() => {
        const [node, range] = [[...document.querySelectorAll("#text p")].pop().lastChild, new Range()];
        range.setStart(node, node.data.indexOf("Menabrea"));
        range.setEnd(node, node.data.indexOf(" today"));
        const { x, y, width, height } = range.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
    }"""
    tab.mouse.dblclick(*tab.evaluate(middle))
    press(tab, "1", "f", *"today", "Enter", "t", *"Date", "Enter")
    assert marks(served, resource_id)[1:] == [("Menabrea", "Person", "added"), ("today", "Date", "added")]


def test_keys_reach_every_mention_in_every_part_and_undo(served, tab):
    text = f"[Ada] and [Turin].\n\n{diary(300)}\n\n[Turin] and [Babbage]."
    open_document(tab, served, resource_id := annotated(served.site.library, "diary", text))
    assert "Entry 299." not in tab.inner_text("#text")
    press(tab, "a", "e", "r")
    expect(tab.locator("mark.current")).to_have_text("Babbage")
    assert marks(served, resource_id) == [("Ada", "Person", "accepted"), ("Babbage", "Person", "unreviewed")]

    tab.reload()
    press(settled(tab), "u")
    assert [state for *_, state in marks(served, resource_id)] == ["accepted", *["unreviewed"] * 3]
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.click("#done")
    expect(tab.locator("#tally")).to_have_text("4 of 4 reviewed · done")
    tab.click("#done")
    expect(tab.locator("#tally")).to_have_text("1 of 4 reviewed")


def test_the_later_of_two_reviewers_is_told_and_nothing_is_lost(served, tab):
    resource_id = annotated(served.site.library, "letter", LETTER)
    other = signed_in(tab.context.browser.new_page(), served, user="Grace")
    for one in tab, other:
        open_document(one, served, resource_id)
    press(tab, "r")
    press(other, "a")
    expect(other.get_by_role("alert")).to_contain_text("Ada has rejected this mark meanwhile")
    expect(other.locator("mark.rejected")).to_have_text("Ada Lovelace")
    assert marks(served, resource_id)[0][0] == "Charles Babbage"

    other.get_by_role("button", name="Show").click()
    expect(other.locator("#state")).to_have_text("rejected by Ada")
    press(other, "a")
    reviews = served.site.library.reviews.all()
    assert [(one.by, one.action) for one in reviews] == [("Ada", "reject"), ("Grace", "accept")]


def test_a_job_that_runs_is_cancelled_or_fails_says_what_to_do(served, tab, model, gate):
    model.script = held(gate, script=lambda call: Status(400))
    upload(tab, "diary.txt", diary(2).encode())
    tab.click("#start")
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator(".words")).to_contain_text("Cancelled")
    gate.set()
    tab.get_by_role("button", name="Try again").click()
    expect(tab.locator(".words")).to_contain_text("Failed: ")
    model.script = perfect
    tab.get_by_role("button", name="Try again").click()
    expect(tab.locator(".words")).to_have_text("Ready to review")


def test_entities_are_merged_and_passages_found(served, tab):
    library = served.site.library
    annotated(library, "letter", "[Ada Lovelace] wrote. 😀 The [Enchantress] of numbers answered.")
    tab.get_by_role("link", name="Entities").click()
    for name in "Ada Lovelace", "Enchantress":
        tab.get_by_label(f"Merge {name}").check()
    tab.click("#merge")
    expect(tab.locator("#listing li")).to_have_count(1)
    tab.locator("#said").get_by_role("button", name="Undo").click()
    expect(tab.locator("#listing li")).to_have_count(2)
    tab.get_by_role("link", name="Enchantress").click()
    tab.click(".mentions a")
    expect(tab.locator("mark.current")).to_have_text("Enchantress")

    tab.goto(f"{served.url}/search?q=of+numbers&exact=true")
    tab.click("#index")
    tab.click(".hits a")
    assert settled(tab).evaluate("[...CSS.highlights.get('lit')].join()") == "of numbers"


def test_hostile_names_and_texts_stay_text(served, tab):
    library = served.site.library
    resource_id = annotated(library, HOSTILE, f"[{HOSTILE}|{HOSTILE}] met [Ada] {HOSTILE}")
    upload(tab, "<img src=x onerror=ran=1>.html", f"<p>Ada</p>{HOSTILE}".encode())
    expect(tab.locator("#said")).to_have_text("Added 1 document.")
    entity = next(one for one in library.entities.all() if one.name != "Ada")
    for path in "", "entities", f"entities/{entity.id}", f"documents/{resource_id}":
        tab.goto(f"{served.url}/{path}")
        assert '<img src=x onerror="window.ran=1">' in tab.locator("main").text_content()
        assert tab.evaluate("[window.ran, document.querySelector('[onerror]')]") == [None, None]
    press(settled(tab), "e", "r")
    expect(tab.locator("#said")).to_contain_text(HOSTILE)
    for path in f"search?q={HOSTILE}", f"documents/{library.resources()[1].id}":
        tab.goto(f"{served.url}/{path}")
        assert tab.evaluate("[window.ran, document.querySelector('[onerror]')]") == [None, None]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1300), ("dark", 360)])
def test_axe_finds_no_serious_fault(served, tab, scheme, width):
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size({"width": width, "height": 800})
    client, library = served.client(), served.site.library
    letter = annotated(library, "letter", LETTER)
    client.annotate(paged := client.upload(pdf(column("Ada Lovelace met Charles Babbage.")), "letter.pdf"))
    entity, faults = library.entities.all()[0], []
    paths = "", f"documents/{letter}", f"documents/{paged}", "entities", f"entities/{entity.id}", "search"
    for path in *paths, "nothing", "sign-in":
        tab.goto(f"{served.url}/{path}")
        if path.startswith("documents"):
            press(settled(tab), "a", "r")
        found = Axe().run(tab).response["violations"]
        faults += [
            (path, one["id"], one["nodes"][0]["html"])
            for one in found
            if one["impact"] in ("serious", "critical")
        ]
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, path
    assert faults == []
