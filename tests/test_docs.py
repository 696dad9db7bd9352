"""The manual holds together: its links resolve, and no page is lost."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])


def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """Each relative link and picture, as its file and its anchor."""
    for token in (child for block in blocks(page) for child in block.children or ()):
        if token.type in ("link_open", "image"):
            url = urlsplit(token.attrs.get("href") or token.attrs["src"])
            if not url.scheme:
                target = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield target, unquote(url.fragment)


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    tokens = blocks(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_source_file_that_the_architecture_names_exists():
    named = re.findall(
        r"`(\w+/[\w/]*(?:\.py|\.js)?)`", (DOCS / "architecture.md").read_text(encoding="utf-8")
    )
    paths = {name for name in named if "NAME" not in name and not name.startswith("HOME")}
    elsewhere = {"semiont_jobs/", "tests/", "html/", "migrations/"}
    assert len(paths) > 40
    assert {name for name in paths if not (ROOT / "semiont_jobs" / name).exists()} == elsewhere


def test_every_page_is_in_the_index():
    index = DOCS / "README.md"
    listed = {target for target, _ in links(index)}
    assert {*DOCS.glob("*.md")} - listed == {index}


def test_every_page_that_source_or_config_names_exists():
    patterns = ("semiont_jobs/**/*.py", "benchmarks/*.py", "examples/**/*.py", "config/[!.]*")
    missing = [
        f"{file.relative_to(ROOT)}: {name}"
        for pattern in patterns
        for file in ROOT.glob(pattern)
        for name in re.findall(r"\bdocs/[\w-]+\.md", file.read_text(encoding="utf-8"))
        if not (ROOT / name).exists()
    ]
    assert missing == []
