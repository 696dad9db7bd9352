"""Economy's part of an attempt: the sample in the checkpoint, and the answers that wait outside it."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from semiont_jobs.checkpoint import PieceAnswer, Sample
from semiont_jobs.detection.marks import stamped
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call
from semiont_jobs.detection.sampling import thin_ranges
from semiont_jobs.processors.work import Work
from semiont_jobs.threads import abandonable


class Economy:
    """A spared answer is committed last, since a check might yet replace it and no commit can be undone."""

    def __init__(
        self,
        text: str,
        work: Work,
        sample: Sample,
        hold: Callable[[Call], Awaitable[None]],
        finish: Callable[[PieceAnswer, Piece], Awaitable[None]],
    ) -> None:
        self._text = text
        self._work = work
        self._hold = hold
        self._finish = finish
        self._seen: list[PieceAnswer] = []
        self._choose(sample)

    def is_spared(self, call: Call) -> bool:
        return not self._sample.touches(call.piece.start, call.piece.end)

    async def hold(self, call: Call) -> None:
        await self._hold(call)

    def see(self, answer: PieceAnswer) -> None:
        if not self._sample.has_thin:
            self._seen.append(answer)

    def spare_none(self) -> None:
        self._choose(self._sample.including([(0, len(self._text))]).model_copy(update={"has_thin": True}))

    async def add_thin(self, spared: Sequence[Call]) -> None:
        if not self._sample.has_thin:
            answers = [*self._seen, *(call.history.answer for call in spared if call.history.answer)]
            thin = await abandonable(partial(thin_ranges, self._text, answers))
            self._choose(self._sample.including(thin).model_copy(update={"has_thin": True}))
            await self._work.save()

    async def release(self, spared: Sequence[Call]) -> None:
        for call in spared:
            assert call.history.answer
            answer = stamped(call.history.answer, is_checked=False)
            await self._finish(answer.model_copy(update={"located": call.history.located}), call.piece)

    def _choose(self, sample: Sample) -> None:
        self._sample = sample
        self._work.checkpoint = self._work.checkpoint.model_copy(update={"sample": sample})
