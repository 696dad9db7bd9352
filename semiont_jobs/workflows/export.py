"""Choosing what to export, and gathering it. That needs no job record, since those expire."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from semiont_jobs.documents.annotations import Choice, latest_by_entity_type, latest_by_job_type
from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import InputError
from semiont_jobs.exports.formats import FORMATS
from semiont_jobs.exports.writers import Contents, export
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.knowledge.annotated import Annotated, EntityName, JobNote
from semiont_jobs.library import Library
from semiont_jobs.money.usage import Usage
from semiont_jobs.reviews.comparing import recorded

NOTED = ("comment-annotation", "assessment-annotation")


def gather(
    library: Library, resource_id: str, job_ids: Iterable[str], *, with_entities: bool = True
) -> Annotated:
    """Gather a document with the marks of these jobs, or of this `Choice`, as reviewed."""
    choice: Choice = job_ids if isinstance(job_ids, Mapping) else dict.fromkeys(job_ids)
    reviewed, notes = library.reviews.apply(resource_id, choice), []
    for job_id in choice:
        own = (one for one in reviewed.marks if reviewed.makers[one.id] == job_id)
        ends = [event for event in library.events(job_id) if event["name"] == "job:complete"]
        for event in [event for event in ends if not event["result"].get("declined")][:1]:
            models = ", ".join(dict.fromkeys(marked.model for marked in own)) or event.get("model", "")
            usage = str(Usage.model_validate(event.get("usage", {})))
            warnings = [one.message for one in warnings_of(event["result"])]
            notes.append(JobNote(event["jobType"], models, usage, warnings))
    has_mentions = with_entities and any(one.is_entity for one in reviewed.marks)
    entities = library.entities.of_mentions(resource_id) if has_mentions else {}
    name = library.resource(resource_id).name
    return Annotated(
        resource_id,
        name,
        library.content(resource_id),
        reviewed.marks,
        notes,
        lambda: library.data(resource_id),
        makers=reviewed.makers,
        entities={place: EntityName(*one[:4]) for place, one in entities.items()},
        unmoved_warning=reviewed.unmoved_warning(name),
    )


def type_names(given: str | None) -> dict[str, str] | None:
    """Read a list of entity types with commas. Each is returned under its case-folded name."""
    if given is None:
        return None
    if not (names := [name.strip() for name in given.split(",") if name.strip()]):
        raise InputError("name at least one entity type, as in Person,Location")
    return {name.casefold(): name for name in names}


def with_types(annotated: Annotated, types: Collection[str] | None) -> Annotated:
    """Drop the mentions of other entity types than these, which are case-folded."""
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
        types: Mapping[str, str] | None = None,
        only_reviewed: bool = False,
        of_entities: bool = False,
    ) -> None:
        """Choose the jobs. `of_entities` takes those that entities are made of: the latest for each type."""
        self._library, self._types, self._only_reviewed = library, types, only_reviewed
        self._has_notes = False
        self.names = {one.id: one.name for one in resources}
        """The names of all the documents, also of those that are left out, by resource id."""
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
            if one.is_withheld or not (results or one.id in done):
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
        self.count = len(self.choices)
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
            self.warnings += filter(None, [annotated.unmoved_warning])
            yield annotated
        if unknown := [name for key, name in (self._types or {}).items() if key not in seen]:
            self.warnings.append(f"no job has looked for {', '.join(unknown)} in these documents")
        if self._only_reviewed and unreviewed:
            self.notes.append(
                f"marks that nobody has reviewed, since they came after the review: {unreviewed:,}"
            )

    def parts(self, form: str) -> Iterator[str]:
        """Yield the file, a part at a time."""
        attributes: dict[str, None] = {}
        for annotated in self._gathered(with_entities=False) if FORMATS[form].has_columns else ():
            attributes |= dict.fromkeys(name for marked in annotated.marks for name in marked.attributes)
        documents = self.documents()
        if imports := FORMATS[form].imports:
            database = self._library.reviews.database
            documents = recorded(database, documents, form, only_mentions=imports == "mentions")
        types = [name for key, name in self._asked.items() if self._types is None or key in self._types]
        return export(form, Contents(documents, types, [*attributes], self._has_notes, self.names.values()))

    def _gathered(self, *, with_entities: bool = True) -> Iterator[Annotated]:
        for resource_id, choice in self.choices.items():
            annotated = gather(self._library, resource_id, choice, with_entities=with_entities)
            yield with_types(annotated, self._types)
