"""Showing a model a job's worked examples, each with the answer that is wanted."""

import json
from collections.abc import Callable, Sequence

from semiont_jobs.checkpoint import Mark
from semiont_jobs.detection.attributes import written
from semiont_jobs.detection.question import Units
from semiont_jobs.jobs.types.annotation import ReferenceParams


class Examples:
    def __init__(self, params: ReferenceParams) -> None:
        types = [one for one in params.definitions if not one.has_rule]
        self._attributes = {one.name: one.listed_values for one in types}
        self._marked: list[tuple[str, list[Mark]]] = []
        self.unused: dict[str, None] = {}
        """The labels that the model is not asked for."""
        for example in params.examples if isinstance(params.examples, tuple) else ():
            marks, unused = example.marks(types)
            self._marked.append((example.text, marks))
            self.unused |= dict.fromkeys(unused)
        # An empty list for a type that nobody labelled would teach the model to miss it.
        self._taught = {mark.unit for _, marks in self._marked for mark in marks} or {*self._attributes}

    def answers(self, units: Units) -> str:
        def items(text: str, unit: str, marks: Sequence[Mark]) -> object:
            mentions = [((mark.start, mark.end), mark.attributes or ()) for mark in marks]
            return written(text, mentions, self._attributes[unit])

        return self._shown(units, items)

    def counts(self, units: Units) -> str:
        return self._shown(units, lambda text, unit, marks: len(marks))

    def _shown(self, units: Units, answer: Callable[[str, str, Sequence[Mark]], object]) -> str:
        taught = [unit for unit in units if unit in self._taught]
        if not (self._marked and taught):
            return ""
        lines = ["\nWorked examples, which are no part of the user's text."]
        if len(taught) < len(units):
            lines[0] += " They show only some of the types; answer for all."
        for text, marks in self._marked:
            wanted = {unit: answer(text, unit, [one for one in marks if one.unit == unit]) for unit in taught}
            lines += f"Text: {_compact(text)}", f"Answer: {_compact(wanted)}"
        return "\n".join(lines)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
