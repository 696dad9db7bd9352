"""The path that every annotation job shares: plan over the gaps, ask, save, commit, count it done."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from semiont_jobs.detection.density import Density
from semiont_jobs.detection.detector import Detector
from semiont_jobs.detection.question import Planner, Question
from semiont_jobs.formats.document import Document
from semiont_jobs.inference.models import ModelName
from semiont_jobs.jobs.checkpoint import Checkpoint, Mark, PieceAnswer
from semiont_jobs.jobs.states import Progress
from semiont_jobs.knowledge.annotations import annotate_span, software_agent
from semiont_jobs.processors.work import Work
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JsonObject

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
    keeper = _Keeper(resource_id, document, marking, work)
    for answer in work.checkpoint.saved:
        await keeper.finish(answer)

    gaps = {unit: work.checkpoint.gaps(unit) for unit in marking.question.units}
    if any(gaps.values()):
        model = await work.model()
        quota = await abandonable(partial(marking.density.over, document.text)) if marking.density else None
        question = replace(marking.question, quota=quota)
        planner = Planner(question, model.profile, model.bound_seconds, work.settings.types_per_call)
        calls = await abandonable(partial(planner.plan, document.text, gaps))
        keeper.planned(len(calls))
        await work.save()
        await Detector(document.text, question, model, keeper).run(calls)
    if pieces := work.checkpoint.total.under_reported:
        log.warning("Job %s may lack mentions: the model under-reported in %d pieces", work.job_id, pieces)
    return work.checkpoint


class _Keeper:
    def __init__(self, resource_id: str, document: Document, marking: Marking, work: Work) -> None:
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

    async def finish(self, answer: PieceAnswer) -> None:
        if answer.marks:
            await self._work.commit(self._resource_id, self._annotations(answer))
        self._work.checkpoint = self._work.checkpoint.finish(answer)
        self._report()
        await self._work.save()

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
