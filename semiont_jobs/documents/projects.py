"""A project's lifetime: its expiry, and the steps of its purge. Each step may be repeated."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from semiont_jobs.documents import events, tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import check_project_name, digest, in_utc, lock_project
from semiont_jobs.errors import InputError

PURGED_AT_ONCE = 50
"""Resources in one transaction, so that other projects' writes are not held up."""

_projects, _resources = tables.projects.c, tables.resources.c


@dataclass(frozen=True)
class Project:
    name: str
    resources: int
    embedder: str | None
    expires_at: datetime | None
    extends_by: timedelta | None
    """Activity moves the expiry this far ahead. While it is set, the project is never purged for its age."""
    status: str
    """active, purging or purged."""

    @property
    def is_due(self) -> bool:
        has_expired = (
            self.expires_at is not None and self.expires_at <= datetime.now(UTC) and not self.extends_by
        )
        return self.status == "purging" or (self.status == "active" and has_expired)


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Project]:
        size = sa.select(sa.func.count()).where(_resources.project == _projects.name).scalar_subquery()
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(tables.projects, size.label("size")).order_by(_projects.name))
            return [_project(row, row.size) for row in rows]

    def get(self, name: str) -> Project:
        for project in self.all():
            if project.name == name:
                return project
        raise InputError(f"there is no project {name[:200]!r}; `semiont-jobs projects list` shows them")

    def set_expiry(
        self, name: str, expires_at: datetime | None, *, extends_by: timedelta | None = None
    ) -> None:
        """Makes the project if it is new. A time without a zone is UTC."""
        check_project_name(name)
        values = {
            "expires_at": expires_at and in_utc(expires_at),
            "extends_by": extends_by.total_seconds() if extends_by else None,
        }
        with self._database.writing() as connection:
            open_project(connection, name, may_revive=True)
            connection.execute(tables.projects.update().where(_projects.name == name).values(values))

    def note_activity(self, name: str) -> None:
        with self._database.reading() as connection:
            row = connection.execute(sa.select(tables.projects).where(_projects.name == name)).first()
        if row and needs_extending(row):
            with self._database.writing() as connection:
                open_project(connection, name, may_revive=False)

    def entomb(self, name: str, *, only_if_due: bool) -> list[str] | None:
        """Write the tombstone, and return the project's resources. None if it is not to be purged."""
        with self._database.writing() as connection:
            project = _project(lock_project(connection, name, now := datetime.now(UTC)), 0)
            if project.status == "purged" or (only_if_due and not project.is_due):
                return None
            if project.status == "active":
                connection.execute(
                    tables.projects.update().where(_projects.name == name).values(purge_began=now)
                )
                # The name may be used again, for another's documents.
                connection.execute(tables.tokens.delete().filter_by(project=name))
                _audit(connection, "project:purge-start", name, now)
            return [*connection.scalars(sa.select(_resources.id).where(_resources.project == name))]

    def erase(self, name: str, job_ids: Collection[str]) -> bool:
        """Delete what is under a tombstone. False if another purge finished it first."""
        while True:
            with self._database.writing() as connection:
                project = lock_project(connection, name, now := datetime.now(UTC))
                if project.purge_ended or not project.purge_began:
                    return False
                some = [
                    *connection.scalars(
                        sa.select(_resources.id).where(_resources.project == name).limit(PURGED_AT_ONCE)
                    )
                ]
                events.scrub(connection, tables.job_events.c.resource_id.in_(some))
                connection.execute(tables.resources.delete().where(_resources.id.in_(some)))
                if some:
                    continue
                for table in tables.reviews, tables.entity_lists, tables.kept_calls:
                    connection.execute(table.delete().filter_by(project=name))
                for job_id in job_ids:
                    events.scrub(connection, tables.job_events.c.job_id == job_id)
                if connection.dialect.name == "sqlite":
                    # FTS5 keeps the words of deleted rows until it merges its index.
                    connection.execute(sa.text("INSERT INTO chunk_words (chunk_words) VALUES ('optimize')"))
                connection.execute(
                    tables.projects.update()
                    .where(_projects.name == name)
                    .values(purge_ended=now, embedder=None)
                )
                _audit(connection, "project:purge-end", name, now)
            self._database.empty_log()
            return True


def open_project(connection: sa.Connection, name: str, *, may_revive: bool) -> None:
    """Lock a project for a write, which counts as activity. The name of a purged one may be used again."""
    project, changes = lock_project(connection, name, now := datetime.now(UTC)), dict[str, object]()
    if project.purge_began and not (project.purge_ended and may_revive):
        raise InputError(f"the project {name!r} {'has been' if project.purge_ended else 'is being'} purged")
    if project.purge_began:
        changes = dict.fromkeys(["purge_began", "purge_ended", "expires_at", "extends_by"])
    elif needs_extending(project):
        changes = {"expires_at": now + timedelta(seconds=project.extends_by)}
    if changes:
        connection.execute(tables.projects.update().where(_projects.name == name).values(changes))


def needs_extending(project: sa.Row[Any]) -> bool:
    """Whether activity would move the expiry by over a thousandth of its period: less is not written."""
    if not project.extends_by or project.purge_began:
        return False
    return (
        not project.expires_at
        or (in_utc(project.expires_at) - datetime.now(UTC)).total_seconds() < 0.999 * project.extends_by
    )


def _project(row: sa.Row[Any], resources: int) -> Project:
    status = "purged" if row.purge_ended else "purging" if row.purge_began else "active"
    extends_by = timedelta(seconds=row.extends_by) if row.extends_by else None
    return Project(
        row.name, resources, row.embedder, row.expires_at and in_utc(row.expires_at), extends_by, status
    )


def _audit(connection: sa.Connection, name: str, project: str, now: datetime) -> None:
    event = {"id": digest(name, project, str(now)), "name": name, "at": now.isoformat(), "jobId": ""}
    events.record(connection, [event | {"project": project}])
