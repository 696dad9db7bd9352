"""Pauses: why jobs for a model wait instead of failing, and which of them may probe it."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Self

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from semiont_jobs.coordination.store import Editable, Shared, SharedStore
from semiont_jobs.errors import WaitCode, WaitError
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import Time, WireModel

EVERYTHING = "*"
CLEAR_SECONDS = 0.2
"""For so long after it was seen that there is no pause or streak, an answer has none to end."""
STREAK = 3
"""Jobs in a row that fail on a model before it is paused. With fewer, the documents might be to blame."""
LAPSE_SECONDS = 600
"""For so long past its probe, a key's trouble is kept if no job tries that key, as after a new one."""
_WITH = " with "
"""In a scope, it goes between the model or the provider and the key."""


class Waiting(WireModel):
    """Why a pending job does not start yet, and when it is looked at again."""

    reason: str
    until: Time
    code: SkipJsonSchema[str | None] = Field(None, exclude=True, repr=False)
    """A `WaitCode`, or one of a later release. It is stored with the job, and never shown."""

    @classmethod
    def of(cls, wait: WaitError, now: datetime) -> Self:
        return cls(reason=wait.reason, until=now + timedelta(seconds=wait.seconds), code=wait.code)


class Pause(WireModel):
    reason: str
    probe_at: float | None
    """When the next job may try. None for a pause that only `resume` ends."""
    job_id: str | None = None
    """The last job that met a key's trouble. Its record has the tenant, whose name is not kept here."""

    @property
    def code(self) -> WaitCode:
        return "probe" if self.probe_at else "paused"


class _State(Editable):
    pauses: dict[str, Pause] = {}
    """The pauses by their scope: a model, a provider or everything, or one of the first two with a key."""
    streaks: dict[str, tuple[str, ...]] = {}
    """For each model, alone or with a key, the jobs that have failed on it since it last answered."""
    lapses: dict[str, float] = {}
    """When each scope with a key is forgotten."""

    def within(self, scopes: Iterable[str]) -> dict[str, Pause]:
        return {scope: self.pauses[scope] for scope in scopes if scope in self.pauses}

    def add(self, scope: str, reason: str, probe_at: float | None, job_id: str | None = None) -> None:
        """Add a pause, unless that would replace one by hand."""
        if scope not in self.pauses or self.pauses[scope].probe_at:
            self.pauses[scope] = Pause(reason=reason, probe_at=probe_at, job_id=job_id)

    def end(self, scopes: Iterable[str]) -> None:
        """End these streaks, and these pauses unless they are by hand."""
        for scope in scopes:
            self.streaks.pop(scope, None)
            self.lapses.pop(scope, None)
            if scope in self.pauses and self.pauses[scope].probe_at:
                del self.pauses[scope]

    def drop_lapsed(self, now: float) -> Self:
        self.end([scope for scope, at in self.lapses.items() if at < now])
        return self


class Pauses:
    def __init__(self, store: SharedStore, probe_seconds: float, *, by_key: bool = False) -> None:
        """With `by_key`, tenants may have keys, so the configured key's trouble is not everyone's."""
        self._state = Shared(store, "pauses:1", _State)
        self._probe_seconds = probe_seconds
        self._by_key = by_key
        self._clear_until = 0.0

    def current(self) -> dict[str, Pause]:
        state, now = self._state.read_with_time()
        return state.drop_lapsed(now).pauses

    def covering(self, model: ModelName) -> list[Pause]:
        """Return the pauses that hold for the model whatever the key."""
        return [*self._state.read().within(_shared_scopes(model)).values()]

    def wait_for(self, model: ModelName) -> Waiting | None:
        """Return why a job for this model must wait. None if it may run, if only as the probe that is due."""
        for state, now in self._editing():
            covering = state.within(self._scopes(model))
            for pause in covering.values():
                if (until := pause.probe_at or now + self._probe_seconds) > now:
                    rest = datetime.fromtimestamp(until, UTC)
                    return Waiting(reason=pause.reason, until=rest, code=pause.code)
            for scope, pause in covering.items():
                state.add(scope, pause.reason, now + self._probe_seconds, pause.job_id)
        return None

    def out_of_quota(self, model: ModelName, job_id: str, reason: str) -> None:
        scope = self._with_key(model.provider, model)
        for state, now in self._editing():
            state.add(scope, reason, now + self._probe_seconds, job_id)
            self._note_key(state, scope, model, now)

    def failed(self, model: ModelName, job_id: str, cause: str, *, is_key: bool) -> Pause | None:
        """Note that the model refused the key or was down. If it was paused already, return that pause."""
        scope = self._with_key(str(model), model) if is_key else str(model)
        for state, now in self._editing():
            earlier = state.pauses.get(scope)
            state.streaks[scope] = tuple(dict.fromkeys([*state.streaks.get(scope, ()), job_id]))[-STREAK:]
            if len(state.streaks[scope]) == STREAK:
                state.add(scope, f"paused until a probe succeeds: {cause}", now + self._probe_seconds, job_id)
            self._note_key(state, scope, model, now)
        return earlier

    def answered(self, model: ModelName) -> None:
        """End the model's and this key's streaks of failures, and their pauses that wait for a probe."""
        if time.monotonic() < self._clear_until:
            return
        for state, _ in self._editing():
            state.end(self._scopes(model))

    def probe_now(self) -> None:
        """Make every probe due, for when the cause may have been mended, as by a new key."""
        for state, now in self._editing():
            for scope, pause in state.pauses.items():
                state.add(scope, pause.reason, now, pause.job_id)

    def pause(self, scope: str) -> None:
        for state, _ in self._editing():
            state.add(scope, "paused by hand", None)

    def resume(self, scope: str) -> list[Pause]:
        """End the pauses within the scope, whatever began them, and return them."""

        def is_within(other: str) -> bool:
            named = other.partition(_WITH)[0]
            return scope in (EVERYTHING, other, named, named.partition(":")[0])

        for state, _ in self._editing():
            ended = [state.pauses.pop(other) for other in [*state.pauses] if is_within(other)]
            state.streaks = {other: jobs for other, jobs in state.streaks.items() if not is_within(other)}
        return ended

    def _with_key(self, scope: str, model: ModelName) -> str:
        key = f"key {model.account}" if model.key else "the configured key"
        return f"{scope}{_WITH}{key}" if self._by_key else scope

    def _scopes(self, model: ModelName) -> list[str]:
        return [*_shared_scopes(model), *(self._with_key(one, model) for one in (model.provider, str(model)))]

    def _note_key(self, state: _State, scope: str, model: ModelName, now: float) -> None:
        """Keep a key's trouble for a while. A server that tells of it is up, though this was the probe."""
        if is_a_keys(scope):
            state.lapses[scope] = now + self._probe_seconds + LAPSE_SECONDS
            state.end([str(model)])

    def _editing(self) -> Iterator[tuple[_State, float]]:
        for state, now in self._state.editing():
            self._clear_until = 0
            yield state.drop_lapsed(now), now
        if not (state.pauses or state.streaks):
            self._clear_until = time.monotonic() + CLEAR_SECONDS


def is_a_keys(scope: str) -> bool:
    """Return whether the scope holds only for those who use one key."""
    return _WITH in scope


def _shared_scopes(model: ModelName) -> list[str]:
    return [EVERYTHING, model.provider, str(model)]
