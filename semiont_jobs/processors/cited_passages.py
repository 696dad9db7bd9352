"""Finding the passages that citations lead to. The model quotes, and the place comes from the source."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from semiont_jobs.checkpoint import Range
from semiont_jobs.detection.bcc import without_bcc
from semiont_jobs.detection.candidates import Quote, QuoteSearch
from semiont_jobs.processors.citations import Citation
from semiont_jobs.readers.sentences import sentence_around

LONGEST_GAP = 400
"""The most characters that an ellipsis in a quote may stand for."""
PLACES_WEIGHED = 200

_GAP = re.compile(r"""\[?(?:\.{3}|…)\]?|["”],? ["“]""")
_EDGES = " \t\r\n.,;:!?\"'“”„‘’«»。"
_WORD = re.compile(r"\w+")


class Source:
    """A cited resource's text, and the passages of it that the model was shown, by their ids."""

    def __init__(self, text: str, shown: Mapping[str, Quote]) -> None:
        self._text = without_bcc(text)
        self._search = QuoteSearch(self._text)
        self._shown = {name: span for name, quote in shown.items() if (span := self._passage(quote))}

    def find(self, citation: Citation, claim: str) -> Range | None:
        """Return the place of the citation's words. If it gives none, that of the passage that it names."""
        named = self._shown.get(citation.name)
        if not citation.words:
            return named
        places = self._places(citation.words) or self._places_with_gaps(citation.words)
        # Words that stand in several places: where the model saw them, and then where they fit the claim.
        places = _within(places, [named] if named else []) or _within(places, self._shown.values()) or places
        words = _words(claim)
        return max(
            places[:PLACES_WEIGHED],
            key=lambda place: len(words & _words(sentence_around(self._text, *place))),
            default=None,
        )

    def _passage(self, quote: Quote) -> Range | None:
        if found := self._search.options(quote).places.spans:
            return found[0].range
        # A passage may be cut inside a word, where no quote is.
        at = self._text.find(exact := quote.exact.strip())
        return (at, at + len(exact)) if exact and at >= 0 else None

    def _places(self, words: str) -> list[Range]:
        for form in (words, words.replace('\\"', '"').replace("\\n", "\n").strip(_EDGES)):
            if _WORD.search(form) and (found := self._search.options(Quote(form)).places.spans):
                return [span.range for span in found]
        return []

    def _places_with_gaps(self, words: str) -> list[Range]:
        parts = [self._places(part) for part in _GAP.split(words) if _WORD.search(part)]
        return [*_chains(parts)] if parts else []


def _chains(parts: Sequence[list[Range]]) -> Iterator[Range]:
    """Yield the stretches in which a place of each part follows soon after one of the part before."""
    for start, end in parts[0][:PLACES_WEIGHED]:
        for places in parts[1:]:
            if not (end := next((high for low, high in places if end <= low <= end + LONGEST_GAP), 0)):
                break
        else:
            yield start, end


def _within(places: list[Range], passages: Iterable[Range]) -> list[Range]:
    return [one for low, high in passages for one in places if low <= one[0] and one[1] <= high]


def _words(text: str) -> set[str]:
    return {*_WORD.findall(text.casefold())}
