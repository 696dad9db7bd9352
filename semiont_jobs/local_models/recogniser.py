"""A BERT entity recogniser, and its use as a finder of spans: text in, typed spans out."""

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

from semiont_jobs.checkpoint import Range
from semiont_jobs.local_models.hub import fetch
from semiont_jobs.local_models.initials import is_numbering, start_with_initials
from semiont_jobs.local_models.labels import labels, type_of
from semiont_jobs.local_models.layout import addresses, edges
from semiont_jobs.local_models.legal_forms import end_with_legal_form
from semiont_jobs.local_models.sessions import built_graph, open_session, usable_cores
from semiont_jobs.local_models.spelling import is_common, respellings
from semiont_jobs.model_name import ModelName

WINDOW_TOKENS = 128
"""The most tokens read at once. The model learned on single sentences, and splits names in longer ones."""
SURE = 0.99
"""The probability that the model must give to a common word, where its capital says nothing."""

_PARAGRAPH = re.compile(r"\n[^\S\n]*\n")
_SENTENCE_END = re.compile(r"""(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]["'”’)]?\Z""")
_SEPARATOR = re.compile(r'[|│•·,;]|"(?=[,;]")|(?<="[,;])"')
_PLAIN = str.maketrans("‘’“”_*", "''\"\"  ")
_loading = threading.Lock()

_cores = threading.BoundedSemaphore(usable_cores())
"""Lets the jobs of a process run the recogniser on as many threads as there are cores."""


class Entity(NamedTuple):
    start: int
    end: int
    kind: str


class _Word(NamedTuple):
    start: int
    end: int
    ids: list[int]
    markable: bool = True
    first: bool = False
    """Whether it begins a paragraph, a list item or a cell."""
    alone: bool = False
    """Whether it is a whole paragraph, list item or cell."""


class Recogniser:
    def __init__(self, model: str) -> None:
        self._labels = labels(model)
        lower = json.loads(fetch(model, "tokenizer_config.json").read_bytes()).get("do_lower_case", True)
        self._tokenizer = BertWordPieceTokenizer(str(fetch(model, "vocab.txt")), lowercase=lower)
        self._ends = [self._tokenizer.token_to_id(token) for token in ("[CLS]", "[SEP]")]
        self._break, self._stop, self._address = map(self._ids, (";", ".", "link"))
        self._session = open_session(built_graph(model), may_overflow=False)

    def entities(self, text: str) -> Iterator[Entity]:
        ends = edges(text)
        windows = _windows(text, self._laid_out(text, self._words(text), ends))
        found = (_with_initials(text, self._decode(text, one, self._run(one)), ends) for one in windows)
        return _with_legal_forms(text, itertools.chain.from_iterable(found), ends)

    def _words(self, text: str) -> list[_Word]:
        # Typographic quotes are rare in the training data, and would be taken for parts of names.
        encoding = self._tokenizer.encode(text.translate(_PLAIN), add_special_tokens=False)
        numbered: dict[int, _Word] = {}
        for number, token, (start, end) in zip(
            encoding.word_ids, encoding.ids, encoding.offsets, strict=True
        ):
            word = numbered.get(number, _Word(start, end, []))
            numbered[number] = _Word(word.start, end, [*word.ids, token])
        words = self._without_addresses(text, [*numbered.values()])
        # Only a word's tokens change, so its offsets hold even where a change of case alters its length.
        written = [text[word.start : word.end] if word.markable else "" for word in words]
        for at, spelling in respellings(written, self._tokenizer.token_to_id):
            words[at] = words[at]._replace(ids=self._ids(spelling))
        return words

    def _ids(self, word: str) -> list[int]:
        return [*self._tokenizer.encode(word, add_special_tokens=False).ids]

    def _without_addresses(self, text: str, words: list[_Word]) -> list[_Word]:
        """Put one plain word in the place of each address, so that its sentence still reads well."""
        kept, at = [], 0
        for start, end in addresses(text):
            first = bisect.bisect_right(words, start, at, key=lambda word: word.end)
            kept += [*words[at:first], _Word(start, end, self._address, markable=False)]
            at = bisect.bisect_left(words, end, first, key=lambda word: word.start)
        return kept + words[at:]

    def _laid_out(self, text: str, words: list[_Word], ends: list[int]) -> list[_Word]:
        """Show the model, which sees no white space, a semicolon between items or cells."""
        apart = [
            bisect.bisect_left(ends, before.end) < bisect.bisect_right(ends, word.start)
            for before, word in itertools.pairwise(words)
        ]
        shown: list[_Word] = []
        for word, first, last in zip(words, [True, *apart], [*apart, True], strict=False):
            if (first or last) and _SEPARATOR.match(text, word.start):
                if shown and shown[-1].ids != self._break:
                    shown.append(_Word(word.start, word.end, self._break, markable=False))
            elif not first:
                shown.append(word)
            else:
                if shown and text[(end := shown[-1].end) - 1].isalnum():
                    is_paragraph = _PARAGRAPH.search(text, end, word.start) and not (last and shown[-1].alone)
                    shown.append(_Word(end, end, self._stop if is_paragraph else self._break, markable=False))
                shown.append(word._replace(first=True, alone=last))
        if shown and not shown[-1].markable and shown[-1].ids == self._break:
            shown[-1] = shown[-1]._replace(ids=self._stop)
        elif shown and shown[-1].first:
            shown.append(_Word(shown[-1].end, shown[-1].end, self._stop, markable=False))
        return shown

    def _run(self, window: list[_Word]) -> Any:
        """The scores of each word's first token, the only one that the model was trained to label."""
        ids = [self._ends[0], *(token for word in window for token in word.ids), self._ends[1]]
        inputs = {"ids": np.array([ids], np.int64), "positions": np.arange(len(ids), dtype=np.int64)[None]}
        firsts = np.cumsum([1, *(len(word.ids) for word in window[:-1])])
        return self._session.run(None, inputs)[0][0, firsts]

    def _decode(self, text: str, window: list[_Word], scores: Any) -> Iterator[Entity]:
        runs: list[tuple[str, list[int]]] = []
        previous = None
        for at, (word, label) in enumerate(zip(window, scores.argmax(axis=1), strict=True)):
            begins, kind = self._labels[label]
            kind = kind if word.markable else None
            goes_on = kind == previous and not word.first
            if kind == "Person" and goes_on and len(runs[-1][1]) == 1 and text[word.start - 1].isspace():
                # The model often labels a rare surname as the start of a second name.
                begins = False
            if kind and goes_on and not begins:
                runs[-1][1].append(at)
            elif kind and text[word.start].isalnum():
                runs.append((kind, [at]))
            else:
                kind = None
            previous = kind
        for kind, run in runs:
            first, last = window[run[0]], window[run[-1]]
            if len(run) > 1 or not self._is_ordinary(text, first, scores[run[0]]):
                yield Entity(first.start, last.end, kind)

    def _is_ordinary(self, text: str, word: _Word, scores: Any) -> bool:
        """Whether a common word looks like a name only because it heads a list or is in capitals."""
        written = text[word.start : word.end]
        says_nothing = word.alone or (written.isupper() and len(written) > 3)
        if not says_nothing or not is_common(written, self._tokenizer.token_to_id):
            return False
        return bool(1 / np.exp(scores - scores.max()).sum() < SURE)


