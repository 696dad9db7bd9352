"""A project's entities: listing and showing them, and a person's merges and splits."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import find_resource
from semiont_jobs.entities.corrections import parts_to_split, usage_of
from semiont_jobs.entities.grouping import Span, Usage
from semiont_jobs.entities.lists import EntityList, EntityLists
from semiont_jobs.entities.names import fold, read_name
from semiont_jobs.entities.register import Entity
from semiont_jobs.errors import InputError, NotFoundError
from semiont_jobs.readers.sentences import sentence_around
from semiont_jobs.reviews import Review, Reviews
from semiont_jobs.reviews.review import Action, new_review
from semiont_jobs.reviews.store import store
from semiont_jobs.wire import JsonObject, camel

COMPANIONS = 20
NEARBY = 200
"""Characters between the starts of two mentions that count as near each other."""
MAX_NAME_CHARACTERS = 2000
_LISTED = 20


class Appearance(NamedTuple):
    """An entity in one document."""

    resource_id: str
    name: str
    mentions: int


class Mention(NamedTuple):
    resource_id: str
    document: str
    start: int
    end: int
    quote: str
    sentence: str


class Companion(NamedTuple):
    entity: Entity
    documents: int
    """How many documents mention both entities."""
    nearby: int
    """How many mentions of the shown entity have one of this near them."""


@dataclass(frozen=True)
class Shown:
    entity: Entity
    documents: list[Appearance]
    """The documents that mention it, in the order of their names."""
    mentions: list[Mention]
    companions: list[Companion]
    """The entities that occur with it most."""

    @property
    def aliases(self) -> tuple[str, ...]:
        return self.entity.aliases

    def wire(self) -> JsonObject:
        return self.entity._asdict() | {
            "documents": [camel(one._asdict()) for one in self.documents],
            "mentions": [camel(one._asdict()) for one in self.mentions],
            "occursWith": [
                {"id": one.id, "name": one.name, "type": one.type, "documents": documents, "nearby": nearby}
                for one, documents, nearby in self.companions
            ],
        }


class Corrected(NamedTuple):
    review: Review
    entities: list[Entity]
    """What the merge or the split has made."""

    def wire(self) -> JsonObject:
        return {"review": self.review.id, "entities": [one._asdict() for one in self.entities]}


class Entities:
    """The entities in the reviewed results of a project's current documents that are not withheld."""

    def __init__(self, reviews: Reviews) -> None:
        self._reviews, self._database = reviews, reviews.database
        self._lists = EntityLists(reviews)

    def all(self, project: str = "default", type: str | None = None) -> list[Entity]:  # noqa: A002
        """List a project's entities, the most mentioned first. `type` is matched in any case."""
        entities = self._lists.current(project).entities
        return [one for one in entities if type is None or one.type.casefold() == type.casefold()]

    def of_mentions(self, resource_id: str) -> dict[Span, Entity]:
        """Map each mention's start, end and type to its entity. A superseded or withheld text has none.

        In a large project, a change to another document may take a moment to show here, though not in `all`.
        """
        listing = self._lists.recent(resource_id)
        return self._lists.mentions(listing, resource_id) if listing else {}

    def counted(self, project: str, resource_id: str | None) -> list[tuple[Entity, int]]:
        """Return a document's entities, or else the project's, with their mentions there, most first."""
        if resource_id:
            return Counter(self.of_mentions(resource_id).values()).most_common()
        return [(one, one.mentions) for one in self.all(project)]

    def show(self, project: str, name_or_id: str) -> Shown:
        listing = self._lists.current(project)
        entity = _find(listing, name_or_id)
        with self._database.reading() as connection:
            names = {one: find_resource(connection, one).name for one in listing.documents(entity)}
        documents, mentions = list[Appearance](), list[Mention]()
        shared, nearby = Counter[str](), Counter[str]()
        for resource_id in sorted(names, key=lambda one: (names[one], one)):
            found = self._lists.mentions(listing, resource_id)
            starts, ids = [span[0] for span in found], [one.id for one in found.values()]
            own = [span for span, one in found.items() if one is entity]
            name, text = names[resource_id], self._reviews.content(resource_id).text
            documents.append(Appearance(resource_id, name, len(own)))
            shared.update(set(ids) - {entity.id})
            for start, end, _ in own:
                sentence = sentence_around(text, start, end)
                mentions.append(Mention(resource_id, name, start, end, text[start:end], sentence))
                low, high = bisect_left(starts, start - NEARBY), bisect_left(starts, start + NEARBY)
                nearby.update({*ids[low:high]})
        companions = [Companion(listing.by_id[one], count, nearby[one]) for one, count in shared.items()]
        companions.sort(key=lambda one: (-one.documents, -one.nearby, -one.entity.mentions, one.entity.name))
        return Shown(entity, documents, mentions, companions[:COMPANIONS])

    def merge(
        self, project: str, names_or_ids: Sequence[str], *, by: str, review_id: str | None = None
    ) -> Corrected:
        """Make one entity of several, of any types. It is a review, and can be undone.

        With a `review_id`, a repeat changes nothing.
        """
        if made := self._made(project, review_id):
            return made
        if isinstance(names_or_ids, str) or len(names_or_ids) < 2:
            raise InputError("a merge takes two or more names or ids")
        listing = self._lists.current(project)
        entities = [*dict.fromkeys(_find(listing, one) for one in names_or_ids)]
        if len(entities) == 1:
            raise InputError(f"those are already one entity, {_described(entities[0])}")
        parts = [listing.usages(one) for one in entities]
        return self._correct(
            listing, _review("merge", by, [one.name for one in entities], parts, review_id), entities
        )

    def split(
        self,
        project: str,
        name_or_id: str,
        *,
        by: str,
        entity: str | None = None,
        review_id: str | None = None,
    ) -> Corrected:
        """Take an alias out of its entity. Given the entity's own name or id, take all its parts apart.

        `entity` says which is meant, where several have the alias. It is a review, and can be undone.
        With a `review_id`, a repeat changes nothing.
        """
        if made := self._made(project, review_id):
            return made
        listing = self._lists.current(project)
        whole = _find(listing, entity or name_or_id)
        usages, wanted = listing.usages(whole), " ".join(name_or_id.split())
        is_own_name = read_name(wanted, whole.type) == read_name(whole.name, whole.type)
        is_whole = is_own_name or wanted.lower() == whole.id
        if not parts_to_split(usages, whole.aliases, None):
            raise InputError(f"{_described(whole)} has only one name, so there is nothing to split")
        alias = next((one for one in whole.aliases if fold(one) == fold(wanted)), wanted)
        if not (parts := parts_to_split(usages, whole.aliases, None if is_whole else alias)):
            raise InputError(f"{_described(whole)} has no alias {wanted[:200]!r}")
        return self._correct(
            listing, _review("split", by, [whole.name if is_whole else alias], parts, review_id), [whole]
        )

    def _made(self, project: str, review_id: str | None) -> Corrected | None:
        """Return the merge or split of this id, if there is one, with the entities that have its parts."""
        if not (review_id and (review := self._reviews.get(review_id, project))):
            return None
        usages = {usage_of(one) for part in (review.details or {}).get("parts", ()) for one in part}
        listing = self._lists.current(project)
        return Corrected(
            review, [one for one in listing.entities if usages.intersection(listing.usages(one))]
        )

    def _correct(self, before: EntityList, review: Review, entities: list[Entity]) -> Corrected:
        """Store a merge or a split, and return what has become of the entities that it is about."""
        with self._database.writing() as connection:
            open_project(connection, before.project, may_revive=False)
            store(connection, before.project, [review])
        after = self._lists.current(before.project).by_usage
        made = {after[key] for one in entities for key in before.members[one.id][0] if key in after}
        return Corrected(review, sorted(made, key=lambda one: (-one.mentions, one.name)))


