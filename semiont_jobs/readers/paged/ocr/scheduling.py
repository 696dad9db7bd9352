"""OCR of many pages side by side, each saved as soon as it is read."""

import functools
import json
import os
import threading
import zlib
from array import array
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from semiont_jobs.errors import DeclinedError
from semiont_jobs.local_models.sessions import usable_cores
from semiont_jobs.readers.isolation import POLL_SECONDS, isolated
from semiont_jobs.readers.monitor import MONITOR, Monitor, ReadCancelledError, SavedPages
from semiont_jobs.readers.paged.ocr.engine import Engine
from semiont_jobs.readers.paged.page_text import PageText, TextLine

SAVED_VERSION = 1


@functools.cache
def _threads() -> ThreadPoolExecutor:
    """The threads that a process's jobs share, so that it runs no more Tesseracts than it has cores."""
    return ThreadPoolExecutor(usable_cores(), "ocr")


_making_threads = threading.Lock()
os.register_at_fork(after_in_child=_threads.cache_clear)


def recognised(
    source: str, data: bytes, indexes: Iterable[int], engine: Engine, saved: SavedPages | None
) -> Generator[tuple[int, PageText], None, None]:
    """Each page with its index, in the order in which they are finished."""
    is_cancelled, over = MONITOR.get().is_cancelled, threading.Event()

    def read(index: int) -> tuple[int, PageText]:
        MONITOR.set(Monitor(is_cancelled=over.is_set))
        try:
            page = isolated(f"{__package__}.recognition:recognise", source, data, index, engine)
        except DeclinedError as error:
            return index, PageText(problem=str(error))
        if saved is not None:
            saved.save(index + 1, _packed(page))
        return index, page

    with _making_threads:
        threads = _threads()
    waiting = deque(indexes)
    running: set[Future[tuple[int, PageText]]] = set()
    try:
        while waiting or running:
            # Only a few pages are queued at a time, so that a short scan does not wait for a long one.
            while waiting and len(running) < usable_cores():
                running.add(threads.submit(read, waiting.popleft()))
            if is_cancelled():
                raise ReadCancelledError
            done, running = wait(running, POLL_SECONDS, FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        over.set()
        for future in running:
            future.cancel()


def saved_page(saved: SavedPages | None, index: int) -> PageText | None:
    if saved is None or (packed := saved.get(index + 1)) is None:
        return None
    page = json.loads(zlib.decompress(packed))
    if page["version"] != SAVED_VERSION:
        return None
    lines = [TextLine(text, array("f", places), ends) for text, places, ends in page["lines"]]
    return PageText(lines, confidence=page["confidence"])


def _packed(page: PageText) -> bytes:
    lines = [(line.text, line.places.tolist(), line.ends_paragraph) for line in page.lines]
    saved = {"version": SAVED_VERSION, "confidence": page.confidence, "lines": lines}
    return zlib.compress(json.dumps(saved).encode())
