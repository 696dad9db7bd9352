"""Planning an annotation job: which answers are kept already, and which calls are left.

A job and its estimate both plan here, so they cannot disagree. Planning writes nothing and calls no model.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from semiont_jobs.checkpoint import Checkpoint, Mark, OpenPiece, PieceAnswer, Sample, without
from semiont_jobs.detection.density import Density
from semiont_jobs.detection.finder_asker import plan_finding
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Planner, Question
from semiont_jobs.detection.sampling import first_sample
from semiont_jobs.detection.planner import share_counts
from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.knowledge.annotations import annotate_span
from semiont_jobs.processors.kept_answers import KeptAnswers
from semiont_jobs.processors.work import Setup
from semiont_jobs.readers.document import Document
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
            )
            for mark in marks
        ]


class Plan:
    def __init__(self, resource_id: str, text: str, marking: Marking, setup: Setup) -> None:
        density, memory, settings = marking.density, setup.memory, setup.settings
        self.question = replace(marking.question, quota=density.over(text)) if density else marking.question
        options: tuple[object, ...] = density, settings.verify_yield is False
        if setup.reasoning != LEAST and not setup.model_name.finds_spans:
            options += (setup.reasoning,)
        if self.question.economy:
            options += ("economy",)
        if settings.answer_shape and self.question.guide:
            options += (settings.answer_shape,)
        self.kept = (
            KeptAnswers(memory, resource_id, text, self.question, str(setup.model_name), options)
            if memory
            else None
        )
        self._reused = None if setup.is_fresh else self.kept
        self._model = setup.model_name
        self._text = text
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
        gaps = {
            unit: without(
                checkpoint.gaps(unit), (one.bounds[:2] for one in checkpoint.open if unit in one.units)
            )
            for unit in self.question.units
        }
        if profile:
            planner = Planner(
                self.question, profile, self._settings.inference_timeout, self._settings.types_per_call
            )
            resumed, calls = [*map(planner.resume, checkpoint.open)], planner.plan(self._text, gaps)
        else:
            resumed, calls = [], plan_finding(self._text, gaps)
        known, calls = self._reused.about_pieces(calls) if self._reused else ([], calls)
        if profile and self._is_counted(profile) and not self.question.economy:
            calls = share_counts(resumed, calls, self.question, self._text, profile)
        return known, [*resumed, *calls]

    def sample(self, checkpoint: Checkpoint, calls: Iterable[Call], profile: Profile) -> Sample | None:
        """What economy checks. A job chooses once for each model, among the pieces that it has yet to ask."""
        if not (self.question.economy and self._is_counted(profile)):
            return None
        earlier, model = checkpoint.sample, str(self._model)
        if earlier and earlier.model == model:
            return earlier
        unasked = [
            call.piece
            for call in calls
            if call.history.answer is None and call.needs_model(self.question, self._text)
        ]
        sample = Sample(model=model, ranges=earlier.ranges if earlier else ())
        return sample.including(first_sample(self._text, unasked))

    def requests(
        self, calls: Iterable[Call], profile: Profile, sample: Sample | None
    ) -> Iterator[tuple[Request, bool]]:
        """A piece's answer and count, even if it has one of them: the check may yet send it round again.

        Each comes with whether it is likely. Those that economy spares belong only to the worst case.
        """
        counts = set()
        for call in calls:
            if call.needs_model(self.question, self._text):
                yield call.request(self.question, self._text), not (sample and call.history.answer)
                if self._is_counted(profile) and call.count_key not in counts:
                    counts.add(call.count_key)
                    is_likely = not sample or sample.touches(call.piece.start, call.piece.end)
                    yield call.count_request(self.question, self._text), is_likely

    def _is_counted(self, profile: Profile) -> bool:
        return bool(self.question.count_instructions) and profile.verify_detection_yield
