"""Asking the workers whether they are there, and whether they see the same jobs as we do."""

import secrets
from contextlib import suppress

from celery import Celery

from semiont_jobs.coordination.store import Editable, Shared
from semiont_jobs.errors import StoreUnavailableError

ANSWER_SECONDS = 1.5
SHORT_POLL_SECONDS = 0.05
OTHER_STORE = (
    "the workers keep their job records in another place than this process. Give both the same "
    "SEMIONT_JOBS_RESULT_BACKEND (Redis, for several machines), or the same SEMIONT_JOBS_HOME"
)


class _Identity(Editable):
    id: str = ""


def identity_of(app: Celery) -> str | None:
    """Return the store's random id. Two addresses may lead to one Redis, and one path to two disks."""
    with suppress(StoreUnavailableError):
        for identity, _ in Shared(app.records.store, "identity:1", _Identity).editing():
            identity.id = identity.id or secrets.token_hex(8)
        return identity.id
    return None


def workers_of(app: Celery, *, seconds: float = ANSWER_SECONDS, enough: int | None = None) -> dict[str, bool]:
    """Return each worker that answers, and whether it shares our store, as far as can be told."""
    replies = []
    # On Redis a poll is always heard out, and by default takes a second.
    options = {"polling_interval": SHORT_POLL_SECONDS} if seconds < 1 else {}
    with suppress(Exception), app.connection_for_write(transport_options=options) as connection:
        connection.ensure_connection(max_retries=0)
        replies = app.control.broadcast(
            "semiont_jobs_store", reply=True, timeout=seconds, limit=enough, connection=connection
        )
    ours = replies and identity_of(app)
    return {
        name: not (ours and isinstance(theirs, str)) or theirs == ours
        for reply in replies
        for name, theirs in reply.items()
    }


def all_use_another_store(workers: dict[str, bool]) -> bool:
    return bool(workers) and not any(workers.values())
