"""What a document's reviews amount to: which decisions stand, and which are disputed or outdated."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.reviews.review import Definitions, Key, Review, Snapshot
from semiont_jobs.wire import JsonObject


class Vote(NamedTuple):
    """What a review says of one span with one type: the mark that belongs there, or None."""

    position: int
    review: Review
    mark: Snapshot | None


View = dict[Key, Vote]


def votes_of(review: Review, position: int = 0) -> View:
    old = {review.old.key: Vote(position, review, None)} if review.old else {}
    return old | ({review.new.key: Vote(position, review, review.new)} if review.new else {})


def _marks(view: View) -> dict[Key, dict[str, str]]:
    return {key: vote.mark.values for key, vote in view.items() if vote.mark}


def _differ(one: View, other: View) -> bool:
    """Return whether two views differ on a span, or have put different things in its place."""
    ours, theirs, shared = _marks(one), _marks(other), one.keys() & other.keys()
    return any(ours.get(key) != theirs.get(key) or (key not in ours and ours != theirs) for key in shared)


class _Thread:
    """The reviews of one mark, through all the spans and types that anybody has given it."""

    def __init__(self) -> None:
        self.views: dict[str, View] = {}
        """Each person's last word, unless it was replaced. The first person's stands."""
        self.voters: set[str] = set()

    def take(self, review: Review, votes: View) -> None:
        by = review.by
        self.voters.add(by)
        if review.replaces or review.version == 1:
            first = self.outcome()[0] | votes
            agreeing = {one: view for one, view in self.views.items() if not _differ(first, view)}
            agreeing.pop(by, None)
            self.views = {by: first} | agreeing
        else:
            self.views.setdefault(by, {}).update(votes)

    def outcome(self) -> tuple[View, list[View]]:
        """Return what stands, and the views that differ from it."""
        stands, differing = View(), []
        for view in self.views.values():
            if stands and _differ(stands, view):
                differing.append(view)
            else:
                stands = view | stands
        return stands, differing


class Decisions:
    """The outcome of a document's reviews, which are given oldest first and without the undone ones.

    Where people differ on a mark, whoever came first holds it, until a review `replaces` that.
    `definitions` are those of the document's current results.
    """

    def __init__(
        self, reviews: Iterable[Review], definitions: Definitions | None = None, unfit: Iterable[Review] = ()
    ) -> None:
        self.reviews, self.definitions = [*reviews], definitions or {}
        self.unfit = [*unfit]
        """Further reviews, which do not count: each gave a field a value that it can no longer hold."""
        self.latest: dict[Key, Review] = {}
        """The review that stands for each mark."""
        self.confirmed: dict[Key, Snapshot] = {}
        """What stands as accepted, added or changed to."""
        self.disputed: dict[Key, list[Review]] = {}
        """The reviews that differ from the one that stands."""
        self.last: dict[Key, Review] = {}
        """The newest review of each mark, whether it stands, agrees or differs."""
        self._positions = {one.id: at for at, one in enumerate(self.reviews)}
        self._dones = [one for one in self.reviews if one.action == "done"]
        votes = [{} if one.is_ruling else votes_of(one, at) for at, one in enumerate(self.reviews)]
        self._threads = _threads(votes)
        for review, own in zip(self.reviews, votes, strict=True):
            if own:
                self._take(review, own)
            elif review.is_ruling:
                # A ruling is nobody's view of one mark: any such view outranks it, with no dispute.
                self.last |= dict.fromkeys(ruled := votes_of(review), review)
                self._settle(ruled, [])
        for thread in dict.fromkeys(self._threads.values()):
            self._settle(*thread.outcome())
        self._mentions: defaultdict[str, list[Key]] = defaultdict(list)
        self._longest = 0
        for key in sorted(key for key, one in self.confirmed.items() if one.marked.is_entity):
            self._mentions[key.label].append(key)
            self._longest = max(self._longest, key.end - key.start)
        self._values: defaultdict[tuple[str, str], list[Key]] = defaultdict(list)
        for key, review in self.latest.items():
            if key.note and review.snapshots[0].marked.is_field:
                self._values[key[2:]].append(key)

    def _take(self, review: Review, votes: View) -> None:
        thread = self._threads[next(iter(votes))]
        self.last |= dict.fromkeys(votes, review)
        # Those who finished without this mention have said that it is none. Who finished first comes first.
        for done in self._dones if review.against else ():
            if done.by == review.by:
                thread.views.setdefault(done.by, {})
            elif done.id in (review.against or ()) and done.by not in thread.voters:
                fields = {"action": "reject", "old": review.new, "resource_id": review.resource_id}
                lack = done.model_copy(update=fields)
                thread.voters.add(done.by)
                thread.views[done.by] = votes_of(lack, self._positions[done.id])
        thread.take(review, votes)

    def _settle(self, stands: View, differing: list[View]) -> None:
        said = {
            vote.position: vote.review
            for view in differing
            for vote in [one for one in view.values() if one.mark] or [*view.values()][-1:]
        }
        newest = max((vote.position for view in differing for vote in view.values()), default=0)
        for key, vote in stands.items():
            self.latest[key] = vote.review
            self.confirmed.pop(key, None)
            if vote.mark:
                self.confirmed[key] = vote.mark
            if said:
                self.disputed[key] = [said[at] for at in sorted(said)]
                self.last[key] = self.reviews[max(newest, self._positions[self.last[key].id])]

    def hides(self, key: Key) -> bool:
        """Return whether a person decided on a model's mark, or on the same mention with other ends."""
        if key in self.latest:
            return True
        mentions = self._mentions.get(key.label, [])
        low, high = (bisect_left(mentions, (at,)) for at in (key.start - self._longest, key.end))
        return any(
            one.end > key.start and (key.start, key.end) not in (self.latest[one].beside or ())
            for one in mentions[low:high]
        )

    def hides_mark(self, marked: Marked) -> bool:
        """Like `hides`. A decision on a field's value also holds for a longer or shorter quote of it."""
        key = Key.of(marked)
        if key in self.latest or not marked.is_field:
            return self.hides(key)
        return any(one.start < key.end and key.start < one.end for one in self._values.get(key[2:], ()))

    def voters(self, key: Key) -> set[str]:
        """Return everybody who has reviewed the mark, under any of its spans and types."""
        return self._threads[key].voters if key in self._threads else set()

    def view(self, by: str, key: Key) -> View:
        """Return the person's last word on the mark, unless it was replaced."""
        return self._threads[key].views.get(by, {}) if key in self._threads else {}

    def are_one(self, keys: Iterable[Key]) -> set[Key]:
        """Return all the spans and types that these marks have had."""
        threads = {self._threads[key] for key in keys if key in self._threads}
        return {key for key, thread in self._threads.items() if thread in threads}

    def is_contested(self, review: Review) -> bool:
        """Return whether a new review meets a dispute, or differs from another person's that stands."""
        return any(
            key in self.disputed
            or (self.voters(key) - {review.by} and (key not in self.latest or not self._stands(key, vote)))
            for key, vote in votes_of(review).items()
        )

    def _stands(self, key: Key, vote: Vote) -> bool:
        stands = self.confirmed.get(key)
        return (stands and stands.values) == (vote.mark and vote.mark.values)

    def is_outdated(self, review: Review) -> bool:
        """Return whether it was made under an earlier definition, and nobody has finished under today's."""
        if not (changed := review.changed_types(self.definitions)):
            return False
        if review.snapshots:
            changed &= {one.key.label for one in review.snapshots}
        later = [one for one in self._dones if self._positions[one.id] > self._positions[review.id]]
        return not all(any(one.covers(label, self.definitions) for one in later) for label in changed)

    def summary(self, key: Key) -> JsonObject:
        """Return what an annotation's field `review` says of the mark."""
        review = self.latest[key]
        summary = review.summary()
        if self.last[key].id != review.id:
            summary["last"] = self.last[key].id
        if key in self.disputed:
            summary["disputed"] = [one.summary() | _given(one) for one in self.disputed[key]]
        if self.is_outdated(review):
            summary["outdated"] = True
        return summary


def _given(review: Review) -> JsonObject:
    if not (new := review.new):
        return {}
    attributes = {"attributes": new.marked.attributes} if new.values else {}
    value = {"value": new.marked.note} if new.marked.is_field else {}
    return {"type": new.marked.label, "start": new.start, "end": new.end} | value | attributes


def _threads(votes: Iterable[View]) -> dict[Key, _Thread]:
    """Give one thread to all the keys that changes link."""
    groups: dict[Key, list[Key]] = {}
    for view in filter(None, votes):
        first, *others = sorted((groups.setdefault(key, [key]) for key in view), key=len, reverse=True)
        for other in others:
            if other is not first:
                first += other
                groups |= dict.fromkeys(other, first)
    threads = defaultdict[Key, _Thread](_Thread)
    return {key: threads[group[0]] for key, group in groups.items()}
