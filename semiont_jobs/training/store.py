"""Keeping the versions of trained models, and finding the one that a name stands for."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa

from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.errors import InputError, NotFoundError
from semiont_jobs.jobs.types.training import TrainResult
from semiont_jobs.model_name import TRAINED, TRAINED_FORM, ModelName, Weights
from semiont_jobs.training.tables import PURGED, trained_models
from semiont_jobs.wire import JsonObject

_models = trained_models.c
_KEY = "project", "name", "version"
_VERSIONS = (
    sa.select(*_models[*_KEY, "created", "maker", "stamp", "digest", "result"])
    .where(_models.digest.is_not(None))
    .order_by(*_models[_KEY])
)


@dataclass(frozen=True)
class TrainedModel:
    """One version of a trained model."""

    project: str
    name: str
    version: int
    created: datetime
    maker: str
    stamp: str
    digest: str
    result: JsonObject
    """That of the job which trained it."""

    def named_in(self, project: str) -> ModelName:
        """Return the name by which the jobs of a project know this version, and no other."""
        whose = "" if project == self.project else f"/{self.project}"
        return ModelName(TRAINED, f"{self.name}@{self.version}{whose}")

    def wire(self) -> JsonObject:
        facts = {"name": self.name, "version": self.version, "project": self.project}
        scores = {name: value for name, value in self.result.items() if name != "kind"}
        return facts | {"created": self.created.isoformat()} | scores


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


class TrainedModels:
    """Names are written `NAME[@VERSION][/PROJECT]`, with or without `trained:`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def list(self, project: str | None = "default") -> list[TrainedModel]:
        """Return the newest version of each of a project's models, or with None of every project's."""
        rows = self._database.rows(_VERSIONS if project is None else _VERSIONS.filter_by(project=project))
        return [*{(row.project, row.name): TrainedModel(*row) for row in rows}.values()]

    def versions(self, name: str, project: str) -> tuple[TrainedModel, ...]:
        """Return the versions that the project has of a name, oldest first."""
        rows = self._database.rows(_VERSIONS.filter_by(project=project, name=name))
        return tuple(TrainedModel(*row) for row in rows)

    def get(self, name: str, project: str = "default", *, anywhere: bool = False) -> TrainedModel:
        """Return the named version, or else the newest. With `anywhere`, it may be another project's."""
        bare, number, whose = _parts(name)
        is_open = anywhere and whose is None
        query = sa.select(*_models[_KEY], _models.digest).filter_by(name=bare)
        # Looking for a model makes no library.
        rows = self._database.rows(query) if (has_library := self._database.exists()) and is_open else ()
        # A job that is pinned to a deleted version must not get another project's of that number.
        has_own = any(row.project == project and (row.digest or number) for row in rows)
        owners = sorted({row.project for row in rows if row.digest}) if not has_own else []
        if len(owners) > 1:
            forms = " or ".join(f"trained:{bare}{f'@{number}' if number else ''}/{one}" for one in owners[:5])
            raise InputError(f"several projects have a trained model {bare!r}. Write {forms}")
        owner = next(iter(owners), whose or project)
        versions = self.versions(bare, owner) if has_library and (anywhere or owner == project) else ()
        if found := [one for one in versions if number in (None, one.version)]:
            return found[-1]
        if versions:
            raise NotFoundError(
                f"trained:{bare} has no version {number}; its newest is {versions[-1].version}"
            )
        if not anywhere:
            raise NotFoundError(f"this project has no trained model {name.removeprefix('trained:')[:80]!r}")
        others = self.list(project) if has_library else ()
        alike = (
            f"Did you mean {one.name!r}?"
            for one in others
            if bare != one.name and bare.lower() == one.name.lower()
        )
        hint = next(alike, "`semiont-jobs trained list` shows those that there are")
        raise NotFoundError(f"there is no trained model {name.removeprefix('trained:')[:80]!r}. {hint}")

    def pin(self, model: ModelName, project: str, *, anywhere: bool = True) -> ModelName:
        """Return a trained model's name with its version and its weights. Any other model stays as it is."""
        if not model.is_trained:
            return model
        found = self.get(model.name, project, anywhere=anywhere)
        return replace(found.named_in(project), weights=Weights(found.digest, partial(self._data, found)))

    def learned_from(self, model: str, project: str) -> frozenset[str]:
        """Return the `text_digest` of each text that a model was trained on. Raises if it is deleted."""
        if not model.startswith(f"{TRAINED}:"):
            return frozenset()
        found = self.get(model, project, anywhere=True)
        rows = self._database.rows(sa.select(_models.texts).filter_by(**_key_of(found)))
        return frozenset(one for row in rows for one in row.texts or ())

    def add(
        self,
        name: str,
        project: str,
        result: TrainResult,
        data: bytes,
        texts: Collection[str],
        *,
        maker: str,
        stamp: str,
    ) -> TrainedModel:
        """Store the next version, unless the newest has this `stamp`, or any has this `maker`."""
        with self._database.writing() as connection:
            open_project(connection, project, may_revive=False)
            rows = connection.execute(_VERSIONS.filter_by(project=project, name=name))
            if known := already_made([TrainedModel(*row) for row in rows], maker, stamp):
                return known
            own = _models.project == project, _models.name.in_([name, PURGED])
            number = 1 + (connection.scalar(sa.select(sa.func.max(_models.version)).where(*own)) or 0)
            made = TrainedModel(
                *(project, name, number, datetime.now(UTC), maker, stamp),
                digest=hashlib.sha256(data).hexdigest(),
                result=result.wire() | {"model": f"{TRAINED}:{name}@{number}"},
            )
            connection.execute(trained_models.insert(), vars(made) | {"texts": sorted(texts), "data": data})
        return made

    def delete(self, name: str, project: str = "default", *, anywhere: bool = False) -> TrainedModel:
        """Delete the named version, or else all of them, and return the newest of those. Their marks stay."""
        found = self.get(name, project, anywhere=anywhere)
        which = _key_of(found) if _parts(name)[1] else {"project": found.project, "name": found.name}
        nothing = {column.name: None for column in _models if column.name not in _KEY}
        with self._database.writing() as connection:
            connection.execute(trained_models.update().filter_by(**which).values(nothing))
        return found

    def _data(self, model: TrainedModel) -> bytes:
        query = sa.select(_models.data).filter_by(**_key_of(model), digest=model.digest)
        for row in self._database.rows(query):
            return bytes(row.data)
        raise NotFoundError(f"{model.named_in(model.project)} has been deleted")


def already_made(versions: Collection[TrainedModel], maker: str, stamp: str) -> TrainedModel | None:
    """Return the version that this job made, or else the newest if it was taught the same."""
    own = [one for one in versions if one.maker == maker]
    return next(iter(own or [one for one in [*versions][-1:] if one.stamp == stamp]), None)


def _parts(name: str) -> tuple[str, int | None, str | None]:
    if not (parts := re.fullmatch(TRAINED_FORM, name.removeprefix(f"{TRAINED}:"))):
        return PURGED, None, None
    return parts[1], int(parts[2]) if parts[2] else None, parts[3]


def _key_of(model: TrainedModel) -> JsonObject:
    return {name: getattr(model, name) for name in _KEY}
