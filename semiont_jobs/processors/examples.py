"""Showing a model a job's worked examples, each with the answer that is wanted."""

import json
from collections.abc import Callable, Mapping, Sequence

from semiont_jobs.checkpoint import Mark
from semiont_jobs.detection.attributes import as_item, written
from semiont_jobs.detection.names import listed
from semiont_jobs.detection.question import Units
from semiont_jobs.jobs.types.annotation import ReferenceParams
from semiont_jobs.readers.mail_head import without_head
from semiont_jobs.wire import JsonObject


class Examples:
    def __init__(self, params: ReferenceParams) -> None:
        types = [one for one in params.definitions if not one.has_rule]
        self._attributes = {one.name: one.listed_values for one in types}
        self._marked: list[tuple[str, list[Mark]]] = []
        self.unused: dict[str, None] = {}
        """The labels that the model is not asked for."""
        for example in params.examples if isinstance(params.examples, tuple) else ():
            marks, unused = example.marks(types)
            text = without_head(example.text)
            self._marked.append((text, [one for one in marks if _is_shown(one, text)]))
            self.unused |= dict.fromkeys(unused)
        # An empty list for a type that nobody labelled would teach the model to miss it.
        self._taught = {mark.unit for _, marks in self._marked for mark in marks} or {*self._attributes}

    def answers(self, units: Units, *, is_by_name: bool) -> str:
        def answer(text: str, marks: Mapping[str, Sequence[Mark]]) -> JsonObject:
            if is_by_name:
                spans = {unit: [(one.start, one.end) for one in own] for unit, own in marks.items()}
                return {unit: [as_item(one) for _, one in own] for unit, own in listed(text, spans).items()}
            mentions = {
                unit: [((one.start, one.end), one.attributes or ()) for one in own]
                for unit, own in marks.items()
            }
            return {unit: written(text, own, self._attributes[unit]) for unit, own in mentions.items()}

        return self._shown(units, answer)

    def counts(self, units: Units) -> str:
        return self._shown(units, lambda text, marks: {unit: len(own) for unit, own in marks.items()})

    def names(self, units: Units) -> list[tuple[str, list[tuple[str, str]]]]:
        """Each example's text, and its names with their types."""
        return [
            (text, [(text[one.start : one.end], one.unit) for one in marks if one.unit in units])
            for text, marks in (self._marked if self._taught.intersection(units) else ())
        ]

    def _shown(self, units: Units, answer: Callable[[str, Mapping[str, Sequence[Mark]]], object]) -> str:
        taught = [unit for unit in units if unit in self._taught]
        if not (self._marked and taught):
            return ""
        lines = ["\nWorked examples, which are no part of the user's text."]
        if len(taught) < len(units):
            lines[0] += " They show only some of the types; answer for all."
        for text, marks in self._marked:
            wanted = answer(text, {unit: [one for one in marks if one.unit == unit] for unit in taught})
            lines += f"Text: {_compact(text)}", f"Answer: {_compact(wanted)}"
        return "\n".join(lines)


def _is_shown(mark: Mark, text: str) -> bool:
    quoted = (one for one in mark.attributes or () if one.start is not None)
    spans = [(mark.start, mark.end), *((one.start, one.end) for one in quoted)]
    return not any(text[start:end].isspace() for start, end in spans)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
