"""Celery's settings, as they follow from ours."""

import ssl
import sys
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from celery.app.defaults import DEFAULTS

from semiont_jobs.settings import Settings
from semiont_jobs.transport.queues import NAME, queues_named

PURGE_TASK = f"{NAME}.purge-expired-projects"

USE_RATE_LIMIT = "set SEMIONT_JOBS_REQUESTS_PER_MINUTE, which holds for all workers together"
ONE_AT_A_TIME = "a worker takes a message only for a free slot"
_QUEUES = "set SEMIONT_JOBS_QUEUE_<JOB TYPE>"
_RESCUED = "a lost worker's job is always resumed"
INSTEAD = {
    "broker_url": "set SEMIONT_JOBS_BROKER_URL",
    "result_backend": "set SEMIONT_JOBS_RESULT_BACKEND",
    "result_expires": "set SEMIONT_JOBS_RETENTION_SECONDS",
    "result_serializer": "results are JSON",
    "task_acks_late": _RESCUED,
    "task_annotations": "give the options with each job",
    "task_default_priority": "give `priority` with each job",
    "task_default_queue": _QUEUES,
    "task_default_queue_type": _QUEUES,
    "task_default_rate_limit": USE_RATE_LIMIT,
    "task_ignore_result": "every job has a record",
    "task_queue_max_priority": "`priority` needs no setting",
    "task_queues": _QUEUES,
    "task_reject_on_worker_lost": _RESCUED,
    "task_routes": _QUEUES,
    "worker_max_memory_per_child": "give --pool prefork and --max-memory-per-child",
    "worker_max_tasks_per_child": "give --pool prefork and --max-tasks-per-child",
    "worker_pool": "give --pool",
    "worker_prefetch_multiplier": ONE_AT_A_TIME,
}
"""Settings of Celery's that would have no effect here, or a bad one, and what to do instead."""


def configuration(settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return our Celery settings, which outrank those `given`, as by CELERY_CONFIG_MODULE."""
    return {
        **{name: DEFAULTS[name] for name in INSTEAD if name in DEFAULTS},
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
        "worker_concurrency": given.get("worker_concurrency") or 4,
        "worker_disable_rate_limits": True,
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


def ignored_settings(given: Mapping[str, Any], ours: Mapping[str, Any]) -> list[str]:
    """Name the given settings that ours have replaced, each with what to do instead."""
    return [
        f"{name} ({INSTEAD[name]})" if name in INSTEAD else name
        for name, value in sorted(ours.items())
        if given.get(name) not in (None, DEFAULTS.get(name), value)
    ]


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
