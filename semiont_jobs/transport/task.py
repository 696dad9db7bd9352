"""`JobTask`: how a Celery task submits a job, runs an attempt, and retries."""

import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, cast

from celery import Task
from celery.canvas import Signature
from celery.exceptions import Ignore
from celery.utils.functional import maybe_list
from kombu.utils.json import dumps, loads
from pydantic import TypeAdapter

from semiont_jobs import telemetry
from semiont_jobs.coordination.pauses import Waiting
from semiont_jobs.errors import InputError, JobError, StoreUnavailableError, error_of
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.recording import record
from semiont_jobs.jobs.records import is_job_id
from semiont_jobs.jobs.states import Follower, Job, PendingJob, RunningJob, UnreadableRecordError
from semiont_jobs.jobs.stores.contract import Due, next_duty
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.jobs.transitions import LeaseLostError
from semiont_jobs.knowledge.port import ONLY_CLAIMED
from semiont_jobs.processors.work import Processor
from semiont_jobs.transport import lifecycle  # noqa: F401 (it hooks into the worker when imported)
from semiont_jobs.transport.celery_private import check_arguments, routing_options
from semiont_jobs.transport.handle import outcome
from semiont_jobs.transport.messages import without_blanks
from semiont_jobs.transport.queues import NAME, job_type_of
from semiont_jobs.wire import JsonObject, Time
from semiont_jobs.worker.attempt import Attempt
from semiont_jobs.worker.claiming import try_claim
from semiont_jobs.worker.events import send_events
from semiont_jobs.worker.knowledge_base import names_job_source

_TIME: TypeAdapter[datetime] = TypeAdapter(Time)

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
        check_arguments(self, args or (), kwargs or {})
        [given] = [*(args or ()), *(kwargs or {}).values()]
        if options.get("retries") and is_job_id(given):
            # Celery's retry. The wait is in the record, where no timeout of the broker can reach it.
            self.app.sender.publish(self.request.job)
            return self.AsyncResult(given)

        submission = read_submission(given, job_type_of(self.name))
        if names_job_source(self.app.settings):
            raise InputError(ONLY_CLAIMED)
        follower, priority = _follower(options), _priority(options.get("priority"))
        start, expiry = _time(options.get("countdown") or options.get("eta")), _time(options.get("expires"))
        queue = getattr(options.get("queue"), "name", options.get("queue"))

        def prepare(job: Job, now: datetime) -> Job:
            job = transitions.deliver(
                job,
                queue=queue or self.app.settings.queues.get(submission.job_type),
                priority=priority,
                expires_at=expiry,
            )
            return transitions.postpone(job, Waiting(reason="scheduled", until=start) if start else None)

        # A link, or a later step of a chain, has no caller who could try again.
        limits = None if options.get("parent_id") else self.app.settings
        with telemetry.span(f"submit {submission.job_type}", {}):
            job = record(
                self.app.records, submission, follower, prepare, limits=limits, foresight=self.app.foresight
            )
        if self.app.conf.task_always_eager:
            self.apply([job.id])
        elif next_duty(job)[0] in (Due.PUBLISH, Due.SEND_EVENTS):
            self.app.sender.publish(job, headers=options.get("headers"))
        handle = self.AsyncResult(job.id)
        handle.was_on_record = True
        return handle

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
            job = Attempt(runtime, claimed).run(processor)
        elif isinstance(job, PendingJob | RunningJob):
            if isinstance(job, PendingJob) and runtime.stopping.is_set() and not self.request.is_eager:
                self.app.sender.publish(job)
            raise Ignore
        if not (runtime.stopping.is_set() or runtime.outage):
            send_events(runtime, job)
        if job.status in ("complete", "skipped"):
            return cast(JsonObject, outcome(job)[1])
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


def _follower(options: JsonObject) -> Follower | None:
    given = {"callbacks": "link", "errbacks": "link_error", "chain": "chain"}
    links = {name: [*map(_routed, maybe_list(options.get(option)) or ())] for name, option in given.items()}
    canvas = without_blanks({**options, **links, "group": options.get("group_id")})
    if not canvas and not options.get("task_id"):
        return None
    canvas["knows_job_id"] = not options.get("task_id")
    return Follower(task_id=options.get("task_id") or str(uuid.uuid4()), canvas=loads(dumps(canvas)))


def _routed(signature: Any) -> Any:
    """Return the signature with its queue filled in, since only the producer knows the host's routing."""
    if not isinstance(signature, Signature) or signature.task.startswith((f"{NAME}.", "celery.")):
        return signature
    options = routing_options(signature.type) if signature.task in signature.app.tasks else {}
    queue = signature.app.amqp.router.route(
        options | signature.options, signature.task, signature.args, signature.kwargs
    )["queue"]
    return {**signature, "options": signature.options | {"queue": queue.name}}


def _priority(given: object) -> int | None:
    if given is None or isinstance(given, int):
        return given
    raise InputError("priority must be a whole number, from 0 (first) to 9 (last)")


def _time(given: float | str | datetime | None) -> datetime | None:
    """Read one of Celery's times, which may be given as the seconds until then."""
    if isinstance(given, int | float):
        return datetime.now(UTC) + timedelta(seconds=given) if given else None
    return _TIME.validate_python(given) if given else None
