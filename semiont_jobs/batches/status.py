"""What the commands do and say about batches, which outlast them."""

from collections.abc import Iterator
from contextlib import suppress

from semiont_jobs.batches.polling import DOUBT, HOLD_SECONDS, tend_batches, why_out_of_reach
from semiont_jobs.batches.records import Batch, all_batches
from semiont_jobs.coordination.processes import has_died
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.transport.app import JobsApp


def tend_here(app: JobsApp) -> None:
    """Cancel batches that no job wants, and delete what is left of ended ones, if no worker need run."""
    if app.settings.broker_url is None:
        with suppress(StoreUnavailableError):
            tend_batches(app.runtime, at_once=True, publishes=False)


def left_behind(app: JobsApp) -> list[str]:
    """What becomes of each batch when this command ends, if no worker need run."""
    if app.settings.broker_url is None:
        with suppress(StoreUnavailableError):
            return [*map(_fate, all_batches(app.records.store))]
    return []


def untended(app: JobsApp) -> Iterator[str]:
    """The batches whose next step is long overdue."""
    now = app.records.now().timestamp()
    for batch in all_batches(app.records.store):
        due_at = batch.look_at - HOLD_SECONDS if batch.holder and has_died(batch.holder) else batch.look_at
        if now - max(due_at, batch.since) > DOUBT * app.settings.batch_seconds:
            step = "sent" if batch.is_unsent else "fetched"
            yield (
                f"a batch for {batch.model} is not being {step}: it needs a worker or command with the key "
                "and the base address that its jobs began with"
            )


def _fate(batch: Batch) -> str:
    name = f"a batch for {batch.model}"
    if batch.is_unsent:
        return f"{name} has not been sent yet. It waits for a worker, or a command that runs jobs"
    if batch.is_cancelled or batch.state == "collected":
        return f"{name} is still stored at its provider. A worker, or a command that runs jobs, deletes it"
    cause = why_out_of_reach(batch) or batch.trouble
    return f"{name} goes on at its provider, and is billed" + (f" ({cause})" if cause else "")
