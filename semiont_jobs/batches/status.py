"""What the commands do and say about batches, which outlast them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from semiont_jobs.batches.polling import HOLD_SECONDS, LONGEST_DELAY, poll_batches, why_out_of_reach
from semiont_jobs.batches.records import Batch, all_batches
from semiont_jobs.batches.waiting import Host
from semiont_jobs.coordination.processes import has_died
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs.states import PendingJob, RunningJob


def poll_before_exit(host: Host) -> None:
    """Cancel batches that no job wants, and delete what is left of ended ones, if no worker need run."""
    if host.settings.broker_url is None:
        with suppress(StoreUnavailableError):
            poll_batches(host, at_once=True)


def left_behind(host: Host) -> list[str]:
    """Say what becomes of each batch when this command ends, if no worker need run."""
    if host.settings.broker_url is None:
        with suppress(StoreUnavailableError):
            return [_fate(host, batch) for batch in all_batches(host.records.store)]
    return []


def report_out_of_reach(host: Host, job_ids: Collection[str], report: Callable[[str], object]) -> None:
    """Say why this process cannot ask the provider about the batches of these jobs."""
    for batch in all_batches(host.records.store):
        if any(one in job_ids for one in batch.members) and (cause := why_out_of_reach(host, batch)):
            report(f"its batch cannot be reached: {cause}")


def overdue(host: Host) -> Iterator[str]:
    """Describe the batches whose next step is long overdue."""
    now = host.records.now().timestamp()
    for batch in all_batches(host.records.store):
        due_at = batch.look_at - HOLD_SECONDS if batch.holder and has_died(batch.holder) else batch.look_at
        if now - max(due_at, batch.since) > LONGEST_DELAY * host.settings.batch_seconds:
            step = "sent" if batch.is_unsent else "fetched"
            yield (
                f"a batch for {batch.model} is not being {step}: it needs {_who(host, batch)}, with the key "
                "and the base address that its jobs began with"
            )


def _who(host: Host, batch: Batch) -> str:
    jobs = (job for job in map(host.records.get, batch.members) if isinstance(job, PendingJob | RunningJob))
    is_commands = (first := next(jobs, None)) and first.is_commands
    return "the same command or `semiont-jobs jobs retry`" if is_commands else "a worker or a command"


def _fate(host: Host, batch: Batch) -> str:
    name = f"a batch for {batch.model}"
    if batch.is_unsent:
        return f"{name} has not been sent yet. It waits for {_who(host, batch)}"
    if batch.is_cancelled or batch.state == "collected":
        return f"{name} is still stored at its provider. A worker, or a command that runs jobs, deletes it"
    cause = why_out_of_reach(host, batch) or batch.trouble
    return f"{name} goes on at its provider, and is billed" + (f" ({cause})" if cause else "")
