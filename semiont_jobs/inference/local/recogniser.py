"""A BERT entity recogniser: text in, typed spans out."""

import fcntl
import functools
import hashlib
import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from tokenizers import BertWordPieceTokenizer

from semiont_jobs.errors import UnknownError
from semiont_jobs.inference.local.hub import fetch
from semiont_jobs.inference.local.labels import configuration, labels
from semiont_jobs.inference.local.sessions import open_session

GRAPH_VERSION = 1
WINDOW_TOKENS = 128
"""The model learned on single sentences. In longer windows it splits names in two."""

_PARAGRAPH = re.compile(r"\n[^\S\n]*\n")
_SENTENCE_END = re.compile(r"""(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]["'”’)]?\Z""")
_loading = threading.Lock()


class Entity(NamedTuple):
    start: int
    end: int
    kind: str


class _Word(NamedTuple):
    start: int
    end: int
    ids: list[int]


class Recogniser:
    def __init__(self, model: str) -> None:
        self._labels = labels(model)
        lower = json.loads(fetch(model, "tokenizer_config.json").read_bytes()).get("do_lower_case", True)
        self._tokenizer = BertWordPieceTokenizer(str(fetch(model, "vocab.txt")), lowercase=lower)
        self._ends = [self._tokenizer.token_to_id(token) for token in ("[CLS]", "[SEP]")]
        self._session = open_session(_graph(model))

    def entities(self, text: str) -> Iterator[Entity]:
        for window in _windows(text, self._words(text)):
            yield from self._decode(text, window, self._run(window))

    def _words(self, text: str) -> list[_Word]:
        # Typographic quotes are rare in the training data, and would be taken for parts of names.
        encoding = self._tokenizer.encode(text.translate(_PLAIN), add_special_tokens=False)
        words: dict[int, _Word] = {}
        for number, token, (start, end) in zip(
            encoding.word_ids, encoding.ids, encoding.offsets, strict=True
        ):
            word = words.get(number, _Word(start, end, []))
            words[number] = _Word(word.start, end, [*word.ids, token])
        return [*words.values()]

    def _run(self, window: list[_Word]) -> Any:
        """The scores of each word's first token, the only one that the model was trained to label."""
        ids = [self._ends[0], *(token for word in window for token in word.ids), self._ends[1]]
        inputs = {"ids": np.array([ids], np.int64), "positions": np.arange(len(ids), dtype=np.int64)[None]}
        firsts = np.cumsum([1, *(len(word.ids) for word in window[:-1])])
        return self._session.run(None, inputs)[0][0, firsts]

    def _decode(self, text: str, window: list[_Word], scores: Any) -> list[Entity]:
        found: list[Entity] = []
        previous = None
        for word, label in zip(window, scores.argmax(axis=1), strict=True):
            begins, kind = self._labels[label]
            if (
                kind
                and kind == previous
                and not begins
                and not _PARAGRAPH.search(text, found[-1].end, word.start)
            ):
                found[-1] = found[-1]._replace(end=word.end)
            elif kind:
                found.append(Entity(word.start, word.end, kind))
            previous = kind
        return [entity for entity in found if any(map(str.isalnum, text[entity.start : entity.end]))]


_PLAIN = str.maketrans("‘’“”_*", "''\"\"  ")


def recogniser(model: str) -> Recogniser:
    """One for the whole process. Threads may share it."""
    with _loading:
        return _loaded(model)


_loaded = functools.cache(Recogniser)


def _windows(text: str, words: list[_Word]) -> Iterator[list[_Word]]:
    """Runs of words that fit the window, ending with a sentence where they can."""
    first = tokens = sentence = 0
    for at, word in enumerate(words):
        if at and words[at - 1].end < word.start:
            before = words[at - 1].end
            if _SENTENCE_END.search(text, max(0, before - 2), before) or _PARAGRAPH.search(
                text, before, word.start
            ):
                sentence = at
        while tokens + len(word.ids) > WINDOW_TOKENS and at > first:
            cut = sentence if sentence > first else at
            yield words[first:cut]
            first, tokens = cut, sum(len(kept.ids) for kept in words[cut:at])
        tokens += len(word.ids)
    if words:
        yield words[first:]


def _graph(model: str) -> Path:
    configuration(model)
    config, weights = fetch(model, "config.json"), fetch(model, "model.safetensors")
    identity = f"{GRAPH_VERSION} {weights.resolve()} {weights.stat().st_mtime_ns}"
    folder = platformdirs.user_cache_path("semiont-jobs", ensure_exists=True)
    graph = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.onnx"
    with (folder / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not graph.exists():
            command = [sys.executable, "-m", f"{__package__}.graph", str(config), str(weights), str(graph)]
            built = subprocess.run(command, capture_output=True, text=True, check=False)
            if built.returncode:
                cause = built.stderr.strip().rpartition("\n")[2]
                raise UnknownError(f"could not prepare local:{model}; it takes 1 GB of memory", detail=cause)
    return graph
