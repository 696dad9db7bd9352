"""A spaCy pipeline as a finder of spans."""

import bisect
import contextlib
import functools
import gc
import re
import shlex
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import Found
from semiont_jobs.local_models.labels import is_of_type
from semiont_jobs.local_models.spacy_pipelines import pipeline
from semiont_jobs.model_name import ModelName

_PARAGRAPH = re.compile(r"\S(?:[^\n]++|\n(?![^\S\n]*+\n))*+")
_turn = threading.Lock()
"""A pipeline writes to its vocabulary as it reads, so the threads of a process take turns."""


class Finder:
    max_concurrency = 1

    def __init__(self, model: ModelName) -> None:
        with _turn:
            self._nlp = _loaded(model.name)

    def find(self, text: str, units: Sequence[str]) -> dict[str, list[Found]]:
        # To spaCy, CRLF is another word than LF.
        dropped = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
        with _turn, _forgetting(self._nlp):
            entities = [
                (label, (start + bisect.bisect_left(dropped, start), end + bisect.bisect_left(dropped, end)))
                for label, start, end in self._entities(text.replace("\r\n", "\n"))
            ]
        return {unit: [Found(*span) for label, span in entities if is_of_type(label, unit)] for unit in units}

    def _entities(self, text: str) -> Iterator[tuple[str, int, int]]:
        """The label and span of each entity. Paragraphs are read alone, so that no name runs across two."""
        paragraphs = [*_PARAGRAPH.finditer(text)]
        read = self._nlp.pipe(paragraph[0] for paragraph in paragraphs)
        for paragraph, document in zip(paragraphs, read, strict=True):
            if document.text != paragraph[0]:
                raise InputError("the spaCy pipeline's tokenizer changes the text, so its offsets are wrong")
            for entity in document.ents:
                if any(map(str.isalnum, words := entity.text)):
                    start = paragraph.start() + entity.end_char - len(words.lstrip())
                    yield entity.label_, start, start + len(words.strip())


def _forgetting(nlp: Any) -> Any:
    """Keeps the vocabulary from growing for as long as a worker runs.

    Other components than the recogniser hold on to the words that they have seen, and would break.
    """
    is_plain = nlp.pipe_names == ["ner"] and type(nlp.tokenizer).__name__ == "Tokenizer"
    return nlp.memory_zone() if is_plain else contextlib.nullcontext()


@contextlib.contextmanager
def _uncollected() -> Iterator[None]:
    """Keeps the garbage collector from walking a pipeline's objects, which last as long as the process."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _loaded(name: str) -> Any:
    found = pipeline(name)
    try:
        with _uncollected():
            import spacy

            return spacy.load(found.source, exclude=found.unneeded)
    except MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        needs = shlex.join(found.requirements)
        advice = f"Install what it needs with: pip install {needs}" if needs else "Install it again"
        raise InputError(f"spaCy cannot load spacy:{name} ({cause}). {advice}") from None
