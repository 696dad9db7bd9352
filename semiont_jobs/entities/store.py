"""A project's entities: listing and showing them, and a person's corrections."""

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict, Unpack

from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import find_resource
from semiont_jobs.entities.excerpts import in_sentences
from semiont_jobs.entities.finding import find
from semiont_jobs.entities.lists import EntityList, EntityLists
from semiont_jobs.entities.proposals import Seen, check_seen, merging, ruling, splitting
from semiont_jobs.entities.register import Entity
from semiont_jobs.names.grouping import Span
from semiont_jobs.readers.sentences import sentence_around
from semiont_jobs.reviews import Review, Reviews
from semiont_jobs.reviews.rulings import Ruling
from semiont_jobs.reviews.stamps import corrections_stamp
from semiont_jobs.reviews.store import corrections, store
from semiont_jobs.wire import JsonObject, camel

COMPANIONS = 20
NEARBY = 200
"""Characters between the starts of two mentions that count as near each other."""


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
    shared: Mapping[str, list[Mention]]
    """By another entity's id: this one's first mention in each sentence that has both."""

    @property
    def aliases(self) -> tuple[str, ...]:
        return self.entity.aliases

    def wire(self) -> JsonObject:
        return self.entity._asdict() | {
            "state": self.entity.state,
            "documents": [camel(one._asdict()) for one in self.documents],
            "mentions": [camel(one._asdict()) for one in self.mentions],
            "occursWith": [
                {"id": one.id, "name": one.name, "type": one.type, "documents": documents, "nearby": nearby}
                | {"sentences": len(self.shared.get(one.id, ()))}
                for one, documents, nearby in self.companions
            ],
        }


class Corrected(NamedTuple):
    review: Review
    entities: list[Entity]
    """What the merge or the split has made."""

    def wire(self) -> JsonObject:
        return {"review": self.review.id, "entities": [one._asdict() for one in self.entities]}


class Ruled(NamedTuple):
    review: Review
    mentions: int
    """How many it has rejected or retyped."""
    documents: int
    decided: int
    """How many mentions stay as they are, because somebody has decided on them."""

    def wire(self) -> JsonObject:
        details = self.review.details or {}
        return (
            {"id": self.review.id, "review": self.review.id, "name": next(iter(details["names"]), "")}
            | {"aliases": details["names"], "type": details["type"], "newType": details.get("newType")}
            | {"mentions": self.mentions, "documents": self.documents, "decided": self.decided}
        )


class Guards(TypedDict, total=False):
    """What any correction may be given."""

    seen: Seen | None
    """If one of these entities has changed, it raises `EntityChangedError`."""
    review_id: str | None
    """With this, a repeat changes nothing."""


