"""Choosing what to export, and gathering it. That needs no job record, since those expire."""

from collections.abc import Iterable, Mapping

from semiont_jobs.formats.annotated import Annotated, EntityName, JobNote, Marked
from semiont_jobs.inference.usage import Usage
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.knowledge.library.library import Library
from semiont_jobs.knowledge.library.rows import Resource


def gather(library: Library, resource_id: str, job_ids: Iterable[str]) -> Annotated:
    marks: dict[str, Marked] = {}
    notes = []
    for job_id in job_ids:
        own = library.marks(resource_id, job=job_id)
        marks |= {marked.annotation["id"]: marked for marked in own}
        ends = [event for event in library.events(job_id) if event["name"] == "job:complete"]
        for event in [event for event in ends if not event["result"].get("declined")][:1]:
            models = ", ".join(dict.fromkeys(marked.model for marked in own)) or event.get("model", "")
            usage = str(Usage.model_validate(event.get("usage", {})))
            warnings = [one.message for one in warnings_of(event["result"])]
            notes.append(JobNote(event["jobType"], models, usage, warnings))
    return Annotated(
        resource_id,
        library.resource(resource_id).name,
        library.content(resource_id),
        sorted(marks.values(), key=lambda marked: (marked.start, marked.end)),
        notes,
        lambda: library.data(resource_id),
        entities={
            span: EntityName(entity.id, entity.name)
            for span, entity in library.entities.of_mentions(resource_id).items()
        },
    )


def chosen_jobs(library: Library, resource_id: str, *, every: bool) -> dict[str, str]:
    """The types of the resource's complete jobs, by id: all of them, or the latest of each type."""
    jobs = library.complete_jobs(resource_id)
    return (
        dict(jobs)
        if every
        else {job_id: job_type for job_type, job_id in {kind: one for one, kind in jobs}.items()}
    )


def exportable(library: Library, resources: Iterable[Resource], *, every: bool) -> dict[str, dict[str, str]]:
    """The chosen jobs of each resource that has any, and is not withheld."""
    shown = [one for one in resources if one.status not in ("Quarantined", "Rejected")]
    return {one.id: chosen for one in shown if (chosen := chosen_jobs(library, one.id, every=every))}


def attribute_names(library: Library, jobs: Mapping[str, Iterable[str]]) -> list[str]:
    """Of the annotations that these jobs, by resource, have made."""
    marks = (one for key, job_ids in jobs.items() for job in job_ids for one in library.marks(key, job=job))
    return [*dict.fromkeys(name for marked in marks for name in marked.attributes)]
