"""From marking a new type by hand to running a model of one's own, in Chromium."""

from playwright.sync_api import expect

from semiont_jobs.coordination.pauses import EVERYTHING
from tests.reviewer import check_looks, enter, settled, signed_in
from tests.served import Served

DISEASES = "asthma", "diabetes", "malaria"
TEXTS = [
    "She has had asthma for years. He was treated for diabetes. The child died of malaria.",
    "He has had diabetes since May. They were treated for malaria. The nurse died of asthma.",
    "We have had malaria twice. She was treated for asthma. The sailor died of diabetes.",
]


def marks(library, resource_id):
    text = library.content(resource_id).text
    return {text[one.start : one.end]: one.decision for one in library.reviews.apply(resource_id).marks}


def mark(tab, words, *keys):
    tab.keyboard.type(f"f{words}\n")
    tab.keyboard.type("".join(keys))
    settled(tab)


def test_a_new_type_is_marked_learned_and_found_in_the_rest(site, browser):
    library = site.library
    begun = library.add("The cook died of malaria. His wife was treated for asthma at home.", name="begun")
    rest = library.add("The king was treated for diabetes.", name="rest")
    third, second, first = (library.add(text, name=f"case {at}") for at, text in enumerate(TEXTS))
    assert site.run({"metadata": {"type": "train-model"}, "params": {"name": "early"}}).status == "failed"
    served = Served(site)
    expect.set_options(timeout=120_000)
    tab = signed_in(browser, served, user="Ada", max_cost=0)
    enter(tab, "Training", "link")
    expect(tab.get_by_role("button", name="Train")).to_be_disabled()

    enter(tab, "Review one", "link")
    for is_first in True, False:
        settled(tab)
        for disease in DISEASES:
            # The second document offers the type that was named in the first.
            mark(tab, disease, "tDisease\n" if is_first else "4")
        enter(tab, "Finish")
        expect(tab.locator("#following")).to_be_focused()
        with tab.expect_navigation():
            tab.press("#following" if is_first else "#to-training", "Enter")
    expect(tab.locator("#lessons")).to_contain_text("2 of 5 documents are done")
    expect(tab.locator("#training .problem")).to_have_count(0)
    expect(tab.locator("#lessons label")).to_have_text(["Disease 6"])

    def span(words):
        start = library.content(begun).text.index(words)
        return {"start": start, "end": start + len(words), "type": "Disease"}

    library.review(begun, "add", by="Ada", **span("asthma at home"))
    [added] = library.review(begun, "add", by="Ada", **span("malaria"))
    library.review(begun, "reject", by="Ada", annotation_id=added["new"]["annotationId"])

    site.app.runtime.pauses.pause(EVERYTHING)
    enter(tab, "Train")
    expect(tab.locator("#stage")).to_be_visible()
    tab.reload()
    expect(tab.locator("#stage")).to_contain_text("paused")
    check_looks(tab)
    enter(tab, "Cancel")
    expect(tab.locator("#training")).to_contain_text("The training was cancelled.")
    site.app.runtime.pauses.resume(EVERYTHING)
    tab.keyboard.press("Enter")
    expect(tab.locator("#scores")).to_be_focused()
    [model] = library.trained.list()
    score = f"{100 * model.result['types']['Disease']['f1']:.1f}"
    expect(tab.locator(".scores tbody tr > *")).to_have_text(["Disease", "6", "none", score])
    expect(tab.locator("#model .caution").first).to_contain_text("more")
    check_looks(tab)

    site.app.runtime.pauses.pause(EVERYTHING)
    enter(tab, "Run on 3 documents")
    expect(tab.locator("#ran")).to_contain_text("0 of 3 documents annotated. Waiting: paused")
    tab.reload()
    enter(tab, "Cancel the rest")
    expect(tab.locator("#start")).to_have_text("Run on 3 documents")
    site.app.runtime.pauses.resume(EVERYTHING)
    enter(tab, "Run on 3 documents")
    expect(tab.locator("#ran")).to_contain_text("It has annotated 3 documents")
    assert marks(library, rest) == {"diabetes": ""}
    assert {"malaria", "asthma"} <= {
        one["target"]["selector"][1]["exact"] for one in library.annotations(begun)
    }
    assert marks(library, begun) == {"asthma at home": "added"}
    for finished in first, second:
        assert (library.results.of(finished), marks(library, finished)) == (
            [],
            dict.fromkeys(DISEASES, "added"),
        )

    # A language model's marks teach too, and the model that learns from them leaves them in place.
    served.client().annotate(third, ["Disease"])
    tab.get_by_label("Also learn from").press("Space")
    expect(tab.locator("#lessons legend")).to_contain_text("from 3 documents")
    enter(tab, "Train")
    expect(tab.locator(".scores thead th").last).to_have_text("Agreement")
    expect(tab.locator("#start")).to_have_text("Run on 2 documents")
    check_looks(tab)
    tab.get_by_label("Also in the 1 document").press("Space")
    expect(tab.locator("#start")).to_have_text("Run on 3 documents")

    enter(tab, "Documents", "link")
    tab.get_by_label("Annotate rest").press("Space")
    tab.select_option("[name=model]", "trained:my-model")
    expect(tab.locator(".choices label:has(:checked)")).to_have_text(["Disease"])
    expect(tab.locator("#estimate")).to_have_text("1 document · free")
    enter(tab, "Start")
    expect(tab.locator("#spent")).to_contain_text("1 of 1 job ended")
    assert [one.model for one in library.results.of(rest)] == ["trained:my-model@2"]

    other = served.client("other")
    assert "my-model@" not in other.get("/training?name=my-model").text
    for route in "run", "run/ids":
        assert other.get(f"/training/{route}?model=trained:my-model/default").status_code == 404