class Entities:
    """The entities in the reviewed results of a project's current documents that are not withheld.

    Each correction is a review, and can be undone.
    """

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
        entity = find(listing, name_or_id)
        with self._database.reading() as connection:
            names = {one: find_resource(connection, one).name for one in listing.documents(entity)}
        documents, mentions = list[Appearance](), list[Mention]()
        shared, nearby = Counter[str](), Counter[str]()
        together = defaultdict[str, list[Mention]](list)
        for resource_id in sorted(names, key=lambda one: (names[one], one)):
            found = self._lists.mentions(listing, resource_id)
            starts, ids = [span[0] for span in found], [one.id for one in found.values()]
            own = [span for span, one in found.items() if one is entity]
            name, text = names[resource_id], self._reviews.content(resource_id).text
            documents.append(Appearance(resource_id, name, len(own)))
            shared.update(set(ids) - {entity.id})
            beside = in_sentences(text, (span[:2] for span in own), starts, ids)
            for (start, end, _), others in zip(own, beside, strict=True):
                sentence = sentence_around(text, start, end)
                mentions.append(Mention(resource_id, name, start, end, text[start:end], sentence))
                for other in others - {entity.id}:
                    together[other].append(mentions[-1])
                low, high = bisect_left(starts, start - NEARBY), bisect_left(starts, start + NEARBY)
                nearby.update({*ids[low:high]})
        companions = [Companion(listing.by_id[one], count, nearby[one]) for one, count in shared.items()]
        companions.sort(key=lambda one: (-one.documents, -one.nearby, -one.entity.mentions, one.entity.name))
        return Shown(entity, documents, mentions, companions[:COMPANIONS], dict(together))

    def beside(self, project: str, shown: Shown, other_id: str) -> tuple[Entity, list[Mention]]:
        """Return another entity, and the shown one's mentions in their shared sentences or else documents."""
        listing = self._lists.current(project)
        documents = {*listing.documents(other := find(listing, other_id))}
        return other, shown.shared.get(other.id) or [
            one for one in shown.mentions if one.resource_id in documents
        ]

    def corrections(self, project: str) -> list[Review]:
        """List the merges, splits, rejects and retypes that are not undone, the latest first."""
        with self._database.reading() as connection:
            return corrections(connection, project)[::-1]

    def merge(
        self, project: str, names_or_ids: Sequence[str], *, by: str, **guards: Unpack[Guards]
    ) -> Corrected:
        """Make one entity of several, of any types."""
        return self._correct(project, lambda now: merging(now, names_or_ids, by), guards)

    def split(
        self, project: str, name_or_id: str, *, by: str, entity: str | None = None, **guards: Unpack[Guards]
    ) -> Corrected:
        """Take a name out of its entity. Given the entity's id, take all its parts apart.

        `entity` says which is meant, where several have the name.
        """
        return self._correct(project, lambda now: splitting(now, name_or_id, entity, by), guards)

    def reject(
        self,
        project: str,
        name_or_id: str,
        *,
        by: str,
        type: str | None = None,  # noqa: A002
        **guards: Unpack[Guards],
    ) -> Ruled:
        """Reject an entity's mentions that nobody has decided on, in later documents too."""
        return self._rule(project, lambda now: ruling(self._reviews, now, name_or_id, type, None, by), guards)

    def retype(
        self,
        project: str,
        name_or_id: str,
        new_type: str,
        *,
        by: str,
        type: str | None = None,  # noqa: A002
        **guards: Unpack[Guards],
    ) -> Ruled:
        """Give another type to an entity's mentions that nobody has decided on, in later documents too."""
        return self._rule(
            project, lambda now: ruling(self._reviews, now, name_or_id, type, new_type, by), guards
        )

    def _correct(self, project: str, propose: Callable[[EntityList], Review], guards: Guards) -> Corrected:
        review, before = self._store(project, propose, guards)
        keys = (json.dumps(usage) for part in (review.details or {})["parts"] for usage in part)
        about = {before.by_usage[key].id for key in keys if key in before.by_usage}
        after = self._lists.current(project).by_usage
        made = {after[key] for one in about for key in before.members[one][0] if key in after}
        return Corrected(review, sorted(made, key=lambda one: (-one.mentions, one.name)))

    def _rule(self, project: str, propose: Callable[[EntityList], Review], guards: Guards) -> Ruled:
        review, _ = self._store(project, propose, guards)
        made, listing = Ruling(review), self._lists.current(project)
        covered, left = Counter[str](), 0
        for resource_id, mentions in self._lists.under(listing, made):
            reviewed = self._reviews.apply(resource_id, targets=False)
            marks = (one for one in (*reviewed.marks, *reviewed.rejected) if one.decision)
            covered.update(resource_id for one in marks if one.gist["review"]["id"] == review.id)
            left += mentions
        return Ruled(review, covered.total(), len(covered), left)

    def _store(
        self, project: str, propose: Callable[[EntityList], Review], guards: Guards
    ) -> tuple[Review, EntityList]:
        """Store a correction, and return it with the entities as they were before it."""
        review_id = guards.get("review_id")
        while not (review_id and (review := self._reviews.get(review_id, project))):
            listing = self._lists.current(project)
            check_seen(listing, guards.get("seen") or {})
            review = propose(listing)
            review = review.model_copy(update={"id": review_id or review.id})
            with self._database.writing() as connection:
                open_project(connection, project, may_revive=False)
                # If another correction came first, this one is judged again by what that has left.
                if corrections_stamp(connection, project) == listing.corrections:
                    store(connection, project, [review])
                    return review, listing
        return review, self._lists.current(project)
