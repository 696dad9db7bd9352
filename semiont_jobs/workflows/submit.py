"""Making jobs from a user's options, and submitting them as one set."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from semiont_jobs.documents.preview import Preview
from semiont_jobs.errors import InputError, OutageError
from semiont_jobs.inference.keys import BRIEF_SECONDS, NoKeyError, with_key
from semiont_jobs.inference.registry import CHOOSING, api_key, check_batches, check_embedder
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.fresh_runs import FreshRun
from semiont_jobs.jobs.recording import id_of
from semiont_jobs.jobs.states import EndedJob
from semiont_jobs.jobs.stored_lists import store_lists
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.jobs.types.common import Params, params_class
from semiont_jobs.jobs.types.fields import FieldParams
from semiont_jobs.jobs.types.training import TrainParams
from semiont_jobs.library import Library
from semiont_jobs.local_models.finders import check_ability
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import check_cap
from semiont_jobs.money.usage import Usage
from semiont_jobs.settings import LEAST
from semiont_jobs.tasks import app
from semiont_jobs.transport.queues import task_name
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.events import log_state
from semiont_jobs.worker.matching import current_end
from semiont_jobs.workflows.documents import open_library
from semiont_jobs.workflows.estimate import Estimate, Estimator
from semiont_jobs.workflows.outcomes import Outcome


@dataclass(frozen=True)
class JobOptions:
    model: str | None
    max_retries: int | None
    max_cost: float | None
    batch: bool
    estimate: bool
    fresh: bool
    detach: bool
    user_id: str | None
    project: str
    """Whose share of the workers the jobs take."""
    cap_name: str
    """The name of the cost cap that these jobs, and their reruns, share."""
    fresh_run: FreshRun | None

    @property
    def runs_here(self) -> bool:
        return app.settings.broker_url is None and not self.detach

    @cached_property
    def library(self) -> Library:
        return open_library(catching_up=not self.estimate)

    @cached_property
    def preview(self) -> Preview | None:
        """What takes the documents of an estimate, which adds none."""
        return self.library.preview() if self.estimate else None

    def prepare(self, job_type: str, params: JsonObject) -> JsonObject:
        """Return the params with their model, checked before anything is stored or queued."""
        model = app.settings.model_for(job_type, self.model)
        if model.is_trained:
            model = self.library.trained.pin(model, self.project)
        if self.batch:
            check_batches(model)
        params = with_model(job_type, params | ({"batch": True} if self.batch else {}), model)
        checked = read_submission({"params": {"resourceId": "unknown", **params}}, job_type)
        if checked.lists and not self.estimate:
            # So that they are checked and stored once, and not for each document.
            store_lists(app.records.store, checked.lists)
            params = {name: value for name, value in checked.params.items() if name != "resourceId"}
        check_model(model, wanted := params_class(job_type).model_validate(checked.params))
        if self.runs_here and not self.estimate and wanted.needs_model(finds_spans=model.finds_spans):
            with suppress(NoKeyError):  # its jobs wait, and say why
                api_key(with_key(model, self.project, app.settings, BRIEF_SECONDS))
            if self.max_cost is not None:
                check_cap(model, app.settings)
        return params

    def job(self, job_type: str, params: JsonObject, *, fresh: bool = False) -> JsonObject:
        metadata = {
            "type": job_type,
            "userId": self.user_id,
            "tenant": self.project,
            "maxRetries": self.max_retries,
            "maxCost": self.max_cost,
            "sharedCap": None if self.max_cost is None else self.cap_name,
            "fresh": self.fresh or fresh,
            "runId": self.fresh_run.id if self.fresh_run and not fresh else None,
        }
        return {"metadata": metadata, "params": params}

    def counted_in(self, requests: Iterable[tuple[JsonObject, str]]) -> Iterable[tuple[JsonObject, str]]:
        """Return the same jobs and names, once what they have cost so far counts towards their cap."""
        if self.max_cost is not None:
            requests = [*requests]
            submissions = (read_submission(job) for job, _ in requests)
            earlier = (
                app.records.get(id_of(app.records, one)) for one in submissions if not one.is_always_new
            )
            app.records.shared_cap(self.cap_name, self.max_cost).count_in(
                sum(job.usage.at_most or 0 for job in earlier if job)
            )
        return requests

    def submit(self, job: JsonObject) -> str:
        if self.runs_here:
            return note_asked(app.job_queue.create(job, command=app.records.commands.enter()).id)
        return note_asked(app.tasks[task_name(job["metadata"]["type"])].delay(job).id)


def note_asked(job_id: str) -> str:
    """Tell the library of a job at once, so that its results show as pending before any worker takes it."""
    job = app.records.just_seen(job_id) or app.records.get(job_id)
    # The job is on record all the same, and its worker says it again.
    with suppress(OutageError):
        if job and not isinstance(transitions.confirm(job), EndedJob):
            log_state(app.runtime, job)
    return job_id


def current_outcome(job: JsonObject, name: str) -> Outcome | None:
    """Return the outcome that the job would have, if its result is current already."""
    if not (end := current_end(app.runtime, read_submission(job))):
        return None
    usage, resource_id = Usage.model_validate(end.get("usage", {})), end["resourceId"]
    return Outcome(end["jobId"], name, resource_id, "complete", None, end["result"], usage, 0, True, False)


def estimate_all(jobs: Iterable[JsonObject], preview: Preview | None = None) -> Estimate:
    estimator = Estimator(app.runtime, preview)
    return sum((estimator.estimate(read_submission(job)) for job in jobs), Estimate())


def with_model(job_type: str, params: JsonObject, model: ModelName) -> JsonObject:
    """Spell out the model and its reasoning in the params, so that every worker does the job alike."""
    params = {**params, "model": str(model)}
    if app.settings.reasoning != LEAST and not (model.finds_spans or params_class(job_type).embeds):
        params["reasoning"] = params.get("reasoning") or app.settings.reasoning
    return params


def check_model(model: ModelName, params: Params) -> None:
    if params.batch:
        check_batches(model)
    if params.embeds:
        check_embedder(model)
    elif isinstance(params, FieldParams) and model.finds_spans and params.needs_model(finds_spans=True):
        names = ", ".join(one.name for one in params.fields if not one.has_rule)
        raise InputError(
            f"{model} only finds names. A field needs a language model unless it has a pattern or terms, "
            f"and these have neither: {names:.200}. {CHOOSING}"
        )
    elif not isinstance(params, TrainParams):
        check_ability(model, params.entity_types_needed())
