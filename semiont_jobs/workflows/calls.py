"""A job's kept calls, and why some or all of them are not there."""

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.states import EndedJob
from semiont_jobs.transport.app import app
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.documents import open_library

AGAIN = "To make the calls again and keep them, add --keep-calls --fresh to its command"


def kept_calls(job_id: str) -> tuple[list[JsonObject], str | None]:
    """Return the job's kept calls, which outlast its record, and a note on any that are missing."""
    library, job = open_library(), app.records.find(job_id)
    job_id = job.id if job else job_id
    calls = library.calls(job_id)
    if not (job or calls or library.events(job_id)):
        raise InputError(f"there is no job {job_id!r}; `semiont-jobs jobs list` shows the ids")
    if job is None:
        return calls, None if calls else f"the job's record has expired, and it has no kept calls. {AGAIN}"
    if not isinstance(job, EndedJob):
        outlook = "so more calls may come" if job.keeps_calls else "and was submitted without --keep-calls"
        return calls, f"the job is {job.status}, {outlook}"
    if calls:
        is_whole = len(calls) >= job.usage.calls
        return calls, None if is_whole else f"of the job's {job.usage.calls:,} calls, {len(calls):,} are kept"
    if not job.keeps_calls:
        cause = "the job finished without --keep-calls, and asking for it again makes no call"
    elif job.status == "complete" and not job.usage.calls:
        cause = "the job made no call: kept answers or an earlier result served it, or it needed no model"
    else:
        cause = "none of the job's calls is kept; `semiont-jobs jobs show` has its errors and warnings"
    return calls, f"{cause}. {AGAIN}"
