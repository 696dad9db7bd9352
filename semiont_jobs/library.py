"""The public `Library`: one front for the packages of documents, search, reviews, entities and training."""

import functools
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from semiont_jobs.documents import sources
from semiont_jobs.documents.adding import Added, Adder, encode_text
from semiont_jobs.documents.annotations import commit, in_reading_order
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.deletions import Deletions, note_origin
from semiont_jobs.documents.erasures import Erasures
from semiont_jobs.documents.events import audit_trail, events_of, record, without_removed
from semiont_jobs.documents.listing import stored_name
from semiont_jobs.documents.memory import Memory, read_calls, store_call
from semiont_jobs.documents.preview import Preview
from semiont_jobs.documents.projects import Projects
from semiont_jobs.documents.relocating import Change
from semiont_jobs.documents.request_keys import RequestKeys
from semiont_jobs.documents.result_events import update_results
from semiont_jobs.documents.results import Results
from semiont_jobs.documents.rows import Resource, find_resource, is_id, list_resources, withhold
from semiont_jobs.documents.tables import REVISION
from semiont_jobs.documents.texts import Texts
from semiont_jobs.documents.tokens import Tokens
from semiont_jobs.documents.unread import dismiss_unread, list_unread
from semiont_jobs.documents.webhooks import Webhooks
from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.knowledge.parties import Party
from semiont_jobs.knowledge.port import NewResource
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.options import Ocr, OpenOptions, ReadOptions
from semiont_jobs.readers.parts import Part, Unread
from semiont_jobs.readers.reading import read_file
from semiont_jobs.search import Hit, Index, Searcher, follow_events, forget_words, show_current_version
from semiont_jobs.wire import JsonObject, describe

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from semiont_jobs.entities import Entities
    from semiont_jobs.reviews import Reviews
    from semiont_jobs.training.store import TrainedModels

