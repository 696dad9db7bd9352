"""Words in capitals, spelled as they would be in mixed case.

A cased BERT vocabulary lists its words from the commonest to the rarest, so it tells whether a word is
usually written "depot", "Glasgow" or "NASA".
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

_PARTICLES = "of the and for de da di du del der den la le van von bin al upon"
PARTICLES = frozenset(_PARTICLES.split())
"""Words that stay in lower case inside a name."""
_FUNCTION_WORDS = """
    a about after all also am an and any are as at be because been before being between both but by could
    did do does during each for from had has have he her here him his how if in into is it its me must my no
    not of on or our over said shall she should so some than that the their them then there these they this
    those through to under until upon very was we were what when where which while who whom why with would
    you your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
GRAMMAR = FUNCTION_WORDS - PARTICLES
_ENDINGS = frozenset(["s", "t", "d", "m", "ll", "re", "ve"])
_STOPS = frozenset(".!?")
_SUFFIXES = ("able", "ed", "ful", "ing", "ly", "ment", "ness", "ous", "tion")
COMMON = 2500
RARE = 10_000
"""The ranks in the vocabulary below which a word is common, and above which it is rare."""

Rank = Callable[[str], int | None]


class _Ranks(NamedTuple):
    """The ranks of a word in each case. A form that is not in the vocabulary has an infinite rank."""

    lower: float
    name: float
    upper: float

    @classmethod
    def of(cls, word: str, rank: Rank) -> Self:
        return cls(*(rank(form) or math.inf for form in (word.lower(), _as_name(word), word.upper())))


def respellings(words: Sequence[str], rank: Rank) -> Iterator[tuple[int, str]]:
    """The index and the new spelling of each word in capitals. A spelling's length may differ."""
    lettered = [at for at, word in enumerate(words) if word.lower() != word.upper()]
    for in_capitals, group in itertools.groupby(lettered, lambda at: _in_capitals(words[at])):
        run = [*group]
        long = [at for at in run if len(words[at]) > 1] if in_capitals else []
        if len(long) == 1 and not (run[0] < long[0] and words[long[0] - 1] == "."):
            yield long[0], _alone(words[long[0]], rank)
        elif long:
            yield from _in_run(words, run, rank)


def is_common(word: str, rank: Rank) -> bool:
    """Whether a word is often written in lower case."""
    ranks = _Ranks.of(word, rank)
    return ranks.lower < max(COMMON, min(ranks.name, ranks.upper))


def _in_capitals(word: str) -> bool:
    return word.removeprefix("Mc").removeprefix("Mac").replace("ß", "").isupper()


def _as_name(word: str) -> str:
    # A dotted capital I would become two characters, which no word of the vocabulary has.
    name = word.replace("İ", "I").capitalize()
    return "Mc" + name[2:].capitalize() if name.startswith("Mc") and len(name) > 4 else name


def _usual(word: str, rank: Rank) -> str:
    """The likeliest spelling of a word, whatever stands around it."""
    if word.lower() in FUNCTION_WORDS:
        return word.lower()
    lower, name, upper = _Ranks.of(word, rank)
    if len(word) == 1 or not word.isalpha() or upper < min(lower, name):
        return word
    if min(lower, name) < math.inf:
        return word.lower() if lower < name else _as_name(word)
    if word.isascii() and (len(word) <= 3 or not {*word} & {*"AEIOUY"}):
        return word
    return word.lower() if len(word) > 7 and word.lower().endswith(_SUFFIXES) else _as_name(word)


def _alone(word: str, rank: Rank) -> str:
    """Respell a word in capitals among mixed case. It is an abbreviation, a name or a stressed word."""
    lower, name, upper = _Ranks.of(word, rank)
    if (len(word) <= 3 and upper < math.inf) or (len(word) <= 4 and min(lower, name) == math.inf):
        return word
    usual = _usual(word, rank)
    return _as_name(word) if usual.islower() and lower > COMMON else usual


def _in_run(words: Sequence[str], run: list[int], rank: Rank) -> Iterator[tuple[int, str]]:
    """Respell a run: without grammar it is a name or title, and in a sentence a name spreads to its sides."""
    usual = {at: _usual(words[at], rank) for at in run}
    is_sentence = len(run) > 3 and not GRAMMAR.isdisjoint(usual.values())
    named = {at for at in run if not usual[at].islower() and usual[at] != "I"}
    for at in run:
        word, spelling, before = words[at], usual[at], words[at - 1] if at else "."
        if before in ("'", "’") and word.lower() in _ENDINGS:
            spelling = word.lower()
        elif len(word) == 1 and words[at + 1 : at + 2] == ["."]:
            spelling = word
        elif spelling.islower() and before in _STOPS:
            spelling = _as_name(word)
        elif spelling.islower() and spelling not in FUNCTION_WORDS:
            lower, name, _ = _Ranks.of(word, rank)
            may_be_name = name < math.inf or (lower > RARE and not spelling.endswith(_SUFFIXES))
            if not is_sentence or (may_be_name and named & {at - 1, at + 1}):
                spelling = _as_name(word)
                named.add(at)
        yield at, spelling
