"""The kept answers of a knowledge base that keeps none itself, and who may use an answer."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from semiont_jobs.jobs.states import SubmittedMetadata

ROW_BYTES = 300
"""What a row takes beside its answer, with its index entries."""


def name_digest(name: str | None) -> str:
    """Return what is stored in place of a tenant's or a user's name, which may be an address."""
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32] if name else ""


class Payer(NamedTuple):
    """The digests of the tenant and the user that a job names. Either may be empty."""

    tenant: str
    user: str

    @classmethod
    def of(cls, metadata: SubmittedMetadata) -> Self:
        return cls(name_digest(metadata.tenant), name_digest(metadata.user_id))

    @property
    def share(self) -> str:
        return self.tenant or self.user

    def shares_with(self, tenant: str, project: str) -> bool:
        """Return whether it may use a tenant's answers in a project of the library.

        Commands and the server give the project as the tenant, which is the same as naming none.
        """
        return tenant == self.tenant or {tenant, self.tenant} == {"", name_digest(project)}


class StoredAnswer(NamedTuple):
    share: str
    user: str
    answer: str


class Answers(Protocol):
    """The answers in one store. Every method may raise `StoreUnavailableError`."""

    def read(self, keys: Sequence[str]) -> list[StoredAnswer | None]: ...

    def put(self, answers: Mapping[str, StoredAnswer], limit_bytes: float) -> None:
        """Store answers by their keys, unless the store is short of room, and evict the oldest."""

    def forget(self, share: str | None, user: str | None) -> int:
        """Delete the answers that have either digest, and return how many."""

    def make_room(self, is_short: Callable[[], object]) -> None:
        """Evict the oldest answers for as long as `is_short`, if they take room that jobs need."""
