"""The places in a text where one quote could stand, judged by its spelling and its context."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal

from semiont_jobs.detection.folding import Folded, fold, occurrences
from semiont_jobs.detection.words import (
    ends_inside_word,
    splits_character,
    starts_inside_word,
    words_after,
    words_before,
)

Method = Literal["exact", "normalized", "caseless"]
_Side = Literal["before", "after"]

MAX_CONTEXT_WORDS = 16
_PUNCTUATION = -1
"""In place of a word's depth: the nearest character that is not white space."""
_SHORT_NAME = 3


@dataclass(frozen=True, slots=True)
class Quote:
    """Words of a text, and optionally what stands just before and after them."""

    exact: str
    prefix: str = ""
    suffix: str = ""


@dataclass(frozen=True, slots=True)
class Span:
    """Where a quote stands, in code points, end exclusive. `method` says what had to be overlooked."""

    start: int
    end: int
    method: Method

    @property
    def range(self) -> tuple[int, int]:
        return self.start, self.end


@dataclass(eq=False)
class Places:
    """Spans in text order. Each division by a neighbour is kept, so a frequent name is read through once."""

    text: str
    spans: list[Span]
    _divisions: dict[tuple[_Side, int], dict[str, "Places"]] = field(default_factory=dict)

    def beside(self, side: _Side, depth: int, neighbour: str) -> "Places | None":
        if (side, depth) not in self._divisions:
            groups: dict[str, list[Span]] = {}
            for span in self.spans:
                offset = span.start if side == "before" else span.end
                groups.setdefault(_neighbour(self.text, offset, side, depth), []).append(span)
            self._divisions[side, depth] = {key: Places(self.text, spans) for key, spans in groups.items()}
        return self._divisions[side, depth].get(neighbour)


@dataclass(frozen=True)
class Options:
    places: Places
    pinned: bool = False
    """The context fits these places, and has ruled out the others."""
    hints: tuple[Places, ...] = ()
    """Places that fit one side of a context whose other side is wrong: too weak to overrule the order."""


class QuoteSearch:
    """Searches one text, and remembers what it has found."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._hits: dict[str, list[Places]] = {}
        self._options: dict[Quote, Options] = {}

    @cached_property
    def _folded(self) -> Folded:
        return Folded(self._text)

    def options(self, quote: Quote) -> Options:
        if quote not in self._options:
            self._options[quote] = self._weigh(quote)
        return self._options[quote]

    def _weigh(self, quote: Quote) -> Options:
        exact = quote.exact.strip()
        if exact not in self._hits:
            self._hits[exact] = self._search(exact)
        best, *need_context = self._hits[exact]
        context: dict[_Side, list[str]] = {
            "before": _context_words(quote.prefix, "before"),
            "after": _context_words(quote.suffix, "after"),
        }
        if fitting := _fit(best, quote, context):
            return Options(fitting, pinned=fitting is not best or any(context.values()))
        for places in need_context:
            if fitting := _fit(places, quote, context):
                spans = [span for span in fitting.spans if self._is_spelt_out(span, context)]
                if spans:
                    return Options(Places(self._text, spans), pinned=True)
        halves = (best.beside(side, 0, words[0]) for side, words in context.items() if words)
        return Options(best, hints=tuple(half for half in halves if half))

    def _is_spelt_out(self, span: Span, context: dict[_Side, list[str]]) -> bool:
        """Whether the context, which fits, covers each end of the span that lies inside a word."""
        return (
            any(context.values())
            and (bool(context["before"]) or not starts_inside_word(self._text, span.start))
            and (bool(context["after"]) or not ends_inside_word(self._text, span.end))
        )

    def _search(self, exact: str) -> list[Places]:
        """The best places for the words, then those that only a fitting context can choose."""
        text = self._text
        same_case: list[Span] = []
        other_case: list[Span] = []
        doubtful: list[Span] = []
        parts: list[Span] = []
        # US is not "us", and May is not "may".
        is_short_name = len(exact) <= _SHORT_NAME and not exact.islower()
        for span in self._matches(exact):
            if splits_character(text, span.start) or splits_character(text, span.end):
                continue
            if starts_inside_word(text, span.start) or ends_inside_word(text, span.end):
                parts.append(span)
            elif span.method != "caseless":
                same_case.append(span)
            elif is_short_name and text[span.start : span.end].islower():
                doubtful.append(span)
            else:
                other_case.append(span)
        best, *rest = (same_case, other_case) if same_case else (other_case,)
        others = (Places(text, spans) for spans in (*rest, doubtful, parts) if spans)
        return [Places(text, best), *others]

    def _matches(self, exact: str) -> Iterator[Span]:
        if not exact:
            return
        # How a dash or an emphasis mark folds depends on its neighbours, which a quote's ends lack.
        if any(fold(end) in ("", "-") for end in (exact[0], exact[-1])) and exact in self._text:
            yield from (Span(at, at + len(exact), "exact") for at in occurrences(self._text, exact))
            return
        needle = fold(exact)
        methods: dict[str, Method | None] = {exact: "exact"}
        for start, end in self._folded.find(needle) if needle else ():
            found = self._text[start:end]
            if found not in methods:
                methods[found] = _method(exact, found)
            if method := methods[found]:
                yield Span(start, end, method)


def _method(exact: str, found: str) -> Method | None:
    if not Folded(exact).has_dashes_of(Folded(found)):
        return None
    same_case = Folded(exact, keep_case=True).text == Folded(found, keep_case=True).text
    return "normalized" if same_case else "caseless"


def _fit(places: Places, quote: Quote, context: dict[_Side, list[str]]) -> Places | None:
    """The places that have the context's nearest words, narrowed by as much of the rest as is true."""
    sides = [side for side, words in context.items() if words]
    for depth in range(MAX_CONTEXT_WORDS):
        for side in [side for side in sides if depth < len(context[side])]:
            if narrower := places.beside(side, depth, context[side][depth]):
                places = narrower
            elif depth == 0:
                return None
            else:
                sides.remove(side)
        if len(places.spans) <= 1:
            break
    ends: dict[_Side, str] = {"before": quote.prefix.rstrip()[-1:], "after": quote.suffix.lstrip()[:1]}
    for side, character in ends.items():
        if character and len(places.spans) > 1:
            places = places.beside(side, _PUNCTUATION, fold(character)) or places
    return places if places.spans else None


def _context_words(context: str, side: _Side) -> list[str]:
    words = words_before(context, len(context)) if side == "before" else words_after(context, 0)
    return [fold(word[0]) for word in islice(words, MAX_CONTEXT_WORDS)]


def _neighbour(text: str, offset: int, side: _Side, depth: int) -> str:
    if depth == _PUNCTUATION:
        before, after = text[max(0, offset - 80) : offset], text[offset : offset + 80]
        return fold(before.rstrip()[-1:] if side == "before" else after.lstrip()[:1])
    words = words_before(text, offset) if side == "before" else words_after(text, offset)
    word = next(islice(words, depth, None), None)
    return fold(word[0]) if word else ""
