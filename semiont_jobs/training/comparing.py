"""Holding a new model's scores against those of the model in use."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from semiont_jobs.jobs.types.training import TrainedScore, TrainResult
from semiont_jobs.model_name import DEFAULT_MODEL
from semiont_jobs.training.learning import Learned, TypeScore
from semiont_jobs.training.lessons import LessonPlan, Lessons
from semiont_jobs.wire import JobWarning

NOTICEABLE = 0.005
"""A smaller loss of F1 is not warned of."""
NOTICEABLE_SINCE = 0.03
"""The same for two versions' own scores, which differ by chance too, since their documents do."""


class _InUse(NamedTuple):
    """How the model that made most of a type's results did, by exact span."""

    model: str
    right: int
    marks: int
    """Its marks and the labels, together."""


def result_of(lessons: Lessons, learned: Learned, seen_by: Callable[[str], Collection[str]]) -> TrainResult:
    """Return the job's result, with no model yet. `seen_by` gives the texts that a model was trained on."""
    in_use = {name: _in_use(lessons.documents, key, seen_by) for key, name in lessons.types.items()}
    types = {one.type: _row(one, [in_use[one.type]]) for one in learned.scores}
    asked = {lessons.types[key] for one in lessons.documents for key, own in one.labels.items() if own.model}
    # All the mentions are missed of a type that no job has looked for, and that the default does not know.
    missed = {one.type: _InUse("", 0, one.mentions) for one in learned.scores if one.default_f1 is None}
    overall = _row(learned.overall, [in_use[name] if name in asked else missed.get(name) for name in types])
    warnings = [*learned.warnings, *_worse(types)]
    if teachers := lessons.teachers:
        message = (
            f"the scores are agreement with {' and '.join(teachers[:3])}, whose unreviewed marks it learned "
            "from. To know how often it is right, run `semiont-jobs eval` on labels of your own"
        )
        warnings.append(JobWarning(code="agreement-only", message=message))
    return TrainResult(
        model="",
        documents=len(lessons),
        measure="agreement" if teachers else "accuracy",
        types=types,
        overall=overall,
        warnings=tuple(warnings) or None,
    )


def _in_use(
    documents: Sequence[LessonPlan], key: str, seen_by: Callable[[str], Collection[str]]
) -> _InUse | None:
    labels = {one.text_digest: one.labels[key] for one in documents if key in one.labels}
    for model, _ in Counter(own.model for own in labels.values() if own.model).most_common(1):
        seen = seen_by(model)
        fair = [
            own for text, own in labels.items() if own.model == model and own.is_reviewed and text not in seen
        ]
        if marks := sum(len(own.spans) + len(own.found) for own in fair):
            return _InUse(model, sum(len(own.spans & own.found) for own in fair), marks)
    return None


def _row(score: TypeScore, parts: Sequence[_InUse | None]) -> TrainedScore:
    """Return the scores beside those of the models in use, or of the default unless all were measured."""
    measured = [one for one in parts if one]
    before, model = score.default_f1, None if score.default_f1 is None else DEFAULT_MODEL
    if len(measured) == len(parts) and (models := Counter(one.model for one in measured if one.model)):
        before = 2 * sum(one.right for one in measured) / sum(one.marks for one in measured)
        [(model, _)] = models.most_common(1)
    return TrainedScore(
        mentions=score.mentions,
        f1=score.f1,
        before=before,
        before_model=model,
        keeps_default=score.keeps_default,
    )


def _worse(types: dict[str, TrainedScore]) -> Iterator[JobWarning]:
    for name, row in types.items():
        is_same = row.keeps_default and row.before_model == DEFAULT_MODEL
        if row.f1 is not None and row.before is not None and row.f1 < row.before - NOTICEABLE and not is_same:
            message = (
                f"for {name}, it scores {row.f1:.1%}, and {row.before_model} {row.before:.1%}. "
                "Review more documents and train again, or keep to that model"
            )
            yield JobWarning(code="worse-than-before", message=message)


def beside_earlier(result: TrainResult, earlier: TrainResult) -> TrainResult:
    """Hold a result against the scores that the version before it had, on its own documents."""
    rows = {name.casefold(): row for name, row in earlier.types.items()}
    types, warnings = dict(result.types), [*(result.warnings or ())]
    for name, row in result.types.items():
        old = rows.pop(name.casefold(), None)
        if (
            not old
            or old.f1 is None
            or row.before_model == earlier.model
            or earlier.measure != result.measure
        ):
            continue
        if row.before is None:
            types[name] = row.model_copy(update={"before": old.f1, "before_model": earlier.model})
        is_same = row.keeps_default and old.keeps_default
        if row.f1 is not None and row.f1 < old.f1 - NOTICEABLE_SINCE and not is_same:
            message = (
                f"for {name}, it scores {row.f1:.1%}, and {earlier.model} scored {old.f1:.1%}. The newer "
                "documents may be harder, or have mentions that nobody marked. Check them, or keep to "
                "that model"
            )
            warnings.append(JobWarning(code="worse-than-before", message=message))
    if lost := [name for name in earlier.types if name.casefold() in rows]:
        message = f"it was not trained for {', '.join(lost)}, as {earlier.model} was"
        warnings.append(JobWarning(code="types-dropped", message=message))
    return result.model_copy(update={"types": types, "warnings": tuple(warnings) or None})
