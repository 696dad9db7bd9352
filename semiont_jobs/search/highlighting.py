"""Where a passage has the query's words. Only whole words count, as in the index."""

from collections.abc import Sequence

from semiont_jobs.search.keywords import MAX_TERMS, PREFIX
from semiont_jobs.search.terms import BY_SCRIPT, is_character, placed_words, terms_of, words_of

Span = tuple[int, int]


def matches(text: str, query: str, *, exact: bool) -> list[Span]:
    """Return the spans of the query, the closest first: the phrase, or else its words in any form."""
    placed, phrase = placed_words(text), words_of(query)
    words = [word for word, _, _ in placed]
    starts = [at for at, word in enumerate(words) if [word] == phrase[:1]]
    runs = [at for at in starts if words[at : at + len(phrase)] == phrase]
    spans = [(placed[at][1], placed[at + len(phrase) - 1][2]) for at in runs]
    if exact:
        return spans
    # Short words are mostly such as "the", which would be marked all over.
    longer = [word for word in phrase if len(word) > 3 or is_character(word)]
    found = _forms(words, longer[:MAX_TERMS]) or _forms(words, phrase[:MAX_TERMS])
    return [*spans, *(placed[at][1:] for at in found)]


def in_pieces(text: str, query: str, *, exact: bool) -> list[str]:
    """Return the text in pieces, every second of which is of the query."""
    edges = [0]
    for start, end in sorted(matches(text, query, exact=exact)):
        if len(edges) > 1 and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return [text[start:end] for start, end in zip(edges, [*edges[1:], len(text)], strict=True)]


def _forms(words: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Return the places of the wanted words, then of those with their stems or their first letters."""
    stems = {*terms_of(wanted, BY_SCRIPT)}
    prefixes = tuple(word[:PREFIX] for word in wanted if len(word) >= PREFIX - 1 and not word.isdigit())
    found = [
        (word not in wanted, stem not in stems, at)
        for at, (word, stem) in enumerate(zip(words, terms_of(words, BY_SCRIPT), strict=True))
        if stem in stems or word.startswith(prefixes)
    ]
    return [at for _, _, at in sorted(found)]
