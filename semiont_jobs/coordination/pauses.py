"""Pauses: why jobs for a model wait instead of failing, and which of them may probe it."""

import time
from collections.abc import Iterator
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

    @property
    def code(self) -> WaitCode:
        return "probe" if self.probe_at else "paused"


class _State(Editable):
    pauses: dict[str, Pause] = {}
    """The pauses by their scope: a model, a provider, or everything."""
    streaks: dict[str, tuple[str, ...]] = {}
    """For each model, the jobs that have failed on it since it last answered."""

    def covering(self, model: ModelName) -> dict[str, Pause]:
        scopes = EVERYTHING, model.provider, str(model)
        return {scope: self.pauses[scope] for scope in scopes if scope in self.pauses}

    def add(self, scope: str, reason: str, probe_at: float | None) -> None:
        """Add a pause, unless that would replace one by hand."""
        if scope not in self.pauses or self.pauses[scope].probe_at:
            self.pauses[scope] = Pause(reason=reason, probe_at=probe_at)


class Pauses:
    def __init__(self, store: SharedStore, probe_seconds: float) -> None:
        self._state = Shared(store, "pauses:1", _State)
        self._probe_seconds = probe_seconds
        self._clear_until = 0.0

    def current(self) -> dict[str, Pause]:
        return self._state.read().pauses

    def covering(self, model: ModelName) -> list[Pause]:
        return [*self._state.read().covering(model).values()]

    def wait_for(self, model: ModelName) -> Waiting | None:
        """Return why a job for this model must wait. None if it may run, if only as the probe that is due."""
        for state, now in self._editing():
            for scope, pause in state.covering(model).items():
                if (until := pause.probe_at or now + self._probe_seconds) > now:
                    rest = datetime.fromtimestamp(until, UTC)
                    return Waiting(reason=pause.reason, until=rest, code=pause.code)
                state.add(scope, pause.reason, now + self._probe_seconds)
        return None

    def out_of_quota(self, model: ModelName, reason: str) -> None:
        for state, now in self._editing():
            state.add(model.provider, reason, now + self._probe_seconds)

    def failed(self, model: ModelName, job_id: str, cause: str) -> Pause | None:
        """Note that the model refused the key or was down. If it was paused already, return that pause."""
        scope = str(model)
        for state, now in self._editing():
            earlier = state.pauses.get(scope)
            state.streaks[scope] = tuple(dict.fromkeys([*state.streaks.get(scope, ()), job_id]))[-STREAK:]
            if len(state.streaks[scope]) == STREAK:
                state.add(scope, f"paused until a probe succeeds: {cause}", now + self._probe_seconds)
        return earlier

    def answered(self, model: ModelName) -> None:
        """End the model's streak of failures, and its pauses that wait for a probe."""
        if time.monotonic() < self._clear_until:
            return
        for state, _ in self._editing():
            state.streaks.pop(str(model), None)
            for scope, pause in state.covering(model).items():
                if pause.probe_at:
                    del state.pauses[scope]

    def probe_now(self) -> None:
        """Make every probe due, for when the cause may have been mended, as by a new key."""
        for state, now in self._editing():
            for scope, pause in state.pauses.items():
                state.add(scope, pause.reason, now)

    def pause(self, scope: str) -> None:
        for state, _ in self._editing():
            state.add(scope, "paused by hand", None)

    def resume(self, scope: str) -> list[Pause]:
        """End the pauses within the scope, whatever began them, and return them."""

        def is_within(other: str) -> bool:
            return scope in (EVERYTHING, other, other.partition(":")[0])

        for state, _ in self._editing():
            ended = [state.pauses.pop(other) for other in [*state.pauses] if is_within(other)]
            state.streaks = {other: jobs for other, jobs in state.streaks.items() if not is_within(other)}
        return ended

    def _editing(self) -> Iterator[tuple[_State, float]]:
        for state, now in self._state.editing():
            self._clear_until = 0
            yield state, now
        if not (state.pauses or state.streaks):
            self._clear_until = time.monotonic() + CLEAR_SECONDS
