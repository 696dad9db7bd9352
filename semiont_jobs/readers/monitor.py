"""Following a long read: its progress, its cancellation, and the pages that need not be read again."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol


class ReadCancelledError(Exception):
    """The job that wanted the text has ended."""


@dataclass(frozen=True)
class Monitor:
    progress: Callable[[int, int], object] = lambda done, total: None
    """Takes the pages that are read, and the pages in all."""
    is_cancelled: Callable[[], bool] = lambda: False


MONITOR = ContextVar("monitor", default=Monitor())  # noqa: B039 (it is frozen)
"""The running attempt's monitor. It reaches a reader through any knowledge base's `content`."""


class SavedPages(Protocol):
    """What OCR has made of single pages of one document, under one set of options. Threads may share it."""

    def get(self, page: int) -> bytes | None: ...

    def save(self, page: int, result: bytes) -> None:
        """Return once the result would survive a crash."""
