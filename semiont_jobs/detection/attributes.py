"""A mention's attributes: one of some listed values, or words that are quoted from the text near it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from semiont_jobs.checkpoint import Range, Value
from semiont_jobs.detection.anchoring import quotes_for
from semiont_jobs.detection.candidates import Quote, QuoteSearch
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.wire import JsonObject

Attributes = Mapping[str, Sequence[str]]
"""One type's attributes, each with its listed values, or with none if it is quoted."""

REACH = 300
"""The most characters between a mention and its quoted value."""
MARGIN = REACH + 100
"""The characters shown on each side of a piece, so that a mention at its edge is seen with its values."""
MENTION = "mention"
"""The key, in an answer's item, of the mention's own words."""
UNSTATED = "unstated"
"""What a model gives for no listed value. Anthropic limits nullable fields, and Gemini refuses ""."""
RESERVED = (MENTION, "is_last")
"""The keys of an item that are no attributes. Anthropic's client adds the second."""

_SPACE = re.compile(r"\s")
_CLAUSE_END = re.compile(r"[.!?;]\s|[。！？；]|\n\s*(?:\n|[-*•]\s)")


def loosely(words: str) -> str:
    """The words without their case and spaces."""
    return "".join(unicodedata.normalize("NFKC", words).casefold().split())


def widened(text: str, piece: Piece) -> Piece:
    """The piece with its margins, which end between words where the script has them."""
    start, end = max(0, piece.start - MARGIN), min(len(text), piece.end + MARGIN)
    if start and (space := _SPACE.search(text, start, start + 20)):
        start = space.end()
    if end < len(text) and (space := _SPACE.search(text, end - 20, end)):
        end = space.start()
    return replace(piece, shown_start=min(start, piece.shown_start), shown_end=max(end, piece.shown_end))


def distance(mention: Range, span: Range) -> int:
    return max(0, span[0] - mention[1], mention[0] - span[1])


def resolve(text: str, mention: Range, name: str, listed: Sequence[str], said: Quote) -> Value | None:
    """The value as the list or the text has it. None if neither does."""
    if listed:
        wanted = loosely(said.exact)
        return next((Value(name=name, value=one) for one in listed if loosely(one) == wanted), None)
    if span := _nearest(text, mention, said):
        return Value(name=name, value=text[span[0] : span[1]], start=span[0], end=span[1])
    return None


def _nearest(text: str, mention: Range, quote: Quote) -> Range | None:
    """The place of the quote that is the fewest sentences from the mention, then the fewest characters."""
    # Wider than the reach, so that a word which the window cuts is out of reach.
    around = MARGIN + 2 * len(quote.exact)
    offset = max(0, mention[0] - around)
    options = QuoteSearch(text[offset : mention[1] + around]).options(quote)

    def remoteness(span: Range) -> tuple[int, int, bool]:
        between = min(span[1], mention[1]), max(span[0], mention[0])
        return len(_CLAUSE_END.findall(text, *between)), distance(mention, span), span < mention

    spans = ((offset + one.start, offset + one.end) for one in options.places.spans)
    return min((span for span in spans if distance(mention, span) <= REACH), key=remoteness, default=None)


def written(
    text: str, mentions: Sequence[tuple[Range, Iterable[Value]]], attributes: Attributes
) -> list[object]:
    """One type's mentions, in reading order, as a perfect model writes them."""
    items: list[object] = []
    for (span, values), quote in zip(mentions, quotes_for(text, [span for span, _ in mentions]), strict=True):
        words = as_item(quote)
        item: JsonObject = {name: UNSTATED if listed else [] for name, listed in attributes.items()}
        for one in values:
            if one.name in attributes:
                item[one.name] = one.value if attributes[one.name] else _quoted(text, span, one)
        items.append({MENTION: words, **item} if attributes else words)
    return items


def _quoted(text: str, mention: Range, value: Value) -> list[str]:
    start, end = value.start, value.end
    if start is None or end is None or _nearest(text, mention, Quote(value.value)) == (start, end):
        return [value.value]
    return _parts(quotes_for(text, [(start, end)])[0])


def as_item(quote: Quote) -> str | list[str]:
    return _parts(quote) if quote.prefix or quote.suffix else quote.exact


def _parts(quote: Quote) -> list[str]:
    return [quote.prefix, quote.exact, quote.suffix]
