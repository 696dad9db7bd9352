"""An attempt's model, and all that holds its calls in: the job's caps, its worst case, the fleet's limits."""

from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from functools import partial

from semiont_jobs.batches.waiting import wait_for_cap
from semiont_jobs.errors import StoreUnavailableError, WaitError
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.keys import NoKeyError, with_key
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.jobs.states import Job
from semiont_jobs.model_name import ModelName
from semiont_jobs.threads import abandonable
from semiont_jobs.worker.runtime import Runtime
from semiont_jobs.worker.saver import Saver


def wait_for_key(runtime: Runtime, job: Job, error: NoKeyError) -> WaitError:
    """Return the wait of a job whose key is not known. It grows with the job's age."""
    waited = runtime.records.now() - (job.asked_at or job.metadata.created)
    return WaitError(str(error), min(max(waited.total_seconds(), 1), runtime.settings.probe_seconds))


class JobModel:
    def __init__(self, runtime: Runtime, saver: Saver, name: ModelName) -> None:
        self.closing = AsyncExitStack()
        self._runtime = runtime
        self._saver = saver
        self._state = saver.state
        self.name = name
        """It has the tenant's key once the model has been asked for."""
        self._model: Model | None = None
        self._limiter: Limiter | None = None
        self._has_answered = False
        self._shared_cap = runtime.records.shared_cap_of(saver.latest.metadata)
        if self._shared_cap:
            held = wait_for_cap(runtime.settings)
            self._state.meter.share(
                partial(self._shared_cap.wait_for_grant, saver.latest.id, saver.retry_until_stored, held)
            )

    async def open(self, make: Callable[..., Model], reasoning: str, *, embeds: bool) -> Model:
        """Return the model, which is opened at its first use. `make` takes the arguments of `Model`."""
        if self._model is None:
            model = await abandonable(partial(self._make, make, reasoning, embeds))
            await model.open()
            self._model = model
        return self._model

    def renew(self) -> None:
        """Renew the attempt's place in the model's limits."""
        if self._limiter:
            self._limiter.renew()
        self.end_pause()

    def end_pause(self) -> None:
        """End the model's pause, if it has answered."""
        if self._model and self._model.answers and not self._has_answered:
            with suppress(StoreUnavailableError):
                self._runtime.pauses.answered(self.name)
                self._has_answered = True

    def release_grant(self, job: Job) -> None:
        """Give the shared cap back what the attempt has not spent, and no batch of it may cost."""
        if self._shared_cap:
            self._shared_cap.release(job.id, job.usage.at_most, job.checkpoint.awaited)

    def _make(self, make: Callable[..., Model], reasoning: str, embeds: bool) -> Model:
        self.name = with_key(self.name, self._saver.latest.metadata.share, self._runtime.settings)
        name, meter, store = self.name, self._state.meter, self._runtime.records.store
        settings = self._runtime.settings.model_copy(update={"reasoning": reasoning})
        model = make(name, settings, store, meter, self._state, embeds)
        self.closing.push_async_callback(model.close)
        self._limiter = model.limiter
        return model
