"""Using answers that are already paid for. They are kept unit by unit, so any group of units can use them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from semiont_jobs.checkpoint import Checkpoint, Mark, PieceAnswer, Tally
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Question
from semiont_jobs.knowledge.port import KeptAnswer, Memory


@dataclass
class KeptAnswers:
    memory: Memory
    resource_id: str
    text: str
    question: Question
    model: str
    options: object
    """Whatever else than the prompt makes for another answer."""

    def __post_init__(self) -> None:
        asked = self.question
        self._keys = {
            unit: _digest(self.model, asked.instructions((unit,)), unit, asked.note_key, self.options)
            for unit in asked.units
        }
        self._units = {key: unit for unit, key in self._keys.items()}

    def about_resource(self, checkpoint: Checkpoint) -> list[PieceAnswer]:
        """Earlier answers about this resource that fill a gap, however it was cut then."""
        found: defaultdict[tuple[int, int], list[KeptAnswer]] = defaultdict(list)
        for kept in self.memory.recall(self.resource_id, [*self._units], None):
            if any(
                start <= kept.start and kept.end <= end
                for start, end in checkpoint.gaps(self._units[kept.question])
            ):
                checkpoint = checkpoint.finish(self._answer([kept], kept.start, kept.end))
                found[kept.start, kept.end].append(kept)
        return [self._answer(parts, start, end) for (start, end), parts in sorted(found.items())]

    def about_pieces(self, calls: Sequence[Call]) -> tuple[list[tuple[PieceAnswer, Piece]], list[Call]]:
        """Answers about pieces with the same text anywhere in the project, and the calls left."""
        digests = [self._piece_key(call.piece) for call in calls]
        known = {
            (kept.question, kept.piece): kept
            for kept in reversed(self.memory.recall(self.resource_id, [*self._units], digests))
        }
        answers, left = [], []
        for call, digest in zip(calls, digests, strict=True):
            if parts := [
                known[self._keys[unit], digest] for unit in call.units if (self._keys[unit], digest) in known
            ]:
                answers.append((self._answer(parts, call.piece.start, call.piece.end), call.piece))
            if units := tuple(unit for unit in call.units if (self._keys[unit], digest) not in known):
                left.append(replace(call, units=units))
        return answers, left

    def keep(self, answers: Iterable[tuple[PieceAnswer, Piece]], limit_bytes: float) -> None:
        """Store the verified answers, with offsets from the start of the piece, which an edit may move."""
        kept = [
            KeptAnswer(
                self._keys[unit],
                self._piece_key(piece),
                piece.start,
                piece.end,
                {
                    "version": 1,
                    "tally": tally.model_dump(exclude_defaults=True),
                    "marks": [
                        [one.start - piece.start, one.end - piece.start, one.note]
                        for one in answer.marks
                        if one.unit == unit
                    ],
                },
            )
            for answer, piece in answers
            if answer.model == self.model
            and not any(tally.unverified or tally.under_reported for tally in answer.tallies.values())
            for unit, tally in answer.tallies.items()
        ]
        if kept:
            self.memory.keep(self.resource_id, kept, limit_bytes)

    def _piece_key(self, piece: Piece) -> str:
        most = self.question.quota.most(piece) if self.question.quota else None
        return _digest(piece.shown(self.text), piece.start - piece.shown_start, piece.end - piece.start, most)

    def _answer(self, parts: Sequence[KeptAnswer], start: int, end: int) -> PieceAnswer:
        marks = [
            Mark(unit=self._units[kept.question], start=start + first, end=start + last, note=note)
            for kept in parts
            for first, last, note in kept.answer["marks"]
        ]
        tallies = {self._units[kept.question]: Tally.model_validate(kept.answer["tally"]) for kept in parts}
        return PieceAnswer(start=start, end=end, model=self.model, marks=tuple(marks), tallies=tallies)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:32]
