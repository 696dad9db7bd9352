"""The job record: one model for each state."""

import hashlib
import json
import re
from datetime import UTC
from typing import Annotated, Literal, Self, get_args

from pydantic import ConfigDict, Field, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.coordination.pauses import Waiting
from semiont_jobs.coordination.processes import Holder
from semiont_jobs.errors import FailureClass, InputError
from semiont_jobs.jobs.types.common import KEEP_CALLS, MAX_UNITS, Name, identifying
from semiont_jobs.money.usage import NOTHING, Expense, Usage
from semiont_jobs.wire import ID_PATTERN, InputModel, JsonObject, Time, WireModel

FORMAT_VERSION = 1

Status = Literal["pending", "running", "complete", "failed", "cancelled", "skipped"]
STATUSES: tuple[Status, ...] = get_args(Status)

CHANGES = ("job:queued", "job:start", "job:fail", "job:complete", "job:cancel", "job:skip")
"""The events that change what has come of a job."""

JobId = Annotated[str, StringConstraints(pattern=ID_PATTERN)]
Tenant = Annotated[str, StringConstraints(min_length=1, max_length=200)]
UserField = Annotated[str, StringConstraints(max_length=1000)]


def is_personal(name: str, user_name: str | None) -> bool:
    """Return whether a job's user id or tenant is an address, a login or its user's name."""
    return bool(name) and (name == user_name or bool(re.search("@|%40|^did:semiont:users:", name)))


class SubmittedMetadata(InputModel, WireModel):
    """The metadata that a submitter may give. All of it is optional."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    user_id: UserField | None = None
    user_name: UserField | None = Field(None, repr=False)
    user_email: UserField | None = Field(None, repr=False)
    user_domain: UserField | None = Field(None, repr=False)
    retry_count: int = Field(0, ge=0, le=1000)
    max_retries: int = Field(1, ge=0, le=1000)
    completed_units: tuple[Name, ...] = Field((), max_length=MAX_UNITS)
    max_cost: float | None = Field(None, ge=0)
    """The most that the job may cost over all attempts, in US dollars."""
    shared_cap: JobId | None = None
    """Jobs with the same name here stay under `max_cost` together."""
    shared_max_cost: float | None = Field(None, ge=0)
    """If it is given, this is the shared cap, and `max_cost` is the job's own."""
    tenant: Tenant | None = None
    """Whose share of the workers the job takes. Without it, the user's."""
    fresh: bool = False
    run_id: JobId | None = None
    """The job matches only within this run. So a fresh job that is submitted again in its run is one job."""
    id: JobId | None = None
    type: Name | None = None
    created: Time | None = None

    @property
    def share(self) -> str:
        """The tenant, however it is named. Jobs with neither a tenant nor a user are one tenant."""
        return self.tenant or self.user_id or ""


class JobMetadata(SubmittedMetadata):
    model_config = ConfigDict(extra="allow")

    id: JobId
    type: str
    created: Time


class Lease(WireModel):
    """The right to write to a running job."""

    job_id: str
    token: str
    """The fence: a write that carries any other token is refused."""
    holder: Holder
    expires_at: Time
    seconds: float | None = None
    """How long it lasts from each renewal."""


class Progress(WireModel):
    """Pieces done over pieces planned. A job type adds fields of its own."""

    model_config = ConfigDict(extra="allow")

    percentage: int = 0
    pieces_done: int = 0
    pieces_total: int = 0

    @classmethod
    def of(cls, done: int, total: int, details: JsonObject | None = None) -> Self:
        percentage = 100 * done // total if total else 0
        return cls(percentage=percentage, pieces_done=done, pieces_total=total, **(details or {}))


class Failure(WireModel):
    error: str
    detail: str | None = None
    """A provider's or a library's own words, which may quote the document."""
    failure_class: FailureClass
    will_retry: bool
    completed_units: tuple[str, ...]
    code: SkipJsonSchema[str | None] = Field(None, exclude=True, repr=False)
    """It is "cost-cap" for a job that stopped at its cap. It is stored with the job, and never shown."""


class Event(WireModel):
    number: int
    name: str
    at: Time
    data: JsonObject = {}


def event_id(job_id: str, event: Event) -> str:
    """Name an event, alike in every repeat. The time is in it, as a purged job's id may be used again."""
    return f"{job_id}:{event.number}:{event.at.timestamp()}"


class Follower(WireModel):
    """A Celery task id that waits for the job's end, with the links and chain that came with it."""

    task_id: str
    canvas: JsonObject = {}
    is_notified: bool = Field(False, alias="told")


class Delivery(WireModel):
    """How the job's messages are sent, and who has heard what."""

    task_id: str
    queue: str | None = None
    priority: int | None = None
    expires_at: Time | None = None
    """Celery's `expires`: the job is cancelled if its turn comes later."""
    time_limit: float | None = None
    """Celery's `time_limit` or `soft_time_limit`: the seconds after which an attempt fails."""
    published_at: Time
    trace: str | None = None
    """The W3C traceparent of the submission."""
    followers: tuple[Follower, ...] = ()
    sent: int = Field(0, alias="announced")
    """The number of the last event that has been passed on."""
    counted: int = 0
    """The number of the last event that is in the metrics and, if it ended the job, has had its notice."""
    resend_after: Time | None = Field(None, alias="announceAfter")
    """When upkeep tries again, after the events could not be passed on."""
    sending_until: Time | None = Field(None, alias="announcingUntil")
    """While one process passes a job's events on to its KS, the time at which another may take over."""


