"""Tenants' own keys, from the function that `SEMIONT_JOBS_CREDENTIALS` names. They stay in memory."""

import asyncio
import inspect
import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from semiont_jobs.errors import InputError, TransientError
from semiont_jobs.model_name import PROVIDERS, ModelName
from semiont_jobs.settings import Settings, variable
from semiont_jobs.user_code import ADDRESS, import_module, is_missing, place_of

SETTING = variable("credentials")
BRIEF_SECONDS = 0.25
"""How long the function is waited for where others would be held up. It goes on, and is looked at again."""
LONGEST_SECONDS = 15
"""After this, a call of the function is given up and made again."""
REUSE_FACTOR = 20
"""A key that came late serves for so many times as long as it took. Any other is asked for each time."""
UNREAD_SECONDS = 120
"""How long an answer that came late is kept for whoever asked, and the longest that any is reused."""

KeyFunction = Callable[[str, str], object]


class NoKeyError(TransientError):
    """The function did not say which key to use. No other key may take its place."""


class _Lookup:
    """One call of the function, in a thread of its own, which takes any database connection with it."""

    def __init__(self, function: KeyFunction, tenant: str, provider: str) -> None:
        self._key: str | None = None
        self._trouble: str | None = None
        self._began = time.monotonic()
        self._ended = 0.0
        self._is_read = False
        self._done = threading.Event()
        threading.Thread(target=self._run, args=[function, tenant, provider], daemon=True).start()

    @property
    def is_stale(self) -> bool:
        if not self._done.is_set():
            return time.monotonic() - self._began > LONGEST_SECONDS
        took = self._ended - self._began
        reuse = REUSE_FACTOR * took if took > BRIEF_SECONDS and not self._trouble else 0
        return time.monotonic() - self._ended >= min(
            reuse if self._is_read else UNREAD_SECONDS, UNREAD_SECONDS
        )

    def key(self, seconds: float) -> str | None:
        """Return the answer, if it comes within so many seconds of the call's start."""
        if not self._done.wait(max(0, self._began + seconds - time.monotonic())):
            raise NoKeyError(f"the function in {SETTING} has not returned yet")
        self._is_read = True
        if self._trouble:
            raise NoKeyError(f"the function in {SETTING} {self._trouble}")
        return self._key

    def _run(self, function: KeyFunction, tenant: str, provider: str) -> None:
        try:
            key = function(tenant, provider)
            key = asyncio.run(key) if inspect.iscoroutine(key) else key
        except BaseException as error:
            # Its words may quote a key, or the tenant's name.
            self._trouble = f"raised {type(error).__name__}{place_of(error, function.__module__)}"
        else:
            if isinstance(key, str) and (key := key.strip()) and key.isascii() and key.isprintable():
                self._key = key
            elif key is not None:
                self._trouble = f"returned a value of type {type(key).__name__} that is no key"
        finally:
            self._ended = time.monotonic()
            self._done.set()


_lookups: dict[tuple[str, str, str], _Lookup] = {}
os.register_at_fork(after_in_child=_lookups.clear)


def with_key(
    model: ModelName, tenant: str, settings: Settings, seconds: float = LONGEST_SECONDS
) -> ModelName:
    """Return the model as the tenant calls it. Raises `NoKeyError` if that is not known in time."""
    if not settings.credentials or model.is_local:
        return model
    function = _function_at(settings.credentials)
    for other, lookup in _lookups.copy().items():
        if lookup.is_stale:
            _lookups.pop(other, None)
    asked = settings.credentials, tenant, model.provider
    lookup = _lookups.get(asked) or _lookups.setdefault(asked, _Lookup(function, tenant, model.provider))
    if (key := lookup.key(seconds)) and not PROVIDERS[model.provider].key_variable:
        raise InputError(
            f"{model.provider} takes no key, and the function in {SETTING} gave one for this tenant. "
            "Have it return None for that provider"
        )
    return replace(model, key=key or "")


def check_credentials(settings: Settings) -> None:
    """Raise if the setting names no function that takes a tenant and a provider."""
    if settings.credentials:
        _function_at(settings.credentials)


@cache
def _function_at(address: str) -> KeyFunction:
    if not (match := ADDRESS.fullmatch(address)):
        raise InputError(
            f"{SETTING} must have the form python:MODULE:FUNCTION, such as python:myapp.keys:key_for"
        )
    module, name = match.groups()
    try:
        function: KeyFunction | None = getattr(import_module(module), name, None)
    except (Exception, SystemExit) as error:
        trouble = f"importing {module} raised {type(error).__name__}{place_of(error, module)}"
        if is_missing(error, module):
            trouble = f"there is no module {module!r} in this folder or on PYTHONPATH"
        raise InputError(f"{SETTING}: {trouble}") from None
    if not callable(function):
        raise InputError(f"{SETTING}: {module} has no function {name!r}")
    try:
        inspect.signature(function).bind("tenant", "provider")
    except (TypeError, ValueError):
        raise InputError(f"{SETTING}: {name} must take two arguments, the tenant and the provider") from None
    return function
