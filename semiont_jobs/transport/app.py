"""The Celery app that producers and workers share, and the `JobQueue` on it."""

import functools
import ssl
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import click

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.operations import JobOperations
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.stores import open_store
from semiont_jobs.settings import Settings, load_settings
from semiont_jobs.transport.celery_private import EmbeddedBackend, SelfContainedApp, redis_backend
from semiont_jobs.transport.handle import JobHandle
from semiont_jobs.transport.queues import NAME, queues_named
from semiont_jobs.transport.sending import Sender
from semiont_jobs.worker.erasing import Erased, erase
from semiont_jobs.worker.matching import Foresight
from semiont_jobs.worker.runtime import Runtime

PURGE_TASK = f"{NAME}.purge-expired-projects"


class SettingsError(InputError, click.ClickException):
    """A wrong setting. As a ClickException, the `celery` program prints it as one line."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        click.ClickException.__init__(self, message)
        self.detail = ""


class JobsApp(SelfContainedApp):
    """An app that can live beside a host's own: it shares no tasks, queues or settings with it."""

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(NAME, set_as_current=False, include=[f"{NAME}.tasks"])
        self._given_settings = settings
        self.add_defaults(lambda: _configuration(self.settings))

    @functools.cached_property
    def settings(self) -> Settings:
        """They are read on first use, so a program can import the tasks before it sets its environment."""
        try:
            return self._given_settings or load_settings()
        except InputError as error:
            raise SettingsError(str(error)) from None

    @functools.cached_property
    def records(self) -> Records:
        return Records(open_store(self.settings))

    @functools.cached_property
    def sender(self) -> Sender:
        return Sender(self)

    @functools.cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.settings, self.records, self.sender)

    @functools.cached_property
    def foresight(self) -> Foresight:
        return Foresight(self.runtime)

    @functools.cached_property
    def job_queue(self) -> "JobQueue":
        return JobQueue(app=self)

    @functools.cached_property
    def AsyncResult(self) -> Any:  # noqa: N802
        return self.subclass_with_self(JobHandle, reverse="AsyncResult")

    def task(self, *args: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
        # Celery's default would add our tasks to every other app in the process.
        return super().task(*args, **{"shared": False, **options})  # type: ignore[no-any-return]

    def open_backend(self) -> Any:
        if folder := self.settings.store_folder:
            return EmbeddedBackend(f"file://{folder / 'celery'}", app=self)
        return redis_backend(self, self.settings.store_url)


def _configuration(settings: Settings) -> dict[str, Any]:
    return {
        **_broker(settings),
        "result_backend": settings.store_url,
        "task_queues": [queue for name in settings.queue_names for queue in queues_named(name, settings)],
        "task_default_queue": NAME,
        "control_exchange": NAME,
        "event_exchange": f"{NAME}.celeryev",
        "event_queue_prefix": f"{NAME}.celeryev",
        "accept_content": ["json"],
        "task_serializer": "json",
        # A job that could not be published is on record all the same, so `.delay()` need not wait long.
        "task_publish_retry_policy": {"max_retries": 1, "interval_start": 0},
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        # RabbitMQ closes the channel of a worker that was frozen, and Redis refuses writes during a failover.
        "broker_channel_error_retry": True,
        # Jobs wait on sockets, and only threads can hand their jobs back at SIGTERM.
        "worker_pool": "prefork" if _asks_for_prefork() else "threads",
        "worker_concurrency": 4,
        "worker_prefetch_multiplier": 1,
        "worker_send_task_events": True,
        "worker_consumer": f"{NAME}.transport.consumer:Consumer",
        # Both guard unacknowledged messages, and we hold none.
        "worker_cancel_long_running_tasks_on_connection_loss": False,
        "worker_enable_prefetch_count_reduction": False,
        # A purge may be repeated or missed, so the scheduler needs no file.
        "beat_scheduler": "celery.beat:Scheduler",
        "beat_schedule": {
            "purge": {
                "task": PURGE_TASK,
                "schedule": settings.purge_seconds,
                "options": {"expires": max(60, settings.purge_seconds)},
            }
        },
        "result_expires": settings.retention_seconds,
        # Upkeep tells followers again, so a backend that is down need not hold a thread.
        "result_backend_transport_options": {"retry_policy": {"max_retries": 1}},
        "redis_socket_timeout": 5,
        "redis_socket_connect_timeout": 5,
    }


def _asks_for_prefork() -> bool:
    """Look for `--pool prefork` in the command line, since Celery cannot tell it from its own default."""
    return any(word.removeprefix("--pool=").removeprefix("-P") == "prefork" for word in sys.argv)


def _broker(settings: Settings) -> dict[str, Any]:
    if settings.broker_url and settings.broker_url.startswith("amqps://"):
        tls = {
            "cert_reqs": ssl.CERT_REQUIRED,
            "ca_certs": settings.tls_ca_file and str(settings.tls_ca_file.absolute()),
            # Without it, py-amqp takes a certificate for any name.
            "server_hostname": urlsplit(settings.broker_url.partition(";")[0]).hostname,
        }
        return {"broker_url": settings.broker_url, "broker_use_ssl": tls}
    if settings.is_rabbitmq:
        return {"broker_url": settings.broker_url}
    if settings.broker_url:
        # With kombu's own keys, our short timeout would redeliver the running tasks of a host's app.
        keys = {f"{name}_key": f"{NAME}:{name}" for name in ("unacked", "unacked_index", "unacked_mutex")}
        # The last is for the connections that only listen, on which no timeout can run.
        seconds = {"socket_timeout": 5, "socket_connect_timeout": 5, "health_check_interval": 4}
        options = {**keys, "visibility_timeout": 60, **seconds}
        return {"broker_url": settings.broker_url, "broker_transport_options": options}
    messages = str(settings.home / "broker" / "messages")
    return {
        "broker_url": "filesystem://",
        "broker_transport": f"{NAME}.transport.celery_private:EmbeddedTransport",
        "broker_transport_options": {
            "data_folder_in": messages,
            "data_folder_out": messages,
            "control_folder": str(settings.home / "broker" / "bindings"),
        },
    }


app = JobsApp()


class JobQueue(JobOperations):
    """The job records. The methods that take a lease raise `LeaseLostError` once it is no longer held."""

    def __init__(self, *, app: JobsApp = app) -> None:
        super().__init__(app.settings, app.records, app.sender.publish, app.runtime.forget, app.foresight)
        self._runtime = app.runtime

    def erase(self, *, tenant: str | None = None, user: str | None = None, dry_run: bool = False) -> Erased:
        """Remove a tenant's or a user's jobs, kept answers and names from every store."""
        return erase(self._runtime, tenant, user, dry_run=dry_run)
