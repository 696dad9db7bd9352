"""What a job needs from a knowledge base."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from semiont_jobs.errors import DeclinedError, UnknownError
from semiont_jobs.jobs.stores.answers import Payer
from semiont_jobs.readers.document import Document
from semiont_jobs.wire import JsonObject

ONLY_CLAIMED = (
    "Semiont accepts annotations only for jobs that were claimed from it. Create the job in Semiont, in its "
    "Browser or with its SDK's mark.delegate or yield_.delegate, and run `semiont-jobs bridge`"
)


class CommitRefusedError(UnknownError):
    """The knowledge base answered, and said no. Committing again costs nothing, so it is retried."""


@runtime_checkable
class KnowledgeBase(Protocol):
    """Where content comes from and annotations go. Several threads call it at once.

    Raise `DeterministicError` for what no retry can mend, such as an unknown resource, and
    `DeclinedError` for a document with no text. Any other exception is retried.
    """

    def content(self, resource_id: str) -> str | Document:
        """Return the resource's text, which never changes."""

    def commit(self, resource_id: str, annotations: Sequence[JsonObject], *, job_id: str) -> None:
        """Return once the annotations are stored durably. A repeated annotation is not an error."""


@runtime_checkable
class EventLog(Protocol):
    """A knowledge base that also wants to hear what its jobs do."""

    def record_events(self, events: Sequence[JsonObject]) -> None:
        """Store events in order. Each has `id`, `name`, `jobId` and `at`; an `id` may come twice."""


@runtime_checkable
class Exportable(Protocol):
    """A knowledge base that can list a resource's annotations, so that `export` works from it."""

    def annotations(self, resource_id: str) -> Sequence[JsonObject]:
        """Return the resource's annotations as they were committed, in any order."""


@runtime_checkable
class Catalogue(Protocol):
    """A knowledge base that can list its resources, so that `export` needs no ids."""

    def resource_ids(self) -> Iterable[str]:
        """Return the ids of at least those resources that have annotations."""


@runtime_checkable
class Gatekeeper(Protocol):
    """A knowledge base that is asked before any work on a resource."""

    def admit(self, resource_id: str) -> None:
        """Raise `DeterministicError` if there is no such resource, and `SkippedError` if it is withheld."""


@runtime_checkable
class Immutable(Protocol):
    """A knowledge base that guarantees that no text changes, so that a job need not read one again."""

    texts_are_immutable: Literal[True]


@runtime_checkable
class JobSource(Protocol):
    """A knowledge base that hands out its own jobs, and takes annotations from no others."""

    hands_out_jobs: Literal[True]


@runtime_checkable
class Pingable(Protocol):
    def ping(self) -> None:
        """Raise `OutageError` while the knowledge base cannot be used."""


@runtime_checkable
class WriteChecked(Protocol):
    def prove_write(self) -> None:
        """Make a durable write that changes nothing. Raise `OutageError`, with the cause, if it fails."""


class Projects(Protocol):
    def entomb(self, name: str, *, only_if_due: bool) -> bool:
        """Write the tombstones of the project and its resources. Return False if it is not to be purged."""

    def erase(self, name: str) -> bool:
        """Delete what is left once the resources are gone. Return False if another purge was faster."""


class Deletions(Protocol):
    """The steps of deleting resources, as the library's class of this name describes them."""

    def begin(self, resource_ids: Collection[str]) -> object: ...

    def pending(self) -> dict[str, datetime | None]: ...

    def makers(self) -> dict[str, str]: ...

    def erase_jobs(self, jobs: Mapping[str, str | None], now: datetime) -> None: ...

    def erase(self) -> None: ...

    def end(self, resource_ids: Collection[str]) -> bool: ...


@runtime_checkable
class Purgeable(Protocol):
    """A knowledge base whose projects expire, and whose resources can be deleted."""

    projects: Projects
    deletions: Deletions

    def expired_projects(self) -> list[str]: ...


@dataclass(frozen=True, kw_only=True)
class NewResource:
    name: str
    data: bytes
    media_type: str
    job_id: str
    generator: JsonObject
    source_id: str | None
    source_annotation_id: str | None
    project: str | None
    storage_uri: str | None
    prompt: str | None
    language: str | None
    entity_types: tuple[str, ...]
    other_source_ids: tuple[str, ...] = ()
    """The other resources whose text the model was given."""


@runtime_checkable
class ResourceStore(Protocol):
    """A knowledge base that can keep a generated document."""

    binds_source_annotations: bool
    """Whether it links `source_annotation_id` to the new resource itself. Else the job links the source."""

    def create_resource(self, new: NewResource) -> str:
        """Return the new resource's id. Called again for the same job, return the same id."""


class Chunk(NamedTuple):
    start: int
    end: int
    shown_start: int
    """The text and the vector are of this wider span, which overlaps the neighbours."""
    shown_end: int
    page: int | None
    text: str
    vector: Sequence[float]


class Index(Protocol):
    def begin(self, resource_id: str, embedder: str) -> list[tuple[int, int]]:
        """Return the ranges that earlier attempts have embedded."""

    def add(self, resource_id: str, embedder: str, chunks: Sequence[Chunk]) -> None:
        """Store all or none, unseen by search. A repeated chunk is not an error."""

    def publish(self, resource_id: str, embedder: str) -> int:
        """Show the resource to search, in place of its older versions, and return its number of chunks."""


@runtime_checkable
class Searchable(Protocol):
    index: Index


class KeptAnswer(NamedTuple):
    """What a model said about one unit in one piece."""

    question: str
    """A digest of the model and the prompt."""
    piece: str
    """A digest of the piece's text."""
    start: int
    end: int
    answer: JsonObject
    user: str | None
    """The digest of the user whose job paid for it, if that is known."""

    @property
    def encoded(self) -> str:
        return json.dumps(self.answer, separators=(",", ":"))


class Memory(Protocol):
    """Kept answers, which outlast the jobs' records."""

    def recall(
        self, resource_id: str, questions: Sequence[str], pieces: Sequence[str] | None, payer: Payer
    ) -> list[KeptAnswer]:
        """Return what the payer may use, newest first: on these pieces, or else on the resource."""

    def keep(
        self, resource_id: str, answers: Sequence[KeptAnswer], limit_bytes: float, payer: Payer
    ) -> None: ...

    def forget(self, share: str | None, user: str | None) -> int:
        """Delete the answers of the tenant and of the user with these digests, and return how many."""


@runtime_checkable
class Remembering(Protocol):
    memory: Memory


@runtime_checkable
class CallKeeper(Protocol):
    def keep_call(self, job_id: str, call: JsonObject, *, resource_id: str | None, project: str) -> None:
        """Keep a call for as long as the resource, or if there is none, as the project."""


def text_to_work_on(knowledge_base: KnowledgeBase, resource_id: str | None) -> Document:
    content = knowledge_base.content(resource_id) if resource_id else ""
    document = Document(content) if isinstance(content, str) else content
    if not document.text or document.text.isspace():
        raise DeclinedError("empty", "the document is empty")
    return document
