"""Choosing what to export, and gathering it. That needs no job record, since those expire."""

import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO

from semiont_jobs.documents.results import Choice, latest_by_entity_type, latest_by_job_type
from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import InputError
from semiont_jobs.exports import writers as exports
from semiont_jobs.exports.html.folder import Folder
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.knowledge.annotated import Annotated, EntityName, FileEntry, JobNote
from semiont_jobs.library import Library
from semiont_jobs.money.usage import Usage
from semiont_jobs.reviews.importing import export_row, record_exports
from semiont_jobs.reviews.review import STATES, Review
from semiont_jobs.wire import JsonObject

NOTED = ("comment-annotation", "assessment-annotation")
RECORDED_AT_ONCE = 100


def gather(
    library: Library, resource_id: str, job_ids: Iterable[str], *, with_entities: bool = True
) -> Annotated:
    """The marks of these jobs, or of this `Choice`, as reviewed."""
    choice: Choice = job_ids if isinstance(job_ids, Mapping) else dict.fromkeys(job_ids)
    reviewed, notes = library.reviews.apply(resource_id, choice), []
    for job_id in choice:
        own = (one for one in reviewed.marks if reviewed.makers[one.annotation["id"]] == job_id)
        ends = [event for event in library.events(job_id) if event["name"] == "job:complete"]
        for event in [event for event in ends if not event["result"].get("declined")][:1]:
            models = ", ".join(dict.fromkeys(marked.model for marked in own)) or event.get("model", "")
            usage = str(Usage.model_validate(event.get("usage", {})))
            warnings = [one.message for one in warnings_of(event["result"])]
            notes.append(JobNote(event["jobType"], models, usage, warnings))
    has_mentions = with_entities and any(one.is_entity for one in reviewed.marks)
    entities = library.entities.of_mentions(resource_id) if has_mentions else {}
    return Annotated(
        resource_id,
        library.resource(resource_id).name,
        library.content(resource_id),
        reviewed.marks,
        notes,
        lambda: library.data(resource_id),
        makers=reviewed.makers,
        entities={place: EntityName(*one[:4]) for place, one in entities.items()},
        unmoved=[_unmoved(one) for one in reviewed.unmoved],
    )


def _unmoved(review: Review) -> str:
    marked = review.snapshots[-1].marked
    return f"{review.id} ({marked.label} at {marked.start}-{marked.end}, {STATES[review.action]})"


def unmoved_warning(annotated: Annotated) -> str | None:
    if not (unmoved := annotated.unmoved):
        return None
    some = ", ".join(unmoved[:3]) + (f" and {len(unmoved) - 3:,} more" if len(unmoved) > 3 else "")
    return (
        f"{annotated.name}: reviews of an earlier version did not move to this one, since their words or "
        f"context changed: {some}. `semiont-jobs reviews list` shows them"
    )


def chosen_jobs(library: Library, resource_id: str, *, every: bool) -> dict[str, str]:
    """The types of the resource's complete jobs, by id: all of them, or the latest of each type."""
    results = library.reviews.results(resource_id)
    latest = latest_by_job_type(results)
    return {one.job_id: one.job_type for one in results if every or one.job_id in latest}


def type_names(given: str | None) -> list[str] | None:
    """From a list with commas."""
    names = [name.strip() for name in (given or "").split(",") if name.strip()]
    if given is not None and not names:
        raise InputError("name at least one entity type, as in Person,Location")
    return names or None


def with_types(annotated: Annotated, types: Collection[str] | None) -> Annotated:
    """Without the mentions of other entity types than these, which are case-folded."""
    if types is None:
        return annotated
    marks = [one for one in annotated.marks if not one.is_entity or one.label.casefold() in types]
    return replace(annotated, marks=marks)


