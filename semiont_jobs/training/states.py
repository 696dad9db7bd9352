"""The encoder's states of all the lessons, on disk, so that memory does not grow with them."""

import os
import tempfile
from typing import Any, NamedTuple, Self

import numpy as np

from semiont_jobs.errors import TransientError
from semiont_jobs.local_models.trained import WIDTH, Words, features


class Shelved(NamedTuple):
    words: Words
    """Without their states."""
    place: int


class States:
    """A file that has no name, and so goes with its process. One thread adds, and any may read."""

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, words: Words) -> Shelved:
        place = self._file.tell()
        try:
            self._file.write(words.states.astype(np.float16).data)
            self._file.flush()
        except OSError as error:
            raise TransientError(
                f"training needs {2 * WIDTH // 1000} KB a word in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, or name another folder in TMPDIR"
            ) from None
        return Shelved(words._replace(states=None), place)

    def features(self, shelved: Shelved, rows: Any = slice(None)) -> Any:
        data = os.pread(self._file.fileno(), 2 * WIDTH * len(shelved.words.spans), shelved.place)
        return features(np.frombuffer(data, np.float16).reshape(-1, WIDTH), rows)
