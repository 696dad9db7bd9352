"""A folder's life in random steps. After each, every view agrees with a plain model of what should be."""

import csv
import io
import itertools
import random
import re
import signal
import threading
from collections import Counter
from dataclasses import dataclass, field

import pytest

from semiont_jobs.testing import mentions
from tests.served import Served
from tests.servers import wait_for
from tests.texts import held

TYPES = ("Person", "Location")
WORDS = [
    "".join(parts).title() for parts in itertools.product(["kor", "mel", "tav", "zun"], "aeiou", "dlnrs")
]


def found(text, model, kind):
    """What a model marks. Only the first finds a text's second person."""
    first, second, place = re.match(r"(\w+) met (\w+) in (\w+)", text).groups()
    return [place] if kind == "Location" else [first, second] if model == "first" else [first]


def script(call):
    return mentions({kind: found(call.text, call.model, kind) for kind in TYPES})(call)


@dataclass
class Document:
    text: str
    id: str | None = None
    models: dict = field(default_factory=dict)
    """The model of each type's current result."""
    states: dict = field(default_factory=dict)
    rejected: set = field(default_factory=set)

    @property
    def marks(self):
        made = [(kind, word) for kind, model in self.models.items() for word in found(self.text, model, kind)]
        return sorted(mark for mark in made if mark[1] not in self.rejected)


