"""The pages of one `annotate` command. A job that failed is named, and takes no earlier marks away."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from semiont_jobs.documents.results import Result, current
from semiont_jobs.errors import SkippedError
from semiont_jobs.exports.writing import WrittenPages, has_pages, write_pages
from semiont_jobs.knowledge.annotated import IN_PART, Annotated, FileEntry
from semiont_jobs.library import Library
from semiont_jobs.workflows.account import Account
from semiont_jobs.workflows.export import gather
from semiont_jobs.workflows.outcomes import Outcome
from semiont_jobs.workflows.results import results_in, shortfalls


def write_run(
    out: Path, library: Library, project: str, account: Account, ended: Sequence[Outcome], *, several: bool
) -> WrittenPages | None:
    """Write the pages, unless no job is complete and they would replace earlier ones or say nothing."""
    complete, failed = defaultdict[str, list[str]](list), dict[str, list[Result]]()
    for job in ended:
        if not job.problem:
            complete[job.resource_id].append(job.id)
    if not complete and (has_pages(out) or len(account.names) <= 1):
        return None
    if unfinished := {job.id for job in ended if job.status in ("failed", "cancelled")}:
        for resource_id, results in results_in(library, project).items():
            if own := [one for one in results if one.job_id in unfinished]:
                failed[resource_id] = own

    def documents() -> Iterator[Annotated]:
        for resource_id in dict.fromkeys(job.resource_id for job in ended):
            results = failed.get(resource_id, [])
            if choice := current(results) | dict.fromkeys(complete.get(resource_id, ())):
                with suppress(SkippedError):
                    yield replace(gather(library, resource_id, choice), shortfalls=shortfalls(results))

    def files() -> Iterator[FileEntry]:
        for entry in account.entries():
            if results := failed.get(entry.resource_id or ""):
                said = "; ".join(shortfalls(results))
                reasons = [entry.reason] if entry.state == IN_PART else []
                entry = entry._replace(reason="; ".join([*reasons, said]) if said else entry.reason)
            yield entry

    return write_pages(out, documents(), several=several, files=files)