class Export:
    """Some documents of one project, with the jobs that are taken from each."""

    def __init__(
        self,
        library: Library,
        resources: Sequence[Resource],
        *,
        every: bool = False,
        types: Collection[str] | None = None,
        only_reviewed: bool = False,
        of_entities: bool = False,
    ) -> None:
        """`of_entities` takes the jobs that entities are made of: the latest for each entity type."""
        self._library, self._only_reviewed = library, only_reviewed
        self._types = None if types is None else {name.casefold(): name for name in types}
        self._has_notes = False
        self.choices: dict[str, Choice] = {}
        self.notes: list[str] = []
        """What was left out. Like `warnings`, it is complete once the documents have been read."""
        self.warnings: list[str] = []
        done: dict[str, bool] = {}
        for project in {one.project for one in resources}:
            done |= library.reviews.reviewed_resources(project)
        left, older = Counter[str](), dict[str, str]()
        self._asked: dict[str, str] = {}
        for one in resources:
            results = library.reviews.results(one.id)
            if one.status in ("Quarantined", "Rejected") or not (results or one.id in done):
                left["with no complete job, or in quarantine"] += 1
                continue
            if only_reviewed and not done.get(one.id):
                left["that nobody has imported or marked as done"] += 1
                continue
            asked = {name.casefold(): name for result in results for name in result.types}
            if every and not of_entities:
                choice: Choice = {result.job_id: None for result in results}
            elif of_entities or self._types is not None:
                choice = latest_by_entity_type(results, self._types)
            else:
                choice = latest_by_job_type(results)
                taken = {name.casefold() for job in results if job.job_id in choice for name in job.types}
                older |= {key: name for key, name in asked.items() if key not in taken}
            self._asked |= asked
            self._has_notes |= any(job.job_type in NOTED for job in results if job.job_id in choice)
            self.choices[one.id] = choice
        for why, count in left.items():
            self.notes.append(f"left out {count:,} document{'s' * (count > 1)} {why}")
        if older:
            self.notes.append(
                f"left out {', '.join(older.values())}, which only earlier jobs looked for. For the latest "
                f"of each type, add --entities {','.join(self._asked.values())}"
            )

    def check_any(self, where: str) -> None:
        if not self.choices:
            has = "has a complete annotation job to export"
            raise InputError(
                f"no document {where} {'was imported or marked as done' if self._only_reviewed else has}"
            )

    def documents(self) -> Iterator[Annotated]:
        unreviewed, seen = 0, {*self._asked}
        for annotated in self._gathered():
            seen |= {one.label.casefold() for one in annotated.marks}
            unreviewed += sum(one.review_state == "unreviewed" for one in annotated.spans)
            self.warnings += filter(None, [unmoved_warning(annotated)])
            yield annotated
        if unknown := [name for key, name in (self._types or {}).items() if key not in seen]:
            self.warnings.append(f"no job has looked for {', '.join(unknown)} in these documents")
        if self._only_reviewed and unreviewed:
            self.notes.append(
                f"marks that nobody has reviewed, since they came after the review: {unreviewed:,}"
            )

    def parts(self, form: str) -> Iterator[str]:
        """The file, a part at a time."""
        names: dict[str, None] = {}
        for annotated in self._gathered(with_entities=False) if form == "csv" else ():
            names |= dict.fromkeys(name for marked in annotated.marks for name in marked.attributes)
        documents = self._recorded(form) if form in ("jsonl", "label-studio", "w3c") else self.documents()
        types = [name for key, name in self._asked.items() if self._types is None or key in self._types]
        return exports.export(form, documents, with_notes=self._has_notes, attributes=[*names], types=types)

    def write_zip(self, file: IO[bytes]) -> None:
        """The folder of pages, with its index."""
        resources = map(self._library.resource, self.choices)
        files, folder = (
            [FileEntry(one.name, "read", "", one.id) for one in resources],
            Folder("index.html", ""),
        )
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, html in folder.pages(self.documents(), lambda: files):
                archive.writestr(name, html)
            archive.writestr("index.html", folder.index())

    def _gathered(self, *, with_entities: bool = True) -> Iterator[Annotated]:
        for resource_id, choice in self.choices.items():
            annotated = gather(self._library, resource_id, choice, with_entities=with_entities)
            yield with_types(annotated, self._types)

    def _recorded(self, form: str) -> Iterator[Annotated]:
        """An import has to know what the file held."""
        rows: list[JsonObject] = []
        try:
            for annotated in self.documents():
                held = [one for one in annotated.spans if one.is_entity or form == "label-studio"]
                rows.append(row := export_row(annotated.resource_id, form, held))
                yield replace(annotated, export_id=row["id"])
                if len(rows) >= RECORDED_AT_ONCE:
                    record_exports(self._library.reviews, rows)
                    rows.clear()
        finally:
            record_exports(self._library.reviews, rows)
