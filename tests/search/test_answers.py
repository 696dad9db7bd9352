"""What a search says besides its hits: the total, where the words are, and what it did not search."""

import json
import re
from email.message import EmailMessage

import pytest
from axe_playwright_python.sync_playwright import Axe

from semiont_jobs.search import in_pieces
from tests.reviewer import settled, signed_in
from tests.served import Served

PARTY = "The party began. Then we saw the art."


@pytest.mark.parametrize(
    ("query", "exact", "marked"),
    [
        ("art", True, "The party began. Then we saw the [art]."),
        ("art", False, "The party, an article and the [arts]."),
        ("cafe noir", True, "Un [Café, noir] et un café noire."),
        ("the boats", False, "The cat saw a [boat] and a [boatswain]."),
        ("東京", True, "私は[東京]に住む"),
        ("absent", False, "Nothing here."),
    ],
)
def test_only_whole_words_are_marked(query, exact, marked):
    assert in_pieces(re.sub(r"[][]", "", marked), query, exact=exact) == re.split(r"[][]", marked)


def test_pages_hold_every_hit_once_and_each_opens_on_its_own_words(shelf):
    text = " ".join(f"Runner {number} won a gold medal at the party that year." for number in range(1800))
    shelf.ingest(text)
    mail = EmailMessage()
    mail["Subject"] = "Minutes"
    mail.set_content("See the list.")
    mail.add_attachment(b"\0\1\2", "application", "octet-stream", filename="list.bin")
    shelf.cli("ingest", shelf.file("mail.eml", mail.as_bytes()))
    searcher = shelf.library.searcher
    for exact in False, True:
        whole = searcher.page("default", "gold medal", 0, 1000, exact=exact)
        pages = [searcher.page("default", "gold medal", at, 60, exact=exact) for at in range(0, 240, 60)]
        assert 100 < len(whole.hits) < 240
        assert [hit for page in pages for hit in page.hits] == whole.hits
        assert {(page.total, page.is_total_exact) for page in pages} == {(len(whole.hits), True)}
    assert ({text[start:end] for start, end in whole.spans}, len({*whole.spans})) == (
        {"gold medal"},
        whole.total,
    )
    [partly] = searcher.unsearched("default")
    assert (partly.reason, "list.bin" in partly.cause) == ("readInPart", True)


def test_the_command_the_api_and_the_page_say_the_same(site, browser):
    site.configure(embedder="openai:scripted")
    for number in range(12):
        site.file(f"in/{number}.txt", f"- 3 degrees. Runner {number} won a gold medal.")
    texts = {"party": PARTY, "walrus": "A walrus.", "zebra": "A zebra.", "gone": "A yak."}
    files = {name: site.file(f"in/{name}.txt", text) for name, text in texts.items()}
    site.cli("ingest", "in")
    files["gone"].unlink()
    files["zebra"].write_text("A horse.")
    site.file("in/blob.bin", b"\0\1\2")
    site.cli("ingest", "in")
    site.cli("add", site.file("new.txt", "An emu."))
    site.cli("resources", "quarantine", site.library.search("walrus", exact=True)[0].resource_id)
    reasons = ["not indexed", "not read", "in quarantine", "replaced", "missing"]

    said = site.cli("search", "walrus", "--exact").stderr
    assert all(f"not searched: 1 {reason}" in said for reason in reasons), said
    said = site.cli("search", "gold medal", "--exact", "--offset", "5").stderr
    assert "hits 6 to 10 of 12; --offset 10 or a higher --limit" in said
    assert "offset" in site.cli("search", "gold", "--offset", "-1", status=2).stderr

    served = Served(site)
    client = served.client()
    first = client.get("/v1/search?q=gold+medal&exact=true&limit=10")
    last = client.get(first.links["next"]["url"])
    assert (len(first.json()), len(last.json()), last.links) == (10, 2, {})
    summary = json.loads(last.headers["Search-Summary"])
    assert (summary["total"], summary["hasWords"], len(summary["spans"])) == (12, True, 2)
    keys = "notIndexed", "notRead", "quarantined", "replaced", "missing"
    assert summary["notSearched"] == dict.fromkeys(keys, 1)
    assert not json.loads(client.get("/v1/search?q=xylophone").headers["Search-Summary"])["hasWords"]

    tab = signed_in(browser, served)
    tab.goto(f"{served.url}/search?q=xylophone")
    assert "No passage has the query's words" in tab.inner_text("#lack")
    tab.goto(f"{served.url}/search?q=gold+medal&exact=true")
    tab.press("#not-searched summary", "Enter")
    assert all(f"1 {reason}" in tab.inner_text("#not-searched summary") for reason in reasons)
    assert "walrus.txt: in quarantine" in tab.inner_text("#not-searched")
    assert str(site.folder) not in tab.content()
    assert "- 3 degrees" in tab.inner_text(".hits")
    found = Axe().run(tab).response["violations"]
    assert [one["id"] for one in found if one["impact"] in ("serious", "critical")] == []
    with tab.expect_navigation():
        tab.press("[rel=next]", "Enter")
    assert tab.inner_text("#extent") == "Hits 11 to 12 of 12."
    tab.goto(f"{served.url}/search?q=art&exact=true&page=9")
    assert f"at={PARTY.rindex('art')}&" in tab.get_attribute(".hits a", "href")
    with tab.expect_navigation():
        tab.press(".hits a", "Enter")

    assert settled(tab).evaluate("[...CSS.highlights.get('lit')].join()") == "art"
