"""Exact search: the passages that have the query's words, in their order, with no other between them."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from semiont_jobs.errors import InputError
from semiont_jobs.search import matching
from semiont_jobs.search.matching import Candidate
from semiont_jobs.search.ranking import Hit
from semiont_jobs.search.terms import SEAM_WORDS, seam_term, stemmer_for, terms_of, with_pairs, words_of

HEAD_WORDS = 32
"""How many words of a phrase are looked up. The chunks' texts decide the rest."""
CHUNK_WORDS = 500
"""More words than any chunk holds."""
FIRST_BATCH, LARGEST_BATCH = 50, 5000


def find_phrase(connection: sa.Connection, project: str, query: str) -> Iterator[tuple[Hit, int]]:
    """Yield the passages in which the phrase begins, in the order in which they were indexed.

    Each comes with the start of its own range, before which a match is the previous passage's.
    """
    if not (phrase := words_of(query)):
        raise InputError("an exact search needs a letter or a digit")
    for chunk in _candidates(connection, project, phrase):
        if hit := _hit(connection, chunk, phrase):
            yield hit, chunk.own_start


def _candidates(connection: sa.Connection, project: str, phrase: Sequence[str]) -> Iterator[Candidate]:
    """Yield the chunks that have the stems of the phrase's head, or that end within the phrase."""
    head = with_pairs(phrase[:HEAD_WORDS])
    stemmers = {stemmer_for(one.language) for one in matching.counts(connection, project)}
    seams = {
        seam_term(phrase[at : at + length])
        for at in range(min(len(phrase) - 1, CHUNK_WORDS))
        for length in range(1, SEAM_WORDS + 1)
    }
    runs = [*(terms_of(head, stemmer) for stemmer in stemmers), *([seam] for seam in seams)]
    after, most = 0, FIRST_BATCH
    while stemmers:
        ids = matching.having(connection, project, [runs], most, after)
        for at in range(0, len(ids), FIRST_BATCH):
            yield from matching.read(connection, ids[at : at + FIRST_BATCH])
        if len(ids) < most:
            return
        after, most = ids[-1], LARGEST_BATCH


def _hit(connection: sa.Connection, chunk: Candidate, phrase: list[str]) -> Hit | None:
    """Return a hit if the phrase begins in the chunk's own range. It grows where the phrase runs on."""
    text, words, last = chunk.text, words_of(chunk.text), chunk
    own = (len(words_of(text[: edge - chunk.span_start])) for edge in (chunk.own_start, chunk.own_end))
    for at in range(*own):
        # The last word of a chunk may be cut short, so it proves nothing until the next chunk is read.
        while at + len(phrase) >= len(words) and words[at:-1] == phrase[: len(words) - 1 - at]:
            following = matching.following(connection, last)
            if following is None or following.span_start > last.span_end:
                break
            text, last = text[: following.span_start - chunk.span_start] + following.text, following
            words = words_of(text)
        if words[at : at + len(phrase)] == phrase:
            grown = chunk._replace(text=text, span_end=chunk.span_start + len(text))
            return Hit.of(grown, 1.0, has_words=True)
    return None
