"""Learning a model from lessons: scored by cross-validation, with the default's answers where they win."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from semiont_jobs.errors import InputError
from semiont_jobs.local_models.confidence import RECOGNISER, Calibration
from semiont_jobs.local_models.labels import known_types, type_of
from semiont_jobs.local_models.recogniser import Entity
from semiont_jobs.local_models.trained import ENGLISH, Trained
from semiont_jobs.training.fitting import fit
from semiont_jobs.training.heads import fit_head, scores_of
from semiont_jobs.training.reading import MOST_CHARACTERS, Taught, read_lessons, survey
from semiont_jobs.training.reading import Lesson as Lesson
from semiont_jobs.training.states import States
from semiont_jobs.wire import JobWarning

FOLDS = 5
FEWEST_MENTIONS = 20
"""With fewer, a type's score is mostly chance."""
MOST_TYPES = 50
HEAD = Calibration(0.43, -0.19)
"""What a head's calibration starts from, and stays near while there are few marks to fit it to."""
CALIBRATION_PENALTY = np.array([[100], [10]], np.float32)

Report = Callable[[Literal["reading", "fitting"], int, int], None]
Judged = list[tuple[Entity, bool]]
"""Marks, each with whether it is right."""


class TypeScore(NamedTuple):
    """Each F1 is by exact span, on documents that the fit had not seen. It is None if there can be none."""

    type: str
    mentions: int
    f1: float | None
    """Of the answers that the trained model gives."""
    learned_f1: float | None
    default_f1: float | None
    keeps_default: bool


class Learned(NamedTuple):
    model: Trained
    scores: list[TypeScore]
    overall: TypeScore
    warnings: list[JobWarning]


def learn(lessons: Sequence[Lesson], types: Sequence[str], report: Report) -> Learned:
    """Train a model for these types. This blocks, and an exception from `report` stops it."""
    names = {type_of(name): name for name in types}
    kinds = [*names]
    if len(kinds) > MOST_TYPES:
        raise InputError(f"a model learns at most {MOST_TYPES} types. Name some with --entities")
    found = survey(lessons, kinds)
    report("reading", 0, characters := sum(found.chosen.values()))
    with States() as states, threadpool_limits(1, "blas"):
        taught = read_lessons(lessons, found, kinds, states, lambda done: report("reading", done, characters))
        mentions = Counter(kind for one in taught for _, _, kind in one.mentions)
        if not mentions:
            raise InputError(f"the documents have no mention of {', '.join(types):.200} to learn from")
        folds = _folds(taught)
        learned: Judged = []
        for number, held in enumerate(folds):
            parts = [part for at, one in enumerate(taught) if at not in held for part in one.parts]
            head = fit_head(states, parts, partial(report, "fitting", number, len(folds) + 1))
            for one in (taught[at] for at in held):
                for part in one.parts:
                    learned += _judged(one, part.shelved.words.entities(scores_of(states, part, head), kinds))
        parts = [part for one in taught for part in one.parts]
        head = fit_head(states, parts, partial(report, "fitting", len(folds), len(folds) + 1))
    default = [pair for one in taught for pair in _judged(one, one.default)]
    known = [kind for kind in kinds if kind in known_types(ENGLISH)]

    def f1(marks: Judged, among: Sequence[str]) -> float | None:
        own, labelled = (
            [right for one, right in marks if one.kind in among],
            sum(mentions[one] for one in among),
        )
        return 2 * sum(own) / (len(own) + labelled) if labelled else None

    def has_won(kind: str) -> bool:
        is_judged = bool(folds) and mentions[kind] >= FEWEST_MENTIONS
        return is_judged and (f1(learned, [kind]) or 0) > (f1(default, [kind]) or 0)

    kept = [kind for kind in known if not has_won(kind)]
    own = [pair for pair in learned if pair[0].kind not in kept]
    taken = [pair for pair in default if pair[0].kind in kept]

    def score(name: str, among: Sequence[str]) -> TypeScore:
        keeps_default = {*among} <= {*kept}
        return TypeScore(
            name,
            sum(mentions[one] for one in among),
            f1([*own, *taken], among) if folds or keeps_default else None,
            f1(learned, among) if folds else None,
            f1(default, among) if {*among} & {*known} else None,
            keeps_default,
        )

    scores = [score(name, [kind]) for kind, name in names.items()]
    calibrations = calibrated(own, HEAD), calibrated(taken, RECOGNISER)
    model = Trained(
        found.encoder,
        found.language,
        (*names.values(),),
        (*map(names.__getitem__, kept),),
        *calibrations,
        head,
    )
    return Learned(model, scores, score("All", kinds), [*_warnings(scores, bool(folds), found.left_out)])


def _folds(taught: Sequence[Taught]) -> list[range]:
    """Share out the lessons. Neighbours are often alike, and would flatter the score if they were parted."""
    count = min(FOLDS, len(taught))
    edges = [number * len(taught) // count for number in range(count + 1)]
    return [*itertools.starmap(range, itertools.pairwise(edges))] if count > 1 else []


def _judged(lesson: Taught, entities: Iterable[Entity]) -> Judged:
    return [(one, one[:3] in lesson.mentions) for one in entities if one.kind in lesson.kinds]


def calibrated(marks: Judged, start: Calibration) -> Calibration:
    """Move a calibration as far as these marks give reason to."""
    if not marks:
        return start
    rows = np.array([(one.odds, 1) for one, _ in marks], np.float32)
    offsets = np.column_stack([np.zeros(len(rows)), rows @ start])
    weights = fit(
        rows,
        np.array([(not right, right) for _, right in marks]),
        offsets,
        np.ones(len(rows)),
        CALIBRATION_PENALTY,
        np.eye(2),
    )
    slope, shift = (weights[:, 1] - weights[:, 0] + start).tolist()
    # A line that fell would put the surest marks first in the queue.
    return Calibration(slope, shift) if slope > 0 else start


def _warnings(scores: Sequence[TypeScore], is_scored: bool, left_out: int) -> Iterator[JobWarning]:
    if not is_scored:
        message = "what is learned from one document cannot be scored. Review at least one more"
        yield JobWarning(code="not-scored", message=message)
    if few := [f"{one.type} ({one.mentions})" for one in scores if one.mentions < FEWEST_MENTIONS]:
        message = (
            f"more mentions are needed of {', '.join(few)}. Review until each has {FEWEST_MENTIONS} or more"
        )
        yield JobWarning(code="few-mentions", message=message)
    if kept := [one.type for one in scores if one.keeps_default]:
        message = f"the default model's answers are kept for {', '.join(kept)}, until training does better"
        yield JobWarning(code="default-kept", message=message)
    if left_out:
        message = f"documents left out, wholly or in part, past {MOST_CHARACTERS:,} characters: {left_out:,}"
        yield JobWarning(code="documents-left-out", message=message)
