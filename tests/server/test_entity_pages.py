"""The pages of entities, in Chromium."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.mentions import annotated
from tests.reviewer import signed_in
from tests.served import Served

STORY = (
    "[Sherlock Holmes] rose. [SHERLOCK HOLMES] met [Paris]. Mr. [Holmes] left [Paris] for [Turin|Location]. "
    "[Holmes] slept. [Sigerson] woke."
)


def keyed(tab, selector, key="Enter"):
    """Reach an element with Tab, and press a key on it."""
    target = tab.locator(selector)
    tab.wait_for_load_state()
    for _ in range(80):
        if target.evaluate("one => one === document.activeElement"):
            return tab.keyboard.press(key)
        tab.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {selector}")


def check(tab):
    assert [
        one["id"] for one in Axe().run(tab).response["violations"] if one["impact"] in ("serious", "critical")
    ] == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_entities_are_corrected_as_they_were_seen_and_each_correction_can_be_undone(site, browser):
    served, library, errors = Served(site), site.library, []
    browser.on("pageerror", lambda error: errors.append(error))
    browser.set_viewport_size({"width": 390, "height": 800})
    expect.set_options(timeout=30_000)
    for project in "default", "other":
        annotated(library, "story", STORY, project=project)
    tab = signed_in(browser, served, user="Ada")
    said, problems = tab.locator("#said"), tab.locator("#problems")

    def actions():
        return [one.action for one in library.entities.corrections("default")]

    def visit(name):
        keyed(tab, f"#listing a:has(:text-is('{name}'))")
        expect(tab.locator("h1")).to_have_text(name)

    tab.goto(f"{served.url}/entities")
    for name in "Sherlock Holmes", "Sigerson":
        keyed(tab, f"[aria-label='Merge {name}']", "Space")
    annotated(library, "later", "Dr. [Sigerson] wrote.")
    keyed(tab, "#merge")
    expect(problems).to_contain_text("Nothing was merged. Sigerson has since been")
    keyed(tab, "[aria-label='Merge Dr. Sigerson']", "Space")
    check(tab)
    keyed(tab, "#problems button")
    tab.dblclick("#merge")
    expect(said).to_contain_text("Merged Sherlock Holmes and Dr. Sigerson.")
    assert (actions(), problems.text_content()) == (["merge"], "")

    visit("Sherlock Holmes")
    expect(tab.get_by_label("Split off SHERLOCK HOLMES")).to_have_count(0)
    keyed(tab, "[aria-label='2 sentences with Paris']")
    expect(tab.locator(".mentions li")).to_have_text(
        ["SHERLOCK HOLMES met Paris.", "Mr. Holmes left Paris for Turin."]
    )
    annotated(library, "last", "[S. Holmes] wrote.")
    keyed(tab, "[aria-label='Split off Mr. Holmes']")
    expect(problems).to_contain_text("S. Holmes")
    check(tab)
    keyed(tab, "[aria-label='Split off Mr. Holmes']")
    expect(said).to_contain_text("Split off Mr. Holmes.")
    assert library.entities.show("default", "Mr. Holmes").aliases == ("Mr. Holmes",)

    tab.goto(f"{served.url}/entities")
    visit("Paris")
    keyed(tab, "#new-type", "L")
    tab.keyboard.type("ocation\n")
    expect(said).to_contain_text("Retyped as Location: Paris: 2 mentions in 1 document")
    visit("Paris")
    keyed(tab, "#reject")
    expect(said).to_contain_text("Rejected Paris")
    assert actions() == ["reject-name", "retype-name", "split", "merge"]
    expect(tab.locator(".corrections li")).to_have_count(4)
    check(tab)
    tab.goto(f"{served.url}/corrections")
    keyed(tab, ".corrections li:has-text('Merged') button")
    expect(tab.locator(".corrections li")).to_have_count(3)
    check(tab)
    assert actions() == ["reject-name", "retype-name", "split"]

    # Another tab signs in to a project that has the same names.
    tab.goto(f"{served.url}/entities")
    for name in "Sherlock Holmes", "Turin":
        tab.get_by_label(f"Merge {name}").check()
    form = {"token": served.token("other", user="Ada")}
    tab.evaluate("form => fetch('/sign-in', {method: 'POST', body: new URLSearchParams(form)})", form)
    tab.click("#merge")
    expect(tab.locator("#other-project")).to_be_visible()
    assert (len(actions()), library.reviews.all("other")) == (3, [])
    tab.reload()
    expect(tab.locator("#listing :checked")).to_have_count(0)
    tab.get_by_role("button", name="Sign out").click()
    tab.wait_for_selector("#token")
    assert (tab.evaluate("sessionStorage.length"), errors) == (0, [])