class Life:
    """A step returns False if it does not apply."""

    def __init__(self, site, server, seed):
        self._site, self._server, self._chance = site, server, random.Random(seed)
        self._folder, self._numbers = site.folder / "docs", itertools.count()
        self._words = iter(self._chance.sample(WORDS, len(WORDS)))
        self._present, self._gone, self._finished = {}, {}, set()
        self._model, self._calls = "first", 0
        self._client = Served(site).client()

    def add(self):
        self._write(self._new_name(), Document("{} met {} in {}.".format(*itertools.islice(self._words, 3))))

    def edit(self):
        name, old = self._any()
        self._write(
            name, Document(f"{old.text} It rained {next(self._numbers)} times.", rejected=old.rejected)
        )

    def copy(self):
        _, original = self._any()
        # That would be the missing document, back under another name.
        if any(one.text == original.text for one in self._gone.values()):
            return False
        return self._write(self._new_name(), Document(original.text))

    def rename(self):
        name, _ = self._any()
        self._write(self._new_name(), self._remove(name))

    def rename_folder(self):
        self._folder = self._folder.rename(self._site.folder / f"docs{next(self._numbers)}")
        self._read()

    def delete(self):
        if len(self._present) < 2:
            return False
        name, _ = self._any()
        self._gone[name] = self._remove(name)
        return self._read()

    def restore(self):
        return bool(self._gone) and self._write(*self._gone.popitem())

    def annotate(self, types=None):
        types = types or self._chance.choice([TYPES[:1], TYPES[1:], TYPES])
        self._site.cli(*self._command(types))
        self._check_calls()
        for one, kind in itertools.product(self._present.values(), types):
            one.models[kind], one.states[kind] = self._model, "complete"
            self._finished.add((one.text, self._model, kind))

    def change_model(self):
        self._model = "second" if self._model == "first" else "first"
        self.annotate()

    def estimate(self):
        name, one = self._any()
        left = {
            (one.text, self._model, kind) for one in self._present.values() for kind in TYPES
        } - self._finished
        assert bool(self._site.cli_json(*self._command(TYPES), "--estimate")["calls"]) == bool(left)
        (self._folder / name).write_text(f"{one.text} It is only a draft.")
        assert self._site.cli_json(*self._command(TYPES), "--estimate")["calls"]
        (self._folder / name).write_text(one.text)
        assert len(self._server.calls) == self._calls

    def review(self):
        _, one = self._any()
        if not (marks := self._client.get(f"/v1/resources/{one.id}/annotations").json()):
            return False
        mark = self._chance.choice(marks)
        decision = {"action": "reject", "annotationId": mark["id"]}
        self._client.post(f"/v1/resources/{one.id}/reviews", json=decision).raise_for_status()
        return one.rejected.add(mark["target"]["selector"][-1]["exact"])

    def interrupt(self):
        """Stop a run on a new model while its calls hang. Half of the time, resume it."""
        usual, self._model = self._model, f"new{next(self._numbers)}"
        self._server.script = held(hang := threading.Event(), script=script)
        process = self._site.start("semiont-jobs", *self._command(TYPES))
        wait_for(lambda: len(self._server.calls) > self._calls)
        process.send_signal(self._chance.choice([signal.SIGINT, signal.SIGKILL]))
        process.wait(30)
        hang.set()
        for one in self._present.values():
            one.states = dict.fromkeys(TYPES, "pending")
        if self._chance.random() < 0.5:
            self.annotate(TYPES)
        self._model = usual

    def expire(self):
        self._site.cli("jobs", "purge", "--all")

    def _new_name(self):
        return f"{next(self._numbers)}.txt"

    def _any(self):
        return self._chance.choice(sorted(self._present.items()))

    def _command(self, types):
        return [
            "annotate",
            self._folder.name,
            "--entities",
            ",".join(types),
            "--model",
            f"openai:{self._model}",
        ]

    def _remove(self, name):
        (self._folder / name).unlink()
        return self._present.pop(name)

    def _write(self, name, document):
        self._present[name] = document
        self._site.file(self._folder / name, document.text)
        self._read()

    def _read(self):
        self._site.cli("ingest", self._folder.name)
        ids = {one["name"].rpartition("/")[2]: one["id"] for one in self._client.get("/v1/resources").json()}
        for name, one in self._present.items():
            one.id = one.id or ids[name]
        assert ids == {name: one.id for name, one in self._present.items()}

    def _check_calls(self):
        calls, self._calls = self._server.calls[self._calls :], len(self._server.calls)
        asked = {(call.text, call.model, kind) for call in calls for kind in call.units}
        assert not asked & self._finished
        if self._model in ("first", "second"):
            assert len({(call.text, call.is_count, *call.units) for call in calls}) == len(calls)

    def check(self):
        self._check_calls()
        site, client, documents = self._site, self._client, self._present
        marks = Counter((name, *mark) for name, one in documents.items() for mark in one.marks)
        exports = [client.get("/v1/export?format=csv").text]
        if any(one.models for one in documents.values()):
            exports.append(site.cli("export", "--format", "csv").stdout)
        for text in exports:
            rows = csv.DictReader(io.StringIO(text.lstrip("\ufeff")))
            assert Counter((row["file"], row["type"], row["quote"]) for row in rows) == marks

        entities = Counter((kind, word) for _, kind, word in marks)
        for listed in site.cli_json("entities", "list"), client.get("/v1/entities").json():
            assert {(one["type"], one["name"]): one["mentions"] for one in listed} == entities

        rows = site.cli_json("results", "list")
        states = {(one.id, kind): state for one in documents.values() for kind, state in one.states.items()}
        assert {(row["resourceId"], row["type"]): row["state"] for row in rows} == states

        hits = site.cli_json("search", "met", "--exact", "--limit", "100")
        assert sorted(hit["resourceId"] for hit in hits) == sorted(one.id for one in documents.values())
        assert {*re.findall(r'data-resource="([^"]+)"', client.get("/").text)} == {
            one.id for one in documents.values()
        }
        for one in documents.values():
            annotations = client.get(f"/v1/resources/{one.id}/annotations").json()
            given = [
                (each["body"][0]["value"], each["target"]["selector"][-1]["exact"]) for each in annotations
            ]
            assert sorted(given) == one.marks
            shown = re.findall(r'"quote": ?"(\w+)"', client.get(f"/documents/{one.id}").text)
            assert {*shown} - one.rejected == {word for _, word in one.marks}


STEPS = [
    *("add", "edit", "copy", "rename", "rename_folder", "delete", "restore"),
    *("annotate", "annotate", "change_model", "estimate", "review", "review", "interrupt", "expire"),
]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", [1, 2])
def test_every_view_agrees_with_the_model_and_nothing_is_asked_twice(site, model, seed):
    site.configure(embedder="openai:scripted", model="openai:first", lease_seconds=2)
    model.script, life = script, Life(site, model, seed)
    chance = random.Random(seed)
    waiting = [
        "add",
        "add",
        "annotate",
        *chance.sample(STEPS, len(STEPS)),
        *chance.choices(STEPS, k=5),
        "annotate",
    ]
    for step in waiting:
        print(step)
        if getattr(life, step)() is not False:
            life.check()
