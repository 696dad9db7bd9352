"""`JobTask`: how a Celery task submits a job, runs an attempt, and retries."""

import asyncio
import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, cast

from celery import Task
from celery.canvas import Signature
from celery.exceptions import Ignore

from semiont_jobs import telemetry
from semiont_jobs.coordination.pauses import Waiting
from semiont_jobs.errors import DeterministicError, InputError, JobError, StoreUnavailableError, error_of
from semiont_jobs.jobs.recording import record, record_invalid
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Follower, Job, PendingJob, RunningJob, UnreadableRecordError
from semiont_jobs.jobs.stores.contract import Due, next_duty
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.jobs.transitions import LeaseLostError
from semiont_jobs.jobs.types.common import Result
from semiont_jobs.knowledge.port import ONLY_CLAIMED
from semiont_jobs.processors.work import Processor, Work
from semiont_jobs.transport import lifecycle  # noqa: F401 (it hooks into the worker when imported)
from semiont_jobs.transport.celery_private import check_arguments
from semiont_jobs.transport.handle import outcome
from semiont_jobs.transport.options import as_json, follower_of, named, preparation, shortest
from semiont_jobs.transport.queues import job_type_of
from semiont_jobs.transport.routing import route_when_published
from semiont_jobs.transport.summaries import shown_result
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.attempt import Attempt
from semiont_jobs.worker.claiming import try_claim
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.knowledge_base import names_job_source

log = logging.getLogger(__name__)


