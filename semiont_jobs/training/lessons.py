"""What a project's documents can teach: their mentions, and the types for which those are all of them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, overload

import sqlalchemy as sa

from semiont_jobs.detection.built_in_rules import is_built_in
from semiont_jobs.documents import tables
from semiont_jobs.documents.annotations import marks_of
from semiont_jobs.documents.results import GAPS, REFERENCES, Result, Results, dropped_types
from semiont_jobs.documents.rows import digest, list_resources
from semiont_jobs.documents.texts import Reading
from semiont_jobs.errors import DeclinedError, InputError, NotFoundError, SkippedError, TransientError
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.jobs.types.training import TrainParams
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.local_models.labels import known_types, type_of
from semiont_jobs.local_models.trained import ENGLISH
from semiont_jobs.model_name import TRAINED
from semiont_jobs.readers.mail_head import without_head
from semiont_jobs.reviews import Reviews
from semiont_jobs.reviews.store import finishes
from semiont_jobs.training.learning import Lesson
from semiont_jobs.training.store import text_digest

Spans = frozenset[tuple[int, int]]


class Labels(NamedTuple):
    """All the mentions of one type in one document."""

    name: str
    spans: Spans
    is_reviewed: bool
    model: str | None
    """What made the document's current result for the type, if it has one."""
    found: Spans
    """That model's marks, before any review."""


@dataclass(frozen=True)
class LessonPlan:
    """A lesson without its text."""

    resource_id: str
    text_digest: str
    language: str | None
    labels: dict[str, Labels]
    """By the case-folded type."""


class Lessons(Sequence[Lesson]):
    """The lessons of a project. Each text is loaded when it is asked for."""

    def __init__(self, reviews: Reviews, documents: Sequence[LessonPlan], types: dict[str, str]) -> None:
        self._reviews, self.documents, self.types = reviews, documents, types

    def __len__(self) -> int:
        return len(self.documents)

    @overload
    def __getitem__(self, at: int) -> Lesson: ...
    @overload
    def __getitem__(self, at: slice) -> "Lessons": ...
    def __getitem__(self, at: int | slice) -> "Lesson | Lessons":
        if isinstance(at, slice):
            return Lessons(self._reviews, self.documents[at], self.types)
        one = self.documents[at]
        try:
            text = without_head(self._reviews.content(one.resource_id).text)
        except (NotFoundError, SkippedError):
            raise TransientError("a document was deleted or withheld during the training") from None
        mentions = sorted((*span, self.types[key]) for key, own in one.labels.items() for span in own.spans)
        return Lesson(text, mentions, [self.types[key] for key in one.labels], one.language)

    @property
    def teachers(self) -> list[str]:
        """The models whose unreviewed marks are among the labels, the one with most first."""
        labels = (own for one in self.documents for own in one.labels.values())
        counts = Counter(own.model or "a model" for own in labels if not own.is_reviewed)
        return [model for model, _ in counts.most_common()]

    @property
    def stamp(self) -> str:
        """A digest of all that is taught."""
        said = (
            [
                one.text_digest,
                one.language,
                sorted([key, own.is_reviewed, sorted(own.spans)] for key, own in one.labels.items()),
            ]
            for one in self.documents
        )
        return digest(*sorted(self.types), *sorted(digest(json.dumps(one)) for one in said))


def gather(reviews: Reviews, params: TrainParams, report: Callable[[int, int], None]) -> Lessons:
    """Return the lessons that the job asks for. Raises `InputError` if there is nothing to learn from."""
    project, takes_all = params.project or "default", params.source == "all"
    with reviews.database.reading() as connection:
        resources = [
            one for one in list_resources(connection, project) if one.is_current and not one.is_withheld
        ]
    if not resources:
        raise InputError(
            f"the project {project!r} has no documents to learn from. Annotate and review some, or add "
            "labelled ones with `semiont-jobs import FILE`"
        )
    finished = {key for key, one in reviews.progress(project).items() if one.was_finished}
    chosen, by_text = (
        [one.id for one in resources if takes_all or one.id in finished],
        dict[str, LessonPlan](),
    )
    for done, resource_id in enumerate(chosen):
        report(done, len(chosen))
        if one := _plan(reviews, resource_id, takes_all):
            # Copies are one lesson, or a score would come from a text that its fit had seen.
            first = by_text.setdefault(one.text_digest, one)
            kept = {key: own for key, own in first.labels.items() if own.is_reviewed or key not in one.labels}
            by_text[one.text_digest] = replace(first, labels=one.labels | kept)
    types = _types([*by_text.values()], params)
    documents = (
        replace(one, labels={key: own for key, own in one.labels.items() if key in types})
        for one in by_text.values()
    )
    # Reviewed ones go first, since learning may leave out the last of very many.
    ordered = sorted(documents, key=lambda one: not any(own.is_reviewed for own in one.labels.values()))
    return Lessons(reviews, [one for one in ordered if one.labels], types)


