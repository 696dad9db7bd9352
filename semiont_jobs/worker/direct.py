"""Running a job on a string in the caller's process, with no broker, library or stored record."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from pydantic.alias_generators import to_snake

from semiont_jobs.coordination.pauses import Pauses
from semiont_jobs.coordination.store import InProcess
from semiont_jobs.errors import InputError, TransientError, error_of
from semiont_jobs.jobs.recording import record
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import CompleteJob, PendingJob
from semiont_jobs.jobs.stored_lists import store_lists, with_long_lists
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.jobs.stores.transient import TransientStore
from semiont_jobs.jobs.submission import Submission, read_submission
from semiont_jobs.jobs.types.annotation import ReferenceParams
from semiont_jobs.knowledge.annotated import Marked, reading_order
from semiont_jobs.money.meter import RESUMABLE
from semiont_jobs.processors.references import process_references
from semiont_jobs.settings import FALLBACKS, SCHEMES, load_settings, variable
from semiont_jobs.threads import Flag
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.attempt import Attempt
from semiont_jobs.worker.knowledge_base import pinned_in_library
from semiont_jobs.worker.runtime import Runtime, Transport

METADATA = ("max_cost", "max_retries", "tenant")
"""The keywords that belong to a job's metadata."""
REFUSED = {
    "resource_id": "it reads the text that it is given",
    "batch": "a batch needs a stored job",
    "keep_calls": "it stores nothing",
}
_ADDRESSES = {*map(variable, SCHEMES), *FALLBACKS.values()}
"""The variables that name servers. None is used, so one that is wrong does no harm."""

_limits: dict[int, InProcess] = {}
"""What the calls of one process share, by its id: each model's rate limits, and what it has refused."""


class _OneText:
    """A knowledge base of one text."""

    texts_are_immutable = True

    def __init__(self, text: str) -> None:
        self.marks: dict[str, Marked] = {}
        self._text = text

    def content(self, resource_id: str) -> str:
        return self._text

    def commit(self, resource_id: str, annotations: Sequence[JsonObject], *, job_id: str) -> None:
        for one in annotations:
            position = one["target"]["selector"][0]
            self.marks[one["id"]] = Marked(position["start"], position["end"], one)


class _NoBroker:
    """The part of a `Transport` that an attempt uses."""

    def publish(self, job: object) -> bool:
        return True


def run_directly(
    text: str, keywords: Mapping[str, object], stopping: Flag
) -> tuple[CompleteJob, list[Marked]]:
    """Run a reference job with its retries, and return it and its marks. Raises where a job would wait."""
    submission, knowledge_base = _submission(text, keywords), _OneText(text)
    runtime = _runtime(knowledge_base, stopping)
    if (model := runtime.settings.model_for(submission.job_type, submission.params.get("model"))).is_trained:
        runtime.given_model = pinned_in_library(model)
        submission = replace(submission, params=submission.params | {"model": str(runtime.given_model)})
    job = record(runtime.records, submission)
    while not stopping.is_set():
        if not (claimed := runtime.jobs.claim(job.id)):
            stopping.wait(0.02)
            continue
        job = Attempt(runtime, claimed).run(process_references)
        if isinstance(job, CompleteJob):
            return job, reading_order(knowledge_base.marks.values())
        if job.history[-1].name == "job:fail" and (failure := job.last_failure):
            if not failure.will_retry:
                error = failure.error.replace(RESUMABLE, "Nothing is kept; call again with a higher cap")
                raise error_of(failure.failure_class, error, detail=failure.detail or "")
        elif isinstance(job, PendingJob) and job.waiting:
            raise TransientError(job.waiting.reason)
    raise TransientError("the call was stopped")


def _submission(text: object, keywords: Mapping[str, object]) -> Submission:
    if not isinstance(text, str):
        raise InputError(f"annotate takes a str, not {type(text).__name__}")
    if half := re.search("[\ud800-\udfff]", text):
        raise InputError(f"character {half.start()} is half of a surrogate pair. Decode the text again")
    params: dict[str, object] = {}
    for keyword, value in keywords.items():
        if value is not None:
            if (name := to_snake(keyword)) in params:
                raise InputError(f"annotate was given {name} twice")
            if name in REFUSED and value is not False:
                raise InputError(f"annotate takes no {keyword}, since {REFUSED[name]}. Submit a job for that")
            params[name] = value
    metadata = {name: params.pop(name) for name in METADATA if name in params}
    job = {"metadata": metadata, "params": params | {"resource_id": "text"}}
    submission = read_submission(job, ReferenceParams.job_type)
    # Long lists go back into the params, or the process would keep them.
    store_lists(lists := InProcess(), submission.lists)
    return replace(submission, params=with_long_lists(submission.params, lists), lists={})


def _runtime(knowledge_base: _OneText, stopping: Flag) -> Runtime:
    settings = load_settings({name: value for name, value in os.environ.items() if name not in _ADDRESSES})
    settings = settings.model_copy(update={"kb": "python:", "answer_cache_mb": 0})
    records = Records(cast(JobStore, TransientStore(_limits.setdefault(os.getpid(), InProcess()))))
    runtime = Runtime(settings, records, cast(Transport, _NoBroker()))
    runtime.knowledge_base = runtime.bounded = knowledge_base
    runtime.stopping = stopping
    # One call's failure pauses no other.
    runtime.pauses = Pauses(InProcess(), settings.probe_seconds)
    return runtime
