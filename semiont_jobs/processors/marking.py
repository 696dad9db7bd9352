"""The path that every annotation job shares: plan over the gaps, ask, save, commit, count it done."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial, reduce

from semiont_jobs.checkpoint import Checkpoint, OpenPiece, PieceAnswer, Tally
from semiont_jobs.detection.detector import Asker, Detector
from semiont_jobs.detection.finder_asker import FinderAsker
from semiont_jobs.detection.model_asker import ModelAsker
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call
from semiont_jobs.jobs.states import Progress
from semiont_jobs.knowledge.annotations import software_agent
from semiont_jobs.local_models.finders import finder_warnings
from semiont_jobs.model_name import ModelName
from semiont_jobs.detection.economy import Economy
from semiont_jobs.processors.kept_answers import KeptAnswers
from semiont_jobs.processors.planning import Marking, Plan
from semiont_jobs.processors.work import Work
from semiont_jobs.readers.document import Document
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JobWarning, JsonObject

RECALLED_AT_ONCE = 32

log = logging.getLogger(__name__)


async def mark(resource_id: str, marking: Marking, work: Work) -> Checkpoint:
    """Annotate whatever the checkpoint has left, and return the checkpoint with nothing left."""
    document = await work.document()
    text = document.text

    def begin() -> tuple[Plan, list[PieceAnswer]]:
        plan = Plan(resource_id, text, marking, work)
        return plan, plan.recall(reduce(Checkpoint.finish, work.checkpoint.saved, work.checkpoint))

    plan, recalled = await abandonable(begin)
    keeper = _Keeper(resource_id, document, marking, work, plan.kept)
    await keeper.commit(work.checkpoint.saved)
    await keeper.take(recalled)
    work.checkpoint = plan.with_usable_open(work.checkpoint)
    if plan.has_gaps(work.checkpoint):
        model = None if work.model_name.finds_spans else await work.model()
        known, calls = await abandonable(
            partial(plan.calls, work.checkpoint, model.profile if model else None)
        )
        await keeper.remember(known)
        await keeper.take([answer for answer, _ in known])
        keeper.planned(len(calls))
        asker: Asker
        economy = None
        if model:
            sample = plan.sample(work.checkpoint, calls, model.profile)
            model.expect(request for request, _ in plan.requests(calls, model.profile, sample))
            if sample:
                economy = Economy(text, work, sample, keeper.hold, keeper.finish)
                for answer in (*recalled, *(answer for answer, _ in known)):
                    economy.see(answer)
            is_spared = economy.is_spared if economy else None
            counts = max(work.checkpoint.tallies.values(), key=lambda one: one.counted, default=Tally())
            asker = ModelAsker(
                text, plan.question, model, keeper.note, work.save, work.keep_call, is_spared, counts
            )
            asker.expect(calls)
        else:
            finder = await work.finder()
            capacity = work.settings.max_concurrency or finder.max_concurrency
            asker = FinderAsker(text, finder, str(work.model_name), capacity)
        await Detector(text, asker, keeper, economy).run(calls)
    if work.model_name.finds_spans and plan.question.units:
        warnings = await abandonable(partial(finder_warnings, work.model_name, text, marking.source_language))
        work.checkpoint = work.checkpoint.warn(*warnings)
    if pieces := work.checkpoint.total.under_reported:
        log.warning("Job %s may lack mentions: the model under-reported in %d pieces", work.job_id, pieces)
    work.checkpoint = work.checkpoint.warn(*_losses(work.checkpoint.total))
    return work.checkpoint


def _losses(total: Tally) -> Iterator[JobWarning]:
    if total.errors:
        yield JobWarning(
            code="quotes-dropped",
            message=f"{total.errors:,} of the model's quotes were not in the text, and were dropped. "
            "--keep-calls and `jobs calls` show them",
        )
    if total.without_capital:
        yield JobWarning(
            code="plain-words-dropped",
            message=f"{total.without_capital:,} of the model's quotes have no capital, and were not taken "
            "for names. A type with a description takes such words",
        )
    if total.copied_notes:
        yield JobWarning(
            code="copied-notes-dropped",
            message=f"{total.copied_notes:,} of the model's notes only repeated the text, and were dropped. "
            "A larger model may do better",
        )
    if total.unknown_stops:
        yield JobWarning(
            code="unknown-stop",
            message=f"{total.unknown_stops:,} of the model's answers ended for a reason that is not known, "
            "and may not be whole",
        )


class _Keeper:
    def __init__(
        self, resource_id: str, document: Document, marking: Marking, work: Work, kept: KeptAnswers | None
    ) -> None:
        self._kept = kept
        self._resource_id = resource_id
        self._document = document
        self._marking = marking
        self._work = work
        self._done = 0
        self._total = work.checkpoint.pieces_done + len(work.checkpoint.saved)

    def planned(self, more: int) -> None:
        self._total += more
        self._report()

    async def save(self, call: Call, answer: PieceAnswer) -> None:
        self._work.checkpoint = self._work.checkpoint.replace_open(call.units, call.piece.start).save(answer)
        await self._work.save()

    def note(self, call: Call) -> None:
        self._open(call, [call])

    async def hold(self, call: Call) -> None:
        piece = self._as_open(call).pack()
        self._work.checkpoint = self._work.checkpoint.replace_open(call.units, call.piece.start, piece)
        self._report()
        await self._work.save()

    async def replace(self, call: Call, others: Sequence[Call]) -> None:
        self._open(call, others)
        self.planned(len(others) - 1)
        await self._work.save()

    def _open(self, call: Call, others: Sequence[Call]) -> None:
        pieces = map(self._as_open, others)
        self._work.checkpoint = self._work.checkpoint.replace_open(call.units, call.piece.start, *pieces)

    def _as_open(self, call: Call) -> OpenPiece:
        model = str(self._work.model_name)
        return OpenPiece(units=call.units, bounds=astuple(call.piece), model=model, history=call.history)

    async def finish(self, answer: PieceAnswer, piece: Piece) -> None:
        remember = partial(self._remember, [(answer, piece)])
        if annotations := self._annotations(answer):
            await self._work.commit(self._resource_id, annotations, remember)
        else:
            await abandonable(remember)
        if answer.located is not None:
            self._work.checkpoint = self._work.checkpoint.replace_open(tuple(answer.tallies), piece.start)
        self._count([answer])

    async def remember(self, answers: Sequence[tuple[PieceAnswer, Piece]]) -> None:
        if answers:
            await abandonable(partial(self._remember, answers))

    def _remember(self, answers: Sequence[tuple[PieceAnswer, Piece]]) -> None:
        if self._kept:
            self._kept.keep(answers, self._work.settings.answer_cache_mb * 1e6)

    async def take(self, answers: Sequence[PieceAnswer]) -> None:
        """Commit kept answers. They too are saved first, or a retry might recall a newer wording."""
        self._total += len(answers)
        for at in range(0, len(answers), RECALLED_AT_ONCE):
            for answer in (some := answers[at : at + RECALLED_AT_ONCE]):
                self._work.checkpoint = self._work.checkpoint.save(answer)
            await self._work.save()
            await self.commit(some)

    async def commit(self, answers: Sequence[PieceAnswer]) -> None:
        """Commit saved answers and count them done. Until the next write, a retry would commit them again."""
        if annotations := [one for answer in answers for one in self._annotations(answer)]:
            await self._work.commit(self._resource_id, annotations)
        self._count(answers)

    def _count(self, answers: Sequence[PieceAnswer]) -> None:
        for answer in answers:
            self._work.checkpoint = self._work.checkpoint.finish(answer)
            self._report()

    def _annotations(self, answer: PieceAnswer) -> list[JsonObject]:
        model = ModelName.parse(answer.model)
        agents = self._work.creator, software_agent(model.provider, model.name)
        return self._marking.annotations(answer.marks, self._document, self._resource_id, *agents)

    def _report(self) -> None:
        checkpoint = self._work.checkpoint
        # A spared piece that is checked after all does not set the progress back.
        self._done = max(self._done, checkpoint.pieces_answered)
        self._work.progress = Progress.of(self._done, self._total, self._marking.progress(checkpoint))