M = TypeVar("M", bound=BaseModel)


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
        self.memory = Memory(self._database)
        self.results = Results(self._database)
        self.projects = Projects(self._database, _erase_features)
        self.deletions = Deletions(self._database, _forget_features)
        self.erasures = Erasures(self._database, _erase_reviewers)
        self.tokens = Tokens(self._database)
        self.webhooks = Webhooks(self._database)
        self.request_keys = RequestKeys(self._database)
        self.index = Index(self._database)
        self.searcher = Searcher(self._database, self.projects)

    @functools.cached_property
    def reviews(self) -> "Reviews":
        from semiont_jobs.reviews import Reviews

        return Reviews(self._database, self._texts.content)

    @functools.cached_property
    def entities(self) -> "Entities":
        from semiont_jobs.entities import Entities

        return Entities(self.reviews)

    @functools.cached_property
    def trained(self) -> "TrainedModels":
        from semiont_jobs.training.store import TrainedModels

        return TrainedModels(self._database)

    def add(
        self, content: str | bytes, *, name: str, media_type: str = "text/plain", project: str = "default"
    ) -> str:
        """Make this the current document of its name, and return its resource id. Repeating is harmless."""
        data = encode_text(content, name) if isinstance(content, str) else content
        return self.adder(project).add(Part(name, data, media_type)).id

    def create_resource(self, new: NewResource) -> str:
        """Keep a generated document in its source's project. It supersedes no other of its name."""
        project = self.resource(new.source_id).project if new.source_id else new.project or "default"
        adder, sources = (
            self.adder(project),
            {*filter(None, [new.source_id]), *filter(is_id, new.other_source_ids)},
        )
        with self.transaction(), self._database.writing() as connection:
            made = adder.add(Part(new.name, new.data, new.media_type), maker=new.job_id).id
            note_origin(connection, made, new.job_id, sources)
        return made

    def add_file(self, path: str | os.PathLike[str], *, project: str = "default") -> str:
        """Add a file as one document, named by its resolved path."""
        data, media_type = read_file(path)
        return sources.add_whole(self.adder(project), Part(stored_name(path), data, media_type)).id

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
        report_change: Callable[[Change], object] | None = None,
        preview: Preview | None = None,
    ) -> list[str]:
        """Add a file, a container or a folder, and return the ids of its documents.

        `report` hears of each document, added or not. Without it, a file that is refused as a whole raises,
        and anything else that is not read is a `UserWarning`. `report_change` hears of each document that has
        moved, is missing or is back. With a `preview`, only that takes the documents.
        """
        options = _validated(ReadOptions, {"encoding": encoding, "ocr": ocr, "language": source_language})
        opening, ids = OpenOptions(options.encoding, password, text_field, id_field), list[str]()
        adder = (preview or self).adder(project, options, reread=reread)
        add = preview.add_path if preview else sources.add_path
        for one in add(adder, os.fspath(path), opening):
            if isinstance(one, Change):
                if report_change:
                    report_change(one)
            elif report:
                report(one)
            elif isinstance(one, Unread):
                if one.error and one.name == os.fspath(path) and not ids:
                    raise one.error
                warnings.warn(one.reason, stacklevel=2)
            ids += [one.id] if isinstance(one, Added) else []
        return ids

    def adder(self, project: str, options: ReadOptions | None = None, *, reread: bool = False) -> Adder:
        self.deletions.erase()  # or one that was cut short would take what is added again
        options = options or ReadOptions()
        return Adder(self._database, self._texts, show_current_version, project, options, reread)

    def preview(self) -> Preview:
        return Preview(self._database, self._texts)

    def resource(self, resource_id: str) -> Resource:
        with self._database.reading() as connection:
            return find_resource(connection, resource_id)

    def resources(self, project: str = "default") -> list[Resource]:
        """Return the project's resources, oldest first, superseded and missing ones included."""
        with self._database.reading() as connection:
            return list_resources(connection, project)

    def unread(self, project: str = "default") -> list[Unread]:
        """Return the files and parts that gave no document when they were last read, by stored name."""
        with self._database.reading() as connection:
            return list_unread(connection, project)

    def dismiss_unread(self, unread_id: str, project: str = "default") -> bool:
        return dismiss_unread(self._database, project, unread_id)

    def expired_projects(self) -> list[str]:
        """Return the names of the projects that are due to be purged."""
        return self.projects.due()

    def delete(self, resource_id: str) -> list[str]:
        """Delete a document for good, with its versions, its parts and what was generated from it.

        Returns their ids. The records of their jobs go with the upkeep of a worker, or the next command.
        """
        doomed = self.deletions.begin([self.resource(resource_id).id])
        self.deletions.erase()
        self.deletions.reclaim()
        return [one.id for one in doomed]

    def admit(self, resource_id: str) -> None:
        self.projects.admit(resource_id)

    def quarantine(self, resource_id: str) -> None:
        """Keep the resource, its copies and its later versions from parsers, models and search."""
        self._withhold(resource_id, "Quarantined")

    def reject(self, resource_id: str) -> None:
        """Withhold the resource as `quarantine` does, by a verdict that is meant to be final."""
        self._withhold(resource_id, "Rejected")

    def release(self, resource_id: str) -> None:
        self._withhold(resource_id, None)

    def _withhold(self, resource_id: str, status: str | None) -> None:
        with self._database.writing() as connection:
            withhold(connection, resource_id, status)

    def search(
        self, query: str, *, project: str = "default", limit: int = 10, exact: bool = False
    ) -> list[Hit]:
        """Find the project's best passages, by keywords and by meaning, with the embedder in the settings.

        With `exact`, the first passages that have the query's words in their order. That needs no embedder.
        """
        return self.searcher.find(project, query, limit, exact=exact)

    def data(self, resource_id: str) -> bytes:
        """Return the resource's bytes, as they were added."""
        return self._texts.data(resource_id)

    def content(self, resource_id: str) -> Document:
        """Return the resource's text. It is stored once parsed, so no later parser moves its offsets."""
        return self._texts.content(resource_id)

    def commit(self, resource_id: str, annotations: Sequence[JsonObject], *, job_id: str) -> None:
        """Store all of the annotations or none. One that this job has already committed is left as it is."""
        with self._database.writing() as connection:
            commit(connection, resource_id, annotations, job_id)

    def transaction(self) -> AbstractContextManager[None]:
        """Store all that this thread writes within the block when it ends, or none of it."""
        return self._database.together()

    def annotations(self, resource_id: str, *, job: str | None = None) -> list[JsonObject]:
        """Return one job's annotations, or else each as it was first committed, in reading order."""
        return [marked.annotation for marked in self.marks(resource_id, job=job)]

    def marks(self, resource_id: str, *, job: str | None = None) -> list[Marked]:
        """Return `annotations` with their spans in the text, which a PDF's selectors do not state."""
        with self._database.reading() as connection:
            return in_reading_order(connection, resource_id, job)

    def reviewed(self, resource_id: str) -> list[JsonObject]:
        """Return the current result of each type, as reviewed, in reading order."""
        return [marked.annotation for marked in self.reviews.apply(resource_id).marks]

    def review(self, resource_id: str, action: str, *, by: str, **fields: object) -> list[JsonObject]:
        """Store a person's decision, and return its reviews. docs/reviews.md has the fields."""
        from semiont_jobs.reviews import Decision, decide, listed_stored

        decision = _validated(Decision, {"action": action, **fields})
        return listed_stored(decide(self.reviews, resource_id, decision, by))

    def record_events(self, events: Sequence[JsonObject]) -> None:
        """Append events in order, skipping any whose `id` is already stored."""
        with self._database.writing() as connection:
            events = without_removed(connection, events)
            follow_events(connection, events)
            update_results(connection, events)
            record(connection, events)

    def events(self, job: str) -> list[JsonObject]:
        """Return a job's events, in the order in which they arrived."""
        with self._database.reading() as connection:
            return events_of(connection, job)

    def keep_call(self, job_id: str, call: JsonObject, *, resource_id: str | None, project: str) -> None:
        with self._database.writing() as connection:
            store_call(connection, job_id, call, resource_id, project)

    def calls(self, job: str) -> list[JsonObject]:
        """Return the calls that a job with `keepCalls` made, in the order in which they ended."""
        with self._database.reading() as connection:
            return read_calls(connection, job)

    def audit(self, job: str | None = None, *, limit: int | None = None) -> list[JsonObject]:
        """List who had what done, oldest first. With a limit, only the latest entries are given."""
        with self._database.reading() as connection:
            return audit_trail(connection, job, limit)

    def migrate(self) -> str:
        """Upgrade the database to this release's schema, and return its version."""
        self._database.migrate()
        return REVISION

    def ping(self) -> None:
        """Raise unless the library can be read."""
        self._database.ping()

    def prove_write(self) -> None:
        """Raise unless the library takes a write."""
        self._database.prove_write()

    def close(self) -> None:
        """Release the connections. A later call opens new ones."""
        self._database.close()


def _forget_features(database: Database, project: str) -> None:
    """Clear the words and names of a project's deleted documents out of what its documents share."""
    from semiont_jobs import entities, reviews

    forget_words(database)
    entities.forget_names(reviews.Reviews(database, Texts(database).content), project)


def _erase_features(connection: "Connection", project: str) -> None:
    """Delete a purged project's rows from the tables of every feature, loaded yet or not."""
    from semiont_jobs import entities, reviews, search
    from semiont_jobs.training import tables as training

    for feature in search, reviews, entities, training:
        feature.erase_project(connection, project)


def _erase_reviewers(database: Database, party: Party) -> int:
    from semiont_jobs.reviews import erase_names

    return erase_names(database, party)


def _validated(model: type[M], fields: JsonObject) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe(error)) from None
