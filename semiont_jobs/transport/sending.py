"""What a worker sends through Celery: wake-ups, results for followers, and notices of failed jobs."""

import json
import logging
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from celery import Celery, states
from celery.app.task import Context

from semiont_jobs import telemetry
from semiont_jobs.errors import error_of
from semiont_jobs.jobs.recording import queue_of
from semiont_jobs.jobs.states import EndedJob, FailedJob, Follower, Job, event_id
from semiont_jobs.transport.embedded import MessageFolder
from semiont_jobs.transport.handle import outcome
from semiont_jobs.transport.queues import (
    END,
    PURPOSE,
    WAKE_UP,
    dead_letter,
    declarations,
    is_ours,
    task_name,
)
from semiont_jobs.wire import JsonObject, camel

log = logging.getLogger(__name__)


class Sender:
    """The worker's `Transport`."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self.worker_name: str | None = None
        """Set in a worker. Flower would list any other process that sent it an event as a worker too."""

    def publish(self, job: Job, *, purpose: str | None = None, headers: JsonObject | None = None) -> bool:
        """Send the job's id. A failure is only logged: the job is on record, and upkeep sends it again."""
        if job.is_commands and not isinstance(job, EndedJob):
            return True
        settings, delivery = self._app.settings, job.delivery
        queues, labels = declarations(queue_of(job, settings), settings), {"semiont.job.id": job.id}
        try:
            with telemetry.span("publish", labels, kind="PRODUCER", parent=delivery.trace):
                own = {PURPOSE: purpose or (END if isinstance(job, EndedJob) else WAKE_UP)}
                if trace := telemetry.traceparent() or delivery.trace:
                    own["traceparent"] = trace
                self._app.send_task(
                    task_name(job.metadata.type),
                    [job.id],
                    task_id=delivery.task_id,
                    retries=job.metadata.retry_count,
                    ignore_result=True,
                    headers=(headers or {}) | own,
                    queue=queues[-1],
                    declare=queues,
                    **({} if delivery.priority is None else {"priority": delivery.priority}),
                )
        except Exception as error:
            log.warning(
                "Job %s is on record, but the broker did not take it (%s)", job.id, type(error).__name__
            )
            return False
        return True

    def notify(self, job: Job, follower: Follower) -> None:
        app, task_id = self._app, follower.task_id
        request = Context({**follower.canvas, "id": task_id})
        lineage = {"parent_id": task_id, "root_id": request.root_id or task_id}
        state, result = outcome(job)
        if state == states.REVOKED and task_id == job.id:
            self._show_revoked(job)
        if state != states.SUCCESS:
            if isinstance(job, FailedJob) and job.last_failure:
                result = error_of(job.failure_class, job.last_failure.error)
            app.backend.mark_as_failure(task_id, result, request=request, state=state, call_errbacks=False)
            known_id = job.id if follower.canvas.get("knows_job_id") else task_id
            for errback in request.errbacks or ():
                _send(app, errback, known_id, **lineage)
            return
        for callback in request.callbacks or ():
            _send(app, callback, result, **lineage)
        if request.chain:
            _send(app, request.chain[-1], result, chain=request.chain[:-1], **lineage)
        app.backend.mark_as_done(task_id, result, request=request)

    def _show_revoked(self, job: Job) -> None:
        """Tell Flower of a cancelled job, which may have no task under way that could."""
        if self.worker_name and not job.is_commands:
            task = {"uuid": job.delivery.task_id, "name": task_name(job.metadata.type)}
            with suppress(Exception), self._app.events.default_dispatcher(self.worker_name) as events:
                events.send("task-revoked", terminated=False, signum=None, expired=False, **task)

    def send_failure_notice(self, job: FailedJob) -> bool:
        if not self._app.settings.is_rabbitmq:
            return False
        notice = _notice(job)
        dead_letter(self._app, notice, serializer="json", type="job:fail", message_id=notice["id"])
        return True

    def forget(self, job: Job) -> None:
        for task_id in (job.id, *(follower.task_id for follower in job.delivery.followers)):
            with suppress(Exception):
                self._app.backend.forget(task_id)

    def discard(
        self,
        resource_ids: Collection[str],
        job_ids: Collection[str],
        is_erased: Callable[[JsonObject], bool] | None = None,
    ) -> None:
        def is_about(queue: str, headers: JsonObject, body: str) -> bool:
            if is_erased and is_erased(_metadata_in(body)):
                return True
            words = {*re.findall(r"[\w-]+", body)}
            # A job's id may be any word, and another program's message may be the only copy of another job.
            is_ours = PURPOSE in headers or ".celeryev." in queue
            return not words.isdisjoint(resource_ids) or (is_ours and not words.isdisjoint(job_ids))

        if folder := self._app.conf.broker_transport_options.get("data_folder_in"):
            MessageFolder(Path(folder)).discard(is_about)

    def queues(self) -> tuple[str, ...]:
        return tuple(self._app.amqp.queues.consume_from)

    def runs(self, job_type: str) -> bool:
        return task_name(job_type) in self._app.tasks


def _metadata_in(body: str) -> JsonObject:
    """Return the metadata of the job that a message holds, with its names as a record spells them."""
    with suppress(ValueError):
        match json.loads(body):
            case [[*_, {"metadata": dict(given)}], *_] | [_, {"job": {"metadata": dict(given)}}, *_]:
                return camel(given)
    return {}


def _notice(job: FailedJob) -> JsonObject:
    return {
        "formatVersion": 1,
        "id": event_id(job.id, job.history[-1]),
        "jobId": job.id,
        "jobType": job.metadata.type,
        "failureClass": job.failure_class,
        "error": job.last_failure and job.last_failure.error,
        "failedAt": job.completed_at.isoformat(),
    }


def _send(app: Celery, fields: JsonObject, argument: object, **options: object) -> None:
    """Start a linked task, or a group or chain of them."""
    signature = app.signature(fields)
    if not (is_ours(signature.task) or signature.task.startswith("celery.") or "queue" in signature.options):
        # A shared task of the host's is registered here too, and would otherwise run in our worker.
        options["queue"] = app.host_tasks.queue_of(signature.task)
    signature.apply_async((argument,), **options)
