"""The review page under quick keys, slow replies and other people's changes, in Chromium."""

import os
import random
import re
from collections import Counter

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from semiont_jobs.testing import mentions
from tests.mentions import annotated
from tests.reviewer import open_document, press, settled, signed_in
from tests.served import id_of
from tests.texts import diary, held

SAMPLE = "[Ada Lovelace] met [Charles Babbage] and [Mary Somerville] in [London|Location]."
TYPES = ["Person", "Location"]
SEEDS = os.environ.get("REVIEW_PAGE_SEEDS", "1").split()

SLOW = """([seed, least, most]) => {
    const wait = () => {
        seed = (seed * 48271) % 2147483647;
        return new Promise((resolve) => setTimeout(resolve, least + (seed % 1000) / 1000 * (most - least)));
    };
    const prompt = window.fetch;
    window.fetch = async (...given) => (await Promise.all([prompt(...given), wait()]))[0];
    window.notices = [];
    const note = (changes) => changes.forEach((one) => one.addedNodes.forEach((box) => {
        notices.push(box.firstChild.textContent);
    }));
    for (const id of ["problems", "said"]) {
        new MutationObserver(note).observe(document.getElementById(id), { childList: true });
    }
}"""
"""Holds each reply back by a seeded time, and notes every notice."""

DECIDE = """([chance, keys]) => {
    const marks = [...document.querySelectorAll("#text mark[id]")];
    const at = Math.floor(chance * marks.length);
    const isOpen = (mark) => !mark.matches(".accepted, .rejected, .changed") || mark.matches(".disputed");
    const meant = [marks[at], ...marks.slice(at + 1).filter(isOpen)];
    // While a request holds up the keys, the screen does not yet show which marks will be open.
    const count = document.querySelector("#panel").dataset.busy === "0" ? keys.length : 1;
    marks[at].click();
    return meant.slice(0, count).map((mark, at) => {
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: keys[at], bubbles: true }));
        return [mark.textContent, keys[at]];
    });
}"""
"""Clicks a mark and presses the keys at once. Gives each key with the words that the screen meant it for."""


@pytest.fixture
def tab(served, browser):
    errors, context = [], browser.context.browser.new_context()
    context.on("weberror", lambda error: errors.append(error.error))
    expect.set_options(timeout=30_000)
    yield signed_in(context.new_page(), served, user="Ada")
    assert not errors


def slow(tab, most, least=0, seed=1):
    tab.evaluate(SLOW, [seed, least, most])


def decided(served, resource_id, by=None):
    """The reviews that stand, as (words, what they made of them)."""
    library = served.site.library
    text = library.content(resource_id).text
    return [
        (text[mark.start : mark.end], one.new.marked.label if one.new else "rejected")
        for one in library.reviews.all(resource_id=resource_id)
        if not one.undone_at and by in (None, one.by)
        for mark in one.snapshots[-1:]
    ]


def keys_for(action, label):
    """The keys that make this decision. The key of a mark's own type accepts it."""
    digits = str(TYPES.index(label) + 1) if label else "12"
    return {"reject": "r", "change": digits, "accept": "a" + digits}[action]


def problems(tab):
    return tab.locator("#problems")


