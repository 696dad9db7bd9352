"""Celery's consumer, changed so that it takes a message only for a free slot, and holds none unacknowledged.

A job can then outlast any timeout of the broker, and none waits behind a busy worker while another is idle.
"""

import logging
import os
import re
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.worker import consumer, state
from celery.worker.request import Request
from kombu import Message

from semiont_jobs.errors import JobError, StoreUnavailableError
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import PendingJob
from semiont_jobs.transport import queues
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.messages import TASK_ID, Received, read_message
from semiont_jobs.transport.queues import DEAD_LETTERS, NAME, WAKE_UP, WORK, job_type_of

REST_SECONDS = 1
"""How long no message is taken after the store has failed, or the broker has refused a command."""
STUCK_SECONDS = 10

log = logging.getLogger(__name__)

# At each lost connection, Celery would advise on late acknowledgements, which we do not use.
warnings.filterwarnings("ignore", r"\s*In Celery 5\.1")


def _in_one_line(record: logging.LogRecord) -> bool:
    """Give a lost connection's cause in place of its traceback."""
    if record.msg == consumer.consumer.CONNECTION_RETRY and record.exc_info:
        record.msg, record.args, record.exc_info = "%s (%r)", (record.msg, record.exc_info[1]), None
    return True


logging.getLogger(consumer.Consumer.__module__).addFilter(_in_one_line)


