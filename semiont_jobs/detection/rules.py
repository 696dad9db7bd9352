"""Finding spans with no model: by a user's pattern, or by a list of terms."""

import functools
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import regex

from semiont_jobs.checkpoint import Range
from semiont_jobs.detection.folding import Folded, fold
from semiont_jobs.detection.words import ends_inside_word, splits_character, starts_inside_word
from semiont_jobs.errors import DeterministicError

PATTERN_SECONDS = 3
"""A pattern's own processor time on one document, with a second more for each million characters."""
WINDOW = 100_000
_MARGIN = 1.2


def match_pattern(text: str, pattern: str, name: str) -> list[Range]:
    """A pattern's matches, without white space at their ends. `^` and `$` are those of each line."""
    seconds = PATTERN_SECONDS + len(text) // 1_000_000
    timeout, spent = seconds * _MARGIN, 0.0
    # `regex` counts the processor time of every thread. Where others took the time, the pattern starts again.
    with suppress(MemoryError):
        while spent < seconds:
            began = time.thread_time()
            with suppress(TimeoutError):
                return sorted(_matches(text, pattern, timeout))
            spent = time.thread_time() - began
            timeout *= _MARGIN * seconds / max(spent, seconds / 8)
    raise DeterministicError(
        f"the pattern of {name!r} was stopped after {seconds} s: it backtracks too much. "
        "Avoid a repeat inside a repeat, such as (a+)+"
    )


def _matches(text: str, pattern: str, timeout: float) -> Iterator[Range]:
    # Without the interpreter's lock, so that the lease is still renewed.
    for match in regex.finditer(pattern, text, regex.MULTILINE, timeout=timeout, concurrent=True):
        start, end = match.end() - len(match[0].lstrip()), match.start() + len(match[0].rstrip())
        if start < end:
            yield start, end


def match_terms(text: str, terms: Iterable[str]) -> list[Range]:
    """Find terms as whole words, whatever their spacing, quote marks and Unicode form. The longest wins.

    A term matches as it is written or in capitals, so US is not "us". One in lower case matches any case.
    """
    written = defaultdict(list)
    for term in terms:
        written[fold(term)].append(term)
    written.pop("", None)
    needles, folded, spans = [*written], Folded(text), []
    fits = functools.cache(
        lambda number, found: any(_is_form_of(term, found) for term in written[needles[number]])
    )
    for number, at, stop in _occurrences(folded.text, needles):
        if (
            (span := folded.original(at, stop))
            and _is_whole(text, *span)
            and fits(number, text[slice(*span)])
        ):
            spans.append(span)
    return without_overlaps(spans)


def _occurrences(text: str, needles: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield each needle's number, start and end. In windows, since a search takes much memory."""
    from ahocorasick_rs import AhoCorasick

    search, longest = AhoCorasick(needles), max(map(len, needles), default=0)
    for low in range(0, len(text), WINDOW):
        # A lone surrogate cannot be handed over, and its stand-in has the same length.
        window = text[low : low + WINDOW + longest].encode(errors="replace").decode()
        found = search.find_matches_as_indexes(window, overlapping=True)
        yield from ((number, low + at, low + stop) for number, at, stop in found if at < WINDOW)


def without_overlaps(spans: Iterable[Range]) -> list[Range]:
    kept: list[Range] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
    return kept


def _is_whole(text: str, start: int, end: int) -> bool:
    is_in_word = starts_inside_word(text, start) or ends_inside_word(text, end)
    return not (is_in_word or splits_character(text, start) or splits_character(text, end))


def _is_form_of(term: str, found: str) -> bool:
    if term == found:
        return True
    ours, theirs = Folded(term, keep_case=True), Folded(found, keep_case=True)
    is_same_case = term.islower() or theirs.text in (ours.text, ours.text.upper())
    return is_same_case and Folded(term).has_dashes_of(Folded(found))
