"""What a person does on the review page, in a tab of Playwright's."""

from axe_playwright_python.sync_playwright import Axe


def enter(tab, name, role="button"):
    tab.get_by_role(role, name=name, exact=True).press("Enter")


def check_looks(tab):
    found = Axe().run(tab).response["violations"]
    assert [one["id"] for one in found if one["impact"] in ("serious", "critical")] == []


def signed_in(tab, served, project="default", **options):
    tab.goto(served.url)
    tab.fill("#token", served.token(project, **options))
    tab.keyboard.press("Enter")
    tab.wait_for_selector("#drop")
    tab.wait_for_load_state()
    return tab


def settled(tab):
    """Once every command has run, and every decision is stored."""
    tab.wait_for_selector('#panel[data-busy="0"]', timeout=120_000)
    return tab


def open_document(tab, served, resource_id):
    tab.goto(f"{served.url}/documents/{resource_id}")
    return settled(tab)


def press(tab, *keys):
    """With no pause between them."""
    for key in keys:
        tab.keyboard.press(key)
    settled(tab)