class Listening(bootsteps.StartStopStep):  # type: ignore[misc]
    """Sets each new connection to take a message only for a free slot, and notes that its loop turns."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timers: Sequence[Any] = ()

    def start(self, parent: "Consumer") -> None:
        parent.is_listening = True
        channel = parent.task_consumer.channel
        if parent.app.settings.is_rabbitmq:
            DEAD_LETTERS(channel).declare()
            parent.qos.value = 1
            parent.qos.update()
        else:
            channel.qos.can_consume = parent.has_room
        parent.note_alive()
        self._timers = [parent.timer.call_repeatedly(1, parent.note_alive)]
        if parent.hub:
            parent.hub.add_reader(parent.alarm[0], parent.on_alarm)
            self._timers.append(parent.timer.call_repeatedly(REST_SECONDS / 2, parent.on_alarm))

    def stop(self, parent: "Consumer") -> None:
        for timer in self._timers:
            timer.cancel()
        parent.alive_at = None

    shutdown = stop


class Consumer(consumer.Consumer):  # type: ignore[misc]
    app: JobsApp
    alive_at: float | None = None
    """When its loop last turned, while it is connected. Jobs run in other threads."""

    class Blueprint(consumer.Consumer.Blueprint):  # type: ignore[misc]
        # Waits are in the records, so Celery's two dozen delay queues are not declared.
        default_steps = [
            *(step for step in consumer.Consumer.Blueprint.default_steps if "Delayed" not in step),
            f"{__name__}:Listening",
            f"{NAME}.transport.revoking:HostRevokes",
        ]

    def __init__(self, *args: Any, **options: Any) -> None:
        self.is_listening = True
        self.alarm = os.pipe()
        """A pipe that wakes the event loop when a slot comes free. It would sleep for up to a second."""
        for end in self.alarm:
            os.set_blocking(end, False)
        self.handlers: dict[str, Any] = {}
        """Celery's own handler for each job type that this worker runs."""
        self._resting_until = 0.0
        self._has_been_ready = False
        super().__init__(*args, **options)
        self.controller.pool.apply_async = self._with_alarm(self.controller.pool.apply_async)

    def note_alive(self) -> None:
        self.alive_at = time.monotonic()

    def trouble(self) -> str | None:
        """Say why no messages are taken, if the connection is lost or the loop is stuck."""
        if (alive_at := self.alive_at) is None:
            return "it is not connected to the broker"
        silent = time.monotonic() - alive_at
        return f"it has not listened to the broker for {silent:.0f} s" if silent > STUCK_SECONDS else None

    def has_room(self, starting: int = 0) -> bool:
        slots = int(getattr(self.controller, "max_concurrency", None) or self.pool.num_processes)
        is_resting = time.monotonic() < self._resting_until or self.app.runtime.stopping.is_set()
        return len(state.reserved_requests) + starting < slots and not is_resting

    def on_ready(self) -> None:
        self._has_been_ready = True
        super().on_ready()

    def on_connection_error_before_connected(self, exc: Exception) -> None:
        self._rest_if_refused(exc)
        super().on_connection_error_before_connected(exc)

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        self._rest_if_refused(exc)
        super().on_connection_error_after_connected(exc)

    def acknowledge(self, message: Message, *, starting: bool = False) -> None:
        # RabbitMQ sends the next message as soon as this one is acknowledged, so we stop listening first.
        if self.app.settings.is_rabbitmq and self.is_listening and not self.has_room(starting):
            self.is_listening = False
            self.task_consumer.cancel()
        message.ack()

    def on_alarm(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.alarm[0], 4096)
        if not self.is_listening and self.task_consumer and self.has_room():
            self.is_listening = True
            self.task_consumer.consume()

    def apply_eta_task(self, request: Request) -> None:
        """Give a job whose wait is over a new message and not a slot, so that it takes its turn."""
        if job_type_of(request.name) not in self.handlers:
            super().apply_eta_task(request)
            return
        if state.requests.get(request.id) is request:
            state.task_ready(request)
        self.qos.decrement_eventually()
        with suppress(JobError):
            if job := self.app.records.get(request.args[0]):
                self.app.sender.publish(job, purpose=WAKE_UP)

    def take(self, job_type: str, message: Message) -> Received | None:
        """Return the message's job. None if the message has gone back, or on to its job's own queue."""
        app = self.app
        try:
            own = read_message(app, job_type, message, self.queue_of(message))
        except StoreUnavailableError as error:
            log.warning("A message goes back to the broker: %s", error)
            self._put_back(message)
            return None
        if isinstance(own.job, PendingJob) and queue_of(own.job, app.settings) not in app.sender.queues():
            app.sender.publish(own.job)
            self.acknowledge(message)
            return None
        return own

    def queue_of(self, message: Message) -> str:
        name = str(message.delivery_info.get("routing_key")).removesuffix(WORK)
        consumed = self.app.sender.queues()
        return name if name in consumed else str(consumed[0])

    # Celery's own handlers log the message's body, which may hold an e-mail address.

    def on_unknown_message(self, body: Any, message: Message) -> None:
        log.warning(
            "An unreadable message was %s", "dead-lettered" if self.app.settings.is_rabbitmq else "dropped"
        )
        queues.copy_to_dead_letters(self.app, message)
        self.acknowledge(message)

    def on_invalid_task(self, body: Any, message: Message, exc: Exception) -> None:
        if not message.acknowledged:
            self.on_unknown_message(body, message)

    def on_decode_error(self, message: Message, exc: Exception) -> None:
        self.on_invalid_task(None, message, exc)

    def on_unknown_task(self, body: Any, message: Message, exc: Exception) -> None:
        name, task_id = (str(message.headers.get(header)) for header in ("task", "id"))
        if not (re.fullmatch(rf"{NAME}\.[\w-]{{1,100}}", name) and TASK_ID.fullmatch(task_id)):
            self.on_unknown_message(body, message)
        elif self.take(job_type_of(name), message):
            log.warning(
                "Message %s is for %s, which this worker does not run; its job stays pending", task_id, name
            )
            self.acknowledge(message)

    def _put_back(self, message: Message) -> None:
        """Publish the message again, because a plain requeue would count towards its delivery limit."""
        self._resting_until = time.monotonic() + REST_SECONDS
        if self.app.settings.is_rabbitmq:
            key = message.delivery_info["routing_key"]
            queues.send_confirmed(self.app, message.body, routing_key=key, **queues.properties_of(message))
            self.acknowledge(message)
        else:
            message.requeue()

    def _rest_if_refused(self, error: Exception) -> None:
        """Wait before reconnecting, which Celery would not. Exit if the broker refuses a new worker."""
        if isinstance(error, self.connection_errors):
            return
        if not self._has_been_ready:
            raise error
        time.sleep(REST_SECONDS)

    def _with_alarm(self, apply_async: Any) -> Any:
        def apply(*args: Any, callback: Any = None, **options: Any) -> Any:
            def finished(outcome: object) -> None:
                try:
                    callback(outcome)
                finally:
                    with suppress(BlockingIOError):
                        os.write(self.alarm[1], b".")

            return apply_async(*args, callback=finished, **options)

        return apply
