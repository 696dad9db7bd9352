"""A BERT encoder: a text as windows of words, and what the model makes of each word."""

import bisect
import functools
import itertools
import json
import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from tokenizers import BertWordPieceTokenizer

from semiont_jobs.local_models.hub import fetch
from semiont_jobs.local_models.layout import addresses, edges
from semiont_jobs.local_models.sessions import built_graph, open_session, usable_cores
from semiont_jobs.local_models.spelling import respellings

WINDOW_TOKENS = 128
"""The most tokens read at once. The model learned on single sentences, and splits names in longer ones."""

_PARAGRAPH = re.compile(r"\n[^\S\n]*\n")
_SENTENCE_END = re.compile(r"""(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]["'”’)]?\Z""")
_SEPARATOR = re.compile(r'[|│•·,;]|"(?=[,;]")|(?<="[,;])"')
_PLAIN = str.maketrans("‘’“”_*", "''\"\"  ")
_loading = threading.Lock()

_cores = threading.BoundedSemaphore(usable_cores())
"""Lets the jobs of a process run encoders on as many threads as there are cores."""


class Word(NamedTuple):
    start: int
    end: int
    ids: list[int]
    markable: bool = True
    first: bool = False
    """Whether it begins a paragraph, a list item or a cell."""
    alone: bool = False
    """Whether it is a whole paragraph, list item or cell."""


class Window(NamedTuple):
    words: list[Word]
    scores: Any
    """A recogniser's, for each word and label. An encoder that is no recogniser has None."""
    states: Any
    """A row for each word: its tokens' mean states after the layers that were asked for, side by side."""


class Encoder:
    def __init__(self, model: str) -> None:
        lower = json.loads(fetch(model, "tokenizer_config.json").read_bytes()).get("do_lower_case", True)
        self._tokenizer = BertWordPieceTokenizer(str(fetch(model, "vocab.txt")), lowercase=lower)
        self._ends = [self._tokenizer.token_to_id(token) for token in ("[CLS]", "[SEP]")]
        self._break, self._stop, self._address = map(self._ids, (";", ".", "link"))
        self._session = open_session(built_graph(model), may_overflow=False)
        self.rank = self._tokenizer.token_to_id
        depth = json.loads(fetch(model, "config.json").read_bytes())["num_hidden_layers"]
        outputs = [one.name for one in self._session.get_outputs()]
        self._layers, self._scores = outputs[:depth], outputs[depth:]

    def read(self, text: str, layers: Sequence[int] = ()) -> Iterator[Window]:
        """Read the text a window at a time. The first layer is 1."""
        for words in _windows(text, self._laid_out(text, self._words(text), edges(text))):
            ids = [self._ends[0], *(token for word in words for token in word.ids), self._ends[1]]
            inputs = {
                "ids": np.array([ids], np.int64),
                "positions": np.arange(len(ids), dtype=np.int64)[None],
            }
            with _cores:
                given = self._session.run([*(self._layers[one - 1] for one in layers), *self._scores], inputs)
            lengths = np.array([len(word.ids) for word in words])
            firsts = np.cumsum(lengths) - lengths + 1
            # A recogniser was trained to label only a word's first token.
            scores = given.pop()[0, firsts] if self._scores else None
            states = None
            if layers:
                states = np.add.reduceat(np.concatenate(given, axis=2)[0, :-1], firsts)
                states /= lengths[:, None]
            yield Window(words, scores, states)

    def _words(self, text: str) -> list[Word]:
        # Typographic quotes are rare in the training data, and would be taken for parts of names.
        encoding = self._tokenizer.encode(text.translate(_PLAIN), add_special_tokens=False)
        numbered: dict[int, Word] = {}
        for number, token, (start, end) in zip(
            encoding.word_ids, encoding.ids, encoding.offsets, strict=True
        ):
            word = numbered.get(number, Word(start, end, []))
            numbered[number] = Word(word.start, end, [*word.ids, token])
        words = self._without_addresses(text, [*numbered.values()])
        # Only a word's tokens change, so its offsets hold even where a change of case alters its length.
        written = [text[word.start : word.end] if word.markable else "" for word in words]
        for at, spelling in respellings(written, self._tokenizer.token_to_id):
            words[at] = words[at]._replace(ids=self._ids(spelling))
        return words

    def _ids(self, word: str) -> list[int]:
        return [*self._tokenizer.encode(word, add_special_tokens=False).ids]

    def _without_addresses(self, text: str, words: list[Word]) -> list[Word]:
        """Put one plain word in the place of each address, so that its sentence still reads well."""
        kept, at = [], 0
        for start, end in addresses(text):
            first = bisect.bisect_right(words, start, at, key=lambda word: word.end)
            kept += [*words[at:first], Word(start, end, self._address, markable=False)]
            at = bisect.bisect_left(words, end, first, key=lambda word: word.start)
        return kept + words[at:]

    def _laid_out(self, text: str, words: list[Word], ends: list[int]) -> list[Word]:
        """Show the model, which sees no white space, a semicolon between items or cells."""
        apart = [
            bisect.bisect_left(ends, before.end) < bisect.bisect_right(ends, word.start)
            for before, word in itertools.pairwise(words)
        ]
        shown: list[Word] = []
        for word, first, last in zip(words, [True, *apart], [*apart, True], strict=False):
            if (first or last) and _SEPARATOR.match(text, word.start):
                if shown and shown[-1].ids != self._break:
                    shown.append(Word(word.start, word.end, self._break, markable=False))
            elif not first:
                shown.append(word)
            else:
                if shown and text[(end := shown[-1].end) - 1].isalnum():
                    is_paragraph = _PARAGRAPH.search(text, end, word.start) and not (last and shown[-1].alone)
                    shown.append(Word(end, end, self._stop if is_paragraph else self._break, markable=False))
                shown.append(word._replace(first=True, alone=last))
        if shown and not shown[-1].markable and shown[-1].ids == self._break:
            shown[-1] = shown[-1]._replace(ids=self._stop)
        elif shown and shown[-1].first:
            shown.append(Word(shown[-1].end, shown[-1].end, self._stop, markable=False))
        return shown


def encoder(model: str) -> Encoder:
    """The model's encoder, which is loaded once for the whole process. Threads may share it."""
    with _loading:
        return _loaded(model)


_loaded = functools.cache(Encoder)


def _windows(text: str, words: list[Word]) -> Iterator[list[Word]]:
    """Runs of words that fit the window, ending with a sentence, an item or a cell where they can."""
    first = tokens = sentence = item = 0
    for at, word in enumerate(words):
        if at and words[at - 1].end < word.start:
            before = words[at - 1].end
            ends_sentence = _SENTENCE_END.search(text, max(0, before - 2), before)
            if ends_sentence or _PARAGRAPH.search(text, before, word.start):
                sentence = at
        if at and text.endswith(("。", "！", "？"), 0, words[at - 1].end):
            sentence = at
        if word.first:
            item = at
        while tokens + len(word.ids) > WINDOW_TOKENS and at > first:
            cut = next((place for place in (sentence, item) if place > first), at)
            yield words[first:cut]
            first, tokens = cut, sum(len(kept.ids) for kept in words[cut:at])
        tokens += len(word.ids)
    if words:
        yield words[first:]
