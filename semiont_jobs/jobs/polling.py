"""Polling job records, for all that waits for jobs: a command, a task's handle, the server's streams."""

from collections.abc import Callable, Iterable, Iterator

from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs.encoding import decode
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Job, UnreadableRecordError
from semiont_jobs.jobs.stores.contract import JobStore

Found = dict[str, Job | None]
"""Jobs by id, with None for an id that has no record."""


def poll(
    store: JobStore,
    wanted: Callable[[], Iterable[str]],
    on_outage: Callable[[str], object] = lambda cause: None,
    *,
    skips_unreadable: bool = False,
) -> Iterator[Found]:
    """Yield the latest records of the wanted jobs, at the caller's pace, until none is wanted.

    Nothing is found while the store is down. A record that has not changed gives the same object again.
    """
    decoded: dict[bytes, Job] = {}
    while found := Found.fromkeys(wanted()):
        job_ids, earlier, decoded = [*filter(is_job_id, found)], decoded, {}
        try:
            records = dict(zip(job_ids, store.read_many(job_ids), strict=True))
        except StoreUnavailableError as error:
            on_outage(str(error))
            found, records = {}, {}
        for job_id, stored in records.items():
            try:
                if stored is not None:
                    found[job_id] = decoded[stored] = earlier.get(stored) or decode(stored, job_id)
            except UnreadableRecordError:
                if not skips_unreadable:
                    raise
                del found[job_id]
        yield found
