"""What each release offered is still there, as far as the user docs show it.

Additions are free, unless they ask more of a caller.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Literal

import click
import pydantic
import pytest

from tests.releases.stores import RELEASES, read_json
from tests.releases.surface import breaks, describe_command, describe_value

ROOT = Path(__file__).parents[2]
FOR_CONTRIBUTORS = ("architecture.md", "glossary.md")

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

INTENDED = {"setting lease_seconds: default was 20, and is 10"}
"""A lease carries its own end, so workers with either default can share a fleet."""


def python(*arguments):
    """In a process of its own, which holds no job types of other tests, and leaves none behind."""
    return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True)


def documented_words():
    """The words in the code of the user docs, and in the examples, but not those of flags and routes."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    text = "\n".join(page.read_text() for page in pages if page.name not in FOR_CONTRIBUTORS)
    code = re.findall(r"```.*?```|`[^`]+`", text, flags=re.DOTALL)
    code += [example.read_text() for example in (ROOT / "examples").rglob("*.py")]
    return {*re.findall(r"(?<![-/\w])\w+", "\n".join(code))}


def undocumented(surface, words):
    """The members of public classes that the docs do not name, each with its parameters."""
    members = {
        name
        for name, facts in surface.items()
        if (found := re.fullmatch(r"semiont_jobs\S* [A-Z]\w+ ([a-z]\w*)", name))
        and words.isdisjoint([found[1], facts.get("json")])
    }
    return {name for name in surface if " ".join(name.split()[:3]) in members}


@each_release
def test_the_released_surface_holds(release):
    today = json.loads(python("-m", "tests.releases.surface"))
    released = read_json(release / "surface.json")
    for name in undocumented(released, documented_words()):
        del released[name]
        today.pop(name, None)
    found = [one for one in breaks(released, today) if one not in INTENDED]
    assert not found, "\n".join(found)


def test_only_members_that_the_docs_do_not_name_are_free_to_change():
    released = read_json(ROOT / "tests/releases/d8fbf51/surface.json")
    free = undocumented(released, documented_words())
    assert {"semiont_jobs Library complete_jobs", "semiont_jobs Library complete_jobs resource_id"} <= free
    held = {
        "semiont_jobs Library add name",
        "semiont_jobs Quote ()",
        "semiont_jobs ReferenceParams entity_types",
        "semiont_jobs anchor text",
        "command annotate --entities",
        "setting lease_seconds",
    }
    assert held <= released.keys() - free


def function(signature):
    return dict(describe_value("f", eval(f"lambda {signature}: None")))


def model(**fields):
    return dict(describe_value("M", pydantic.create_model("M", **fields)))


def command(*parameters):
    return dict(describe_command("c", click.Command("c", params=[*parameters])))


def option(*flags, **settings):
    return command(click.Option(flags, **settings))


def members(name, **namespace):
    return dict(describe_value(name, type(name, (), namespace)))


CHANGES = [
    (function("a"), function("a, b=1, *, c=2"), None),
    (function("a, *, b"), function("a=1, b=2"), None),
    (function("a"), function("b=1"), "f a: removed"),
    (function("a"), function("a, *, b"), "f b: new and required"),
    (function("a=1"), function("a=2"), "f a: default was 1, and is 2"),
    (function("a=1"), function("a"), "f a: default was 1, and is None"),
    (function("a=1"), function("b=1, a=1"), "f a: position was 1, and is 2"),
    (function("a"), function("*, a"), "f a: position was 1, and is None"),
    (model(a=(Literal["x"], ...)), model(a=(Literal["x", "y"], "x"), b=(int, 0)), None),
    (model(a=(int, 0)), model(), "M a: removed"),
    (model(), model(a=(int, ...)), "M a: new and required"),
    (model(a=(int, 0)), model(a=(int, pydantic.Field(0, alias="b"))), "M a: json was a, and is b"),
    (model(a=(str, "x")), model(a=(Literal["x"], "x")), "M a: choices was None, and is ['x']"),
    (members("C", a=1), members("C", a=property(), b=lambda self, c: None), None),
    (members("C", a=lambda self: 1), members("C", a=property()), "C a: call was plain, and is None"),
    (
        members("KnowledgeBase"),
        members("KnowledgeBase", a=lambda self: 1),
        "KnowledgeBase a: new and required",
    ),
    (option("--a"), option("--a", "--b"), None),
    (option("--a", "-a"), option("--a"), "c -a: removed"),
    (
        option("--a", is_flag=True),
        option("--a", default=False, is_flag=False),
        "c --a: values was 0, and is 1",
    ),
    (option("--a", default=5), option("--a", default=6), "c --a: default was 5, and is 6"),
    (command(), command(click.Argument(["a"])), "c #1: new and required"),
    (
        option("--a", type=click.Choice("xy")),
        option("--a", type=click.Choice("x")),
        "c --a: choices was ['x', 'y'], and is ['x']",
    ),
]


@pytest.mark.parametrize(("old", "new", "complaint"), CHANGES)
def test_only_an_incompatible_change_is_a_break(old, new, complaint):
    assert breaks(old, new)[:1] == ([complaint] if complaint else [])
