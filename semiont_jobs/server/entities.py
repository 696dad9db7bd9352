"""A project's entities, and people's corrections of them."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from pydantic import Field

from semiont_jobs.entities import Entity
from semiont_jobs.entities.store import Guards
from semiont_jobs.server.access import Caller
from semiont_jobs.server.bodies import Json, LimitOrAll, Offset, json_body, paged, response_model, takes
from semiont_jobs.server.idempotency import TurnId
from semiont_jobs.server.problems import documented
from semiont_jobs.wire import JsonObject, WireModel

router = APIRouter()

EntityFacts: Any = response_model("Entity", Entity)
_PROBLEMS = documented(400, 409, 413)


class Correction(WireModel, extra="forbid"):
    seen: dict[str, str] | None = Field(
        None,
        max_length=100,
        description="The `state` of each entity as it was seen, by id. If one differs, the answer is 409.",
    )

    def guards(self, turn_id: str | None) -> Guards:
        return {"seen": self.seen, "review_id": turn_id and f"rev-{turn_id}"}


class Merge(Correction):
    names: list[str] = Field(min_length=2, max_length=100, description="Names or ids.")


class Split(Correction):
    name: str = Field(description="The name to take off, or the entity's id to take all of it apart.")
    entity: str | None = Field(None, description="Which entity, where several have the alias.")


class Reject(Correction):
    name: str = Field(description="An alias or an id.")
    type: str | None = Field(None, description="The entity's type, where several have the alias.")


class Retype(Reject):
    new_type: str


class Regrouped(WireModel):
    review: str
    entities: list[EntityFacts]


class Ruled(WireModel):
    id: str = Field(description="The review, by which it is undone.")
    review: str = Field(description="The same, as a merge gives it.")
    name: str
    aliases: list[str] = Field(description="The names that it covers.")
    type: str
    new_type: str | None
    mentions: int
    documents: int
    decided: int = Field(description="Mentions that stay, because somebody has decided on them.")


@router.get("/entities", response_model=list[EntityFacts])
def list_entities(
    request: Request,
    access: Caller,
    entity_type: Annotated[str | None, Query(alias="type")] = None,
    limit: LimitOrAll = None,
    offset: Offset = 0,
) -> Json:
    """The most mentioned first."""
    found = access.library.entities.all(access.project, entity_type)
    return paged(request, found, offset, limit or len(found), lambda one: one._asdict())


@router.post("/entities/merge", response_model=Regrouped, responses=_PROBLEMS, openapi_extra=takes("Merge"))
def merge_entities(access: Caller, given: Annotated[Merge, json_body(Merge)], turn_id: TurnId) -> Json:
    made = access.library.entities.merge(access.project, given.names, by=access.user, **given.guards(turn_id))
    return Json(made.wire())


@router.post("/entities/split", response_model=Regrouped, responses=_PROBLEMS, openapi_extra=takes("Split"))
def split_entity(access: Caller, given: Annotated[Split, json_body(Split)], turn_id: TurnId) -> Json:
    made = access.library.entities.split(
        access.project, given.name, by=access.user, entity=given.entity, **given.guards(turn_id)
    )
    return Json(made.wire())


@router.post("/entities/reject", response_model=Ruled, responses=_PROBLEMS, openapi_extra=takes("Reject"))
def reject_entity(access: Caller, given: Annotated[Reject, json_body(Reject)], turn_id: TurnId) -> Json:
    """Reject each mention that nobody has decided on, in later documents too."""
    made = access.library.entities.reject(
        access.project, given.name, by=access.user, type=given.type, **given.guards(turn_id)
    )
    return Json(made.wire())


@router.post("/entities/retype", response_model=Ruled, responses=_PROBLEMS, openapi_extra=takes("Retype"))
def retype_entity(access: Caller, given: Annotated[Retype, json_body(Retype)], turn_id: TurnId) -> Json:
    """Give another type to each mention that nobody has decided on, in later documents too."""
    made = access.library.entities.retype(
        access.project, given.name, given.new_type, by=access.user, type=given.type, **given.guards(turn_id)
    )
    return Json(made.wire())


@router.get("/entities/{entityId}", response_model=JsonObject)
def get_entity(access: Caller, entity_id: Annotated[str, Path(alias="entityId")]) -> Json:
    """Its aliases, its documents, each mention in its sentence, what occurs with it, and its `state`."""
    return Json(access.library.entities.show(access.project, entity_id).wire())
