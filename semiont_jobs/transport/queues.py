"""The names of tasks and queues, and the one declaration of each queue.

On RabbitMQ each queue is a pair. `NAME.work` is a quorum queue with a dead-letter exchange, and takes our
own messages. `NAME` has no arguments, because a program without this package declares it so, and RabbitMQ
would refuse that program otherwise.
"""

from typing import Any

from celery import Celery
from kombu import Exchange, Message, Queue

from semiont_jobs.settings import DEFAULT_QUEUE, Settings

NAME = DEFAULT_QUEUE
"""It is also the name of the app and its exchanges, and the prefix of its tasks."""
WORK = ".work"
PURPOSE = "semiont_jobs_purpose"
"""A header of our own messages: WAKE_UP, which starts any job, or END, which passes on the end of its own."""
WAKE_UP, END = "wake-up", "end"
DELIVERY_LIMIT = 5
"""Deliveries that end without an acknowledgement, after which RabbitMQ dead-letters a message."""

DEAD_LETTERS = Queue(
    f"{NAME}.dead",
    Exchange(f"{NAME}.dead", "fanout"),
    queue_arguments={"x-max-length": 100_000},
)


def task_name(job_type: str) -> str:
    return f"{NAME}.{job_type}"


def job_type_of(task: str) -> str:
    return task.removeprefix(f"{NAME}.")


def is_ours(task: str) -> bool:
    return task.startswith(f"{NAME}.")


def queues_named(name: str, settings: Settings) -> list[Queue]:
    """Return the queues that a worker consumes for this name. We publish to the last."""
    plain = Queue(name, Exchange(name), routing_key=name)
    if not settings.is_rabbitmq:
        return [plain]
    arguments = {
        "x-queue-type": "quorum",
        "x-dead-letter-exchange": DEAD_LETTERS.exchange.name,
        "x-delivery-limit": DELIVERY_LIMIT,
    }
    return [
        plain,
        Queue(name + WORK, Exchange(name + WORK), routing_key=name + WORK, queue_arguments=arguments),
    ]


def declarations(name: str, settings: Settings) -> list[Queue]:
    return [*([DEAD_LETTERS] if settings.is_rabbitmq else []), *queues_named(name, settings)]


def dead_letter(app: Celery, body: object, **properties: Any) -> None:
    send_confirmed(app, body, exchange=DEAD_LETTERS.exchange, declare=[DEAD_LETTERS], **properties)


def copy_to_dead_letters(app: Celery, message: Message) -> None:
    if app.settings.is_rabbitmq:
        dead_letter(app, message.body, **properties_of(message))


def properties_of(message: Message) -> dict[str, Any]:
    """Return what a copy of the message is published with."""
    given = message.properties
    return {
        "headers": message.headers,
        "content_type": message.content_type or "application/data",
        "content_encoding": message.content_encoding or "binary",
        **{name: given[name] for name in ("correlation_id", "reply_to") if given.get(name)},
    }


def send_confirmed(app: Celery, body: object, **properties: Any) -> None:
    """Publish a message, and return once RabbitMQ has it."""
    with app.connection_for_write(transport_options={"confirm_publish": True}) as connection:
        connection.ensure_connection(max_retries=0)
        connection.Producer().publish(body, delivery_mode=2, confirm_timeout=5, **properties)