def _types(documents: Sequence[LessonPlan], params: TrainParams) -> dict[str, str]:
    """Return the names of the types to learn, each under its case-folded one."""
    labels = [(key, own) for one in documents for key, own in one.labels.items()]
    known = {key: own.name for key, own in reversed(labels)}
    how = (
        "Annotate some with a model that is not a trained one, review some, or `semiont-jobs import FILE`"
        if params.source == "all"
        else "Finish some in the review page, add labelled ones with `semiont-jobs import FILE`, or learn "
        "from a model's results with --from all"
    )
    state = "reviewed or has a complete result" if params.source == "all" else "reviewed to its end"
    if not known:
        raise InputError(f"there is nothing to learn from: no document is {state} for an entity type. {how}")
    for name in params.entity_types or ():
        if is_built_in(name):
            raise InputError(f"a built-in rule finds {name!r} beside any trained model. Leave it out")
        if name.casefold() not in known and not _default_knows(name):
            others = ", ".join(sorted(known.values()))
            raise InputError(f"no document is {state} for {name!r}, only for {others:.300}. {how}")
    ruled = {key for key, own in labels if (own.model or "").startswith("rule:")}
    marked = dict.fromkeys(key for key, own in labels if own.spans)
    types = {name.casefold(): name for name in params.entity_types or ()} or {
        key: known[key]
        for key in [*marked, *filter(_default_knows, known)]
        if key not in ruled and not is_built_in(known[key])
    }
    if not marked.keys() & types:
        what = ", ".join(types.values()) or "a type that no rule finds"
        raise InputError(
            f"there is nothing to learn from: the documents have no mention of {what:.300}. {how}"
        )
    return types


def _default_knows(name: str) -> bool:
    return type_of(name) in known_types(ENGLISH)


def _plan(reviews: Reviews, resource_id: str, takes_all: bool) -> LessonPlan | None:
    try:
        text, reviewed = reviews.content(resource_id).text, reviews.apply(resource_id, targets=False)
    except (DeclinedError, NotFoundError, SkippedError):
        return None
    shown = without_head(text)

    def spans(marks: Iterable[Marked], key: str) -> Spans:
        own = ((one.start, one.end) for one in marks if one.is_entity and one.label.casefold() == key)
        return frozenset((start, end) for start, end in own if shown[start:end] == text[start:end] != "")

    results = {one.key: one for one in reviews.results(resource_id) if one.job_type == REFERENCES}
    results = {key: one for key, one in results.items() if key and one.current_job}
    names = {one.label.casefold(): one.label for one in reviewed.marks if one.is_entity}
    names |= {key: one.type for key, one in results.items()}
    done = set[str]()
    if reviewed.progress.was_finished:
        names = dict(_types_of_files(reviews, resource_id)) | names
        done = names.keys() - {name.casefold() for name in reviewed.progress.types_left}
    with reviews.database.reading() as connection:
        choice = {one.current_job or "": None for one in results.values()}
        made = [*marks_of(connection, resource_id, dict(choice))] if done else []
        reading = connection.scalar(sa.select(tables.readings.c.details).filter_by(resource_id=resource_id))
    labels = {}
    for key, name in names.items():
        model, is_whole = _made_by(reviews, results[key]) if key in results else (None, False)
        if key in done or (takes_all and is_whole and not (model or "").startswith(f"{TRAINED}:")):
            found = (one for job_id, one in made if key in results and job_id == results[key].current_job)
            labels[key] = Labels(name, spans(reviewed.marks, key), key in done, model, spans(found, key))
    language = Reading.model_validate(reading or {}).options.language
    return LessonPlan(resource_id, text_digest(text), language, labels) if shown.strip() else None


def _types_of_files(reviews: Reviews, resource_id: str) -> Iterator[tuple[str, str]]:
    """Yield the types of the labelled files that held the document, though it may have no mention of them."""
    with reviews.database.reading() as connection:
        dropped = dropped_types(connection, resource_id)
    for review in finishes(reviews.decisions(resource_id), resource_id):
        for key, name in (review.details or {}).get("types", {}).items():
            if not (key in dropped and review.at <= dropped[key]):
                yield key, name


def _made_by(reviews: Reviews, result: Result) -> tuple[str | None, bool]:
    """Return the model of the current result, and whether that result is complete."""
    if result.job_id == result.current_job and result.state in ("complete", "partial"):
        return result.model, result.state == "complete"
    end = Results(reviews.database).end_of(result.current_job or "") or {}
    is_whole = bool(end) and not any(one.code in GAPS for one in warnings_of(end["result"]))
    return end.get("rules", {}).get(result.type, end.get("model")), is_whole
