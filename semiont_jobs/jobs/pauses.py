"""Pauses: why jobs for a model wait instead of failing, and which of them may probe it."""

from datetime import UTC, datetime

from semiont_jobs.inference.models import ModelName
from semiont_jobs.jobs.shared import SharedStore, update_shared
from semiont_jobs.jobs.states import Waiting
from semiont_jobs.wire import WireModel

NAME = "pauses:1"


class Pause(WireModel):
    reason: str
    probe_at: float
    """When the next job may try."""


class _State(WireModel):
    pauses: dict[str, Pause] = {}
    """By provider, or by model."""


class Pauses:
    def __init__(self, store: SharedStore, probe_seconds: float) -> None:
        self._store = store
        self._probe_seconds = probe_seconds

    def wait_for(self, model: ModelName) -> Waiting | None:
        """None if a job for this model may run, which may be as the one probe that is due."""
        waiting = None

        def change(state: _State, now: float) -> _State:
            nonlocal waiting
            pauses = {scope: state.pauses[scope] for scope in _scopes(model) if scope in state.pauses}
            ahead = [pause for pause in pauses.values() if pause.probe_at > now]
            waiting = (
                Waiting(reason=ahead[0].reason, until=datetime.fromtimestamp(ahead[0].probe_at, UTC))
                if ahead
                else None
            )
            if waiting or not pauses:
                return state
            probed = {scope: self._pause(pause.reason, now) for scope, pause in pauses.items()}
            return state.model_copy(update={"pauses": state.pauses | probed})

        update_shared(self._store, NAME, _State, change)
        return waiting

    def out_of_quota(self, model: ModelName, reason: str) -> None:
        def change(state: _State, now: float) -> _State:
            return state.model_copy(
                update={"pauses": state.pauses | {model.provider: self._pause(reason, now)}}
            )

        update_shared(self._store, NAME, _State, change)

    def answered(self, model: ModelName) -> None:
        def change(state: _State, now: float) -> _State:
            pauses = {scope: pause for scope, pause in state.pauses.items() if scope not in _scopes(model)}
            return state if pauses == state.pauses else state.model_copy(update={"pauses": pauses})

        update_shared(self._store, NAME, _State, change)

    def _pause(self, reason: str, now: float) -> Pause:
        return Pause(reason=reason, probe_at=now + self._probe_seconds)


def _scopes(model: ModelName) -> tuple[str, ...]:
    return model.provider, str(model)
