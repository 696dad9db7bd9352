"""From the table to a cell's passage and back, in Chromium."""

import csv
import tomllib

from playwright.sync_api import expect

from semiont_jobs.testing import fields
from tests.marks import finish_fields
from tests.reviewer import press, settled, signed_in
from tests.served import id_of
from tests.server.test_review_page import serious_faults

FILE = "[Signed]\nkind = 'date'\n[Law]\n[Renews]\nkind = 'boolean'\n[Party]\nmany = true"
FIELDS = tomllib.loads(FILE)
TEXT = (
    "This lease was drafted on 3 May 2020 for <b>Acme</b> and Bolt. It renews each year.\n\n"
    + ("The tenant shall keep the house in good repair, and pay the rent when it is due. " * 40 + "\n\n") * 12
    + "Texas is where Bolt is based. The law of Ohio governs it.\n\nIt was signed on 9 June 2021."
)
ANSWERS = {
    "Signed": [("drafted on 3 May 2020", "3 May 2020"), ("signed on 9 June 2021", "9 June 2021")],
    "Law": [("Texas is where Bolt is based", "Texas")],
    "Party": [("for <b>Acme</b>", "<b>Acme</b>"), ("and Bolt", "Bolt")],
}


def test_a_cell_is_corrected_from_the_table_and_downloaded_after_a_rerun(served, model, browser):
    library, client, errors = served.site.library, served.client(), []
    model.script = fields(ANSWERS)
    for number in range(26):
        other = library.add(f"Lease {number} is under the law of Utah.", name=f"lease {number:02}.txt")
        finish_fields(library, other, FIELDS, {"Law": [("law of Utah", "Utah")]})
    lease = client.upload(TEXT, "my lease.txt")

    def open_cell(name):
        row.get_by_role("link", name=name).first.press("Enter")
        tab.wait_for_url("**/documents/**")
        settled(tab)

    def go_back(to):
        tab.keyboard.press("b")
        expect(row.locator(":focus")).to_have_text(to)

    def find(words):
        tab.keyboard.press("f")
        tab.keyboard.type(words)
        press(tab, "Enter")

    context = browser.context.browser.new_context()
    context.on("weberror", lambda error: errors.append(error.error))
    expect.set_options(timeout=30_000)
    tab = signed_in(context.new_page(), served, user="Ada")
    row = tab.get_by_role("row").filter(has_text="my lease.txt")
    for text in "[Signed]\nkind = 'day'", FILE:
        file = {"name": "fields.toml", "mimeType": "text/plain", "buffer": text.encode()}
        tab.set_input_files("#fields-file", file)
        expect(tab.locator("#problems")).to_contain_text("line 2: kind")
    expect(tab.locator("#said")).to_contain_text("4 fields")
    tab.get_by_label("Annotate my lease.txt").check()
    expect(tab.locator("#estimate")).to_contain_text("1 document · ")
    tab.click("#start")
    expect(tab.locator(f"#open-{lease}")).to_be_visible()
    tab.get_by_role("link", name="Table", exact=True).click()
    expect(tab.locator("tbody tr")).to_have_count(25)
    tab.get_by_role("link", name="needs a person").click()
    expect(tab.locator("tbody tr")).to_have_count(1)
    expect(row).to_contain_text("<b>Acme</b>")
    assert not serious_faults(tab)

    # The other candidate is in another part of the document.
    open_cell("2020-05-03")
    expect(tab.locator("mark.current")).to_have_text("drafted on 3 May 2020")
    tab.click("#done")
    expect(tab.locator("#problems")).to_contain_text("first choose the value of Signed")
    tab.get_by_role("button", name="Dismiss").click()
    press(tab, "a", "u", "a", "x")
    expect(tab.locator("#cells")).to_contain_text("Every candidate was rejected")
    expect(tab.locator("#problems")).to_be_empty()
    press(tab, "u")
    tab.get_by_role("button", name="2021-06-09").press("Enter")
    press(tab, "a")
    expect(tab.locator("mark.current")).to_have_text("signed on 9 June 2021")
    expect(tab.locator(".candidates .rejected")).to_contain_text("2020-05-03")
    go_back("2021-06-09")
    assert "show=open" in tab.url

    tab.goto(f"{served.url}/table?page=2")
    open_cell("Texas")
    find("Ohio")
    press(tab, "v")
    go_back("Ohio")

    open_cell("not stated")
    expect(tab.locator("[data-field]:visible")).to_contain_text("The whole document was read")
    find("It renews each year")
    press(tab, "v")
    expect(tab.locator("#readings :focus")).to_have_text("true")
    press(tab, "Enter")
    assert not serious_faults(tab)
    go_back("true")

    calls = len(model.calls)
    job = {
        "metadata": {"type": "field-annotation", "fresh": True},
        "params": {"resourceId": lease, "fields": FIELDS},
    }
    assert [*client.events(id_of(client.post("/v1/jobs", json=job)))][-1]["status"] == "complete"
    assert len(model.calls) > calls
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines(keepends=True))
    [own] = [one for one in rows if one["file"] == "my lease.txt"]
    assert [own[name] for name in ("Signed", "Law", "Law.quote", "Renews")] == [
        "2021-06-09",
        "Ohio",
        "Ohio",
        "true",
    ]
    cells = client.get(f"/v1/resources/{lease}/fields").json()
    assert [(one["value"], one["counts"]) for one in cells[1]["candidates"]] == [
        ("Texas", False),
        ("Ohio", True),
    ]
    assert served.client("other").get(f"/v1/resources/{lease}/fields").status_code == 404
    assert not errors
