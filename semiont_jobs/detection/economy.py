"""Which pieces economy checks, a sample and those that look thin, and holding the answers that it spares."""

import bisect
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from semiont_jobs.checkpoint import PieceAnswer, Range, Sample, Tally, merged
from semiont_jobs.detection.counts import SMALLEST_COUNT
from semiont_jobs.detection.keeper import Keeper
from semiont_jobs.detection.marks import with_tally_for_all
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call
from semiont_jobs.detection.rules import match_terms
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.threads import abandonable

FIRST_PIECES = 2
ONE_IN = 10
"""After the first pieces, one in so many is checked."""
SMALLEST_MISS = 2
"""The fewest missed names that make a piece thin. One may be another word with the same spelling."""
SPARSE_FACTOR = 3
SEARCHED_AT_ONCE = 500_000
"""The characters in one search, which takes many times their memory. A name lost at a seam is no harm."""


class Economy:
    """Holds spared answers to the end, since a check might yet replace one and no commit can be undone."""

    def __init__(self, text: str, keeper: Keeper, sample: Sample, known: Iterable[PieceAnswer]) -> None:
        self.spared: list[Call] = []
        self._text = text
        self._keeper = keeper
        self._seen = [*known]
        self._choose(sample)

    def is_spared(self, call: Call) -> bool:
        return not self._sample.touches(call.piece.start, call.piece.end)

    def see(self, answer: PieceAnswer) -> None:
        """Take a final answer as evidence of which others are thin."""
        if not self._sample.has_thin:
            self._seen.append(answer)

    def spare_none(self) -> None:
        self._widen([(0, len(self._text))])

    async def take_due(self, *, has_all_answers: bool) -> list[Call]:
        """Give up the spared calls that must be checked after all. Only all answers show the thin ones."""
        if self.spared and has_all_answers and not self._sample.has_thin:
            answers = [*self._seen, *(call.history.answer for call in self.spared if call.history.answer)]
            self._widen(await abandonable(partial(thin_ranges, self._text, answers)))
            await self._keeper.attempt.save()
        due = [call for call in self.spared if not self.is_spared(call)]
        self.spared = [*filter(self.is_spared, self.spared)]
        return due

    async def release(self) -> None:
        """Commit the spared answers unchecked, and count them done."""
        for call in self.spared:
            assert call.history.answer
            answer = with_tally_for_all(call.history.answer, Tally(unchecked=1))
            await self._keeper.finish(answer.model_copy(update={"located": call.history.located}), call.piece)

    def _widen(self, ranges: Iterable[Range]) -> None:
        self._choose(self._sample.including(ranges).model_copy(update={"has_thin": True}))

    def _choose(self, sample: Sample) -> None:
        self._sample, attempt = sample, self._keeper.attempt
        attempt.checkpoint = attempt.checkpoint.model_copy(update={"sample": sample})


def first_sample(text: str, pieces: Iterable[Piece]) -> list[Range]:
    """The first pieces, a share of the rest by their content, and the longest in characters and in tokens.

    A model that fails above some size fails on the longest, if on any.
    """
    ordered = sorted({*pieces}, key=lambda piece: (piece.start, piece.end))
    if not ordered:
        return []
    chosen = [
        *ordered[:FIRST_PIECES],
        *(one for one in ordered if zlib.crc32(one.shown(text).encode(errors="replace")) % ONE_IN == 0),
        max(ordered, key=lambda piece: len(piece.shown(text))),
        max(ordered, key=lambda piece: estimate_tokens(piece.shown(text))),
    ]
    return [(piece.start, piece.end) for piece in chosen]


def thin_ranges(text: str, answers: Iterable[PieceAnswer]) -> list[Range]:
    """The ranges of the answers that seem to leave mentions out, judged by others about the same units."""
    groups = defaultdict(list)
    for answer in sorted(answers, key=lambda one: one.start):
        groups[tuple(answer.tallies)].append(answer)
    return [
        (answer.start, answer.end)
        for group in groups.values()
        for answer in (*_lacking_names(text, group), *_sparse(group))
    ]


def _lacking_names(text: str, answers: Sequence[PieceAnswer]) -> Iterator[PieceAnswer]:
    """The answers that miss most occurrences of names that are found elsewhere, for a unit or for all."""
    marks = [mark for answer in answers for mark in answer.marks]
    units = {text[mark.start : mark.end]: mark.unit for mark in marks}
    marked, starts = merged((mark.start, mark.end) for mark in marks), [one.start for one in answers]
    everywhere = Counter[tuple[str, bool]]()
    pieces = [Counter[tuple[str, bool]]() for _ in answers]
    for start, end in _occurrences(text, units):
        at, before = bisect.bisect_right(starts, start) - 1, bisect.bisect_left(marked, (end,))
        if at >= 0 and start < answers[at].end and text[start:end] in units:
            occurrence = text[start:end], before > 0 and marked[before - 1][1] > start
            pieces[at][occurrence] += 1
            everywhere[occurrence] += 1
    for answer, own in zip(answers, pieces, strict=True):
        listed, missed = Counter[str](), Counter[str]()
        for (name, is_listed), times in own.items():
            # A word such as "May" is no evidence if the other pieces mostly pass over it too.
            if everywhere[name, True] - own[name, True] >= everywhere[name, False] - own[name, False]:
                (listed if is_listed else missed)[units[name]] += times
        pairs = [(listed.total(), missed.total()), *((listed[unit], missed[unit]) for unit in missed)]
        if any(lacks >= SMALLEST_MISS and lacks > has for has, lacks in pairs):
            yield answer


def _occurrences(text: str, names: Collection[str]) -> Iterator[Range]:
    for at in range(0, len(text) if names else 0, SEARCHED_AT_ONCE):
        yield from (
            (at + start, at + end) for start, end in match_terms(text[at : at + SEARCHED_AT_ONCE], names)
        )


def _sparse(answers: Sequence[PieceAnswer]) -> Iterator[PieceAnswer]:
    """The answers with far fewer mentions for their length than the pieces on both sides."""
    densities = [len(one.marks) / (one.end - one.start) for one in answers]
    for at, answer in enumerate(answers):
        neighbours = densities[max(0, at - 1) : at] + densities[at + 1 : at + 2]
        expected = min(neighbours, default=0) * (answer.end - answer.start)
        if expected >= SMALLEST_COUNT and SPARSE_FACTOR * len(answer.marks) < expected:
            yield answer
