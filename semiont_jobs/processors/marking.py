"""The path that every annotation job shares: plan over the gaps, ask, save, commit, count it done."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from semiont_jobs.checkpoint import Checkpoint, Mark, PieceAnswer, Tally
from semiont_jobs.detection.detector import Asker, Detector
from semiont_jobs.detection.economy import Economy
from semiont_jobs.detection.finder_asker import FinderAsker
from semiont_jobs.detection.keeper import Keeper
from semiont_jobs.detection.model_asker import ModelAsker
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.jobs.states import Progress
from semiont_jobs.knowledge.annotations import software_agent
from semiont_jobs.local_models.finders import finder_warnings
from semiont_jobs.model_name import ModelName
from semiont_jobs.processors.kept_answers import KeptAnswers
from semiont_jobs.processors.planning import Marking, Plan
from semiont_jobs.processors.work import Work, warn
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.mail_head import head_of
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JsonObject

RECALLED_AT_ONCE = 32
LOSSES = {
    "errors": (
        "quotes-dropped",
        "quotes were not in the text, and were dropped. --keep-calls and `jobs calls` show them",
    ),
    "without_capital": (
        "plain-words-dropped",
        "quotes have no capital, and were not taken for names. A type with a description takes such words",
    ),
    "copied_notes": (
        "copied-notes-dropped",
        "notes only repeated the text, and were dropped. A larger model may do better",
    ),
    "unknown_stops": ("unknown-stop", "answers ended for a reason that is not known, and may not be whole"),
    "unsupported": ("values-dropped", "values were not borne out by their quotes, and were dropped"),
}
"""For each field of the tally that counts something lost, the code and the words of its warning."""

log = logging.getLogger(__name__)


async def mark(resource_id: str, marking: Marking, work: Work) -> Checkpoint:
    """Annotate whatever the checkpoint has left, and return the checkpoint with nothing left."""
    document = await work.document()

    def begin() -> tuple[Plan, list[PieceAnswer]]:
        plan = Plan(resource_id, document.text, marking, work, work.checkpoint)
        return plan, plan.recall(reduce(Checkpoint.finish, work.checkpoint.saved, work.checkpoint))

    plan, recalled = await abandonable(begin)
    text = plan.text
    committer = _Committer(resource_id, document, marking, work, plan.kept)
    await committer.commit(work.checkpoint.saved)
    await committer.take(recalled)
    work.checkpoint = plan.with_usable_open(work.checkpoint)
    if plan.has_gaps(work.checkpoint):
        model = None if work.model_name.finds_spans else await work.model()
        known, calls = await abandonable(
            partial(plan.calls, work.checkpoint, model.profile if model else None)
        )
        if known:
            await abandonable(partial(committer.remember, known))
        await committer.take(reused := [answer for answer, _ in known])
        committer.report(len(calls))
        keeper, economy = Keeper(work, committer.finish, committer.report), None
        asker: Asker
        if model:
            sample = plan.sample(work.checkpoint, calls, model.profile)
            model.expect(request for request, _ in plan.requests(calls, model.profile, sample))
            economy = Economy(text, keeper, sample, [*recalled, *reused]) if sample else None
            asker = ModelAsker(model, keeper, economy, calls)
        else:
            finder = await work.finder()
            capacity = work.settings.max_concurrency or finder.max_concurrency
            asker = FinderAsker(finder, str(work.model_name), capacity)
        await Detector(asker, keeper, economy).run(calls)
    if work.model_name.finds_spans and plan.question.units:
        warnings = await abandonable(partial(finder_warnings, work.model_name, text, marking.source_language))
        work.checkpoint = work.checkpoint.warn(*warnings)
    if pieces := work.checkpoint.total.under_reported:
        log.warning("Job %s may lack mentions: the model under-reported in %d pieces", work.job_id, pieces)
    if pieces := max((one.unanswered for one in work.checkpoint.tallies.values()), default=0):
        message = (
            f"the model refused {pieces:,} of the pieces, or kept being cut off there, so the fields may "
            "lack values. Another model may answer"
        )
        warn(work, "pieces-not-answered", message)
    for field, (code, fate) in LOSSES.items():
        if lost := getattr(work.checkpoint.total, field):
            warn(work, code, f"{lost:,} of the model's {fate}")
    return work.checkpoint


@dataclass
class _Committer:
    """Turns saved answers into annotations, commits them, and counts them done."""

    resource_id: str
    document: Document
    marking: Marking
    work: Work
    kept: KeptAnswers | None

    def __post_init__(self) -> None:
        self._head = None if self.marking.shows_head else head_of(self.document.text)
        self._values = self.marking.valuing(self.document.text)
        self._counted = set[Mark]()
        self._done = 0
        self._total = self.work.checkpoint.pieces_done + len(self.work.checkpoint.saved)

    async def finish(self, answer: PieceAnswer, piece: Piece) -> None:
        remember = partial(self.remember, [(answer, piece)])
        if annotations := self._annotations(answer):
            await self.work.commit(self.resource_id, annotations, remember)
        else:
            await abandonable(remember)
        if answer.located is not None:
            self.work.checkpoint = self.work.checkpoint.replace_open(tuple(answer.tallies), piece.start)
        self._count([answer])

    def remember(self, answers: Sequence[tuple[PieceAnswer, Piece]]) -> None:
        if self.kept:
            self.kept.keep(answers, self.work.settings.answer_cache_mb * 1e6)

    async def take(self, answers: Sequence[PieceAnswer]) -> None:
        """Commit kept answers. They too are saved first, or a retry might recall a newer wording."""
        self._total += len(answers)
        for at in range(0, len(answers), RECALLED_AT_ONCE):
            for answer in (some := answers[at : at + RECALLED_AT_ONCE]):
                self.work.checkpoint = self.work.checkpoint.save(answer)
            await self.work.save()
            await self.commit(some)

    async def commit(self, answers: Sequence[PieceAnswer]) -> None:
        """Commit saved answers and count them done. Until the next write, a retry would commit them again."""
        if annotations := [one for answer in answers for one in self._annotations(answer)]:
            await self.work.commit(self.resource_id, annotations)
        self._count(answers)

    def _count(self, answers: Sequence[PieceAnswer]) -> None:
        for answer in answers:
            kept, parsed = self._marks(answer)
            if self.marking.question.fields:
                # Two pieces may quote the words at their seam, and that is one annotation.
                kept = [*{*kept} - self._counted]
                self._counted.update(kept)
            gained = Counter(one.unit for one in (*kept, *parsed))
            gained.subtract(one.unit for one in answer.marks)
            lost = Counter(one.unit for one in answer.marks if not self._values(one))
            checkpoint = self.work.checkpoint.finish(answer)
            tallies = {
                unit: checkpoint.tallies[unit]
                + Tally(found=more + lost[unit], emitted=more, unsupported=lost[unit])
                for unit, more in gained.items()
                if more or lost[unit]
            }
            self.work.checkpoint = checkpoint.model_copy(update={"tallies": checkpoint.tallies | tallies})
            self.report()

    def _marks(self, answer: PieceAnswer) -> tuple[Sequence[Mark], Sequence[Mark]]:
        """The model's marks, and those parsed from a message's headers, which go with its first piece."""
        if not (head := self._head):
            return [valued for one in answer.marks for valued in self._values(one)], ()
        # An earlier release's answer may have marks in the headers.
        kept = [one for one in answer.marks if one.end > head.read_from]
        return kept, [*self.marking.in_head(head, tuple(answer.tallies))] if answer.start == 0 else ()

    def _annotations(self, answer: PieceAnswer) -> list[JsonObject]:
        model = ModelName.parse(answer.model)
        agents = software_agent(model.provider, model.name), software_agent("rule", "headers")
        return [
            one
            for marks, agent in zip(self._marks(answer), agents, strict=True)
            for one in self.marking.annotations(
                marks, self.document, self.resource_id, self.work.creator, agent
            )
        ]

    def report(self, more_planned: int = 0) -> None:
        self._total += more_planned
        checkpoint = self.work.checkpoint
        # A spared piece that is checked after all does not set the progress back.
        self._done = max(self._done, checkpoint.pieces_answered)
        self.work.progress = Progress.of(self._done, self._total, self.marking.progress(checkpoint))
