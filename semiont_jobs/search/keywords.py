"""Scoring chunks by a query's words: BM25, with the statistics of one project."""

import heapq
import itertools
import math
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import regex
import sqlalchemy as sa

from semiont_jobs.search import matching
from semiont_jobs.search.matching import Candidate
from semiont_jobs.search.terms import DRAWS, is_character, stemmer_for, terms_of, with_pairs, words_of

MAX_TERMS = 128
K1, B = 0.9, 0.5
"""BM25's parameters: how soon repeats stop counting, and how much a chunk's length counts against it."""

PREFIX = 5
PREFIX_WEIGHT = 0.5
"""The weight of a word's first letters, which find the compounds and forms that a stemmer misses."""
CHARACTER_WEIGHT = 1.0
ORDER_WEIGHT = 0.3
"""The weight of two words that follow each other as in the query."""
SPELLING_WEIGHT = 0.1
"""The weight of a word with the query's own ending and accents."""
TONAL = ("vi",)
OTHER_TONE_WEIGHT = 0.3
"""The weight of a word with other accents than were typed, where accents mark tones and so other words."""
NEARBY_CHARACTERS = 800
NEARBY_WEIGHT = 0.5
"""The weight of a word that only a neighbouring chunk has: a chunk may be a small part of its paragraph."""

SAMPLED_ABOVE = 5000
SAMPLE = 300
COMMON = 0.05
"""Where chunks are sampled, a term in this share of them is counted from the sample, and not listed."""
FEW_CHUNKS = 20
"""Among fewer chunks than this, a word that most of them have may still be what is looked for."""


@dataclass
class _Term:
    word: str
    forms: Mapping[str, str]
    """Its form by stemmer. A query is too short to tell its language, so it is read in all the project's."""
    factor: float
    is_prefix: bool = False
    chunks: float = 0
    weight: float = 0
    starts: dict[str, list[int]] = field(default_factory=dict)
    """The starts of the listed chunks that have it, by resource."""

    def count(self, words: str, stemmer: str) -> int:
        """Count the term in a text of terms that each have their own space on both sides."""
        return words.count(f" {self.forms.get(stemmer)}{'' if self.is_prefix else ' '}")

    def is_near(self, chunk: Candidate) -> bool:
        starts = self.starts.get(chunk.resource_id, ())
        return any(abs(start - chunk.own_start) <= NEARBY_CHARACTERS for start in starts)


class Keywords:
    def __init__(self, connection: sa.Connection, project: str, query: str) -> None:
        self._connection, self._project = connection, project
        counts = matching.counts(connection, project)
        self._chunks = sum(one.chunks for one in counts)
        self._usual_length = max(1, sum(one.terms for one in counts) / (self._chunks or 1))
        self._stemmers = sorted({stemmer_for(one.language) for one in counts})
        words = with_pairs(words_of(query))[:MAX_TERMS] if counts else []
        self._words = {
            word: _Term(word, self._forms(word), CHARACTER_WEIGHT if is_character(word) else 1)
            for word in words
        }
        prefixes = {
            word[:PREFIX]: _Term(
                word, {one: one + word[:PREFIX] for one in self._stemmers}, PREFIX_WEIGHT, True
            )
            for word in words
            if len(word) >= PREFIX - 1 and not word.isdigit()
        }
        self._terms = [*self._words.values(), *prefixes.values()]
        self._listed = self._weigh()
        # Characters count as words only where they are in no pair.
        paired = {letter for word in words if len(word) == 2 and is_character(word[0]) for letter in word}
        places = [at for at, word in enumerate(words) if word not in paired]
        self._runs = [
            [self._words[word] for word in words[first : last + 1]]
            for first, last in itertools.pairwise(places)
        ]
        whole = [self._words[words[at]] for at in places]
        rarer = [one for one in whole if self._chunks < FEW_CHUNKS or one.chunks <= self._chunks / 2]
        self._distinctive = rarer or whole
        self._spellings = {
            folded[0]: typed
            for typed in regex.findall(r"\w+", _lower(query))[:MAX_TERMS]
            if len(folded := words_of(typed)) == 1
        }

    @property
    def are_anywhere(self) -> bool:
        return any(term.chunks for term in self._distinctive)

    def are_in(self, chunk: Candidate) -> bool:
        """Return whether a chunk has a word of the query, in any form. One that most have is not enough."""
        words, stemmer = _spaced(chunk.words), stemmer_for(chunk.language)
        return any(term.count(words, stemmer) for term in self._distinctive)

    def candidates(self, most: int) -> set[int]:
        """Return the chunks worth scoring: those with the rarest terms, or else with all common ones."""
        best = set(heapq.nlargest(most, self._listed, key=lambda chunk: (self._listed[chunk], -chunk)))
        common = [one for one in self._words.values() if one.chunks and not one.starts]
        if common and len(best) < most:
            runs = [[[form] for form in one.forms.values()] for one in common]
            best.update(matching.having(self._connection, self._project, runs, most))
        return best

    def share(self, chunk: Candidate) -> float:
        """Return a chunk's score, over that of a chunk of usual length with each term once."""
        words, stemmer, text = _spaced(chunk.words), stemmer_for(chunk.language), _lower(chunk.text)
        damping, score = K1 * (1 - B + B * chunk.length / self._usual_length), 0.0
        for term in self._terms:
            if count := term.count(words, stemmer):
                typed = self._spellings.get(term.word, term.word)
                is_other_word = chunk.language in TONAL and typed != term.word and typed not in text
                weight = term.weight * (OTHER_TONE_WEIGHT if is_other_word else 1)
                is_as_typed = not term.is_prefix and typed in text
                score += weight * (count * (K1 + 1) / (count + damping) + SPELLING_WEIGHT * is_as_typed)
            elif term.is_near(chunk):
                score += term.weight * NEARBY_WEIGHT
        for run in self._runs:
            if _spaced(" ".join(term.forms.get(stemmer, "?") for term in run)) in words:
                score += ORDER_WEIGHT * (run[0].weight + run[-1].weight) / 2
        return score and score / sum(term.weight for term in self._terms)

    def _forms(self, word: str) -> dict[str, str]:
        return {stemmer: terms_of([word], stemmer)[0] for stemmer in self._stemmers}

    def _weigh(self) -> dict[int, float]:
        """Give each term its weight, and return the sum of them for each listed chunk."""
        sample, sums = [], defaultdict[int, float](float)
        if self._chunks > SAMPLED_ABOVE:
            drawn = matching.sample(self._connection, self._project, DRAWS * SAMPLE // self._chunks)
            sample = [(_spaced(words), stemmer_for(language)) for language, words in drawn]
        for term in self._terms:
            share = sum(bool(term.count(*one)) for one in sample) / (len(sample) or 1)
            if share < COMMON:
                forms = term.forms.values()
                holders = matching.holding(self._connection, self._project, forms, term.is_prefix)
                term.chunks = len(holders)
            else:
                holders, term.chunks = [], share * self._chunks
            # A resource that became ready since the counts were read may add holders.
            term.weight = term.factor * math.log((max(self._chunks, term.chunks) + 1) / (term.chunks + 0.5))
            for chunk, resource_id, start in holders:
                sums[chunk] += term.weight
                term.starts.setdefault(resource_id, []).append(start)
        return sums


def _lower(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


def _spaced(words: str) -> str:
    return f" {words.replace(' ', '  ')} "
