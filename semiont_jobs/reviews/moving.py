"""Moving reviews to another version of their document, where their words and context are unchanged."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from semiont_jobs.checkpoint import Range
from semiont_jobs.reviews.review import Review, Snapshot

CONTEXT_WORDS = 5
"""The most words of context on each side, within the sentence."""
REACH = 60
"""The most characters of context on each side, for scripts without spaces."""
TWIN_REACH = 500
MAX_TWINS = 50
"""The most places with the same words and context that are told apart once their number changes."""

_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<=[。！？])|\n\s*\n")

_Places = dict[tuple[str, str, str], list[int]]


def move(reviews: Sequence[Review], old: str, new: str) -> Iterator[tuple[Review, Review | None]]:
    """Yield each review of the old text, with the same on the new one if it has a place there."""
    spans = {(one.start, one.end) for review in reviews for one in review.snapshots}
    shifts = dict.fromkeys(spans, 0) if old == new else _shifts(spans, old, new)

    def moved(snapshot: Snapshot | None) -> Snapshot | None:
        if snapshot is None or (shift := shifts.get((snapshot.start, snapshot.end))) is None:
            return None
        fields = dict(snapshot.annotation)
        if snapshot.marked.attributes:
            fields["body"] = [
                one | {end: one[end] + shift for end in ("start", "end") if end in one}
                for one in fields["body"]
            ]
            quoted = [one for one in fields["body"] if "start" in one]
            if any(new[one["start"] : one["end"]] != one["value"] for one in quoted):
                return None
        span = {"start": snapshot.start + shift, "end": snapshot.end + shift}
        return snapshot.model_copy(update={**span, "annotation": fields})

    for review in reviews:
        before, after = moved(review.old), moved(review.new)
        if (review.new and not after) or not (before or after or old == new):
            yield review, None
            continue
        shift = after.start - review.new.start if after and review.new else 0
        beside = tuple((start + shift, end + shift) for start, end in review.beside or ())
        yield review, review.model_copy(update={"old": before, "new": after, "beside": beside or None})


def _shifts(spans: Collection[Range], old: str, new: str) -> dict[Range, int]:
    quotes = [*{old[start:end] for start, end in spans}]
    before, after = _places(old, quotes), _places(new, quotes)
    shifts = {}
    for start, end in spans:
        context = _context(old, start, end)
        twins, candidates = before[context], after.get(context, [])
        if len(twins) == len(candidates):
            shifts[start, end] = candidates[twins.index(start)] - start
        elif len(twins) <= MAX_TWINS >= len(candidates):
            best = _likest(old, start, new, candidates)
            if best is not None and _likest(new, best, old, twins) == start:
                shifts[start, end] = best - start
    return shifts


def _places(text: str, quotes: Sequence[str]) -> _Places:
    from ahocorasick_rs import AhoCorasick

    places: _Places = defaultdict(list)
    if quotes:
        for _, start, end in AhoCorasick(quotes).find_matches_as_indexes(text, overlapping=True):
            places[_context(text, start, end)].append(start)
    return places


def _context(text: str, start: int, end: int) -> tuple[str, str, str]:
    """Return a span's words and context, spacing aside, so that a text wrapped anew keeps its reviews."""
    before = _SENTENCE_END.split(text[max(0, start - 2 * REACH) : start])[-1]
    after = _SENTENCE_END.split(text[end : end + 2 * REACH])[0]
    # The added letter tells a word that goes on past the span from one that ends with it.
    return (
        " ".join(f"{before}x".split()[-CONTEXT_WORDS - 1 :])[-REACH:],
        text[start:end],
        " ".join(f"x{after}".split()[: CONTEXT_WORDS + 1])[:REACH],
    )


def _likest(text: str, at: int, other: str, places: Sequence[int]) -> int | None:
    """Return the one place in the other text whose wider surroundings agree most."""

    def sides(whole: str, place: int) -> tuple[str, str]:
        return whole[max(0, place - TWIN_REACH) : place][::-1], whole[place : place + TWIN_REACH]

    def agreement(place: int) -> int:
        pairs = zip(sides(text, at), sides(other, place), strict=True)
        return sum(len(os.path.commonprefix(pair)) for pair in pairs)  # noqa: RUF071 (not paths)

    scores = [*map(agreement, places)]
    return places[scores.index(max(scores))] if scores and scores.count(max(scores)) == 1 else None
