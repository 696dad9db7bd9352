"""Running blocking work in a thread that a cancelled attempt does not wait for, and a flag to stop by."""

import asyncio
import contextvars
import mmap
import os
import queue
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from semiont_jobs.errors import classify

STOP_SECONDS = 2
"""How long an interrupted caller waits for its work to close its calls."""

T = TypeVar("T")

_Inbox = queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]
_idle: list[_Inbox] = []


class Flag:
    """An event that the children of a prefork pool see too, and that a killed one cannot leave locked."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 1)

    def set(self) -> None:
        self._memory[0] = 1

    def is_set(self) -> bool:
        return self._memory[0] == 1

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.is_set() and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
        return self.is_set()


async def abandonable(work: Callable[[], T]) -> T:
    """Run `work` in a daemon thread. Unlike with an executor, neither loop nor process waits for it."""
    loop = asyncio.get_running_loop()
    ended = loop.create_future()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: None if ended.cancelled() else ended.set_result(None))

    outcome = in_background(lambda: None if ended.cancelled() else work())
    outcome.add_done_callback(wake)
    await ended
    return cast(T, outcome.result())


def run_blocking(main: Coroutine[Any, Any, T]) -> T:
    """Do what `asyncio.run` does, in another thread if this one has a running loop, as a notebook's has."""
    if not _running_loop():
        return asyncio.run(main)
    started: Future[asyncio.Task[T]] = Future()

    async def run() -> T:
        started.set_result(task := asyncio.create_task(main))
        return await task

    def cancel() -> None:
        with suppress(RuntimeError):  # the loop has just closed
            (task := started.result()).get_loop().call_soon_threadsafe(task.cancel)

    thread = ThreadPoolExecutor(1)
    outcome = thread.submit(contextvars.copy_context().run, lambda: asyncio.run(run()))
    thread.shutdown(wait=False)
    return wait_or_stop(outcome, cancel)


def wait_or_stop(outcome: Future[T], stop: Callable[[], None]) -> T:
    """Return the outcome of another thread's work. If the wait is interrupted, stop the work first."""
    task = asyncio.current_task() if _running_loop() else None
    cancellations = task.cancelling() if task else 0
    try:
        while not wait([outcome], 0.1).done:
            # Under `asyncio.run`, Ctrl-C only cancels the task that is blocked here.
            if task and task.cancelling() > cancellations:
                raise KeyboardInterrupt
    except BaseException:
        stop()
        wait([outcome], STOP_SECONDS)
        raise
    return outcome.result()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def in_background(work: Callable[[], T]) -> Future[T]:
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put((partial(contextvars.copy_context().run, work), outcome))
    return outcome


def _serve(inbox: _Inbox) -> None:
    while True:
        _run(inbox, *inbox.get())


def _run(inbox: _Inbox, work: Callable[[], object], outcome: Future[Any]) -> None:
    result, failure = None, None
    try:
        result = work()
    except BaseException as error:
        # asyncio would take these for signals to itself, and hang, stop the loop or cancel the task.
        is_signal = not isinstance(error, Exception) or isinstance(error, StopIteration | CancelledError)
        failure = classify(error) if is_signal else error
    _idle.append(inbox)
    if failure is None:
        outcome.set_result(result)
    else:
        outcome.set_exception(failure)


os.register_at_fork(after_in_child=_idle.clear)
