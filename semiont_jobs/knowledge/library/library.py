"""Resources, their annotations and their jobs' events."""

import codecs
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from semiont_jobs.errors import InputError
from semiont_jobs.formats.annotated import Marked
from semiont_jobs.formats.document import Document
from semiont_jobs.formats.layout import Layout
from semiont_jobs.formats.reading import TEXTS, read_document, read_file, readable_type
from semiont_jobs.knowledge.annotations import SpanAnnotation
from semiont_jobs.knowledge.library import tables
from semiont_jobs.knowledge.library.database import Database
from semiont_jobs.knowledge.library.events import AUDITED, record
from semiont_jobs.knowledge.library.index import Index
from semiont_jobs.knowledge.library.memory import Memory
from semiont_jobs.knowledge.library.projects import Projects, needs_extending, open_project
from semiont_jobs.knowledge.library.ranking import Hit, rank
from semiont_jobs.knowledge.library.rows import (
    RESOURCES,
    Resource,
    check_name,
    check_project_name,
    digest,
    find_resource,
    guard,
    insert_missing,
    is_id,
    names,
    resource_of,
    show_current_version,
)
from semiont_jobs.knowledge.port import NewResource
from semiont_jobs.text_files import check_size, printable
from semiont_jobs.wire import JsonObject

MAX_NAME_CHARACTERS = 4096
MAX_QUERY_CHARACTERS = 20_000
MAX_HITS = 1000

_OWN = tables.resources.c.id == sa.bindparam("id")
_TYPE, _BYTES = tables.resources.c.media_type, tables.contents.c.data
_DATA = sa.select(_TYPE, _BYTES).join_from(tables.resources, tables.contents).where(_OWN)
_TEXT = _DATA.with_only_columns(
    _TYPE, sa.case((sa.or_(*(tables.resources.c.media_type == one for one in TEXTS)), _BYTES))
)


