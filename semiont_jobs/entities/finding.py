"""Which entity a person means by a name or an id."""

from collections.abc import Sequence

from semiont_jobs.entities.lists import EntityList
from semiont_jobs.entities.register import Entity
from semiont_jobs.errors import InputError, NotFoundError
from semiont_jobs.names.name import fold, read_name

MAX_NAME_CHARACTERS = 2000
_LISTED = 20


def find(listing: EntityList, name_or_id: str, entity_type: str | None = None) -> Entity:
    """Find an entity by id, or else by an alias in any case, or else by one that reads as the same name."""
    wanted = " ".join(name_or_id.split())
    if not wanted or len(wanted) > MAX_NAME_CHARACTERS:
        raise InputError(f"an entity's name or id has 1 to {MAX_NAME_CHARACTERS:,} characters")
    kind, folded = entity_type and entity_type.strip().casefold(), fold(wanted)
    if (entity := listing.by_id.get(wanted.lower())) and kind in (None, entity.type.casefold()):
        return entity
    entities = [one for one in listing.entities if kind in (None, one.type.casefold())]
    fits = [one for one in entities if folded in map(fold, one.aliases)] or [
        one
        for one in entities
        if any(read_name(alias, one.type) == read_name(wanted, one.type) for alias in one.aliases)
    ]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise InputError(f"{wanted[:200]!r} fits {len(fits)} entities. Give an id: {_listed(fits)}")
    near = [one for one in listing.entities if one is entity or one.has_words(wanted)]
    hint = f"Did you mean {_listed(near)}" if near else "`semiont-jobs entities list` shows them"
    of_type = "" if entity_type is None else f" of the type {entity_type[:200]!r}"
    raise NotFoundError(f"the project {listing.project!r} has no entity {wanted[:200]!r}{of_type}. {hint}")


def _listed(entities: Sequence[Entity]) -> str:
    more = [f"and {len(entities) - _LISTED:,} more"] if len(entities) > _LISTED else []
    return "; ".join([*map(described, entities[:_LISTED]), *more])


def described(entity: Entity) -> str:
    return f"{entity.name[:200]} ({entity.type}, {entity.id})"
