"""A user's own knowledge base, named as `python:module:factory`, and the time limit on calls to it."""

import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from semiont_jobs.errors import InputError, OutageError, TransientError
from semiont_jobs.knowledge.port import KnowledgeBase
from semiont_jobs.readers.monitor import MONITOR
from semiont_jobs.settings import Settings, variable
from semiont_jobs.threads import in_background
from semiont_jobs.user_code import ADDRESS, import_module, is_missing, place_of

T = TypeVar("T")


class FactoryError(OutageError, InputError):
    """The user's factory cannot be loaded. No job is to blame, so jobs wait."""


class Bounded:
    """A view of a user's knowledge base, through which every call returns or raises in time."""

    def __init__(self, target: object, settings: Settings) -> None:
        self._target = target
        self._settings = settings

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._target, name)
        if name in ("index", "memory", "projects", "deletions"):
            return Bounded(value, self._settings)
        return partial(self._call, name, value) if callable(value) else value

    def _call(self, name: str, method: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        setting = "kb_events_timeout" if name in ("record_events", "ping") else "kb_timeout"
        seconds, monitor = getattr(self._settings, setting), MONITOR.get()
        heard_at = time.monotonic()

        def progress(done: int, total: int) -> None:
            # It may read a long scan with our readers, and each page shows that it is not stuck.
            nonlocal heard_at
            heard_at = time.monotonic()
            monitor.progress(done, total)

        def call() -> T:
            MONITOR.set(replace(monitor, progress=progress))
            return method(*args, **kwargs)

        outcome = in_background(call)
        while not wait([outcome], heard_at + seconds - time.monotonic()).done:
            if time.monotonic() >= heard_at + seconds:
                raise TransientError(
                    f"the knowledge base's {name} did not return within {seconds:g} s ({variable(setting)})"
                )
        return outcome.result()


def make_knowledge_base(address: str) -> KnowledgeBase:
    if not (match := ADDRESS.fullmatch(address)):
        raise FactoryError(
            "SEMIONT_JOBS_KB must have the form python:MODULE:FACTORY, such as python:myapp.kb:create"
        )
    name, factory = match.groups()
    try:
        module = import_module(name)
        if not callable(getattr(module, factory, None)):
            raise FactoryError(f"SEMIONT_JOBS_KB: {module.__file__} has no function or class {factory!r}")
        made = getattr(module, factory)()
    except FactoryError:
        raise
    except (Exception, SystemExit) as error:
        if is_missing(error, name):
            raise FactoryError(
                f"SEMIONT_JOBS_KB: there is no module {name!r} in this folder or on PYTHONPATH"
            ) from None
        raise FactoryError(
            f"SEMIONT_JOBS_KB: {address} raised {type(error).__name__}{place_of(error, name)}",
            detail=str(error),
        ) from None
    if missing := [method for method in ("content", "commit") if not callable(getattr(made, method, None))]:
        raise FactoryError(
            f"SEMIONT_JOBS_KB: what {factory} in {module.__file__} returns has no method {missing[0]!r}"
        )
    knowledge_base: KnowledgeBase = made
    return knowledge_base
