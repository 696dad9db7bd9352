"""From a model's quotes to the marks that a piece owns."""

from collections.abc import Sequence

from semiont_jobs.detection.anchoring import anchor
from semiont_jobs.detection.answers import Answer, Item
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.jobs.checkpoint import Mark, PieceAnswer, Tally


def place(answer: Answer, text: str, piece: Piece, model: str) -> PieceAnswer:
    shown = piece.shown(text)
    marks: list[Mark] = []
    tallies = {}
    for unit, items in answer.items.items():
        placed, tallies[unit] = _place_unit(unit, items, shown, piece)
        marks += placed
    tallies[next(iter(tallies))] += Tally(errors=answer.malformed)
    return PieceAnswer(start=piece.start, end=piece.end, model=model, marks=tuple(marks), tallies=tallies)


def _place_unit(unit: str, items: Sequence[Item], shown: str, piece: Piece) -> tuple[list[Mark], Tally]:
    marks: dict[tuple[int, int], Mark] = {}
    found = errors = 0
    for item, span in zip(items, anchor(shown, [item.quote for item in items]), strict=True):
        if span is None:
            found, errors = found + 1, errors + 1
            continue
        start, end = piece.shown_start + span.start, piece.shown_start + span.end
        if piece.start <= start < piece.end:
            found += 1
            marks.setdefault((start, end), Mark(unit=unit, start=start, end=end, note=item.note))
    return [*marks.values()], Tally(found=found, emitted=len(marks), errors=errors)