def _review(
    action: Action, by: str, names: list[str], parts: list[list[Usage]], review_id: str | None
) -> Review:
    # Through JSON, so that the review is the same before it is stored as after.
    review = new_review(action, by, details={"names": names, "parts": json.loads(json.dumps(parts))})
    return review.model_copy(update={"id": review_id or review.id})


def _find(listing: EntityList, name_or_id: str) -> Entity:
    """Find an entity by id, or else by an alias in any case, or else by one that reads as the same name."""
    wanted = " ".join(name_or_id.split())
    if not wanted or len(wanted) > MAX_NAME_CHARACTERS:
        raise InputError(f"an entity's name or id has 1 to {MAX_NAME_CHARACTERS:,} characters")
    if entity := listing.by_id.get(wanted.lower()):
        return entity
    folded = fold(wanted)
    fits = [one for one in listing.entities if folded in map(fold, one.aliases)] or [
        one
        for one in listing.entities
        if any(read_name(alias, one.type) == read_name(wanted, one.type) for alias in one.aliases)
    ]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise InputError(f"{wanted[:200]!r} fits {len(fits)} entities. Give an id: {_listed(fits)}")
    near = [one for one in listing.entities if one.has_words(wanted)]
    hint = f"Did you mean {_listed(near)}" if near else "`semiont-jobs entities list` shows them"
    raise NotFoundError(f"the project {listing.project!r} has no entity {wanted[:200]!r}. {hint}")


def _listed(entities: Sequence[Entity]) -> str:
    more = [f"and {len(entities) - _LISTED:,} more"] if len(entities) > _LISTED else []
    return "; ".join([*map(_described, entities[:_LISTED]), *more])


def _described(entity: Entity) -> str:
    return f"{entity.name[:200]} ({entity.type}, {entity.id})"
