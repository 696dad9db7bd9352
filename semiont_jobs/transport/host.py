"""Sending the tasks of a host, the Celery app of the program that uses us, and what it must share with us."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from celery import Celery, current_app
from celery.app.task import Context
from celery.exceptions import ChordError, TaskRevokedError
from kombu import Exchange, Queue
from kombu.pidbox import Mailbox
from kombu.utils.json import dumps, loads, register_type

from semiont_jobs.errors import InputError, JobError, error_of
from semiont_jobs.settings import Settings
from semiont_jobs.transport.queues import NAME
from semiont_jobs.wire import JsonObject

DEFAULT_QUEUE = "celery"
ANSWER_SECONDS = 1
REMEMBERED_SECONDS = 60
TAKES_REQUEST = f"{NAME}_takes_request"
"""An option of an errback that takes Celery's `request, exc, traceback`, and not an id."""

log = logging.getLogger(__name__)


class _Request(Context):  # type: ignore[misc]
    """The first argument of such an errback, on its way to the host's worker."""


class _Failure:
    """Its second argument."""

    def __init__(self, error: object) -> None:
        other = "revoked" if isinstance(error, TaskRevokedError) else "chord"
        self.kind = error.failure_class if isinstance(error, JobError) else other
        self.message = str(error or "a part of the chord has failed")


def _raised(fields: JsonObject) -> object:
    kind = {"revoked": TaskRevokedError, "chord": ChordError}.get(fields["kind"])
    return kind(fields["message"]) if kind else error_of(fields["kind"], fields["message"])


register_type(_Request, f"{NAME}.request", lambda request: request.id, lambda task_id: Context(id=task_id))
register_type(_Failure, f"{NAME}.failure", vars, _raised)


class _Found(NamedTuple):
    queue: str
    at: float


class HostTasks:
    def __init__(self, app: Celery) -> None:
        self._app = app
        self._found: dict[str, _Found] = {}

    def send(
        self, send_task: Callable[..., Any], name: str, args: Any, kwargs: Any, options: JsonObject
    ) -> Any:
        """Send a task to the host's queue, which is not ours to declare."""
        app = self._app
        if options.pop(TAKES_REQUEST, False):
            args = (_Request(id=args[0]), _Failure(app.AsyncResult(args[0]).result), None, *args[1:])
        if app.conf.task_always_eager and name in current_app.tasks:
            return current_app.tasks[name].apply(loads(dumps(args)), kwargs)
        queue = getattr(options.get("queue"), "name", options.get("queue")) or self.queue_of(name)
        if app.settings.is_rabbitmq:
            # RabbitMQ would drop a message for a queue that does not exist yet. This raises, for a later try.
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0).default_channel.queue_declare(queue, passive=True)
        options["queue"] = Queue(queue, Exchange(queue), routing_key=queue, no_declare=True)
        return send_task(name, args, kwargs, **options | {"exchange": None, "routing_key": None})

    def queue_of(self, name: str) -> str:
        """Return the queue of a task whose signature names none, as far as the host's workers tell."""
        known = self._found.get(name)
        if known and time.monotonic() - known.at < REMEMBERED_SECONDS:
            return known.queue
        queues = self._ask_workers(name)
        queue = DEFAULT_QUEUE if DEFAULT_QUEUE in queues else min(queues, default=known and known.queue)
        if not queue or (len(queues) > 1 and queue != DEFAULT_QUEUE):
            log.warning(
                "The linked task %.200r names no queue, so it goes to %r. Give it .set(queue=...)",
                name,
                queue or DEFAULT_QUEUE,
            )
        if queue:
            self._found[name] = _Found(queue, time.monotonic())
        return queue or DEFAULT_QUEUE

    def _ask_workers(self, name: str) -> set[str]:
        """Return the queues of the host's workers that have the task."""
        with suppress(Exception), self._app.connection_for_write() as connection:
            mailbox = host_mailbox()(connection.ensure_connection(max_retries=0))
            tasks, queues = (
                {
                    worker: said
                    for reply in mailbox.multi_call(asked, timeout=ANSWER_SECONDS)
                    for worker, said in reply.items()
                }
                for asked in ("registered", "active_queues")
            )
            return {
                queue["name"]
                for worker, registered in tasks.items()
                if name in (one.partition(" ")[0] for one in registered)
                for queue in queues.get(worker, ())
                if not queue["auto_delete"]
            }
        return set()


def host_mailbox() -> Mailbox:
    """Return the remote control of a host that has left `control_exchange` as it is."""
    return Mailbox("celery", type="fanout", accept=["json"], serializer="json", queue_expires=10)


def check_broker(host: Celery, app: Celery, priority: int | None) -> None:
    """Refuse a host that our worker could certainly not send a task to."""
    if app.conf.task_always_eager:
        return
    if host.conf.broker_url and _differ(host.conf.broker_url, app.settings.broker_url or "filesystem://"):
        raise InputError(
            "a linked task would be lost, since its app has another broker than the jobs. "
            "Set SEMIONT_JOBS_BROKER_URL to the broker of that app"
        )
    if not {"json", "application/json"} & {*host.conf.accept_content}:
        raise InputError("a linked task is sent as JSON, so add 'json' to the `accept_content` of its app")
    # These options rename the lists in which Redis keeps a queue.
    naming = {} if app.settings.is_rabbitmq else host.conf.broker_transport_options or {}
    if naming.get("global_keyprefix"):
        raise InputError(
            "a linked task would be lost, since its app has a `global_keyprefix` and the jobs have none. "
            "In place of the prefix, give the two apps one Redis database that no other app uses"
        )
    if priority and naming.keys() & {"sep", "priority_steps"}:
        raise InputError(
            "a linked task with a `priority` would be lost, since its app sets `sep` or `priority_steps`. "
            "Give it a queue of its own in place of the priority"
        )


def check_backend(host: Celery, settings: Settings) -> None:
    """Refuse a chord whose parts would be counted in two places."""
    has_prefix = (host.conf.result_backend_transport_options or {}).get("global_keyprefix")
    if (
        settings.store_folder
        or has_prefix
        or _differ(str(host.conf.result_backend or ""), settings.store_url)
    ):
        raise InputError(
            "a chord's header can hold both jobs and other tasks only if they share one Redis result "
            "backend. Give your app's `result_backend` and SEMIONT_JOBS_RESULT_BACKEND the same address, "
            "with no `global_keyprefix`"
        )


def checking_header(apply_chord: Callable[..., Any], settings: Settings) -> Callable[..., Any]:
    """Have our backend look at a chord's header before any of it is sent."""

    def apply(header: Sequence[Any], *args: Any, **options: Any) -> Any:
        for host in {part.app for part in header[1] if part.app.main != NAME}:
            check_backend(host, settings)
        return apply_chord(header, *args, **options)

    return apply


def _differ(*urls: str | list[str]) -> bool:
    """Return whether the addresses are of other kinds or databases. Two host names may be one server."""
    places = set()
    for url in urls:
        parts = urlsplit((url if isinstance(url, str) else url[0]).partition(";")[0])
        kind = next((one for one in ("redis", "amqp") if one in parts.scheme), parts.scheme)
        places.add((kind, unquote(parts.path).strip("/").removeprefix("0")))
    return len(places) > 1
