"""Resources, their annotations and their jobs' events."""

import functools
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import ValidationError

from semiont_jobs.documents import tables
from semiont_jobs.documents.adding import Added, Adder, encode_text, stored_name
from semiont_jobs.documents.calls import read_calls, store_call
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.events import AUDITED, action_of, record
from semiont_jobs.documents.memory import Memory
from semiont_jobs.documents.projects import Projects, needs_extending
from semiont_jobs.documents.rows import (
    RESOURCES,
    Resource,
    find_resource,
    guard,
    insert_missing,
    is_id,
    names,
    resource_of,
)
from semiont_jobs.documents.texts import Texts
from semiont_jobs.documents.tokens import Tokens
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.knowledge.annotations import span_of
from semiont_jobs.knowledge.port import NewResource
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.options import Ocr, OpenOptions, ReadOptions
from semiont_jobs.readers.parts import Part, Unread
from semiont_jobs.readers.reading import read_file
from semiont_jobs.search.index import Index
from semiont_jobs.search.phrases import find_phrase
from semiont_jobs.search.ranking import Hit, rank
from semiont_jobs.wire import JsonObject, describe

if TYPE_CHECKING:
    from semiont_jobs.entities.store import Entities
    from semiont_jobs.reviews.store import Reviews

MAX_QUERY_CHARACTERS = 20_000
MAX_HITS = 1000


