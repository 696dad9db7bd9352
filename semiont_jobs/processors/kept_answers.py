"""Using answers that are already paid for. They are kept unit by unit, so any group of units can use them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from semiont_jobs.checkpoint import Checkpoint, Mark, PieceAnswer, Tally, Value
from semiont_jobs.detection.attributes import widened
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Question
from semiont_jobs.jobs.stores.answers import Payer
from semiont_jobs.knowledge.port import KeptAnswer, Memory
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import JsonObject

VERSION = 4
"""The newest version of an answer that this release reads."""
RATED = 4
"""The first version with confidences. A finder's earlier answer is not used, since it is free to redo."""


@dataclass
class KeptAnswers:
    memory: Memory
    payer: Payer
    resource_id: str
    text: str
    question: Question
    model: ModelName
    options: object
    """Whatever else than the prompt makes for another answer."""

    def __post_init__(self) -> None:
        asked = self.question
        self._keys = {
            unit: _digest(
                str(self.model),
                asked.instructions((unit,)) + asked.examples((unit,)),
                unit,
                asked.note_key,
                *([asked.guide.instructions((unit,))] if asked.guide else ()),
                self.options,
            )
            for unit in asked.units
        }
        self._units = {key: unit for unit, key in self._keys.items()}
        self._users: dict[tuple[str, str], str] = {}
        """Who paid for each answer that was found. It stays theirs when it is kept again."""

    def about_resource(self, checkpoint: Checkpoint) -> list[PieceAnswer]:
        """Earlier answers about this resource that fill a gap, however it was cut then."""
        found: defaultdict[tuple[int, int], list[KeptAnswer]] = defaultdict(list)
        for kept in self._recall(None):
            if "located" not in kept.answer and any(
                start <= kept.start and kept.end <= end
                for start, end in checkpoint.gaps(self._units[kept.question])
            ):
                checkpoint = checkpoint.finish(self._answer([kept], kept.start, kept.end))
                found[kept.start, kept.end].append(kept)
        return [self._answer(parts, start, end) for (start, end), parts in sorted(found.items())]

    def about_pieces(self, calls: Sequence[Call]) -> tuple[list[tuple[PieceAnswer, Piece]], list[Call]]:
        """Answers about pieces with the same text in any resource, and the calls left.

        An answer that economy spared its count comes as a call that has it, since this job may check it.
        """
        digests = [self._piece_keys(call.piece, call.units) for call in calls]
        pieces = [*dict.fromkeys(digest for own in digests for digest in own.values())]
        known = {(kept.question, kept.piece): kept for kept in reversed(self._recall(pieces))}
        self._users |= {key: one.user for key, one in known.items() if one.user is not None}
        answers, left = [], []
        for call, own in zip(calls, digests, strict=True):
            keys = {unit: (self._keys[unit], digest) for unit, digest in own.items()}
            found = {unit: known[key] for unit, key in keys.items() if key in known}
            located = {unit: one.answer["located"] for unit, one in found.items() if "located" in one.answer}
            if parts := [one for unit, one in found.items() if unit not in located]:
                answers.append((self._answer(parts, call.piece.start, call.piece.end), call.piece))
            if located:
                answer = self._answer([found[unit] for unit in located], call.piece.start, call.piece.end)
                left.append(replace(call, units=tuple(located)).after(answer=answer, located=located))
            if units := tuple(unit for unit in call.units if unit not in found):
                left.append(replace(call, units=units))
        return answers, left

    def keep(self, answers: Iterable[tuple[PieceAnswer, Piece]], limit_bytes: float) -> None:
        """Store the verified answers, and those that economy spared."""
        kept = [
            KeptAnswer(
                self._keys[unit],
                digest,
                piece.start,
                piece.end,
                self._stored(answer, unit, piece),
                self._users.get((self._keys[unit], digest), self.payer.user),
            )
            for answer, piece in answers
            if answer.model == str(self.model)
            and all(one.is_worth_keeping for one in answer.tallies.values())
            for unit, digest in self._piece_keys(piece, answer.tallies).items()
        ]
        if kept:
            self.memory.keep(self.resource_id, kept, limit_bytes, self.payer)

    def _recall(self, pieces: Sequence[str] | None) -> list[KeptAnswer]:
        found = self.memory.recall(self.resource_id, [*self._units], pieces, self.payer)
        oldest = RATED if self.model.finds_spans else 1
        return [one for one in found if oldest <= one.answer.get("version", 1) <= VERSION]

    def _stored(self, answer: PieceAnswer, unit: str, piece: Piece) -> JsonObject:
        """One unit's part of an answer. Offsets count from the start of the piece, which an edit may move.

        In version 2, a mark's note is followed by its attributes. In version 3, a value that the text
        has is left out. Only a type with attributes needs either. Version 4 is a finder's, and lists
        the marks' confidences.
        """

        def stored(value: Value) -> JsonObject:
            is_quote = value.start is not None and self.text[value.start : value.end] == value.value
            return value.moved(-piece.start).model_dump(
                exclude_none=True, exclude={"value"} if is_quote else None
            )

        def row(mark: Mark) -> list[object]:
            values = map(stored, mark.attributes or ())
            return [mark.start - piece.start, mark.end - piece.start, mark.note, *values]

        left_out = {"unchecked"} if answer.located else None
        marks = [mark for mark in answer.marks if mark.unit == unit]
        stored_answer: JsonObject = {
            "version": 3 if unit in self.question.attributes else 1,
            "tally": answer.tallies[unit].model_dump(exclude_defaults=True, exclude=left_out),
            **({"located": answer.located[unit]} if answer.located else {}),
            "marks": [*map(row, marks)],
        }
        if self.model.finds_spans:
            stored_answer |= {"version": RATED, "confidences": [mark.confidence for mark in marks]}
        return stored_answer

    def _piece_keys(self, piece: Piece, units: Iterable[str]) -> dict[str, str]:
        """Each unit's key for the piece. One with attributes also depends on the piece's margins."""
        plain, attributes = self._piece_key(piece), self.question.attributes
        wide = self._piece_key(widened(self.text, piece)) if attributes else plain
        return {unit: wide if unit in attributes else plain for unit in units}

    def _piece_key(self, piece: Piece) -> str:
        most = self.question.quota.most(piece) if self.question.quota else None
        return _digest(piece.shown(self.text), piece.start - piece.shown_start, piece.end - piece.start, most)

    def _answer(self, parts: Sequence[KeptAnswer], start: int, end: int) -> PieceAnswer:
        def value(stored: JsonObject) -> Value:
            if "value" not in stored:
                stored = stored | {"value": self.text[start + stored["start"] : start + stored["end"]]}
            return Value.model_validate(stored).moved(start)

        marks = [
            Mark(
                unit=self._units[kept.question],
                start=start + first,
                end=start + last,
                note=note,
                attributes=tuple(map(value, values)) or None,
                confidence=confidence,
            )
            for kept in parts
            for (first, last, note, *values), confidence in zip_longest(
                kept.answer["marks"], kept.answer.get("confidences", ())
            )
        ]
        tallies = {self._units[kept.question]: Tally.model_validate(kept.answer["tally"]) for kept in parts}
        return PieceAnswer(start=start, end=end, model=str(self.model), marks=tuple(marks), tallies=tallies)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:32]
