"""The library's results as users are told them, and bringing them in step with the job records."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from semiont_jobs.documents.results import Result, current
from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import JobError
from semiont_jobs.jobs.types.common import LEFT_OUT, warnings_of
from semiont_jobs.knowledge.annotated import IN_PART, NOT_READ, READ, FileEntry
from semiont_jobs.library import Library
from semiont_jobs.readers.parts import SEPARATOR, Unread, is_within
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.documents import named_resources


def named(
    library: Library, targets: Sequence[str], project: str, *, missing: bool = False
) -> tuple[list[Resource], list[Unread]]:
    """Return the documents at these paths or ids, or else in the project, and the files not read there."""
    unread = library.unread(project)
    if not targets:
        return [one for one in library.resources(project) if one.is_listed(missing=missing)], unread
    paths = {target: os.path.realpath(target) for target in targets}
    unread = [one for one in unread if any(is_within(one.name, path) for path in paths.values())]
    known = {one.name for one in library.resources(project)} if unread else ()
    failed = {one.name for one in unread if one.name not in known}
    targets = [target for target, path in paths.items() if path not in failed]
    return named_resources(library, targets, project, missing=missing), unread


def results_in(library: Library, project: str, watched: Collection[str] = ()) -> Mapping[str, list[Result]]:
    """Return the project's results by resource id, once those that seem unfinished have been looked into.

    The library may not have heard of a job's end yet, or one of the two stores may be from a backup. On the
    `watched` resources, jobs that no worker has begun are looked for too.
    """
    results = library.results.in_project(project)
    doubtful = [one for own in results.values() for one in own if one.state == "pending" or not one.type]
    if not (doubtful or watched):
        return results
    from semiont_jobs.jobs.selection import jobs_about
    from semiont_jobs.tasks import app
    from semiont_jobs.worker.events import log_state

    known, has_changed = {one.job_id for one in doubtful if one.type}, False
    # Results are given all the same while the job store is down, or the library takes no write.
    with suppress(JobError):
        jobs = {job.id: job for job in jobs_about(app.records.store, watched, "pending")} if watched else {}
        jobs = {job_id: job for job_id, job in jobs.items() if job.unsent_events}
        for job_id in {one.job_id for one in doubtful} - jobs.keys():
            if job := app.records.get(job_id):
                jobs[job_id] = job
        for job in jobs.values():
            if job.id not in known or job.status not in ("pending", "running"):
                log_state(app.runtime, job)
                has_changed = True
        if lost := [one for one in doubtful if one.state == "pending" and one.job_id not in jobs]:
            library.results.give_up(lost)
            has_changed = True
    return library.results.in_project(project) if has_changed else results


def remarks(library: Library, results: Sequence[Result]) -> list[str]:
    """Say what a reader of a document's current results should know: their warnings, and what has none."""
    said = [warning.message for one in results if one.current_job == one.job_id for warning in one.said]
    for job_id in current(one for one in results if one.current_job != one.job_id):
        said += [one.message for one in warnings_of((library.results.end_of(job_id) or {}).get("result", {}))]
    return [*dict.fromkeys([*said, *shortfalls(results)])]


def shortfalls(results: Iterable[Result]) -> list[str]:
    """Say which types did not get the result that was last asked for, and why."""
    causes = defaultdict(list)
    for one in results:
        if one.state in ("pending", "failed", "not-read"):
            why = "; ".join(warning.message.rstrip(".") for warning in one.said) or "its job has not ended"
            causes["only an earlier result" if one.current_job else "no result", why].append(
                one.type or "a type"
            )
    return [f"{lack} for {', '.join(types)}: {why}" for (lack, why), types in causes.items()]


def edited_since(types: Iterable[str]) -> str:
    return f"it was edited, and not annotated again for {', '.join(types)}"


def unread_files(resources: Iterable[Resource], unread: Iterable[Unread]) -> list[Unread]:
    """Leave out what is hidden, and attachments, of which their message's warnings tell."""
    names = {one.name for one in resources}
    return [one for one in unread if one.code != "hidden" and one.name.rpartition(SEPARATOR)[0] not in names]


def entry_of(resource: Resource, results: Sequence[Result]) -> FileEntry:
    """Return a document's line in the account of an export."""
    warnings = [warning for one in results for warning in one.said]
    unread = [warning.message for one in results if one.state == "not-read" for warning in one.said]
    left_out = [*dict.fromkeys(one.message for one in warnings if one.code in LEFT_OUT)]
    if resource.is_withheld:
        state, reasons = NOT_READ, [f"it is {resource.status}"]
    elif unread and not current(results):
        state, reasons = NOT_READ, unread[:1]
    else:
        state, reasons = IN_PART if left_out else READ, [*left_out, *shortfalls(results)]
    return FileEntry(resource.name, state, "; ".join(reasons), resource.id)


def listed(
    resources: Sequence[Resource], results: Mapping[str, Sequence[Result]], unread: Iterable[Unread]
) -> Iterator[JsonObject]:
    """Yield the rows of `results list`: one for each document and type, and one for each unread file."""
    for resource in resources:
        for one in results.get(resource.id, ()):
            withheld = [{"code": "withheld", "message": f"it is {resource.status}"}] * resource.is_withheld
            yield {
                "name": resource.name,
                "resourceId": resource.id,
                "type": one.type or None,
                "jobType": one.job_type,
                "state": "not-read" if withheld else one.state,
                "model": one.model,
                "jobId": one.job_id,
                "currentJobId": one.current_job,
                "warnings": withheld or one.warnings,
            }
    for file in unread_files(resources, unread):
        row = dict.fromkeys(("resourceId", "type", "jobType", "model", "jobId", "currentJobId"))
        warning = {"code": file.code or "not-read", "message": file.reason}
        yield {"name": file.name, **row, "state": "not-read", "warnings": [warning]}
