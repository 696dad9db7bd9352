"""Economy's part of an attempt: the sample in the checkpoint, and the answers that wait outside it."""

from collections.abc import Iterable
from functools import partial

from semiont_jobs.checkpoint import PieceAnswer, Range, Sample, Tally
from semiont_jobs.detection.keeper import Keeper
from semiont_jobs.detection.marks import with_tally_for_all
from semiont_jobs.detection.question import Call
from semiont_jobs.detection.sampling import thin_ranges
from semiont_jobs.threads import abandonable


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
