"""Back-pressure: whether there is room for one more pending job."""

from contextlib import suppress

from semiont_jobs.errors import QueueFullError, StoreUnavailableError
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.settings import Settings, variable

GROWTH_BYTES = 4000
"""Set aside for each pending job, since its record gains a history, a checkpoint and a result."""


def check_room(store: JobStore, settings: Settings, tenant: str) -> None:
    """Raise `QueueFullError` if there is none. The tenant's name may hold an address, so it is not given."""
    own = everyones = 0
    with suppress(StoreUnavailableError):  # it is only an index, and a damaged one is made anew
        own, everyones = store.backlog.sizes(tenant)
    if own >= (limit := settings.max_pending_per_tenant):
        setting = variable("max_pending_per_tenant")
        raise QueueFullError(f"this tenant is at its limit of {limit:,} pending jobs ({setting})", "tenant")
    if everyones >= (limit := settings.max_pending):
        setting = variable("max_pending")
        raise QueueFullError(f"the queue is at its limit of {limit:,} pending jobs ({setting})", "total")
    if shortage := store.shortage(everyones * GROWTH_BYTES):
        raise QueueFullError(
            f"{shortage}, or delete ended jobs with `semiont-jobs jobs purge --all`", "store"
        )
