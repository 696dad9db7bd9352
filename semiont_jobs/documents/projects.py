"""A project's lifetime: its expiry, and the steps of its purge. Each step may be repeated."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from semiont_jobs.documents import deletions, events, space, tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.rows import Row, check_project_name, digest, guard, lock_project, update_project
from semiont_jobs.errors import InputError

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
    """One of active, expired, purging and purged."""

    @property
    def is_due(self) -> bool:
        return self.status in ("expired", "purging")


class Projects:
    def __init__(self, database: Database, erase_features: Callable[[sa.Connection, str], None]) -> None:
        """`erase_features` deletes a project's rows from the tables of the packages above this one."""
        self._database, self._erase_features = database, erase_features

    def all(self) -> list[Project]:
        size = sa.select(sa.func.count()).where(_resources.project == _projects.name).scalar_subquery()
        rows = self._database.rows(sa.select(tables.projects, size.label("size")).order_by(_projects.name))
        return [_project(row, row.size) for row in rows]

    def due(self) -> list[str]:
        """Return the names of the projects that are to be purged."""
        may_be = _projects.expires_at.is_not(None) | _projects.purge_began.is_not(None)
        rows = self._database.rows(sa.select(tables.projects).where(may_be, _projects.purge_ended.is_(None)))
        return sorted(row.name for row in rows if _project(row, 0).is_due)

    def get(self, name: str) -> Project:
        for project in self.all():
            if project.name == name:
                return project
        raise InputError(f"there is no project {name[:200]!r}; `semiont-jobs projects list` shows them")

    def set_expiry(
        self, name: str, expires_at: datetime | None, *, extends_by: timedelta | None = None
    ) -> None:
        """Set when a project expires, and make the project if it is new. A time without a zone is UTC."""
        check_project_name(name)
        seconds = extends_by.total_seconds() if extends_by else None
        with self._database.writing() as connection:
            update_project(connection, name, expires_at=None)  # until its purge begins, it can be saved
            open_project(connection, name, may_revive=True)
            update_project(connection, name, expires_at=expires_at, extends_by=seconds)

    def note_activity(self, name: str) -> None:
        """Move the project's expiry ahead, if it is one that activity extends."""
        for row in self._database.rows(sa.select(tables.projects).filter_by(name=name)):
            self._extend(row)

    def admit(self, resource_id: str) -> None:
        """Raise unless the resource may be worked on, which then counts as activity in its project."""
        with self._database.reading() as connection:
            project = guard(connection, resource_id)
        self._extend(project)

    def entomb(self, name: str, *, only_if_due: bool) -> bool:
        """Write the tombstones of the project and its resources. Return False if it is not to be purged."""
        with self._database.writing() as connection:
            project = _project(lock_project(connection, name), 0)
            if project.status == "purged" or (only_if_due and not project.is_due):
                return False
            if project.status != "purging":
                update_project(connection, name, purge_began=datetime.now(UTC))
                # The name may be used again, for another's documents.
                connection.execute(tables.tokens.delete().filter_by(project=name))
                _audit(connection, "project:purge-start", name)
            deletions.entomb(connection, connection.scalars(resource_ids(name)).all())
            return True

    def erase(self, name: str) -> bool:
        """Delete what is left once the resources are gone. Return False if another purge was faster."""
        with self._database.writing() as connection:
            project = lock_project(connection, name)
            if project.purge_ended or not project.purge_began:
                return False
            for table in tables.kept_calls, tables.unread:
                connection.execute(table.delete().filter_by(project=name))
            events.scrub_sourceless(connection, name)
            self._erase_features(connection, name)
            update_project(connection, name, purge_ended=datetime.now(UTC))
            _audit(connection, "project:purge-end", name)
        space.reclaim(self._database)
        return True

    def _extend(self, project: Row) -> None:
        if _needs_extending(project):
            with self._database.writing() as connection:
                open_project(connection, project.name, may_revive=False)


def resource_ids(project: str) -> sa.Select[str]:
    return sa.select(_resources.id).where(_resources.project == project)


def open_project(connection: sa.Connection, name: str, *, may_revive: bool) -> None:
    """Lock a project for a write, which counts as activity. The name of a purged one may be used again."""
    project = lock_project(connection, name)
    if project.purge_began and not (project.purge_ended and may_revive):
        raise InputError(f"the project {name!r} {'has been' if project.purge_ended else 'is being'} purged")
    if _project(project, 0).status == "expired":
        raise InputError(f"the project {name!r} has expired. A worker or the next command purges it")
    if project.purge_began:
        update_project(connection, name, purge_began=None, purge_ended=None, expires_at=None, extends_by=None)
    elif _needs_extending(project):
        update_project(connection, name, expires_at=datetime.now(UTC) + timedelta(seconds=project.extends_by))


def _needs_extending(project: Row) -> bool:
    """Return whether activity would move the expiry by over 0.1% of its period. Less is not worth a write."""
    if not project.extends_by or project.purge_began:
        return False
    return (
        not project.expires_at
        or (project.expires_at - datetime.now(UTC)).total_seconds() < 0.999 * project.extends_by
    )


def _project(row: Row, resources: int) -> Project:
    has_expired = row.expires_at and row.expires_at <= datetime.now(UTC) and not row.extends_by
    unpurged = "expired" if has_expired else "active"
    status = "purged" if row.purge_ended else "purging" if row.purge_began else unpurged
    extends_by = timedelta(seconds=row.extends_by) if row.extends_by else None
    return Project(row.name, resources, row.embedder, row.expires_at, extends_by, status)


def _audit(connection: sa.Connection, name: str, project: str) -> None:
    now = datetime.now(UTC)
    event = {"id": digest(name, project, str(now)), "name": name, "at": now.isoformat(), "jobId": ""}
    events.record(connection, [event | {"project": project}])
