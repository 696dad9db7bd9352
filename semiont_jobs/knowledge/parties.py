"""Whom an erasure is about: a tenant or a user, with every name that their jobs have given them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple
from urllib.parse import unquote

from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotations import user_id_of
from semiont_jobs.wire import JsonObject

USER_FIELDS = ("userId", "userName", "userEmail", "userDomain")


class Asker(NamedTuple):
    """Who asked for a job, as its record, a message or one of its events has it."""

    job_id: str
    tenants: tuple[str, ...]
    """Its tenant. For an event of a release that stored none, those that it may have been."""
    user_id: str
    name: str
    email: str
    project: str | None

    @classmethod
    def of(cls, job_id: str, fields: JsonObject, project: str | None = None) -> "Asker":
        user_id, name, email = (str(fields.get(one) or "") for one in USER_FIELDS[:3])
        tenants = (fields["tenant"],) if "tenant" in fields else (project, user_id)
        return cls(job_id, tuple(map(str, filter(None, tenants))), user_id, name, email.casefold(), project)

    @property
    def names(self) -> set[str]:
        return {self.user_id, _login(self.user_id), self.name, self.email} - {""}


class Party:
    def __init__(self, tenant: str | None, user: str | None, askers: Collection[Asker] = ()) -> None:
        name = tenant or user
        if (tenant is None) == (user is None) or not (isinstance(name, str) and name.strip()):
            raise InputError("name either a tenant or a user to erase, as a string")
        self.tenant, self._user = tenant, user or ""
        given = {user, _login(user)} if user else set()
        self.user_ids = given | {*map(user_id_of, given)}
        self.user_ids |= {one.user_id for one in askers if self.owns(one)} - {""}
        own = [one for one in askers if self.owns(one)]
        others = [one for one in askers if not self.owns(one)]
        self.job_ids = {one.job_id for one in own}
        # A name that somebody else's job has too may be theirs.
        self._names = (_names_of(own) - _names_of(others)) | given
        self._projects = {one.project for one in own}
        shared = {name for one in others for name in one.tenants}
        self.tenants = {tenant} if tenant else (self._names | self.user_ids) - shared
        """The tenants that go: the one named, or those that are the user alone."""

    def owns(self, asker: Asker) -> bool:
        if self.tenant:
            return self.tenant in asker.tenants
        return self.is_named_by(asker) or asker.user_id in self.user_ids

    def is_named_by(self, asker: Asker) -> bool:
        """Return whether the user was given by this asker's address, or by its name if it has no id."""
        given = self._user
        return bool(given) and (
            given.casefold() == asker.email or (given == asker.name and not asker.user_id)
        )

    def has(self, name: str, project: str) -> bool:
        """Return whether this reviewer, or user of a token, is one of theirs in the project."""
        is_known = name in self._names or ("@" in name and name.casefold() in self._names)
        return project == self.tenant or (is_known and (not self.tenant or project in self._projects))

    def made(self, annotation: JsonObject, job_id: str | None) -> bool:
        """Return whether the annotation of this job has one of them as its creator."""
        creator = annotation.get("creator")
        is_theirs = isinstance(creator, dict) and creator.get("@id") in self.user_ids
        return is_theirs and (not self.tenant or job_id in self.job_ids)


def without_creator(annotation: JsonObject) -> JsonObject:
    """Return the annotation as a job with no user makes it. Its id stays the same."""
    return {name: value for name, value in annotation.items() if name not in ("creator", "wasAttributedTo")}


def _names_of(askers: Iterable[Asker]) -> set[str]:
    return {name for one in askers for name in one.names}


def _login(user_id: str) -> str:
    prefix = user_id_of("")
    return unquote(user_id.removeprefix(prefix)) if user_id.startswith(prefix) else user_id
