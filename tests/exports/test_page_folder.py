"""A folder of pages: what it replaces and removes, its index, and its entities."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from semiont_jobs.errors import InputError
from semiont_jobs.exports.html.folder import IN_LIST, IN_PAGE
from semiont_jobs.exports.html.names import relative_names
from semiont_jobs.exports.writing import write_pages
from semiont_jobs.knowledge.annotated import EntityName, FileEntry, JobNote
from semiont_jobs.readers.opening import files_under
from semiont_jobs.testing import Status, mentions
from tests.exports.pages import document, names
from tests.texts import diary, perfect

RELEASED = Path(__file__).parents[1] / "releases/451544a/pages"
THEIRS = "<!doctype html><p>Ada Lovelace wrote this.</p>"


def everything_in(folder):
    return "".join(file.read_text() for file in folder.rglob("*.html"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["site/index.html", "site/about.html", "--html", "site"],
        ["a.txt", "--html", "site"],
        ["site", "--html", "site/about.html"],
    ],
)
def test_an_input_or_another_s_page_is_not_replaced_and_no_call_is_made(site, model, arguments):
    files = [site.file(name, THEIRS) for name in ("site/index.html", "site/about.html", "a.txt")]
    said = site.cli("annotate", "--entities", "Person", *arguments, status=2).stderr
    assert re.search(r"site/\w+\.html is (also an input|not a page that semiont-jobs wrote)", said)
    assert ([file.read_text() for file in files], model.calls) == ([THEIRS] * 3, [])


def test_another_s_index_is_refused_before_any_page_is_written(tmp_path):
    (tmp_path / "index.html").write_text(THEIRS)
    with pytest.raises(InputError, match="would be replaced"):
        write_pages(tmp_path, [document("Ada")], several=True)
    assert [file.name for file in tmp_path.iterdir()] == ["index.html"]


def test_our_pages_are_not_annotated_and_an_edited_document_s_old_pages_go(site, model):
    model.script, pages = perfect, site.folder / "papers/pages"
    site.file("papers/a.txt", "Ada Lovelace kept a secret with Charles Babbage.")
    site.file("papers/b.txt", "Ada Lovelace wrote.")
    for _ in range(2):
        said = site.cli("annotate", site.folder / "papers", "--entities", "Person", "--html", pages).stderr
    assert "pages holds 5 pages that semiont-jobs wrote" in said
    assert len(json.loads(site.cli("jobs", "list", "--json").stdout)) == 2
    assert str(site.folder) not in everything_in(pages)

    site.file("papers/a.txt", "Ada Lovelace kept quiet.")
    site.cli("annotate", "papers", "--entities", "Person")
    theirs = [
        site.file(f"papers/pages/{name}", THEIRS) for name in ("a-0123abcd.html", "entities/notes.html")
    ]
    copy = shutil.copy(next(pages.glob("b-txt-*")), pages / "for-a-friend.html")
    site.cli("add", site.file("papers/c.txt", "Not annotated yet."))
    assert "removed 2 earlier pages" in site.cli("export", "--format", "html", "-o", pages).stderr
    assert not re.search(f"secret|Babbage|{re.escape(str(site.folder))}", everything_in(pages))
    assert all(file.exists() for file in [*theirs, copy])
    assert re.search(r"c\.txt.*\n.*nothing was asked of it", (pages / "index.html").read_text())


def test_the_pages_of_the_first_release_are_ours_too(tmp_path):
    shutil.copytree(RELEASED, tmp_path / "site")
    [passed_over] = files_under(str(tmp_path))
    assert passed_over.reason.endswith("site holds 2 pages that semiont-jobs wrote")
    assert write_pages(tmp_path / "site", [document("New.")], several=True).removed == 1
    assert "Lovelace" not in everything_in(tmp_path)


@pytest.mark.parametrize("out", ["site", "my #1 site.html"])
def test_the_pages_link_to_each_other_and_share_their_colours_wherever_the_folder_is_sent(
    tmp_path, browser, out
):
    first, second = (
        "Ada Lovelace saw the Nordlys. Ada sailed.",
        f"{diary(200)}\n\nA Nordlys. Nordlys <b> Ada left.",
    )
    job = JobNote("reference-annotation", "spacy:/srv/private/my model", "", ["/srv/private/in/a.txt is odd"])
    documents = [
        document(
            text,
            [*names(text, people), *names(text, "Nordlys", "Vessel"), *names(text, "Entry", "Word")],
            f"/srv/private/in/{name}",
            [job],
            entity=lambda words: "Ada Lovelace" if words.startswith("Ada") else None,
        )
        for name, text, people in [
            ("a.txt", first, "Ada( Lovelace)?"),
            ("deep/é #2.txt", second, "Ada(?= left)"),
        ]
    ]
    files = [FileEntry(one.name, "read", "", one.resource_id) for one in documents]
    files.append(FileEntry("/srv/private/in/c d.mp4", "not read", "/srv/private/in/c d.mp4 is a film"))
    index = write_pages(tmp_path / "made" / out, documents, several=True, files=lambda: files).first
    (tmp_path / "made").rename(tmp_path / "sent")
    assert "private" not in everything_in(tmp_path)

    def colours():
        return [
            browser.locator(".legend label, .chip", has_text=label).first.evaluate(
                "one => getComputedStyle(one).backgroundColor"
            )
            for label in ("Person", "Vessel")
        ]

    def follow(name):
        with browser.expect_navigation():
            browser.get_by_role("link", name=name).first.press("Enter")

    browser.goto((tmp_path / "sent" / index.relative_to(tmp_path / "made")).as_uri())
    assert browser.locator(".files bdi").all_inner_texts() == ["a.txt", "deep/é #2.txt", "c d.mp4"]
    assert "Not read: c d.mp4 is a film" in browser.inner_text("main")
    seen = colours()
    follow("a.txt")
    assert "spacy:my model" in browser.inner_text("header")
    assert [one.split() for one in browser.locator("#entities summary").all_inner_texts()] == [
        ["Ada", "Lovelace", "2"],
        ["Nordlys", "1"],
    ]
    assert colours() == seen
    follow("é #2.txt")
    assert (colours(), len({*seen})) == (seen, 2)
    follow("a.txt")
    browser.locator("summary").first.press("Enter")
    follow("In all documents")
    assert "3 mentions in 2 documents" in browser.inner_text("header")
    follow("All documents")
    follow("Ada Lovelace")
    assert browser.locator(".mentions a").all_inner_texts() == [
        "Ada Lovelace saw the Nordlys.",
        "Ada sailed.",
        "Nordlys <b> Ada left.",
    ]
    follow("Ada left")
    browser.wait_for_function(
        "() => { const y = document.querySelector('mark:target')?.getBoundingClientRect().y; "
        "return y > 50 && y < innerHeight - 20; }"
    )
    assert browser.locator("p:has(:target)").inner_text().endswith("Ada left.")
    assert browser.locator(":target").inner_text() == "Ada"


def test_an_entity_s_page_has_all_its_spellings_and_only_the_folder_s_documents(site, model):
    model.script = mentions({"Person": ["Ada Lovelace", "Lovelace"]})
    site.file("in/a.txt", "Ada Lovelace wrote. Then Lovelace rested.")
    site.file("in/b.txt", "It was Ada Lovelace.")
    site.file("private.txt", "Ada Lovelace kept a secret.")
    site.cli("annotate", "in", "private.txt", "--entities", "Person")
    site.cli("export", "in", "--format", "html", "-o", "site")
    [entity] = (site.folder / "site/entities").iterdir()
    assert "3 mentions in 2 documents" in entity.read_text()
    assert not re.search("secret|private", everything_in(site.folder / "site"))


def test_thousands_of_entities_and_mentions_are_all_reached_through_small_pages(tmp_path):
    text = " ".join([*(f"Name{number} came." for number in range(IN_LIST + 1)), *["Name7 left."] * IN_PAGE])
    write_pages(tmp_path / "site", [document(text, names(text, r"Name\d+"))], several=True)
    waiting, seen, places = [tmp_path / "site/index.html"], set(), set()
    while waiting:
        html = (file := waiting.pop()).read_text()
        assert len(html) < (10_000 if file.name == "index.html" else 250_000)
        for address, place in re.findall(r'<a href="([^"#]+)(#m\d+)?"', html):
            places.add(place)
            if address not in seen and not re.search("a-txt|index", address):
                seen.add(address)
                waiting.append(file.parent / address)
    assert places == {"", *(f"#m{number}" for number in range(IN_LIST + 1 + IN_PAGE))}


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (["/srv/me/in/a.txt"], ["a.txt"]),
        (["/srv/me/in/a.zip!/x/b.txt", "/srv/me/in/y/b.txt"], ["a.zip!/x/b.txt", "y/b.txt"]),
        (["/srv/me/in/a.txt", "/opt/me/out/a.txt"], ["in/a.txt", "out/a.txt"]),
        (["/srv/me/in/a.txt", "a.txt"], ["in/a.txt", "a.txt"]),
        (["in/a.txt", "https://example.org/a"], ["in/a.txt", "https://example.org/a"]),
    ],
)
def test_a_name_says_no_more_of_its_path_than_tells_it_from_the_others(given, shown):
    assert [*relative_names(given).values()] == shown


def test_a_name_that_ends_with_a_slash_is_a_folder_even_for_one_document(site):
    site.file("in/a.txt", "Ada Lovelace")
    site.cli("annotate", "in", "--entities", "Person", "--html", "pages/")
    site.cli("export", "in/a.txt", "--format", "html", "-o", "exported/")
    assert all((site.folder / name / "index.html").is_file() for name in ("pages", "exported"))


def test_a_page_in_the_place_of_the_folder_is_refused_before_any_call(site, model):
    site.file("in/a.txt", "Ada Lovelace")
    site.cli(*(command := ("annotate", "in", "--entities", "Person", "--html", "pages")))
    site.file("in/b.txt", "Ada Lovelace again")
    calls = len(model.calls)
    assert "need a folder" in site.cli(*command, status=2).stderr
    assert len(model.calls) == calls > 0


def test_failed_jobs_are_named_and_take_no_earlier_marks_away(site, model):
    def annotate(refuses, *options):
        model.script = lambda call: Status(400) if refuses(call) else perfect(call)
        given = "in", "--entities", "Person", "--html", "site/", *options
        said = site.cli("annotate", *given, status=1).stderr
        return said, {file: file.read_text() for file in (site.folder / "site").rglob("*.html")}

    def text_of(pages, start):
        return next(text for file, text in pages.items() if file.name.startswith(start))

    site.file("in/a.txt", "Ada Lovelace wrote.")
    site.file("in/b.txt", "Charles Babbage read.")
    site.file("in/c.txt", "Mary Somerville refused.")
    _, first = annotate(lambda call: call.units == ["commenting"] or "refused" in call.text, "--comments")
    assert re.search(r"(?s)Left out.*c\.txt.*no result for .*Person.*HTTP 400", text_of(first, "index"))
    for start in "index", "a-txt":
        assert re.search(r"no result for [Cc]omment.*HTTP 400", text_of(first, start))

    said, second = annotate(lambda call: True, "--model", "openai:another")
    assert ("site/ is left as it was" in said, second) == (True, first)

    _, third = annotate(lambda call: "Babbage" in call.text, "--model", "openai:third")
    assert first.keys() < third.keys()
    assert ">Charles Babbage</mark>" in text_of(third, "b-txt")
    for start in "index", "b-txt":
        assert "only an earlier result for Person" in text_of(third, start)


def test_a_merged_entity_s_page_counts_each_document_once_and_is_in_reading_order(tmp_path):
    texts = {"a.txt": "Turin came first. Acme came second. Turin came third.", "b.txt": "Turin came last."}
    documents = []
    for name, text in texts.items():
        one = document(text, [*names(text, "Turin", "Location"), *names(text, "Acme", "Organization")], name)
        merged = {
            (mark.start, mark.end, mark.label): EntityName("t", "Turin", "Location") for mark in one.marks
        }
        documents.append(replace(one, entities=merged))
    write_pages(tmp_path, documents, several=True)
    [shown] = (file.read_text() for file in tmp_path.glob("entities/*"))
    assert "4 mentions in 2 documents" in shown
    assert re.findall(r"came (\w+)", shown) == ["first", "second", "third", "last"]


def test_an_entity_s_page_leads_to_those_that_occur_with_it_and_to_their_shared_sentences(tmp_path, browser):
    texts = {"a.txt": "Ada met Charles, and Ada left. Ada slept. Mary read.", "b.txt": "Ada wrote."}
    documents = [document(text, names(text, "Ada|Charles|Mary"), name) for name, text in texts.items()]
    write_pages(tmp_path, documents, several=True)
    browser.goto(next(tmp_path.glob("entities/ada-*")).as_uri())
    listed = [" ".join(one.split()) for one in browser.locator(".companions li").all_inner_texts()]
    assert listed == ["Charles 1 sentence", "Mary 1 document"]
    browser.press(".companions .count a", "Enter")
    assert browser.locator(".mentions li:visible").all_inner_texts() == ["Ada met Charles, and Ada left."]
    found = Axe().run(browser).response["violations"]
    assert [one["id"] for one in found if one["impact"] in ("serious", "critical")] == []
    browser.press(".with:target a", "Enter")
    assert browser.locator(".mentions li:visible").count() == 4
    browser.get_by_role("link", name="Mary").press("Enter")
    browser.wait_for_url("**/mary-*")
