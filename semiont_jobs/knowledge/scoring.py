"""Holding a model's mentions against labelled ones. One is right only with the exact span and type."""

from collections import Counter
from collections.abc import Iterable, Sequence

from semiont_jobs.formats.annotated import Marked
from semiont_jobs.formats.labelled import Labelled
from semiont_jobs.inference.usage import Usage
from semiont_jobs.wire import JsonObject

OUTPUT_PRICE_RATIO = 5


class Score:
    def __init__(self, types: Sequence[str]) -> None:
        self._types = {name.casefold(): name for name in types}
        self._right = Counter[str]()
        self._missed: list[JsonObject] = []
        self._wrong: list[JsonObject] = []

    def add(self, document: Labelled, marks: Iterable[Marked]) -> None:
        """Labels of a type that was not asked for are left out."""
        wanted = {
            (one.start, one.end, self._types[one.type.casefold()])
            for one in document.entities
            if one.type.casefold() in self._types
        }
        found = {(one.start, one.end, one.label) for one in marks}
        self._right.update(kind for _, _, kind in wanted & found)
        for listed, spans in ((self._missed, wanted - found), (self._wrong, found - wanted)):
            listed += [
                {
                    "document": document.id,
                    "type": kind,
                    "start": start,
                    "end": end,
                    "quote": document.text[start:end],
                }
                for start, end, kind in sorted(spans)
            ]

    def report(self, usage: Usage, seconds: float) -> JsonObject:
        """Types share calls, so each bears an equal part of the input, and of the output by its mentions."""
        missed, wrong = (Counter(one["type"] for one in listed) for listed in (self._missed, self._wrong))
        found, output = self._right + wrong, OUTPUT_PRICE_RATIO * usage.output_tokens
        by_mentions = output / (usage.input_tokens + output) if output and found else 0

        def row(right: int, lacking: int, extra: int, share: float) -> JsonObject:
            return {
                "labelled": right + lacking,
                "found": right + extra,
                "precision": right / (right + extra) if right + extra else None,
                "recall": right / (right + lacking) if right + lacking else None,
                "f1": 2 * right / (2 * right + lacking + extra) if right + lacking + extra else None,
                "cost": None if usage.cost is None else share * usage.cost,
                "seconds": share * seconds,
            }

        def share(kind: str) -> float:
            return (1 - by_mentions) / len(self._types) + by_mentions * found[kind] / (found.total() or 1)

        return {
            "types": {
                kind: row(self._right[kind], missed[kind], wrong[kind], share(kind))
                for kind in self._types.values()
            },
            "overall": row(self._right.total(), missed.total(), wrong.total(), 1),
            "usage": usage.wire(),
            "missed": self._missed,
            "wrong": self._wrong,
        }
