"""Whether the worker's consumer is connected to the broker, and its loop turns."""

import time
from typing import Any

from celery import bootsteps

STUCK_SECONDS = 10


class Pulse(bootsteps.StartStopStep):  # type: ignore[misc]
    """A step of the consumer, which Celery stops when the connection is lost. Jobs run in other threads."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None
    last: float | None = None

    @classmethod
    def trouble(cls) -> str | None:
        if (last := cls.last) is None:
            return "it is not connected to the broker"
        silent = time.monotonic() - last
        return f"it has not listened to the broker for {silent:.0f} s" if silent > STUCK_SECONDS else None

    def start(self, parent: Any) -> None:
        self._timer = parent.timer.call_repeatedly(1, self._beat)
        self._beat()

    def stop(self, parent: Any) -> None:
        if self._timer:
            self._timer.cancel()
        Pulse.last = None

    shutdown = stop

    def _beat(self) -> None:
        Pulse.last = time.monotonic()
