"""The documents of a project that a search does not see, or sees only in part."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.jobs.types.common import DECLINES, LEFT_OUT

REASONS = {
    "notIndexed": "not indexed",
    "notRead": "not read",
    "readInPart": "read only in part",
    "quarantined": "in quarantine",
    "rejected": "rejected",
    "replaced": "replaced by a later version",
    "missing": "missing from the folder or container",
}

_resources = tables.resources.c


class Unsearched(NamedTuple):
    reason: str
    """A key of `REASONS`."""
    name: str
    resource_id: str | None = None
    cause: str = ""


def unsearched(connection: sa.Connection, project: str) -> Iterator[Unsearched]:
    is_seen = _resources.is_searched & _resources.withheld.is_(None) & ~_resources.is_missing
    own = _resources.project == project
    for row in connection.execute(sa.select(tables.resources).where(own, ~is_seen).order_by("created", "id")):
        cause = ""
        if row.superseded_by:
            reason = "replaced"
        elif row.is_missing or row.withheld:
            reason = "missing" if row.is_missing else row.withheld.lower()
        elif declined := DECLINES.get((row.last_error or "").removeprefix("declined: ")):
            reason, cause = "notRead", declined
        else:
            reason, cause = "notIndexed", (row.last_error or "").replace(row.id, "it")
        yield Unsearched(reason, row.name, row.id, cause)
    left_out: dict[tuple[str, str], list[str]] = {}
    for table in tables.readings, tables.parsed:
        says_so = sa.or_(*(sa.cast(table.c.details, sa.Text).contains(code) for code in LEFT_OUT))
        query = sa.select(_resources.name, _resources.id, table.c.details).join_from(tables.resources, table)
        for name, resource_id, details in connection.execute(query.where(own, is_seen, says_so)):
            for warning in details.get("warnings", ()):
                if warning["code"] in LEFT_OUT:
                    left_out.setdefault((name, resource_id), []).append(warning["message"])
    for (name, resource_id), messages in sorted(left_out.items()):
        yield Unsearched("readInPart", name, resource_id, "; ".join(messages))
