"""Anchoring: from quotes in reading order to the spans where they stand."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from semiont_jobs.detection.candidates import MAX_CONTEXT_WORDS, Options, Places, Quote, QuoteSearch, Span
from semiont_jobs.detection.words import words_after, words_before

__all__ = ["Quote", "Span", "anchor", "quotes_for"]

# A chain this many quotes shorter than the longest is given up, which bounds the work for each quote.
_CHAINS_KEPT = 256
_START = attrgetter("start")


class _Link(NamedTuple):
    quote: int
    span: Span
    previous: "_Link | None"


def anchor(text: str, quotes: Iterable[str | Quote | Mapping[str, str]]) -> list[Span | None]:
    """Locate each quote in `text`, or give None for one that is not there.

    A quote is a string, a `Quote`, or a mapping with `exact` and optionally `prefix` and `suffix`. Give
    them in reading order: among equal strings, context decides first and order second. A quote given
    more often than it occurs gets one of its spans again.
    """
    if isinstance(quotes, str | Mapping):
        raise TypeError("quotes must be a list of quotes: put a single quote in a list")
    search = QuoteSearch(text)
    options = [search.options(_as_quote(quote)) for quote in quotes]
    candidates = _candidates(options)
    spans = _longest_chain(candidates)
    _follow_hints(spans, options, len(text))
    _place_strays(spans, options, candidates)
    return spans


def quotes_for(text: str, spans: Sequence[tuple[int, int]]) -> list[Quote]:
    """The shortest quotes that `anchor` puts back on `spans`: context only where a string is ambiguous."""
    search = QuoteSearch(text)
    return [_quote_for(search, text, start, end) for start, end in spans]


def _quote_for(search: QuoteSearch, text: str, start: int, end: int) -> Quote:
    best = Quote(text[start:end])
    fewest = _rivals(search.options(best), start)
    if fewest == 0:
        return best
    starts = [start, *(word.start() for word in islice(words_before(text, start), MAX_CONTEXT_WORDS))]
    ends = [end, *(word.end() for word in islice(words_after(text, end), MAX_CONTEXT_WORDS))]
    for width in range(1, max(len(starts), len(ends))):
        prefix, suffix = text[starts[: width + 1][-1] : start], text[end : ends[: width + 1][-1]]
        quote = Quote(best.exact, prefix.strip(), suffix.strip())
        rivals = _rivals(search.options(quote), start)
        if rivals < fewest:
            best, fewest = quote, rivals
        if rivals == 0:
            break
    return best


def _rivals(options: Options, start: int) -> float:
    spans = options.places.spans
    at = bisect_left(spans, start, key=_START)
    return len(spans) - 1 if at < len(spans) and spans[at].start == start else float("inf")


def _as_quote(quote: str | Quote | Mapping[str, str]) -> Quote:
    if isinstance(quote, Quote):
        return quote
    if isinstance(quote, str):
        return Quote(quote)
    if isinstance(quote, Mapping) and "exact" in quote:
        parts = quote["exact"], quote.get("prefix") or "", quote.get("suffix") or ""
        if all(isinstance(part, str) for part in parts):
            return Quote(*parts)
    raise TypeError('a quote is a string, a Quote, or a mapping of "exact", "prefix" and "suffix" to strings')


def nested(stretches: Iterable[tuple[int, int]]) -> set[tuple[int, int]]:
    """The stretches that lie inside a longer one."""
    inside = set()
    reach = 0
    for start, end in sorted({*stretches}, key=lambda stretch: (stretch[0], -stretch[1])):
        if end <= reach:
            inside.add((start, end))
        reach = max(reach, end)
    return inside


def _candidates(options: Sequence[Options]) -> list[list[Span]]:
    """Each quote's places, less those inside a longer quote: "York" is not the end of "New York"."""
    distinct = {option.places for option in options}
    inside = nested(span.range for places in distinct for span in places.spans)
    alone: dict[Places, list[Span]] = {
        places: [span for span in places.spans if span.range not in inside] or places.spans
        for places in distinct
    }
    return [option.places.spans if option.pinned else alone[option.places] for option in options]


def _longest_chain(candidates: Sequence[list[Span]]) -> list[Span | None]:
    """Place as many quotes as possible in order and without overlap, each as early as it can be."""
    # chains[n] is the chain of n quotes that ends soonest, and ends[n] is where.
    chains: list[_Link | None] = [None]
    ends = [0]
    for quote, spans in enumerate(candidates):
        shortest = max(0, len(ends) - _CHAINS_KEPT)
        length = len(ends) - 1
        # Longest first, so that no chain takes the same quote twice.
        while spans and length >= shortest:
            at = bisect_left(spans, ends[length], key=_START)
            if at < len(spans):
                span = spans[at]
                if length + 1 == len(ends):
                    chains.append(_Link(quote, span, chains[length]))
                    ends.append(span.end)
                elif span.end < ends[length + 1]:
                    chains[length + 1], ends[length + 1] = _Link(quote, span, chains[length]), span.end
            if at == 0:
                break
            length = bisect_right(ends, spans[at - 1].start, shortest, length) - 1
        if shortest:
            chains[shortest - 1] = None

    placed: list[Span | None] = [None] * len(candidates)
    link = chains[-1]
    while link:
        placed[link.quote] = link.span
        link = link.previous
    return placed


def _follow_hints(spans: list[Span | None], options: Sequence[Options], limit: int) -> None:
    """Move a quote on to a place that fits half of its context, where the order allows it."""
    for quote in reversed(range(len(spans))):
        if span := spans[quote]:
            hinted = [
                later
                for hint in options[quote].hints
                for at in [bisect_left(hint.spans, span.start, key=_START)]
                for later in hint.spans[at : at + 1]
                if later.end <= limit
            ]
            spans[quote] = span = min(hinted, key=_START, default=span)
            limit = span.start


def _place_strays(
    spans: list[Span | None], options: Sequence[Options], candidates: Sequence[list[Span]]
) -> None:
    """Give each quote that is out of order the nearest place not yet taken, or else the nearest."""
    taken = {(span.start, span.end) for span in spans if span}
    untaken: dict[int, list[Span]] = {}
    cursor = 0
    for quote, span in enumerate(spans):
        if span:
            cursor = span.end
            continue
        if not candidates[quote]:
            continue
        for pool in (*(hint.spans for hint in options[quote].hints), candidates[quote]):
            if id(pool) not in untaken:
                untaken[id(pool)] = pool.copy()
            free = untaken[id(pool)]
            while free and not span:
                nearest = free.pop(_nearest(free, cursor))
                span = None if (nearest.start, nearest.end) in taken else nearest
        spans[quote] = span = span or candidates[quote][_nearest(candidates[quote], cursor)]
        taken.add((span.start, span.end))


def _nearest(spans: list[Span], offset: int) -> int:
    at = bisect_left(spans, offset, key=_START)
    if at == len(spans) or (at > 0 and offset - spans[at - 1].end < spans[at].start - offset):
        return at - 1
    return at
