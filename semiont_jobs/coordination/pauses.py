"""Pauses: why jobs for a model wait instead of failing, and which of them may probe it."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from semiont_jobs.coordination.store import SharedStore, update_shared
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import Time, WireModel

NAME = "pauses:1"
EVERYTHING = "*"
BY_HAND = "paused by hand"
CLEAR_SECONDS = 0.2
"""For so long after it was seen that there is no pause or streak, an answer has none to end."""
STREAK = 3
"""Jobs in a row that fail on a model before it is paused. With fewer, the documents might be to blame."""


class Waiting(WireModel):
    """Why a pending job does not start yet, and when it is looked at again."""

    reason: str
    until: Time


class Pause(WireModel):
    reason: str
    probe_at: float | None
    """When the next job may try. None for a pause that only `resume` ends."""


class _State(WireModel):
    pauses: dict[str, Pause] = {}
    """By model, by provider, or for everything."""
    streaks: dict[str, tuple[str, ...]] = {}
    """For each model, the jobs that have failed on it since it last answered."""


class Pauses:
    def __init__(self, store: SharedStore, probe_seconds: float) -> None:
        self._store = store
        self._probe_seconds = probe_seconds
        self._clear_until = 0.0

    def current(self) -> dict[str, Pause]:
        return self._update(lambda state, now: state).pauses

    def wait_for(self, model: ModelName) -> Waiting | None:
        """None if a job for this model may run, which may be as the one probe that is due."""
        waiting = None

        def change(state: _State, now: float) -> _State:
            nonlocal waiting
            pauses = {scope: state.pauses[scope] for scope in _scopes(model) if scope in state.pauses}
            waiting = None
            for pause in pauses.values():
                if (until := pause.probe_at or now + self._probe_seconds) > now:
                    waiting = Waiting(reason=pause.reason, until=datetime.fromtimestamp(until, UTC))
                    return state
            return _with(state, {scope: self._pause(pause.reason, now) for scope, pause in pauses.items()})

        self._update(change)
        return waiting

    def out_of_quota(self, model: ModelName, reason: str) -> None:
        self._update(lambda state, now: _with(state, {model.provider: self._pause(reason, now)}))

    def failed(self, model: ModelName, job_id: str, cause: str) -> str | None:
        """Note that the model refused the key or was down. If it was paused already, return why."""
        scope, reason = str(model), None

        def change(state: _State, now: float) -> _State:
            nonlocal reason
            reason = pause.reason if (pause := state.pauses.get(scope)) else None
            streak = tuple(dict.fromkeys([*state.streaks.get(scope, ()), job_id]))[-STREAK:]
            state = state.model_copy(update={"streaks": state.streaks | {scope: streak}})
            if len(streak) < STREAK:
                return state
            return _with(state, {scope: self._pause(f"paused until a probe succeeds: {cause}", now)})

        self._update(change)
        return reason

    def answered(self, model: ModelName) -> None:
        if time.monotonic() < self._clear_until:
            return

        def change(state: _State, now: float) -> _State:
            after = _State(
                pauses={
                    scope: one
                    for scope, one in state.pauses.items()
                    if scope not in _scopes(model) or not one.probe_at
                },
                streaks={scope: jobs for scope, jobs in state.streaks.items() if scope != str(model)},
            )
            return state if after == state else after

        self._update(change)

    def probe_now(self) -> None:
        """Make every probe due, for when the cause may have been mended, as by a new key."""

        def change(state: _State, now: float) -> _State:
            probed = {scope: one for scope, one in state.pauses.items() if one.probe_at}
            return _with(
                state, {scope: Pause(reason=one.reason, probe_at=now) for scope, one in probed.items()}
            )

        self._update(change)

    def pause(self, scope: str) -> None:
        self._update(lambda state, now: _with(state, {scope: Pause(reason=BY_HAND, probe_at=None)}))

    def resume(self, scope: str) -> dict[str, Pause]:
        """End the pauses within the scope, whatever began them, and return them."""

        def is_within(other: str) -> bool:
            return scope in (EVERYTHING, other, other.partition(":")[0])

        ended = {other: pause for other, pause in self.current().items() if is_within(other)}
        self._update(
            lambda state, now: _State(
                pauses={other: one for other, one in state.pauses.items() if not is_within(other)},
                streaks={other: jobs for other, jobs in state.streaks.items() if not is_within(other)},
            )
        )
        return ended

    def _pause(self, reason: str, now: float) -> Pause:
        return Pause(reason=reason, probe_at=now + self._probe_seconds)

    def _update(self, change: Callable[[_State, float], _State]) -> _State:
        state = update_shared(self._store, NAME, _State, change)[0]
        self._clear_until = 0 if state.pauses or state.streaks else time.monotonic() + CLEAR_SECONDS
        return state


def _with(state: _State, pauses: dict[str, Pause]) -> _State:
    """The state with these pauses added. A pause by hand is never replaced."""
    new = {
        scope: one
        for scope, one in pauses.items()
        if scope not in state.pauses or state.pauses[scope].probe_at
    }
    return state.model_copy(update={"pauses": state.pauses | new}) if new else state


def _scopes(model: ModelName) -> tuple[str, ...]:
    return EVERYTHING, model.provider, str(model)