class Command(WireModel):
    """The command that runs a job itself, with its own addresses and keys."""

    id: str
    is_shared: bool = False
    """Whether the job was submitted for workers too. They get it if the command stops."""


class Match(WireModel):
    """A job was submitted again, and a worker has yet to see whether its model and text are the same."""

    end: JsonObject | None = None
    """If it was complete, the fields of that state, to which it returns if they are."""


class Earlier(WireModel):
    """What a job used before its latest attempt. Unlike `usage`, it lasts when the job starts again."""

    expenses: tuple[Expense, ...] = ()
    counted: Usage = NOTHING
    """The part of the job's `usage` that is among them."""


def identity_of(job_type: str, params: JsonObject) -> str:
    """Return a digest of a job's type and params, since an id that a submitter chose may be used again."""
    said = json.dumps([job_type, identifying(params)], sort_keys=True)
    return hashlib.sha256(said.encode()).hexdigest()[:32]


class JobRecord(WireModel):
    """What a job has in every state."""

    format_version: int = FORMAT_VERSION
    metadata: JobMetadata
    params: JsonObject = Field(repr=False)
    checkpoint: Checkpoint = Field(Checkpoint(), repr=False)
    last_failure: Failure | None = None
    usage: Usage = NOTHING
    reported: Usage | None = Field(None, repr=False)
    """The part of `usage` that its events have told of."""
    earlier: Earlier | None = Field(None, repr=False)
    attempts: int = 0
    rescues: int = 0
    """Rescues since the job last made progress."""
    from_ks: bool = False
    """Claimed from a KS that owns its retries: a failure ends it here, and the KS may queue it again."""
    retry_model: str | None = None
    """The model that `jobs retry` put in place of the one in the params, which are the job's identity."""
    pinned_model: str | None = None
    """The version of a trained model that its first attempt found, and that all its attempts use."""
    command: Command | None = None
    ran_with: str | None = None
    """The model of its last attempt."""
    asked_at: Time | None = None
    """When it was last submitted or retried. Of two results of one type, the later asked for is current."""
    given_units: tuple[str, ...] | None = None
    """The `completedUnits` that it was submitted with."""
    delivery: Delivery = Field(repr=False)
    history: tuple[Event, ...] = Field((), repr=False)

    @property
    def id(self) -> str:
        return self.metadata.id

    @property
    def percentage(self) -> int:
        """How far the job has come, from 0 to 100, in any state."""
        if isinstance(self, CompleteJob):
            return 100
        reports = [
            event.data["progress"]["percentage"]
            for event in self.history
            if event.name == "job:report-progress"
        ]
        return int(reports[-1]) if reports else 0

    @property
    def identity(self) -> str:
        return identity_of(self.metadata.type, self.params)

    @property
    def used_model(self) -> str | None:
        """The model that its answers are from, if the record tells. Those of earlier releases may not."""
        worst_case = self.checkpoint.worst_case
        return self.ran_with or self.model or (worst_case.model if worst_case else None)

    @property
    def expenses(self) -> tuple[Expense, ...]:
        """All that it has used. Calls in flight are not yet among them."""
        earlier = self.earlier or Earlier()
        if (rest := self.usage - earlier.counted) == NOTHING:
            return earlier.expenses
        day = (self.history[-1].at if self.history else self.metadata.created).astimezone(UTC).date()
        return (*earlier.expenses, Expense(day=day, model=self.used_model, usage=rest))

    @property
    def is_commands(self) -> bool:
        """Whether it is a command's own, which no other process runs."""
        return self.command is not None

    @property
    def keeps_calls(self) -> bool:
        return bool(self.params.get(KEEP_CALLS))

    @property
    def has_retries(self) -> bool:
        return self.metadata.retry_count < self.metadata.max_retries

    @property
    def model(self) -> str | None:
        """The model that the job is pinned to, or else names. None leaves it to the worker's setting."""
        return self.pinned_model or self.named_model

    @property
    def named_model(self) -> str | None:
        return self.retry_model or self.params.get("model")

    @property
    def unsent_events(self) -> tuple[Event, ...]:
        return tuple(event for event in self.history if event.number > self.delivery.sent)

    def has_follower(self, follower: Follower) -> bool:
        return any(known.task_id == follower.task_id for known in self.delivery.followers)


class PendingJob(JobRecord):
    status: Literal["pending"] = "pending"
    waiting: Waiting | None = None
    match: Match | None = None


class RunningJob(JobRecord):
    status: Literal["running"] = "running"
    started_at: Time
    progress: Progress = Progress()
    lease: Lease
    in_flight: Usage = NOTHING
    """What joins `usage` if the attempt ends without word of its calls."""


class EndedJob(JobRecord):
    started_at: Time | None = None
    completed_at: Time


class CompleteJob(EndedJob):
    status: Literal["complete"] = "complete"
    result: JsonObject


class FailedJob(EndedJob):
    status: Literal["failed"] = "failed"
    error: str
    failure_class: FailureClass
    will_retry: Literal[False] = False


class CancelledJob(EndedJob):
    status: Literal["cancelled"] = "cancelled"


class SkippedJob(EndedJob):
    status: Literal["skipped"] = "skipped"
    reason: str


Job = PendingJob | RunningJob | CompleteJob | FailedJob | CancelledJob | SkippedJob


class UnreadableRecordError(InputError):
    """A record of a newer format, or a damaged one. It is left as it is."""
