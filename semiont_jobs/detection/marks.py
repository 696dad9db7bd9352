"""From a model's quotes to the marks that a piece owns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from semiont_jobs.checkpoint import Mark, PieceAnswer, Tally, Value
from semiont_jobs.detection.anchoring import anchor
from semiont_jobs.detection.answers import Answer, Item
from semiont_jobs.detection.attributes import Attributes, resolve
from semiont_jobs.detection.density import Quota
from semiont_jobs.detection.pieces import Piece


@dataclass(frozen=True)
class Placed:
    answer: PieceAnswer
    located: dict[str, int]
    """For each unit, the distinct spans in the piece as it was shown."""
    methods: Counter[str]
    """How each quote was anchored, or `dropped`."""


def place(
    answer: Answer,
    text: str,
    piece: Piece,
    model: str,
    quota: Quota | None = None,
    attributes: Mapping[str, Attributes] | None = None,
) -> Placed:
    shown = piece.shown(text)
    marks: list[Mark] = []
    tallies, located, methods = {}, {}, Counter[str]()
    for unit, items in answer.items.items():
        spans = anchor(shown, [item.quote for item in items])
        methods.update(span.method if span else "dropped" for span in spans)
        located[unit] = len({(span.start, span.end) for span in spans if span})
        owned = [
            Mark(
                unit=unit,
                start=piece.shown_start + span.start,
                end=piece.shown_start + span.end,
                note=item.note,
            )
            for item, span in zip(items, spans, strict=True)
            if span and piece.start <= piece.shown_start + span.start < piece.end
        ]
        distinct = quota.trim(_distinct(owned), piece) if quota else _distinct(owned)
        if own := (attributes or {}).get(unit):
            said = defaultdict(list)
            for item, span in zip(items, spans, strict=True):
                if span:
                    said[piece.shown_start + span.start, piece.shown_start + span.end].append(item)
            distinct = [_with_values(mark, said[mark.start, mark.end], text, own) for mark in distinct]
        marks += distinct
        errors = spans.count(None)
        tallies[unit] = Tally(
            found=len(owned) + errors,
            emitted=len(distinct),
            errors=errors,
            attributes_dropped=_dropped(distinct, unit),
        )
    whole = PieceAnswer(start=piece.start, end=piece.end, model=model, marks=tuple(marks), tallies=tallies)
    return Placed(noted(whole, Tally(errors=answer.malformed)), located, methods)


def _with_values(mark: Mark, items: Sequence[Item], text: str, attributes: Attributes) -> Mark:
    """A model may list a mention twice. The first value of an attribute stands, and another is dropped."""
    values: dict[str, Value] = {}
    dropped = 0
    for name, said in dict.fromkeys(pair for item in items for pair in item.attributes):
        value = resolve(text, (mark.start, mark.end), name, attributes[name], said) if said else None
        dropped += not value or values.setdefault(name, value).value != value.value
    in_order = tuple(values[name] for name in attributes if name in values)
    return mark.model_copy(update={"attributes": in_order or None, "dropped": dropped or None})


def _dropped(marks: Iterable[Mark], unit: str) -> int:
    return sum(mark.dropped or 0 for mark in marks if mark.unit == unit)


def noted(answer: PieceAnswer, tally: Tally) -> PieceAnswer:
    """The answer with a tally of the whole piece added to that of its first unit."""
    unit = next(iter(answer.tallies))
    return answer.model_copy(update={"tallies": answer.tallies | {unit: answer.tallies[unit] + tally}})


def stamped(answer: PieceAnswer, *, is_checked: bool) -> PieceAnswer:
    """The answer with a note for each unit of whether economy checked it."""
    note = {"checked": int(is_checked), "unchecked": int(not is_checked)}
    tallies = {unit: tally.model_copy(update=note) for unit, tally in answer.tallies.items()}
    return answer.model_copy(update={"tallies": tallies})


def joined(answer: PieceAnswer, earlier: Iterable[Mark]) -> PieceAnswer:
    """The answer, and what an earlier one found in its range besides."""
    marks = _distinct([*answer.marks, *(mark for mark in earlier if answer.start <= mark.start < answer.end)])
    added = marks[len(answer.marks) :]
    more = Counter(mark.unit for mark in added)
    tallies = {
        unit: tally + Tally(found=more[unit], emitted=more[unit], attributes_dropped=_dropped(added, unit))
        for unit, tally in answer.tallies.items()
    }
    return answer.model_copy(update={"marks": tuple(marks), "tallies": tallies})


def _distinct(marks: Iterable[Mark]) -> list[Mark]:
    first: dict[tuple[str, int, int], Mark] = {}
    for mark in marks:
        first.setdefault((mark.unit, mark.start, mark.end), mark)
    return [*first.values()]
