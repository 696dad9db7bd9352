"""The list of documents, in Chromium."""

import io
import json
import zipfile

from playwright.sync_api import expect

from tests.mentions import annotated
from tests.reviewer import check_looks, enter, signed_in
from tests.served import Served
from tests.texts import diary

BINARY = bytes(range(256)) * 4


def upload(tab, name, content):
    tab.set_input_files("#files", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def test_a_folder_is_got_through_by_keyboard_and_only_in_its_own_project(site, model, browser):
    site.configure(price="1,5")
    library, served = site.library, Served(site)
    expect.set_options(timeout=30_000)
    tab = signed_in(browser, served, user="Ada")

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("inner.bin", BINARY)
        archive.writestr("inner.txt", "Ada wrote.")
    upload(tab, "blob.bin", BINARY)
    upload(tab, "box.zip", packed.getvalue())
    upload(tab, "report.txt", diary(1).encode())
    upload(tab, "report.txt", diary(2).encode())
    expect(tab.get_by_role("dialog")).to_contain_text("it would replace report.txt")
    tab.keyboard.press("Enter")
    expect(tab.locator(".documents bdi")).to_have_text(["report (2).txt", "report.txt", "box.zip!/inner.txt"])
    tab.reload()
    expect(tab.locator(".unread bdi")).to_have_text(["box.zip!/inner.bin", "blob.bin"])

    words = tab.locator(".words")
    tab.fill("[name=maxCost]", "0.00001")
    for name in "report.txt", "report (2).txt":
        tab.get_by_label(f"Annotate {name}").press("Space")
    expect(tab.locator("#estimate")).to_contain_text("2 documents · ")
    enter(tab, "Start")
    expect(tab.locator("#show-failed")).to_have_text("Failed 2")
    tab.fill("[name=maxCost]", "5")
    tab.get_by_role("button", name="Try again").first.press("Enter")
    expect(words.first).to_have_text("Ready to review")

    _, failed, finished = library.resources()
    site.queue.purge(library.results.of(failed.id)[0].job_id)
    letter = annotated(library, "letter", "[Ada] left Turin.")
    library.review(letter, "done", by="Ada")
    annotated(library, "letter", "Ada left [Turin|Location].")
    tab.reload()
    expect(words).to_contain_text(["New marks to review: Location", "Ready", "Failed: ", "Not annotated"])
    expect(tab.locator(".groups a")).to_have_text(
        ["All 4", "To review 2", "With new marks 1", "Failed 1", "Not annotated 1", "Not read 2"]
    )
    check_looks(tab)
    enter(tab, "Dismiss")
    expect(words.nth(2)).to_have_text("Not annotated yet")
    enter(tab, "Dismiss blob.bin")
    expect(tab.locator(".unread bdi")).to_have_count(1)
    tab.get_by_role("link", name="To review").press("Enter")
    expect(words).to_have_count(2)

    library.review(finished.id, "add", by="Grace", start=0, end=5, type="Thing")
    for is_stale in True, False:
        enter(tab, "Delete report (2).txt")
        expect(tab.get_by_role("dialog")).to_contain_text("1 review by Grace")
        enter(tab, "Delete for good")
        if is_stale:
            expect(tab.locator("#problems")).to_contain_text("was reviewed or replaced meanwhile")
            expect(words.last).to_have_text("Review begun")
    expect(words).to_have_count(1)

    for project, user in ("other", "Ada"), ("default", "Grace"):
        form = {"token": served.token(project, user=user)}
        tab.request.post(f"{served.url}/sign-in", form=form, headers={"Origin": served.url})
        upload(tab, "stray.txt", b"Ada wrote.")
        expect(tab.locator("#other-project")).to_contain_text(f"you are now in {project} as {user}")
    assert (library.resources("other"), len(library.resources())) == ([], 3)
    tab.get_by_role("link", name="Entities").press("Enter")
    expect(tab.locator("main")).to_contain_text("this was meant for the project default as Ada")


def test_the_list_follows_the_last_job_and_counts_old_definitions_and_disputes(served):
    client, library = served.client(), served.site.library
    log = client.upload("The Halden Star passed the Nordlys.", "log.txt")
    first, second = ([{"name": "Vessel", "terms": [term]}] for term in ("Halden Star", "Nordlys"))
    for types, start in (first, 4), (second, 27), (first, 4):
        client.annotate(log, types)
        assert [one.start for one in library.reviews.apply(log).marks] == [start]

    library.review(log, "done", by="Ada")
    assert "✓ Done" in client.get("/?show=done").text
    client.annotate(log, second)
    assert "Reviewed under an old definition: Vessel" in client.get("/?show=outdated").text
    assert "No document is in this group" in client.get("/?show=new-marks").text

    line = client.get("/v1/export?format=jsonl").json()
    for by, entities in ("Ada", line["entities"]), ("Bo", line["entities"][:1]):
        served.site.cli(
            "import",
            str(served.site.file("log.jsonl", json.dumps(line | {"entities": entities}))),
            "--by",
            by,
        )
    assert "1 disputed" in client.get("/?show=disputed").text
