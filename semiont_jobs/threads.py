"""Running blocking work in a thread that a cancelled attempt does not wait for."""

import asyncio
import contextvars
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from semiont_jobs.errors import classify

T = TypeVar("T")

_Inbox = queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]
_idle: list[_Inbox] = []


async def abandonable(work: Callable[[], T]) -> T:
    """Run `work` in a daemon thread. Unlike with an executor, neither loop nor process waits for it."""
    return await asyncio.wrap_future(in_background(work))


def in_background(work: Callable[[], T]) -> Future[T]:
    outcome: Future[T] = Future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    context = contextvars.copy_context()
    inbox.put((lambda: context.run(work), outcome))
    return outcome


def _serve(inbox: _Inbox) -> None:
    while True:
        _settle(*inbox.get())
        _idle.append(inbox)


def _settle(work: Callable[[], T], outcome: Future[T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except BaseException as error:
            # asyncio would take these for signals to itself, and hang, stop the loop or cancel the task.
            is_signal = not isinstance(error, Exception) or isinstance(error, StopIteration | CancelledError)
            outcome.set_exception(classify(error) if is_signal else error)


os.register_at_fork(after_in_child=_idle.clear)