class Library:
    """The built-in knowledge base. Threads and forked processes may share one.

    `url` is `sqlite:///FILE` or `postgresql://...`, by default the one in the settings. Nothing is
    opened until the first call.
    """

    binds_source_annotations = False
    texts_are_immutable = True

    def __init__(self, url: str | None = None) -> None:
        self._database = Database(url)
        self._texts = Texts(self._database)
        self.index = Index(self._database)
        self.memory = Memory(self._database)
        self.projects = Projects(self._database)
        self.tokens = Tokens(self._database)

    @functools.cached_property
    def reviews(self) -> "Reviews":
        from semiont_jobs.reviews.store import Reviews

        return Reviews(self._database, self._texts.content)

    @functools.cached_property
    def entities(self) -> "Entities":
        from semiont_jobs.entities.store import Entities

        return Entities(self.reviews)

    def add(
        self, content: str | bytes, *, name: str, media_type: str = "text/plain", project: str = "default"
    ) -> str:
        """Make this the current document of its name, and return its resource id. Repeating is harmless."""
        data = encode_text(content, name) if isinstance(content, str) else content
        return Adder(self._database, self._texts, project).add(Part(name, data, media_type)).id

    def create_resource(self, new: NewResource) -> str:
        """Keep a generated document in its source's project. It supersedes no other of its name."""
        project = self.resource(new.source_id).project if new.source_id else new.project or "default"
        adder = Adder(self._database, self._texts, project)
        return adder.add(Part(new.name, new.data, new.media_type), maker=new.job_id).id

    def add_file(self, path: str | os.PathLike[str], *, project: str = "default") -> str:
        """Add a file as one document, named by its resolved path."""
        data, media_type = read_file(path)
        return self.add(data, name=stored_name(path), media_type=media_type, project=project)

    def add_path(
        self,
        path: str | os.PathLike[str],
        *,
        project: str = "default",
        encoding: str | None = None,
        password: str | None = None,
        ocr: Ocr = "auto",
        source_language: str | None = None,
        reread: bool = False,
        text_field: str | None = None,
        id_field: str | None = None,
        report: Callable[[Added | Unread], object] | None = None,
    ) -> list[str]:
        """Add a file, a container or a folder, and return the ids of its documents.

        `report` hears of each document, added or not. Without it, a file that is refused as a whole raises,
        and anything else that is not read is a `UserWarning`.
        """
        try:
            options = ReadOptions(encoding=encoding, ocr=ocr, language=source_language)
        except ValidationError as error:
            raise InputError(describe(error)) from None
        adder, ids = self.adder(project, options, reread=reread), list[str]()
        for one in adder.add_path(
            os.fspath(path), OpenOptions(options.encoding, password, text_field, id_field)
        ):
            if report:
                report(one)
            elif isinstance(one, Unread):
                if one.error and one.name == os.fspath(path) and not ids:
                    raise one.error
                warnings.warn(one.reason, stacklevel=2)
            ids += [one.id] if isinstance(one, Added) else []
        return ids

    def adder(self, project: str, options: ReadOptions, *, reread: bool = False) -> Adder:
        return Adder(self._database, self._texts, project, options, reread)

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

    def search(
        self, query: str, *, project: str = "default", limit: int = 10, exact: bool = False
    ) -> list[Hit]:
        """The project's best passages, by keywords and by meaning, with the embedder in the settings.

        With `exact`, the first passages that have the query's words in their order. That needs no embedder.
        """
        from semiont_jobs.search.query_embedding import embed_query
        from semiont_jobs.settings import load_settings

        if not query.strip() or len(query) > MAX_QUERY_CHARACTERS or not 1 <= limit <= MAX_HITS:
            raise InputError(
                f"a search takes a query of 1 to {MAX_QUERY_CHARACTERS:,} characters, and gives 1 to "
                f"{MAX_HITS:,} hits"
            )
        query = query.encode(errors="replace").decode()
        if exact:
            self.projects.note_activity(project)
            with self._database.reading() as connection:
                return find_phrase(connection, project, query, limit)
        settings = load_settings()
        embedder = settings.model_for("parse-document")
        if not self.index.check(project, str(embedder)):
            return []
        vector = embed_query(query, embedder, settings)
        self.projects.note_activity(project)
        with self._database.reading() as connection:
            hits = rank(connection, project, query, str(embedder), vector, limit)
        # A reindex may have begun meanwhile.
        self.index.check(project, str(embedder))
        return hits

    def data(self, resource_id: str) -> bytes:
        """The resource's bytes, as they were added."""
        return self._texts.data(resource_id)

    def content(self, resource_id: str) -> Document:
        """The resource's text. It is stored when first parsed, so that no later parser moves its offsets."""
        return self._texts.content(resource_id)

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

    def transaction(self) -> AbstractContextManager[None]:
        """What this thread writes within the block is stored when it ends: all of it, or none."""
        return self._database.together()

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

    def reviewed(self, resource_id: str) -> list[JsonObject]:
        """In reading order: the latest result for each entity type and other job type, as reviewed."""
        return [marked.annotation for marked in self.reviews.apply(resource_id).marks]

    def review(self, resource_id: str, action: str, *, by: str, **fields: object) -> list[JsonObject]:
        """Store a person's decision, and return its reviews. docs/reviews.md has the fields."""
        from semiont_jobs.reviews.decisions import Decision, decide
        from semiont_jobs.reviews.store import listed

        try:
            decision = Decision.model_validate({"action": action, **fields})
        except ValidationError as error:
            raise InputError(describe(error)) from None
        return [*map(listed, decide(self.reviews, resource_id, decision, by))]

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

    def keep_call(self, job_id: str, call: JsonObject, *, resource_id: str | None, project: str) -> None:
        with self._database.writing() as connection:
            store_call(connection, job_id, call, resource_id, project)

    def calls(self, job: str) -> list[JsonObject]:
        """Those that a job with `keepCalls` made, in the order in which they ended."""
        with self._database.reading() as connection:
            return read_calls(connection, job)

    def complete_jobs(self, resource_id: str) -> list[tuple[str, str]]:
        """The id and type of each job that has annotated the resource to its end, oldest first."""
        return [(one.job_id, one.job_type) for one in self.reviews.results(resource_id)]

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
        return [{"action": action_of(event), **event} for event in reversed(events)]

    def migrate(self) -> str:
        """Upgrade the database to this release's schema, and return its version."""
        self._database.migrate()
        return tables.REVISION

    def ping(self) -> None:
        """Raise unless the library can be read."""
        with self._database.reading() as connection:
            connection.execute(sa.select(tables.projects.c.name).limit(1)).all()

    def prove_write(self) -> None:
        """Raise unless the library takes a write."""
        self._database.prove_write()

    def close(self) -> None:
        """Release the connections. A later call opens new ones."""
        self._database.close()


def _span(annotation: JsonObject) -> dict[str, int]:
    return dict(zip(("span_start", "span_end"), span_of(annotation), strict=True))
