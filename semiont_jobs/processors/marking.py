"""The path that every annotation job shares: plan over the gaps, ask, save, commit, count it done."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from semiont_jobs.detection.density import Density
from semiont_jobs.detection.detector import Detector
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Planner, Question
from semiont_jobs.formats.document import Document
from semiont_jobs.inference.models import ModelName
from semiont_jobs.jobs.checkpoint import Checkpoint, Mark, PieceAnswer
from semiont_jobs.jobs.states import Progress
from semiont_jobs.knowledge.annotations import annotate_span, software_agent
from semiont_jobs.processors.reuse import Reuse
from semiont_jobs.processors.work import Work
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JsonObject

RECALLED_AT_ONCE = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Marking:
    """All that differs between annotation jobs."""

    question: Question
    motivation: str
    body: Callable[[Mark], JsonObject | list[JsonObject] | None] = lambda mark: None
    progress: Callable[[Checkpoint], JsonObject] = lambda checkpoint: {}
    """The job type's own progress fields."""
    density: Density | None = None


async def mark(resource_id: str, marking: Marking, work: Work) -> Checkpoint:
    """Annotate whatever the checkpoint has left, and return the checkpoint with nothing left."""
    document = await work.document()
    text, density = document.text, marking.density
    question = (
        replace(marking.question, quota=await abandonable(partial(density.over, text)))
        if density
        else marking.question
    )
    options = density, work.settings.verify_yield is False
    reuse = (
        Reuse(work.memory, resource_id, text, question, str(work.model_name), options)
        if work.memory
        else None
    )
    keeper = _Keeper(resource_id, document, marking, work, reuse)
    await keeper.commit(work.checkpoint.saved)
    if reuse and not work.is_fresh:
        await keeper.take(await abandonable(partial(reuse.about_resource, work.checkpoint)))

    gaps = {unit: work.checkpoint.gaps(unit) for unit in question.units}
    if any(gaps.values()):
        model = await work.model()
        planner = Planner(question, model.profile, model.bound_seconds, work.settings.types_per_call)
        calls = await abandonable(partial(planner.plan, text, gaps))
        if reuse and not work.is_fresh:
            known, calls = await abandonable(partial(reuse.about_pieces, calls))
            await keeper.remember(known)
            await keeper.take([answer for answer, _ in known])
        keeper.planned(len(calls))
        counted = model.profile.verify_detection_yield
        model.expect(request for call in calls for request in call.requests(question, text, counted=counted))
        await Detector(text, question, model, keeper).run(calls)
    if pieces := work.checkpoint.total.under_reported:
        log.warning("Job %s may lack mentions: the model under-reported in %d pieces", work.job_id, pieces)
    return work.checkpoint


class _Keeper:
    def __init__(
        self, resource_id: str, document: Document, marking: Marking, work: Work, reuse: Reuse | None
    ) -> None:
        self._reuse = reuse
        self._resource_id = resource_id
        self._document = document
        self._marking = marking
        self._work = work
        self._total = work.checkpoint.pieces_done + len(work.checkpoint.saved)

    def planned(self, more: int) -> None:
        self._total += more
        self._report()

    def keep(self, answer: PieceAnswer) -> None:
        self._work.checkpoint = self._work.checkpoint.save(answer)

    async def save(self, answer: PieceAnswer) -> None:
        self.keep(answer)
        await self._work.save()

    async def finish(self, answer: PieceAnswer, piece: Piece) -> None:
        await self.remember([(answer, piece)])
        await self.commit([answer])

    async def remember(self, answers: Sequence[tuple[PieceAnswer, Piece]]) -> None:
        if self._reuse and answers:
            await abandonable(partial(self._reuse.keep, answers, self._work.settings.answer_cache_mb * 1e6))

    async def take(self, answers: Sequence[PieceAnswer]) -> None:
        """Answers that were remembered. They too are saved first, or a retry might recall a newer wording."""
        self._total += len(answers)
        for at in range(0, len(answers), RECALLED_AT_ONCE):
            for answer in (some := answers[at : at + RECALLED_AT_ONCE]):
                self.keep(answer)
            await self._work.save()
            await self.commit(some)

    async def commit(self, answers: Sequence[PieceAnswer]) -> None:
        """The next write notes that they are done. Until then a retry would only commit them again."""
        if annotations := [one for answer in answers for one in self._annotations(answer)]:
            await self._work.commit(self._resource_id, annotations)
        for answer in answers:
            self._work.checkpoint = self._work.checkpoint.finish(answer)
            self._report()

    def _annotations(self, answer: PieceAnswer) -> list[JsonObject]:
        model = ModelName.parse(answer.model)
        generator = software_agent(model.provider, model.name)
        return [
            annotate_span(
                self._document,
                mark.start,
                mark.end,
                resource_id=self._resource_id,
                motivation=self._marking.motivation,
                body=self._marking.body(mark),
                creator=self._work.creator,
                generator=generator,
            )
            for mark in answer.marks
        ]

    def _report(self) -> None:
        checkpoint = self._work.checkpoint
        self._work.progress = Progress.of(
            checkpoint.pieces_done, self._total, self._marking.progress(checkpoint)
        )
