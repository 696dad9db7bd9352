"""Planning an annotation job: which answers are kept already, and which calls are left.

A job and its estimate both plan here, so they cannot disagree. Planning writes nothing and calls no model.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from semiont_jobs.checkpoint import Checkpoint, Mark, OpenPiece, PieceAnswer, Sample, without
from semiont_jobs.detection.bcc import without_bcc
from semiont_jobs.detection.density import Density
from semiont_jobs.detection.economy import first_sample
from semiont_jobs.detection.finder_asker import plan_finding
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.planner import Planner, share_counts
from semiont_jobs.detection.question import Call, Question, Units
from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.jobs.types.common import Params
from semiont_jobs.knowledge.annotations import annotate_span
from semiont_jobs.processors.kept_answers import KeptAnswers
from semiont_jobs.processors.work import Setup
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.mail_head import Head, without_head
from semiont_jobs.settings import LEAST
from semiont_jobs.wire import JsonObject


@dataclass(frozen=True)
class Marking:
    """All that differs between annotation jobs."""

    question: Question
    motivation: str
    body: Callable[[Mark], JsonObject | list[JsonObject] | None] = lambda mark: None
    progress: Callable[[Checkpoint], JsonObject] = lambda checkpoint: {}
    """The job type's own progress fields."""
    density: Density | None = None
    source_language: str | None = None
    in_head: Callable[[Head, Units], Iterable[Mark]] = lambda head, units: ()
    """The marks in a message's headers, which no model is shown."""
    shows_head: bool = False
    """Whether the model is shown those headers after all."""
    valuing: Callable[[str], Callable[[Mark], Sequence[Mark]]] = lambda text: lambda mark: (mark,)
    """Given the whole text, what takes each mark's place: one for each value that its words bear out."""

    def annotations(
        self,
        marks: Iterable[Mark],
        document: Document,
        resource_id: str,
        creator: JsonObject | None,
        generator: JsonObject,
    ) -> list[JsonObject]:
        return [
            annotate_span(
                document,
                mark.start,
                mark.end,
                resource_id=resource_id,
                motivation=self.motivation,
                body=self.body(mark),
                creator=creator,
                generator=generator,
                confidence=mark.confidence,
            )
            for mark in marks
        ]


@functools.singledispatch
def marking_of(params: Params, begun: Checkpoint) -> Marking | None:
    """A job's marking, for its estimate. Each annotation job type registers the function that makes it."""
    return None


class Plan:
    def __init__(
        self, resource_id: str, text: str, marking: Marking, setup: Setup, begun: Checkpoint
    ) -> None:
        # A batch's answers are found by their prompts, so a job that has begun keeps its wording.
        hides_head = begun.first_wording >= 3 and not marking.shows_head
        self.text = text = without_head(text) if hides_head else without_bcc(text)
        """The text as the model is shown it."""
        density, memory, settings = marking.density, setup.memory, setup.settings
        self.question = replace(marking.question, quota=density.over(text)) if density else marking.question
        options: tuple[object, ...] = density, settings.verify_yield is False
        if setup.reasoning != LEAST and not setup.model_name.finds_spans:
            options += (setup.reasoning,)
        if self.question.economy:
            options += ("economy",)
        if settings.answer_shape and self.question.guide:
            options += (settings.answer_shape,)
        self._model = setup.model_name
        self.kept = None
        if memory:
            self.kept = KeptAnswers(
                memory, setup.payer, resource_id, text, self.question, self._model, options
            )
        self._reused = None if setup.is_fresh else self.kept
        self._settings = settings

    def recall(self, checkpoint: Checkpoint) -> list[PieceAnswer]:
        """The kept answers about this resource that fill gaps. Finding them needs no model."""
        return self._reused.about_resource(checkpoint) if self._reused else []

    def has_gaps(self, checkpoint: Checkpoint) -> bool:
        return any(map(checkpoint.gaps, self.question.units))

    def with_usable_open(self, checkpoint: Checkpoint) -> Checkpoint:
        """Drop the open pieces that a kept answer has filled since, or that only another model failed on."""

        def is_usable(piece: OpenPiece) -> bool:
            own = [piece.bounds[:2]]
            is_left = all(without(own, checkpoint.finished.get(unit, ())) == own for unit in piece.units)
            is_of_use = bool(piece.history.answer or piece.packed) or piece.model == str(self._model)
            return is_left and is_of_use and not self._model.finds_spans

        usable = tuple(filter(is_usable, checkpoint.open))
        return checkpoint if usable == checkpoint.open else checkpoint.model_copy(update={"open": usable})

    def calls(
        self, checkpoint: Checkpoint, profile: Profile | None
    ) -> tuple[list[tuple[PieceAnswer, Piece]], list[Call]]:
        """The kept answers about pieces of the gaps, and the calls for the rest. A finder has no profile."""
        text, question, settings = self.text, self.question, self._settings
        gaps = {}
        for unit in question.units:
            opened = (one.bounds[:2] for one in checkpoint.open if unit in one.units)
            gaps[unit] = without(checkpoint.gaps(unit), opened)
        if profile:
            planner = Planner(question, profile, settings.inference_timeout, settings.types_per_call)
            resumed, calls = [planner.resume(text, one) for one in checkpoint.open], planner.plan(text, gaps)
        else:
            resumed, calls = [], plan_finding(question, text, gaps)
        known, calls = self._reused.about_pieces(calls) if self._reused else ([], calls)
        if profile and question.is_counted(profile) and not question.economy:
            calls = share_counts(resumed, calls, profile)
        return known, [*resumed, *calls]

    def sample(self, checkpoint: Checkpoint, calls: Iterable[Call], profile: Profile) -> Sample | None:
        """What economy checks. A job chooses once for each model, among the pieces that it has yet to ask."""
        if not (self.question.economy and self.question.is_counted(profile)):
            return None
        earlier, model = checkpoint.sample, str(self._model)
        if earlier and earlier.model == model:
            return earlier
        unasked = [call.piece for call in calls if call.history.answer is None and call.needs_model]
        sample = Sample(model=model, ranges=earlier.ranges if earlier else ())
        return sample.including(first_sample(self.text, unasked))

    def requests(
        self, calls: Iterable[Call], profile: Profile, sample: Sample | None
    ) -> Iterator[tuple[Request, bool]]:
        """The requests for each answer and count, even if a piece has one: its check may send it round again.

        Each comes with whether it is likely. Those that economy spares belong only to the worst case.
        """
        counts = set()
        for call in calls:
            if call.needs_model:
                yield call.request(), not (sample and call.history.answer)
                if self.question.is_counted(profile) and call.count_key not in counts:
                    counts.add(call.count_key)
                    is_likely = not sample or sample.touches(call.piece.start, call.piece.end)
                    yield call.count_request(), is_likely
