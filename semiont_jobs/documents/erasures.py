"""Taking a tenant's or a user's names out of the library. Documents and their results stay."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime

import sqlalchemy as sa

from semiont_jobs.documents import packs, tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.deletions import entomb_jobs
from semiont_jobs.documents.request_keys import erase_replies_naming
from semiont_jobs.documents.rows import in_batches
from semiont_jobs.knowledge.parties import USER_FIELDS, Asker, Party, without_creator
from semiont_jobs.wire import JsonObject

READ_AT_ONCE = 1000

_events, _marks, _tokens = tables.job_events.c, tables.annotations.c, tables.tokens.c
_answers = tables.answers.c
_EVENTS = sa.select(
    _events.arrival, _events.job_id, _events.event, tables.resources.c.project
).outerjoin_from(tables.job_events, tables.resources, _events.resource_id == tables.resources.c.id)


class Erasures:
    """Each step may be repeated, and returns how many things it changed."""

    def __init__(self, database: Database, reviews: Callable[[Database, Party], int]) -> None:
        """`reviews` takes the names out of the reviews, which a package above this one holds."""
        self._database, self._reviews = database, reviews

    def askers(self, tenants: Mapping[str, str]) -> set[Asker]:
        """Return who asked for each job. `tenants`, by job id, is for events that name none."""
        return {asker for _, _, asker in self._events(tenants)}

    def tokens(self, party: Party) -> int:
        erase_replies_naming(self._database, party)
        rows = self._database.rows(sa.select(*_tokens["id", "user_name", "project"]))
        theirs = [row.id for row in rows if party.has(row.user_name, row.project)]
        return self._delete(tables.tokens, _tokens.id, theirs)

    def earlier_answers(self, party: Party) -> int:
        """Delete the kept answers that name no payer, of the documents on which only their jobs ran."""
        unowned = _answers.tenant.is_(None) & _answers.user_id.is_(None)
        with_some = _events.resource_id.in_(sa.select(_answers.resource_id).where(unowned))
        rows = self._database.rows(sa.select(_events.resource_id, _events.job_id).where(with_some).distinct())
        shared = {row.resource_id for row in rows if row.job_id not in party.job_ids}
        theirs = {row.resource_id for row in rows} - shared
        return self._delete(tables.answers, _answers.resource_id, theirs)

    def calls(self, party: Party) -> int:
        return self._delete(tables.kept_calls, tables.kept_calls.c.job_id, party.job_ids)

    def reviews(self, party: Party) -> int:
        return self._reviews(self._database, party)

    def annotations(self, party: Party) -> int:
        resource_ids, count = set[str](), 0
        for some in in_batches(party.job_ids):
            query = sa.select(_marks.resource_id).where(_marks.job_id.in_(some)).distinct()
            resource_ids.update(row.resource_id for row in self._database.rows(query))
        with self._database.reading() as connection:
            # A job that was frozen may have committed after an earlier erasure, when no event leads to it.
            resource_ids |= set() if party.tenant else packs.resources_with(connection, party.user_ids)
        for resource_id in resource_ids:
            with self._database.writing() as connection:
                count += _drop_creators(connection, resource_id, party)
        return count

    def events(
        self, party: Party, tenants: Mapping[str, str], job_ids: Collection[str], now: datetime
    ) -> int:
        """Take the names out of their events, and refuse the late ones of these jobs.

        It is all or nothing, and the last step, since the events say which names are theirs.
        """
        with self._database.writing() as connection:
            entomb_jobs(connection, job_ids, now)
        changed = [
            row | {"event": nameless}
            for row, event, asker in self._events(tenants)
            if party.owns(asker) and (nameless := _without_names(event, party)) != event
        ]
        if changed:
            # A deletion may have scrubbed one meanwhile, which must not get its old fields back.
            is_same = (_events.arrival == sa.bindparam("one")) & (_events.job_id == sa.bindparam("job"))
            with self._database.writing() as connection:
                connection.execute(tables.job_events.update().where(is_same), changed)
        return len(changed)

    def _events(self, tenants: Mapping[str, str]) -> Iterator[tuple[dict[str, object], JsonObject, Asker]]:
        """Yield each event with what finds its row again, and who asked for its job."""
        last = 0
        page = _EVENTS.where(_events.arrival > sa.bindparam("last")).order_by(_events.arrival)
        while rows := self._database.rows(page.limit(READ_AT_ONCE), last=last):
            for last, stored_id, event, project in rows:
                job_id = event.get("jobId") or ""
                known = {"tenant": tenants[job_id]} if job_id in tenants else {}
                asker = Asker.of(job_id, known | event, project or event.get("project"))
                yield {"one": last, "job": stored_id}, event, asker

    def _delete(self, table: sa.Table, column: sa.Column[str], keys: Collection[str]) -> int:
        count = 0
        for some in in_batches(keys):
            with self._database.writing() as connection:
                count += connection.execute(table.delete().where(column.in_(some))).rowcount
        return count


def _without_names(event: JsonObject, party: Party) -> JsonObject:
    kept = {name: value for name, value in event.items() if name not in USER_FIELDS}
    return kept | ({"tenant": None} if event.get("tenant") in party.tenants else {})


def _drop_creators(connection: sa.Connection, resource_id: str, party: Party) -> int:
    query = sa.select(_marks.arrival, _marks.job_id, _marks.annotation).filter_by(resource_id=resource_id)
    makers, count = defaultdict[str, dict[int, str]](dict), 0
    for arrival, job_id, stored in connection.execute(query).all():
        if isinstance(stored, list):
            makers[stored[1]][stored[2]] = job_id
        elif party.made(stored, job_id):
            own = tables.annotations.update().filter_by(arrival=arrival)
            count += connection.execute(own.values(annotation=without_creator(stored))).rowcount
    for pack_id, jobs in makers.items():
        lines = packs.read(connection, resource_id, pack_id)
        # A line that came twice has no row of its own, and is of the same job as the others.
        theirs = {at for at, one in enumerate(lines) if party.made(one, jobs.get(at) or min(jobs.values()))}
        if theirs:
            nameless = [without_creator(one) if at in theirs else one for at, one in enumerate(lines)]
            packs.replace(connection, resource_id, pack_id, nameless)
            count += len(theirs & jobs.keys())
    return count
