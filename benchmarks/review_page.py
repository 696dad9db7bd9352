"""The review page of a novel against that of a short story: opening it, and answering a key.

python -m benchmarks.review_page STORY.txt NOVEL.txt
"""

import re
import statistics
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.rig import installation
from tests.mentions import annotated
from tests.reviewer import open_document, signed_in
from tests.served import Served
from tests.servers import find_program

ROUNDS = 9
NAME = re.compile(r"(?<=[a-z,.] )(?<![a-z]{3}\. )[A-Z][a-z]{3,}(?: [A-Z][a-z]{3,})*")
"""Capitalised words within a sentence stand in for a model's marks."""

KEY = """(key) => new Promise((resolve) => {
    const [panel, began] = [document.querySelector("#panel"), performance.now()];
    const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
    new MutationObserver((_, watcher) => {
        if (panel.dataset.busy === "0") watcher.disconnect(), painted();
    }).observe(panel, { attributes: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""
"""Milliseconds until the decision is stored and the page is painted."""
KEYS = {"accept": "a", "retype": "2", "undo": "u", "next": "j"}
AGAIN = {"retype": "2", "undo": "u"}


def measure(tab, served, resource_id, keys=KEYS):
    began = time.perf_counter()
    open_document(tab, served, resource_id)
    opening = 1000 * (time.perf_counter() - began)
    return {"open": opening} | {name: tab.evaluate(KEY, key) for name, key in keys.items()}


def report(rounds):
    for name in rounds[0][0]:
        story, novel = (statistics.median(one[name] for one in own) for own in zip(*rounds, strict=True))
        print(f"{name}: {story:.0f} ms, {novel:.0f} ms: {novel / story:.1f} times")


def main(paths):
    with installation() as site, sync_playwright() as playwright:
        served, ids = Served(site), []
        tab = signed_in(
            playwright.chromium.launch(executable_path=find_program("chromium")).new_page(), served
        )
        for path in paths:
            marked, count = NAME.subn(r"[\g<0>]", re.sub(r"[\[\]|]", " ", path.read_text()))
            ids.append(annotated(site.library, path.name, marked, types=["Person", "Location"]))
            print(f"{path.name}: {count:,} marks")
        rounds = [[measure(tab, served, one) for one in ids] for _ in range(ROUNDS)]
        assert len(site.library.reviews.all()) == 2 * len(ids) * ROUNDS
        report(rounds)
        for one in ids:
            site.library.review(one, "done", by="reviewer")
        print("With every mark reviewed:")
        report([[measure(tab, served, one, AGAIN) for one in ids] for _ in range(ROUNDS)])


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])])