def recogniser(model: str) -> Recogniser:
    """The model's recogniser, which is loaded once for the whole process. Threads may share it."""
    with _loading:
        return _loaded(model)


_loaded = functools.cache(Recogniser)


def _with_initials(text: str, entities: Iterator[Entity], ends: list[int]) -> list[Entity]:
    """Join each person's name to its initials, and to a first name before them."""
    joined: list[Entity] = []
    for entity in entities:
        start = entity.start
        if entity.kind == "Person":
            edge = bisect.bisect_right(ends, start)
            start = start_with_initials(text, start, ends[edge - 1] if edge else 0)
        while joined and joined[-1].end > start:
            if joined[-1].start < start and joined[-1].kind != "Person":
                start = entity.start
                break
            start = min(start, joined.pop().start)
        joined.append(entity._replace(start=start))
    return [one for one in joined if not is_numbering(text, one.start, one.end)]


def _with_legal_forms(text: str, entities: Iterator[Entity], ends: list[int]) -> Iterator[Entity]:
    """Join each company's name to its legal form, in place of whatever the model made of that."""
    last = None
    for entity in entities:
        end = entity.end
        if entity.kind == "Organization":
            edge = bisect.bisect_left(ends, end)
            end = end_with_legal_form(text, entity.start, end, ends[edge] if edge < len(ends) else len(text))
        if last and entity.start < last.end:
            last = last._replace(end=max(last.end, end))
            continue
        if last:
            yield last
        last = entity._replace(end=end)
    if last:
        yield last


def _windows(text: str, words: list[_Word]) -> Iterator[list[_Word]]:
    """Runs of words that fit the window, ending with a sentence, an item or a cell where they can."""
    first = tokens = sentence = item = 0
    for at, word in enumerate(words):
        if at and words[at - 1].end < word.start:
            before = words[at - 1].end
            ends_sentence = _SENTENCE_END.search(text, max(0, before - 2), before)
            if ends_sentence or _PARAGRAPH.search(text, before, word.start):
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


class Finder:
    max_concurrency = usable_cores()

    def __init__(self, model: ModelName) -> None:
        self._recogniser = recogniser(model.name)

    def find(self, text: str, units: Sequence[str]) -> dict[str, list[Range]]:
        with _cores:
            entities = [*self._recogniser.entities(text)]
        return {
            unit: [(one.start, one.end) for one in entities if one.kind == type_of(unit)] for unit in units
        }
