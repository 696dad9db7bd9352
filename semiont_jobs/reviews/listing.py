"""Reviews as users are shown them, with the words that they are about."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import Field

from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import DeclinedError
from semiont_jobs.reviews.outcome import Decisions
from semiont_jobs.reviews.review import CORRECTIONS, Action, Review, Snapshot
from semiont_jobs.reviews.store import Reviews, Stored
from semiont_jobs.wire import JsonObject, WireModel

HEADINGS = ("Review", "At (UTC)", "By", "Action", "Document", "Mark")
_DETAILS = ("names", "type", "newType")
PARTS_SHOWN = 20


class ReviewedMark(WireModel, extra="allow"):
    annotation_id: str | None
    start: int
    end: int
    type: str
    value: str | None = Field(None, description="The value, if the type is a field.")


class ListedReview(WireModel, extra="allow"):
    id: str
    action: Action
    by: str
    at: str
    old: ReviewedMark | None = None
    new: ReviewedMark | None = None
    undone_at: str | None = None
    disputed: bool | None = Field(None, description="Whether people differ on its mark.")
    outdated: bool | None = Field(None, description="Whether it was made under an earlier definition.")
    is_new: bool | None = Field(None, description="In the reply to a decision: whether that stored it.")
    parts: list["ListedReview"] | None = Field(
        None, description=f"In a history: up to {PARTS_SHOWN} of them."
    )
    part_count: int | None = None


class Decided(WireModel):
    id: str = Field(description="The review that undoes them all.")
    reviews: list[ListedReview]
    state: str = Field(description="The document's state now, for `seen`.")
    state_before: str = Field(
        description="If this is not the state that you saw, something else has changed too."
    )


def listed(review: Review, text: str | None = None) -> JsonObject:
    """Return a review in the shape of `ListedReview`. With its document's text, a mark has its quote."""

    def mark(snapshot: Snapshot) -> JsonObject:
        marked = snapshot.marked
        return (
            {"annotationId": marked.annotation.get("id"), "start": marked.start, "end": marked.end}
            | {"type": marked.label}
            | ({"value": marked.note} if marked.is_field else {})
            | ({"quote": text[marked.start : marked.end]} if text else {})
            | ({"attributes": marked.attributes} if marked.attributes else {})
        )

    hidden = {"version", "old", "new", "beside", "details", "against", "definitions", "saw_others"}
    shown = review.model_dump(mode="json", exclude_none=True, exclude=hidden)
    if review.action in CORRECTIONS and review.details:
        shown["details"] = {key: review.details[key] for key in _DETAILS if key in review.details}
    return shown | {name: mark(one) for name, one in (("old", review.old), ("new", review.new)) if one}


def listed_stored(stored: Stored, text: str | None = None) -> list[JsonObject]:
    return [
        listed(one, text)
        | {"isNew": stored.is_new}
        | ({"disputed": True} if one.id in stored.disputed else {})
        for one in stored.reviews
    ]


def flags_in(decisions: Decisions) -> dict[str, JsonObject]:
    """Return, by id, which of a document's reviews are `disputed` and which `outdated`."""
    flags = defaultdict[str, JsonObject](dict)
    for key, differing in decisions.disputed.items():
        for one in decisions.latest[key], *differing:
            flags[one.id]["disputed"] = True
    for one in *filter(decisions.is_outdated, decisions.reviews), *decisions.unfit:
        flags[one.id]["outdated"] = True
    return flags


def disputes_warning(count: int) -> str:
    return (
        f"disputed marks, where the first decision stands: {count:,}. `reviews list --disputed` shows them. "
        "Decide them in the review page, or with `import --replace`"
    )


def history(reviews: Reviews, resource: Resource) -> list[list[Review]]:
    """Return each decision with its parts, newest first. Those that moved here are included."""
    moved = [one for one in reviews.moved(resource.id)[0].values() if one.action != "done"]
    found = sorted([*moved, *reviews.all(resource.project, resource.id)], key=lambda one: one.at)
    ids, decisions = {one.id for one in found}, defaultdict[str, list[Review]](list)
    for one in sorted(found, key=lambda one: one.part_of is not None):
        decisions[one.part_of if one.part_of and one.part_of in ids else one.id].append(one)
    return sorted(decisions.values(), key=lambda one: one[0].at)[::-1]


def list_reviews(
    reviews: Reviews, project: str, resources: Sequence[Resource], *, with_corrections: bool
) -> list[JsonObject]:
    """List the reviews of these resources, oldest first. Those of a withheld one are left out."""
    names = {one.id: one.name for one in resources if not one.is_withheld}
    every, flags = reviews.all(project), dict[str, JsonObject]()
    reviewed = {names.get(one.resource_id or "") for one in every}
    for resource in resources:
        # An earlier version's reviews are judged where they have moved to.
        if resource.id in names and resource.name in reviewed and not resource.superseded_by:
            with suppress(DeclinedError):
                flags |= flags_in(reviews.decisions(resource.id))
    content, found = functools.lru_cache(4)(reviews.content), []
    for one in every:
        if one.resource_id is None and with_corrections:
            found.append(listed(one))
        elif one.resource_id and one.resource_id in names:
            shown = listed(one, content(one.resource_id).text) | {"document": names[one.resource_id]}
            found.append(shown | flags.get(one.id, {}))
    return found


def by_mark(found: Iterable[JsonObject]) -> list[JsonObject]:
    """Sort listed reviews so that those of one mark are neighbours."""
    return sorted(
        found, key=lambda one: (one["document"], (one.get("old") or one.get("new", {})).get("start", -1))
    )


def _in_words(mark: JsonObject) -> str:
    value = f" = {mark['value']:.60}," if "value" in mark else ""
    return f"{mark['type']}{value} {mark.get('quote', '')!r:.60} at {mark['start']}"


def as_row(review: JsonObject) -> list[str]:
    """Return the cells of a listed review, for a table with the `HEADINGS`."""
    marks = (review[side] for side in ("old", "new") if side in review)
    what = " → ".join(map(_in_words, marks))
    details = review.get("details", {})
    types = " → ".join(details[key] for key in _DETAILS[1:] if key in details)
    what = what or "; ".join(details.get("names", ())) + (f" ({types})" if types else "")
    notes = {"undoneAt": "undone", "disputed": "disputed", "outdated": "old definition"}
    said = ", ".join(note for field, note in notes.items() if field in review)
    action = review["action"] + f" ({said})" * bool(said)
    return [review["id"], review["at"][:16], review["by"], action, review.get("document", ""), what]