def serious_faults(tab):
    found = Axe().run(tab).response["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


def test_200_keys_at_20_a_second_give_those_200_decisions(served, tab):
    names, chance = [f"Name{number}" for number in range(210)], random.Random(1)
    text = "\n\n".join(f"[{name}] wrote." + " And so on." * 15 for name in names)
    resource_id = annotated(served.site.library, "names", text, types=TYPES)
    slow(open_document(tab, served, resource_id), 500)
    assert tab.locator("#part option").count() == 2
    keys = chance.choices("ar2", k=200)
    tab.keyboard.type("".join(keys), delay=50)
    settled(tab)
    outcomes = {"a": "Person", "r": "rejected", "2": "Location"}
    assert Counter(decided(served, resource_id)) == Counter(zip(names, map(outcomes.get, keys), strict=False))
    expect(problems(tab)).to_be_empty()
    expect(tab.locator("#tally")).to_have_text("200 of 210 reviewed")


@pytest.mark.parametrize("seed", SEEDS)
def test_two_tabs_and_a_job_store_or_refuse_every_decision(served, tab, model, gate, seed):
    library, chance = served.site.library, random.Random(seed)
    text = " ".join(f"[Name{number:02}] left Town{number:02}." for number in range(14))
    resource_id = annotated(library, "travels", text, types=TYPES)
    annotated(library, "travels", text, project="other")
    model.script = held(gate, script=mentions({"Location": re.findall(r"Town\d+", text)}))
    client = served.client()
    job_id = id_of(client.submit(resource_id, ["Location"]))
    tabs = {"Ada": tab, "Grace": signed_in(tab.context.browser.new_page(), served, user="Grace")}
    elsewhere = signed_in(tab.context.browser.new_page(), served, "other", user="Ada").context.cookies()
    own_cookies, made = tab.context.cookies(), {name: [] for name in tabs}
    for one in tabs.values():
        slow(open_document(one, served, resource_id), 150, seed=chance.randrange(1, 10**6))

    for step in range(70):
        if step == 20:
            gate.set()
        if step == 40:
            served.site.ended(job_id)
            assert len(library.reviews.apply(resource_id).makers) >= 28
        if step in (55, 60):
            tab.context.add_cookies(elsewhere if step == 55 else own_cookies)
        name, one = chance.choice([*tabs.items()])
        if chance.random() < 0.2:
            one.keyboard.press("u")
        else:
            made[name] += one.evaluate(DECIDE, [chance.random(), chance.choices("ar12", k=3)])
        if chance.random() < 0.4:
            settled(one)

    notices = {name: settled(one).evaluate("notices") for name, one in tabs.items()}
    assert library.reviews.all("other") == []
    content = library.content(resource_id).text
    for name, said in notices.items():
        reviews = [one for one in library.reviews.all() if one.by == name]
        stored = [
            (content[mark.start : mark.end], keys_for(one.action, mark.marked.label))
            for one in reviews
            for mark in one.snapshots[-1:]
        ]
        refusals = re.findall(r"Not saved: (\w+) “(\w+)”(?: as (\w+))?", " ".join(said))
        outcomes = [*stored, *((words, keys_for(action, label)) for action, words, label in refusals)]
        left = [*made[name]]
        # An outcome that several keys may have takes its key last, and one that no repeat explains if it can.
        repeats = {(words, key) for words, keys in stored for key in (keys if keys == "r" else keys + "a")}
        for words, keys in sorted(outcomes, key=lambda one: len(one[1])):
            fitting = [[words, key] for key in keys if [words, key] in left]
            assert fitting, f"{name} pressed none of {keys} on {words}: {made[name]}, {said}"
            left.remove(min(fitting, key=lambda one: tuple(one) in repeats))
        # A person's repeat of their own decision is stored once.
        lost = [one for one in left if tuple(one) not in repeats]
        dropped = sum(map(int, re.findall(r"did nothing: (\d+)", " ".join(said))))
        assert len(lost) <= dropped, (lost, said)
        undone = [one.undone_by for one in reviews if one.undone_at]
        assert undone == [name] * len(undone)
        assert said.count("Undone.") == len(undone)
        assert len(reviews) > 5


def test_the_least_sure_documents_and_marks_come_first(served, tab):
    library, current = served.site.library, tab.locator("mark.current")
    hard = annotated(library, "hard", SAMPLE, confidences=[0.9, 0.8, 0.4, 0.6])
    annotated(library, "sure", "[Ada] wrote.", confidences=[0.99])
    annotated(library, "middling", "[Ada] read.", confidences=[0.7])
    annotated(library, "with none", "[Ada] slept.")
    library.add("Ada woke.", name="just added")
    names = tab.locator(".documents bdi")

    tab.goto(served.url)
    expect(names).to_have_text(["just added", "hard", "middling", "sure", "with none"])
    assert not serious_faults(tab)
    tab.get_by_role("link", name="Newest first").press("Enter")
    expect(names).to_have_text(["just added", "with none", "middling", "sure", "hard"])
    tab.get_by_role("link", name="middling").click()
    expect(tab.locator('[rel="next"]')).to_have_attribute("title", "sure")
    expect(tab.locator('[rel="prev"]')).to_have_attribute("href", re.compile("order=newest"))

    open_document(tab, served, hard)
    expect(tab.locator('[rel="next"]')).to_have_attribute("title", "middling")
    expect(tab.locator("#following")).to_contain_text("middling")
    expect(current).to_have_text("Mary Somerville")
    expect(tab.locator("#confidence")).to_have_text("40% sure")
    assert not serious_faults(tab)
    press(tab, "l", "a")
    expect(current).to_have_text("Charles Babbage")
    press(tab, "k", "r")
    expect(current).to_have_text("Charles Babbage")
    tab.get_by_role("button", name="Next least sure").click()
    expect(current).to_have_text("Mary Somerville")
    press(tab, "1", "j")
    expect(tab.locator("#confidence")).to_be_empty()
    assert decided(served, hard) == [
        ("London", "Location"),
        ("Ada Lovelace", "rejected"),
        ("Mary Somerville", "Location"),
    ]


def test_every_input_acts_in_its_turn(served, tab):
    library = served.site.library

    def opened(text, types=None):
        resource_id = annotated(library, f"text {len(library.resources())}", text, types=types)
        slow(open_document(tab, served, resource_id), 200, 200)
        return resource_id

    resource_id = opened(SAMPLE, TYPES)
    tab.keyboard.type("2er")
    tab.click("mark >> text=London")
    press(tab, "r", "2", "Escape", "f", *"Mary")
    expect(tab.locator("#find input")).to_have_value("Mary")
    assert decided(served, resource_id) == [
        ("Ada Lovelace", "Location"),
        ("Charles Babbage", "rejected"),
        ("London", "rejected"),
        ("London", "Location"),
    ]

    resource_id = opened("[Ada] met [Halden] on [Monday] at [Nordlys].")
    expect(tab.locator("#types [data-type]")).to_have_text(["1 Person", "2 Location"])
    press(tab, "t", *"Vessel", "Enter", "3", "t", *"Date", "Enter", "3")
    assert {*decided(served, resource_id)} == {
        *((name, "Vessel") for name in ("Ada", "Halden", "Nordlys")),
        ("Monday", "Date"),
    }

    resource_id = opened("Ada [Lovelace] wrote. Later Ada [Lovelace] read.")
    press(tab, "f", *"Ada Lovelace", "Enter", "s", "r", "u")
    assert [one[:2] for one in library.reviews.apply(resource_id).marks] == [(0, 12), (30, 38)]
    expect(tab.locator("mark.current.changed")).to_have_text("Ada Lovelace")

    # A key that waits while a job's marks arrive still goes to the mark that was next on the screen.
    resource_id = opened(f"[Ada] in Turin.\n\n{diary(300)}\n\nIn Bath [Mary] and in York [Emmy].")
    annotated(
        library,
        "text 3",
        f"Ada in [Turin|Location].\n\n{diary(300)}\n\nIn [Bath|Location] Mary and in [York|Location] Emmy.",
    )
    press(tab, "a", "r", "a")
    assert {*decided(served, resource_id)} == {("Ada", "Person"), ("Mary", "rejected"), ("Emmy", "Person")}
    expect(tab.locator("#tally")).to_have_text("3 of 6 reviewed")
    expect(problems(tab)).to_be_empty()


def test_a_tab_replaces_undoes_and_finishes_only_what_it_saw(served, tab):
    library, other = served.site.library, tab.context.new_page()

    def opened(text):
        resource_id = annotated(library, f"text {len(library.resources())}", text)
        for one in other, tab:
            open_document(one, served, resource_id)
        return resource_id

    resource_id = opened(SAMPLE)
    press(tab, "a")
    press(other, "a", "u")
    assert decided(served, resource_id) == [("Ada Lovelace", "Person")]
    open_document(other, served, resource_id)
    press(other, "k", "r")
    press(tab, "k", "a")
    expect(problems(tab)).to_contain_text("Not saved: accept “Ada Lovelace” (mark 1). Ada has rejected")
    tab.get_by_role("button", name="Show").click()
    press(tab, "a")
    assert [what for _, what in decided(served, resource_id)] == ["Person", "rejected", "Person"]

    resource_id = opened("[Paris] wrote to [Ada]. [Paris] read.")
    later = annotated(library, "later", "[Paris] in spring.")
    press(other, "j", "j", "a")
    slow(tab, 200, 200)
    press(tab, "e", "r", "a")
    expect(problems(tab)).to_contain_text(re.compile("Meanwhile: Ada has accepted “Paris”.* did nothing: 1"))
    assert decided(served, resource_id) == [("Paris", "Person")]
    press(tab, "e", "r")
    tab.get_by_role("button", name="Reject it in all documents").click()
    settled(tab)
    assert library.reviews.apply(later).marks == []
    press(tab, "u")
    assert len(library.reviews.apply(later).marks) == 1

    resource_id = annotated(library, "letter", "[Ada] left London.")
    press(open_document(tab, served, resource_id), "a")
    annotated(library, "letter", "Ada left [London|Location].")
    tab.click("#done")
    expect(problems(tab)).to_contain_text("Not finished. Meanwhile: 1 mark new.")
    expect(tab.locator("#tally")).to_have_text("1 of 2 reviewed")
    assert decided(served, resource_id) == [("Ada", "Person")]


def test_decisions_outlast_a_server_that_is_down_and_a_closed_tab(served, tab):
    resource_id = annotated(served.site.library, "letter", SAMPLE)
    open_document(tab, served, resource_id)
    # The first is stored, but its reply is lost.
    tab.route("**/reviews", lambda route: (route.fetch(), route.abort()), times=1)
    press(tab, "a")
    tab.route("**/reviews", lambda route: route.abort())
    tab.keyboard.type("ra")
    expect(tab.locator("#stalled")).to_contain_text("2 decisions not saved yet")
    other = tab.context.new_page()
    tab.close()
    assert decided(served, resource_id) == [("Ada Lovelace", "Person")]

    open_document(other, served, resource_id)
    expect(other.locator("#said")).to_have_text("Saved 2 decisions that a closed tab had left.")
    expect(other.locator("#tally")).to_have_text("3 of 4 reviewed")
    assert len(decided(served, resource_id)) == 3
    assert other.evaluate("localStorage.length") == 0


def by_keyboard(tab, selector):
    for _ in range(60):
        if tab.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return press(tab, "Enter")
        tab.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {selector}")


def test_a_team_gets_through_a_folder_by_keyboard(served, tab, tmp_path):
    site, library, asked = served.site, served.site.library, []
    tab.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    second = annotated(library, "second", "[Ada] and [Emmy].")
    first = annotated(library, "first", SAMPLE, types=TYPES)
    site.cli("export", "--format", "jsonl", "-o", marks := tmp_path / "marks.jsonl")
    [line] = [one for one in marks.read_text().splitlines() if "London" in one]
    for by, content in ("Grace", line), ("Alan", line.replace('"Location"', '"Person"')):
        marks.write_text(content)
        site.cli("import", marks, "--by", by)

    open_document(tab, served, first)
    expect(tab.locator("#left")).to_have_text("1 more to review")
    expect(tab.locator("#tally")).to_have_text("3 of 4 reviewed · 1 disputed")
    expect(tab.locator("#sides button")).to_have_text(["Grace: Location, “London”", "Alan: Person, “London”"])
    assert serious_faults(tab) == []
    by_keyboard(tab, '[data-side="1"]')
    press(tab, "k", "a")
    assert decided(served, first, "Ada") == [("London", "Person"), ("Mary Somerville", "Person")]

    press(tab, "h")
    expect(tab.locator("#past li").first).to_contain_text("Ada accepted Mary Somerville")
    assert serious_faults(tab) == []
    by_keyboard(tab, "#past li:nth-child(2) button")
    expect(tab.locator("#past li").nth(1)).to_contain_text("undone by Ada")
    press(tab, "Escape", "n")
    by_keyboard(tab, '[data-side="0"]')
    by_keyboard(tab, "#done")
    expect(tab.locator("#tally")).to_have_text("4 of 4 reviewed · done")
    with tab.expect_navigation():
        by_keyboard(tab, "#following")

    expect(tab.locator("h1")).to_have_text("second")
    slow(settled(tab), 200, 200)
    with tab.expect_navigation():
        tab.keyboard.type("ar[")
    expect(tab.locator("h1")).to_have_text("first")
    with tab.expect_navigation():
        settled(tab).keyboard.press("]")
    settled(tab).focus('[data-do="remove"]')
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    assert asked[1:] == ["Delete “second” for good, with 2 reviews?"]
    assert second not in [one.id for one in library.resources()]


def test_a_decision_under_an_earlier_definition_is_confirmed(served, tab):
    client = served.client()
    resource_id = client.upload(b"Ada Lovelace met Charles Babbage.")
    client.annotate(resource_id, [{"name": "Person", "description": "Anybody."}])
    press(open_document(tab, served, resource_id), "a", "r")
    client.annotate(resource_id, [{"name": "Person", "description": "An inventor."}])
    open_document(tab, served, resource_id)
    expect(tab.locator("#doubt")).to_contain_text("earlier definition")
    press(tab, "n", "a")
    expect(tab.locator("#tally")).to_have_text("1 of 2 reviewed · 1 to confirm")
    press(tab, "n", "a")
    expect(open_document(tab, served, resource_id).locator("#tally")).to_have_text("2 of 2 reviewed")