class JobTask(Task):  # type: ignore[misc]
    """The base of every job type's task, which is named `semiont_jobs.<job type>`."""

    Strategy = "semiont_jobs.transport.intake:strategy"
    max_retries = None
    """All threads share the task object, so each job's own limit is applied in `retry`, from its record."""
    ignore_result = True
    throws = (JobError,)

    def apply_async(
        self, args: Sequence[Any] | None = None, kwargs: JsonObject | None = None, **options: Any
    ) -> Any:
        """Record the job, then publish its id. Raises only if the job was not recorded."""
        if options.get("retries") and args and is_job_id(args[0]):
            # Celery's retry. The wait is in the record, where no timeout of the broker can reach it.
            self.app.sender.publish(self.request.job)
            return self.AsyncResult(args[0])
        try:
            job = self._submit(args or (), kwargs or {}, options)
        except (InputError, TypeError) as error:
            # A link, or a later step of a chain, has no caller to raise to.
            if not options.get("parent_id"):
                raise
            follower = follower_of(options, self.app) or Follower(task_id=str(uuid.uuid4()))
            job = record_invalid(self.app.records, job_type_of(self.name), InputError(str(error)), follower)
        if self.app.conf.task_always_eager:
            self.apply([job.id])
        elif next_duty(job)[0] in (Due.PUBLISH, Due.SEND_EVENTS):
            self.app.sender.publish(job, headers=options.get("headers"))
        handle = self.AsyncResult(job.id)
        handle.was_on_record = True
        return handle

    def apply_async_on_commit(self, *args: Any, **options: Any) -> None:
        """Submit the job once Django's transaction has committed, as Celery's `DjangoTask` does."""
        from django.db import transaction

        transaction.on_commit(partial(self.apply_async, *args, **options))

    def delay_on_commit(self, *args: Any, **kwargs: Any) -> None:
        self.apply_async_on_commit(args, kwargs)

    def signature(self, args: Sequence[Any] | None = None, *more: Any, **options: Any) -> Signature:
        """Return a signature that a host's worker can send too, though its app knows nothing of us."""
        signature = super().signature([*map(as_json, args or ())], *more, **options)
        signature["kwargs"] = {name: as_json(value) for name, value in signature.kwargs.items()}
        queue = self.app.settings.queue_for(job_type_of(self.name))
        signature["options"] = {"queue": queue, "serializer": "json", **signature.options}
        route_when_published(self.app)
        return signature

    subtask = signature

    def starmap(self, *_: object) -> NoReturn:
        raise InputError(
            "map, starmap and chunks would run jobs inside one task, with no retries. Use a group of the jobs"
        )

    map = chunks = starmap

    def seconds_for(self, job: Job | None) -> float | None:
        """Return the time limit of an attempt: the job's own, or else this worker's."""
        return (job and job.delivery.time_limit) or shortest(self.time_limit, self.soft_time_limit)

    def attempt(self, job: JsonObject | str, processor: Processor) -> JsonObject:
        """Run the job once, if it is due and nobody else has it. A worker is given only the job's id."""
        if not isinstance(job, str):
            job = record(self.app.records, read_submission(job, job_type_of(self.name))).id
        try:
            return self._attempt(job, processor)
        except (StoreUnavailableError, UnreadableRecordError) as error:
            log.warning("Job %s is left as it is: %s", job, error)
        except LeaseLostError:
            log.info("Job %s was cancelled or taken over", job)
            with suppress(StoreUnavailableError):
                if (latest := self.app.records.get(job)) and latest.status == "cancelled":
                    send_events(self.app.runtime, latest)
                    self._show("task-revoked", terminated=True, signum=None, expired=False)
        raise Ignore

    def retry(self, *args: Any, exc: BaseException | None = None, **options: Any) -> Any:
        """Retry after one of the `autoretry_for` classes. The record has already decided whether and when."""
        job = self.request.get("job")
        if not isinstance(job, PendingJob) or job.waiting is None or job.last_failure is None:
            raise exc or InputError("a job's task retries by raising a retryable error")
        seconds = max(0.0, (job.waiting.until - job.history[-1].at).total_seconds())
        if self.request.is_eager:
            self.app.runtime.stopping.wait(seconds)
        return super().retry(args=[job.id], kwargs={}, exc=exc, countdown=seconds)

    def _submit(self, args: Sequence[Any], kwargs: JsonObject, options: JsonObject) -> Job:
        check_arguments(self, args, kwargs)
        [given], settings = [*args, *kwargs.values()], self.app.settings
        submission = named(read_submission(given, job_type_of(self.name)), options)
        if names_job_source(settings):
            raise InputError(ONLY_CLAIMED)
        prepare = preparation(options, settings, submission.job_type)
        follower = follower_of(options, self.app)
        # A link, or a later step of a chain, has no caller who could try again.
        limits = None if options.get("parent_id") else settings
        with telemetry.span(f"submit {submission.job_type}", {}):
            return record(
                self.app.records, submission, follower, prepare, limits=limits, foresight=self.app.foresight
            )

    def _attempt(self, job_id: str, processor: Processor) -> JsonObject:
        runtime, records = self.app.runtime, self.app.records
        job = records.just_seen(job_id)
        # For a job that can start, the claim finds out whether it has changed since its message was taken.
        if not isinstance(job, PendingJob) or job.waiting:
            job = records.get(job_id)
        if job is None:
            raise InputError(
                f"job {job_id} is not in this worker's store. Give the producer and the worker the same "
                "SEMIONT_JOBS_RESULT_BACKEND, or the same SEMIONT_JOBS_HOME"
            )
        if job.metadata.type != job_type_of(self.name):
            raise InputError(f"job {job_id} is a {job.metadata.type} job, which this task does not run")
        claimed = try_claim(runtime, job, has_upkeep=not self.request.is_eager)
        if claimed is None:
            job = records.get(job_id) or job
        if isinstance(claimed, Waiting):
            self._show("task-retried", exception=f"waiting: {claimed.reason}", traceback="")
        if isinstance(claimed, RunningJob):
            job = Attempt(runtime, claimed).run(_limited(processor, self.seconds_for(claimed)))
        elif isinstance(job, PendingJob | RunningJob):
            if isinstance(job, PendingJob) and runtime.stopping.is_set() and not self.request.is_eager:
                self.app.sender.publish(job)
            raise Ignore
        if not (runtime.stopping.is_set() or runtime.outage):
            send_events(runtime, job)
        if job.status in ("complete", "skipped"):
            result: JsonObject = outcome(job)[1]
            # In a worker, only Flower and the log get this. Callers and links are answered from the record.
            return result if self.request.is_eager or self.request.called_directly else shown_result(result)
        raise self._signal(job)

    def _show(self, event: str, **fields: Any) -> None:
        """Tell Flower what Celery would not, since the task ends with neither a result nor a failure."""
        if not (self.request.is_eager or self.request.called_directly):
            with suppress(Exception):
                self.send_event(event, retry=False, **fields)

    def _signal(self, job: Job) -> Exception:
        """Return the exception that tells Celery how an attempt without a result ended."""
        failure = job.last_failure
        if failure and (job.status == "failed" or job.history[-1].name == "job:fail"):
            outlook = "will be retried" if failure.will_retry else "has failed"
            log.warning("Job %s %s (%s): %s", job.id, outlook, failure.failure_class, failure.error)
            self.request.job = job
            return error_of(failure.failure_class, failure.error)
        if job.status == "cancelled":
            self._show("task-revoked", terminated=False, signum=None, expired=False)
        if isinstance(job, PendingJob) and not self.request.is_eager:
            reason = f"waiting: {job.waiting.reason}" if job.waiting else "handed back"
            self._show("task-retried", exception=reason, traceback="")
            self.app.sender.publish(job)
        return cast(Exception, Ignore())


def _limited(processor: Processor, seconds: float | None) -> Processor:
    async def process(params: Any, work: Work) -> Result:
        try:
            async with asyncio.timeout(seconds) as limit:
                return await processor(params, work)
        except TimeoutError:
            if not limit.expired():
                raise
        raise DeterministicError(f"it passed its time limit of {seconds:g} s; submitting it again resumes it")

    return process if seconds else processor
