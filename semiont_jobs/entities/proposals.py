"""What a merge, a split, a reject or a retype would store, given the entities as they are."""

import functools
from collections.abc import Mapping, Sequence

from semiont_jobs.documents.rows import check_name
from semiont_jobs.entities.corrections import parts_of, written_as
from semiont_jobs.entities.finding import described, find
from semiont_jobs.entities.lists import EntityList
from semiont_jobs.entities.register import Entity
from semiont_jobs.errors import InputError, NotFoundError
from semiont_jobs.names.grouping import Usage
from semiont_jobs.names.name import Name, alias_at, fold, read_name
from semiont_jobs.reviews import Review, Reviews
from semiont_jobs.reviews.review import new_review
from semiont_jobs.reviews.rulings import Ruling, as_stored

MAX_TYPE_CHARACTERS = 200

Seen = Mapping[str, str]
"""The `state` of each entity as a person saw it, by its id."""


class EntityChangedError(InputError):
    """An entity is no longer as the person saw it."""

    def __init__(self, changed: Mapping[str, Entity | None]) -> None:
        said = (
            f"{described(one)} is now written {'; '.join(one.aliases):.300}"
            if one
            else "an entity has been merged, split, rejected, retyped or given a fuller name"
            for one in changed.values()
        )
        super().__init__(f"nothing was stored, since {', and '.join(dict.fromkeys(said))}. Look again")
        self.changed = changed
        """What each such entity is now, by its id. None if no entity has that id any more."""


def check_seen(listing: EntityList, seen: Seen) -> None:
    now = {key: listing.by_id.get(key) for key in seen}
    if changed := {key: one for key, one in now.items() if not one or one.state != seen[key]}:
        raise EntityChangedError(changed)


def merging(listing: EntityList, names_or_ids: Sequence[str], by: str) -> Review:
    if isinstance(names_or_ids, str) or len(names_or_ids) < 2:
        raise InputError("a merge takes two or more names or ids")
    entities = [*dict.fromkeys(find(listing, one) for one in names_or_ids)]
    if len(entities) == 1:
        raise InputError(f"those are already one entity, {described(entities[0])}")
    details = {"names": [one.name for one in entities], "parts": as_stored(map(listing.usages, entities))}
    return new_review("merge", by, details=details)


def splitting(listing: EntityList, name_or_id: str, entity: str | None, by: str) -> Review:
    whole, wanted = find(listing, entity or name_or_id), " ".join(name_or_id.split())
    usages = listing.usages(whole)
    if len(parts := parts_of(usages, whole.aliases)) == 1:
        raise InputError(f"{described(whole)} has only one name, so there is nothing to split")
    alias = whole.name
    if wanted.lower() != whole.id:
        alike = (one for one in (whole.name, *whole.aliases) if fold(one) == fold(wanted))
        alias = wanted if wanted in whole.aliases else next(alike, wanted)
        parts = [written_as(usages, alias)]
        if not parts[0]:
            raise InputError(f"{described(whole)} has no alias {wanted[:200]!r}")
        if len(parts[0]) == len(usages) or (
            alias != whole.name and parts[0] == written_as(usages, whole.name)
        ):
            raise InputError(
                f"{alias[:200]!r} is only a spelling of {described(whole)}, so it cannot be split off alone"
            )
    return new_review("split", by, details={"names": [alias], "parts": as_stored(parts)})


def ruling(
    reviews: Reviews,
    listing: EntityList,
    name_or_id: str,
    entity_type: str | None,
    new_type: str | None,
    by: str,
) -> Review:
    """Return a reject, or with a `new_type` a retype."""
    entity: Entity | None
    try:
        entity = find(listing, name_or_id, entity_type)
        usages, names = listing.usages(entity), [*dict.fromkeys([entity.name, *entity.aliases])]
        # An address that is marked as one stays one, whatever its owner turns out to be.
        usages = [one for one in usages if one.name.type == one.meant.type]
    except NotFoundError:
        if not (corrected := _corrected_by_hand(reviews, listing, name_or_id, entity_type)):
            raise
        entity, (alias, name) = None, corrected
        usages, names = [Usage(name, name)], [alias]
    details = {"names": names, "type": entity.type if entity else name.type, "parts": as_stored([usages])}
    if new_type is not None:
        check_name("a type", wanted := new_type.strip(), MAX_TYPE_CHARACTERS)
        alike = (one.type for one in listing.entities if one.type.casefold() == wanted.casefold())
        details["newType"] = next(alike, wanted)
        if all(usage.name.type.casefold() == wanted.casefold() for usage in usages):
            raise InputError(f"{names[0]:.200} has that type already")
    review = new_review("reject-name" if new_type is None else "retype-name", by, details=details)
    others = (usage for one in listing.entities if one is not entity for usage in listing.usages(one))
    [spared] = as_stored([filter(Ruling(review).covers, others)])
    return review.model_copy(update={"details": details | {"spared": spared}})


def _corrected_by_hand(
    reviews: Reviews, listing: EntityList, words: str, entity_type: str | None
) -> tuple[str, Name] | None:
    """Find a name that is no entity's any more, because people have rejected or changed each mention."""
    wanted, content = fold(words).split(), functools.lru_cache(4)(reviews.content)
    for review in reversed(reviews.all(listing.project) if entity_type else ()):
        if review.old and review.resource_id in listing.stamps and not review.undone_at:
            old = review.old.marked
            if old.is_entity and old.label.casefold() == str(entity_type).strip().casefold():
                text = content(review.resource_id).text
                if fold(text[old.start : old.end]).split() == wanted:
                    alias = alias_at(text, old.start, old.end, old.label)
                    return alias, read_name(alias, old.label)
    return None