class Library:
    """The built-in knowledge base. Threads and forked processes may share one.

    `url` is `sqlite:///FILE` or `postgresql://...`, by default the one in the settings. Nothing is
    opened until the first call.
    """

    binds_source_annotations = False
    texts_are_immutable = True

    def __init__(self, url: str | None = None) -> None:
        self._database = Database(url)
        self.index = Index(self._database)
        self.memory = Memory(self._database)
        self.projects = Projects(self._database)

    def add(
        self, content: str | bytes, *, name: str, media_type: str = "text/plain", project: str = "default"
    ) -> str:
        """Make this the current document of its name, and return its resource id. Repeating is harmless."""
        return self._add(content, name, media_type, project, maker=None)

    def create_resource(self, new: NewResource) -> str:
        """Keep a generated document in its source's project. It supersedes no other of its name."""
        project = self.resource(new.source_id).project if new.source_id else new.project or "default"
        return self._add(new.data, new.name, new.media_type, project, maker=new.job_id)

    def _add(self, content: str | bytes, name: str, media_type: str, project: str, maker: str | None) -> str:
        check_name("a resource's name", name, MAX_NAME_CHARACTERS)
        check_project_name(project)
        data = _encode(content, name) if isinstance(content, str) else content
        media_type = readable_type(data, media_type, name)
        # Other formats are slow to parse, and that is a job's work.
        if media_type in TEXTS and maker is None:
            read_document(data, media_type, name=name)
        place = (name,) if maker is None else (name, maker)
        resource_id = f"res-{digest(project, *place, media_type, data)}"
        now = datetime.now(UTC)
        row = {
            "id": resource_id,
            "project": project,
            "name": name,
            "name_digest": digest(*place),
            "media_type": media_type,
            "size": len(data),
            "created": now,
        }
        resources = tables.resources
        with self._database.writing() as connection:
            open_project(connection, project, may_revive=maker is None)
            revived = connection.execute(
                resources.update().where(resources.c.id == resource_id).values(superseded_by=None)
            )
            if revived.rowcount == 0:
                connection.execute(resources.insert(), row)
                connection.execute(tables.contents.insert(), {"resource_id": resource_id, "data": data})
            connection.execute(
                resources.update()
                .where(resources.c.project == project, resources.c.name_digest == row["name_digest"])
                .where(resources.c.superseded_by.is_(None), resources.c.id != resource_id)
                .values(superseded_by=resource_id)
            )
            if revived.rowcount:
                show_current_version(connection, resource_id)
        return resource_id

    def add_file(self, path: str | os.PathLike[str], *, project: str = "default") -> str:
        """Add a file, named by its resolved path."""
        data, media_type = read_file(path)
        file = Path(path)
        # A pipe resolves to another path in every process, and its job could then never be resumed.
        name = file.resolve() if file.is_file() else file.absolute()
        return self.add(data, name=str(name), media_type=media_type, project=project)

    def resource(self, resource_id: str) -> Resource:
        with self._database.reading() as connection:
            return find_resource(connection, resource_id)

    def resources(self, project: str = "default") -> list[Resource]:
        """The project's resources, oldest first, superseded ones included."""
        columns = tables.resources.c
        query = RESOURCES.where(columns.project == project).order_by(columns.created, columns.id)
        with self._database.reading() as connection:
            return [resource_of(row) for row in connection.execute(query)]

    def expired_projects(self) -> list[str]:
        """The names of the projects that are due to be purged."""
        return [one.name for one in self.projects.all() if one.is_due]

    def admit(self, resource_id: str) -> None:
        with self._database.reading() as connection:
            project = guard(connection, resource_id)
        if needs_extending(project):
            self.projects.note_activity(project.name)

    def quarantine(self, resource_id: str) -> None:
        """From now on the resource is not parsed, sent to a model or returned by search."""
        self._withhold(resource_id, "Quarantined")

    def reject(self, resource_id: str) -> None:
        """As `quarantine`, for a verdict that is meant to be final."""
        self._withhold(resource_id, "Rejected")

    def release(self, resource_id: str) -> None:
        self._withhold(resource_id, None)

    def _withhold(self, resource_id: str, status: str | None) -> None:
        with self._database.writing() as connection:
            find_resource(connection, resource_id)
            connection.execute(
                tables.resources.update().where(tables.resources.c.id == resource_id).values(withheld=status)
            )

    def search(self, query: str, *, project: str = "default", limit: int = 10) -> list[Hit]:
        """The project's best passages, by keywords and by meaning, with the embedder in the settings."""
        from semiont_jobs.inference.query_embedding import embed_query
        from semiont_jobs.settings import load_settings

        if not query.strip() or len(query) > MAX_QUERY_CHARACTERS or not 1 <= limit <= MAX_HITS:
            raise InputError(
                f"a search takes a query of 1 to {MAX_QUERY_CHARACTERS:,} characters, and gives 1 to "
                f"{MAX_HITS:,} hits"
            )
        settings, query = load_settings(), query.encode(errors="replace").decode()
        embedder = settings.model_for("parse-document")
        if not self.index.check(project, str(embedder)):
            return []
        vector = embed_query(query, embedder, settings)
        self.projects.note_activity(project)
        with self._database.reading() as connection:
            hits = rank(connection, project, query, vector, limit)
        # A reindex may have begun meanwhile.
        self.index.check(project, str(embedder))
        return hits

    def data(self, resource_id: str) -> bytes:
        """The resource's bytes, as they were added."""
        return self._stored(resource_id)[1]

    def _stored(self, resource_id: str, *, texts_only: bool = False) -> tuple[str, bytes]:
        with self._database.reading() as connection:
            guard(connection, resource_id)
            media_type, data = connection.execute(_TEXT if texts_only else _DATA, {"id": resource_id}).one()
        return media_type, bytes(data or b"")

    def content(self, resource_id: str) -> Document:
        """The resource's text. It is stored when first parsed, so that no later parser moves its offsets."""
        (media_type, data), parsed = self._stored(resource_id, texts_only=True), tables.parsed
        if media_type in TEXTS:
            return read_document(data, media_type, name=resource_id)
        query = sa.select(parsed.c.text, parsed.c.layout).where(parsed.c.resource_id == resource_id)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        if row is None:
            document = read_document(self.data(resource_id), media_type, name=resource_id)
            layout = document.layout.packed if document.layout else None
            with self._database.writing() as connection:
                guard(connection, resource_id, writing=True)
                insert_missing(
                    connection,
                    parsed,
                    [{"resource_id": resource_id, "text": document.text, "layout": layout}],
                )
                row = connection.execute(query).one()
        return Document(row.text, media_type, Layout(bytes(row.layout)) if row.layout else None)

    def commit(self, resource_id: str, annotations: Sequence[JsonObject], *, job_id: str) -> None:
        """Store all of the annotations or none. One that this job has already committed is left as it is."""
        if not is_id(job_id):
            raise InputError("a job id must be 1 to 128 letters, digits, hyphens or underscores.")
        rows = [
            {"resource_id": resource_id, "job_id": job_id, "id": one["id"], "annotation": one, **_span(one)}
            for one in annotations
        ]
        with self._database.writing() as connection:
            guard(connection, resource_id, writing=True)
            insert_missing(connection, tables.annotations, rows)

    def annotations(self, resource_id: str, *, job: str | None = None) -> list[JsonObject]:
        """In reading order: what one job produced, or else each annotation as it was first committed."""
        return [marked.annotation for marked in self.marks(resource_id, job=job)]

    def marks(self, resource_id: str, *, job: str | None = None) -> list[Marked]:
        """The same annotations, each with its span in the text, which a PDF's selectors do not state."""
        columns = tables.annotations.c
        of_resource = columns.resource_id == resource_id
        if job is None:
            firsts = sa.select(sa.func.min(columns.arrival)).where(of_resource).group_by(columns.id)
            wanted: sa.ColumnElement[bool] = columns.arrival.in_(firsts)
        else:
            wanted = of_resource & names(columns.job_id, job)
        query = sa.select(columns.span_start, columns.span_end, columns.id, columns.annotation).where(wanted)
        with self._database.reading() as connection:
            find_resource(connection, resource_id)
            # Sorted here, because the order of ids in SQL depends on the server's collation.
            rows = sorted(connection.execute(query), key=lambda row: row[:3])
        return [Marked(row.span_start, row.span_end, row.annotation) for row in rows]

    def record_events(self, events: Sequence[JsonObject]) -> None:
        """Append events in order, skipping any whose `id` is already stored."""
        with self._database.writing() as connection:
            record(connection, events)

    def events(self, job: str) -> list[JsonObject]:
        """A job's events, in the order in which they arrived."""
        columns = tables.job_events.c
        query = sa.select(columns.event).where(names(columns.job_id, job)).order_by(columns.arrival)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def complete_jobs(self, resource_id: str) -> list[tuple[str, str]]:
        """The id and type of each job that has annotated the resource to its end, oldest first."""
        columns, marks = tables.job_events.c, tables.annotations.c
        makers = sa.select(marks.job_id).where(names(marks.resource_id, resource_id))
        own = names(columns.resource_id, resource_id) | columns.job_id.in_(makers)
        with self._database.reading() as connection:
            events = connection.scalars(
                sa.select(columns.event).where(own, columns.name == "job:complete").order_by(columns.arrival)
            ).all()
        done = [event for event in events if "result" in event and not event["result"].get("declined")]
        return [(event["jobId"], event["jobType"]) for event in done if event["jobType"] != "parse-document"]

    def audit(self, job: str | None = None, *, limit: int | None = None) -> list[JsonObject]:
        """Who had what done, oldest first. With a limit, the latest entries."""
        columns = tables.job_events.c
        query = (
            sa.select(columns.event)
            .where(columns.name.in_(AUDITED))
            .order_by(columns.arrival.desc())
            .limit(limit)
        )
        with self._database.reading() as connection:
            events = [*connection.scalars(query if job is None else query.where(names(columns.job_id, job)))]
        return [{"action": AUDITED[event["name"]], **event} for event in reversed(events)]

    def migrate(self) -> str:
        """Upgrade the database to this release's schema, and return its version."""
        self._database.migrate()
        return tables.REVISION

    def ping(self) -> None:
        """Raise unless the library can be read."""
        with self._database.reading() as connection:
            connection.execute(sa.select(tables.projects.c.name).limit(1)).all()

    def close(self) -> None:
        """Release the connections. A later call opens new ones."""
        self._database.close()


def _span(annotation: JsonObject) -> dict[str, int]:
    """Where the annotation sorts. One with no position, such as a whole resource's, comes first."""
    if isinstance(annotation, SpanAnnotation):
        return {"span_start": annotation.span[0], "span_end": annotation.span[1]}
    target = annotation.get("target")
    selectors = target.get("selector", []) if isinstance(target, dict) else []
    for selector in selectors if isinstance(selectors, list) else [selectors]:
        if selector.get("type") == "TextPositionSelector":
            return {"span_start": selector["start"], "span_end": selector["end"]}
    return {"span_start": 0, "span_end": 0}


def _encode(text: str, name: str) -> bytes:
    check_size(len(text), printable(name))
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"cannot read {printable(name)}: character {error.start} is half of a surrogate pair. "
            "Decode the text again, or pass its bytes."
        ) from None
    # Reading strips one byte-order mark, which would shift the caller's offsets by one.
    return codecs.BOM_UTF8 + data if data.startswith(codecs.BOM_UTF8) else data
