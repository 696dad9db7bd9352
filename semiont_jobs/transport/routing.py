"""Filling in the queues of a host's tasks that are linked to a job, in the host's own process.

Only there is the host's routing known, and only there can a link that would be lost be refused.
"""

import functools
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from celery import Celery, current_app, signals
from celery.canvas import Signature

from semiont_jobs.errors import InputError
from semiont_jobs.transport.celery_private import is_own_connection, routing_options
from semiont_jobs.transport.host import TAKES_REQUEST, check_backend, check_broker
from semiont_jobs.transport.queues import is_ours
from semiont_jobs.wire import JsonObject

LINKS = ("link", "link_error", "callbacks", "errbacks", "chain", "chord")
"""Where signatures are in a signature's options, and in a message."""
PARTS = ("tasks", "header", "body")
"""Where they are in the arguments of a chain, group or chord."""


class Router:
    def __init__(self, app: Celery) -> None:
        self._app = app

    def options(self, options: JsonObject) -> JsonObject:
        """Return the options of one of our tasks, with all that is linked to it routed."""
        chord, producer = options.get("chord"), options.get("producer")
        if chord and producer and not is_own_connection(producer.connection):
            check_backend(current_app if is_ours(chord["task"]) else chord.app, self._app.settings)
        return self.links(options)

    def links(self, holder: JsonObject) -> JsonObject:
        routed = {}
        for name in filter(holder.get, LINKS):
            some = _listed(holder[name])
            some = [self._signature(one, is_errback=name in ("link_error", "errbacks")) for one in some]
            routed[name] = some[0] if name == "chord" else some
        return {**holder, **routed}

    def _signature(self, given: Any, *, is_errback: bool = False, is_counted: bool = False) -> JsonObject:
        """`is_counted` says that it is in a chord's header, whose parts are counted in our backend."""
        name, kwargs = given["task"], dict(given.get("kwargs") or {})
        options = self.links(given.get("options") or {})
        if given.get("subtask_type") in ("chain", "group", "chord"):
            for part in filter(kwargs.get, PARTS):
                inner = functools.partial(
                    self._signature, is_errback=is_errback, is_counted=is_counted or part == "header"
                )
                is_one = isinstance(kwargs[part], dict)
                kwargs[part] = inner(kwargs[part]) if is_one else [*map(inner, kwargs[part])]
        elif not is_ours(name) and (host := self._host_of(given)):
            check_broker(host, self._app, options.get("priority"))
            if is_counted or options.get("chord"):
                check_backend(host, self._app.settings)
            task, args = host.tasks.get(name), given.get("args") or ()
            route = {**(routing_options(task) if task else {}), **options}
            options["queue"] = host.amqp.router.route(route, name, args, kwargs, task)["queue"].name
            if is_errback and task and not given.get("immutable") and not _takes(task, "ID", *args, **kwargs):
                options[TAKES_REQUEST] = True
        return {**given, "kwargs": kwargs, "options": options}

    def _host_of(self, given: Any) -> Celery | None:
        """Return the app that would send the signature. None if that is ours, or Celery's stand-in."""
        app = given.app if isinstance(given, Signature) else current_app
        return None if app.main in ("default", self._app.main) else app


@functools.cache
def route_when_published(app: Celery) -> None:
    """From now on, route what follows a job in the messages that a host's own app sends, as for a chain."""

    def route(sender: str, body: Any, **_: Any) -> None:
        match body:
            case (_, _, dict(canvas)) if is_ours(sender) or any(map(is_ours, _names_in(canvas))):
                canvas.update(Router(app).links(canvas))

    signals.before_task_publish.connect(route, weak=False)


def _names_in(holder: JsonObject) -> Iterator[str]:
    for name in filter(holder.get, (*LINKS, *PARTS)):
        for one in _listed(holder[name]):
            yield one["task"]
            yield from _names_in(one.get("options") or {})
            yield from _names_in(one["kwargs"]) if one.get("subtask_type") else ()


def _listed(signatures: Any) -> list[Any]:
    is_many = isinstance(signatures, Iterable) and not isinstance(signatures, dict)
    listed = [*signatures] if is_many else [signatures]
    if not all(isinstance(one, dict) for one in listed):
        raise InputError("a link must be a signature, such as `done.s()`")
    return listed


def _takes(task: Any, /, *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(task.run).bind(*args, **kwargs)
    except TypeError:
        return False
    return True
