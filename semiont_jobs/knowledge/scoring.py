"""Holding a model's mentions against labelled ones: by exact span, by overlap, and by attribute."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import astuple, dataclass

from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.money.usage import Usage
from semiont_jobs.readers.labelled import Labelled
from semiont_jobs.readers.sentences import sentence_around
from semiont_jobs.wire import JsonObject

OUTPUT_PRICE_RATIO = 5

_Key = tuple[int, int, str]


@dataclass
class _Counts:
    labelled: int = 0
    found: int = 0
    right: int = 0
    overlapping: int = 0

    def rates(self, right: int) -> JsonObject:
        return {
            "precision": right / self.found if self.found else None,
            "recall": right / self.labelled if self.labelled else None,
            "f1": 2 * right / (self.found + self.labelled) if self.found + self.labelled else None,
        }

    def row(self) -> JsonObject:
        return {"labelled": self.labelled, "found": self.found, **self.rates(self.right)}


class Score:
    def __init__(self, types: Sequence[str]) -> None:
        self._names = {name.casefold(): name for name in types}
        self._types = {name: _Counts() for name in types}
        self._attributes = defaultdict[str, _Counts](_Counts)
        self._missed: list[JsonObject] = []
        self._wrong: list[JsonObject] = []

    def add(self, document: Labelled, marks: Iterable[Marked]) -> None:
        """Score one document's marks. Labels of a type that was not asked for are left out."""
        wanted = {
            (one.start, one.end, self._names[one.type.casefold()]): {
                name: value.value for name, value in one.attributes.items()
            }
            for one in document.entities
            if one.type.casefold() in self._names
        }
        found = {
            (one.start, one.end, one.label): {name: value["value"] for name, value in one.attributes.items()}
            for one in marks
        }
        pairs = _pairs(wanted.keys(), found.keys())
        for side, mentions in (("labelled", wanted), ("found", found)):
            for (_, _, kind), attributes in mentions.items():
                for counts in (self._types[kind], *(self._attribute(kind, name) for name in attributes)):
                    setattr(counts, side, getattr(counts, side) + 1)
        for label, mention in pairs.items():
            self._types[label[2]].right += label == mention
            self._types[label[2]].overlapping += 1
            for name, _ in _plain(wanted[label]) & _plain(found[mention]):
                self._attribute(label[2], name).right += 1
        self._missed += _listed(document, wanted.keys() - found.keys(), pairs)
        self._wrong += _listed(document, found.keys() - wanted.keys(), {b: a for a, b in pairs.items()})

    def report(self, usage: Usage, seconds: float) -> JsonObject:
        """Return the scores and costs. Types share calls: input is split equally, and output by mentions."""
        total = _Counts(*map(sum, zip(*map(astuple, self._types.values()), strict=True)))
        output = OUTPUT_PRICE_RATIO * usage.output_tokens
        by_mentions = output / (usage.input_tokens + output) if output and total.found else 0

        def row(counts: _Counts, share: float) -> JsonObject:
            cost = None if usage.cost is None else share * usage.cost
            return counts.row() | {
                "overlap": counts.rates(counts.overlapping),
                "cost": cost,
                "seconds": share * seconds,
            }

        def share(counts: _Counts) -> float:
            return (1 - by_mentions) / len(self._types) + by_mentions * counts.found / (total.found or 1)

        return {
            "types": {kind: row(counts, share(counts)) for kind, counts in self._types.items()},
            "overall": row(total, 1),
            "attributes": {name: counts.row() for name, counts in sorted(self._attributes.items())},
            "usage": usage.wire(),
            "missed": self._missed,
            "wrong": self._wrong,
        }

    def _attribute(self, kind: str, name: str) -> _Counts:
        return self._attributes[f"{kind}.{name.casefold()}"]


def _pairs(wanted: Set[_Key], found: Set[_Key]) -> dict[_Key, _Key]:
    """Pair each label with its exact mention, or one of its type that overlaps it. None is used twice."""
    pairs, spare = {key: key for key in wanted & found}, defaultdict[str, deque[_Key]](deque)
    for key in sorted(found - wanted):
        spare[key[2]].append(key)
    for start, end, kind in sorted(wanted - found):
        others = spare[kind]
        while others and others[0][1] <= start:
            others.popleft()
        if others and others[0][0] < end:
            pairs[start, end, kind] = others.popleft()
    return pairs


def _plain(attributes: Mapping[str, str]) -> set[tuple[str, str]]:
    return {(name.casefold(), " ".join(value.casefold().split())) for name, value in attributes.items()}


def _listed(document: Labelled, spans: Iterable[_Key], partners: Mapping[_Key, _Key]) -> Iterator[JsonObject]:
    text = document.text
    for start, end, kind in sorted(spans):
        other = partners.get((start, end, kind))
        yield {
            "document": document.id,
            "type": kind,
            "start": start,
            "end": end,
            "quote": text[start:end],
            "overlaps": other and text[other[0] : other[1]],
            "sentence": sentence_around(text, start, end),
        }
