"""How far a trained model has come through the documents of its project that are not done."""

from dataclasses import dataclass, field

from semiont_jobs.documents.results import REFERENCES, Result
from semiont_jobs.jobs.states import PendingJob
from semiont_jobs.library import Library
from semiont_jobs.model_name import PROVIDERS
from semiont_jobs.tasks import app
from semiont_jobs.training.store import TrainedModel
from semiont_jobs.workflows.results import results_in


@dataclass
class Run:
    """One version's work, with the newest documents first."""

    left: list[str] = field(default_factory=list)
    """The documents that it has yet to be asked for, or whose job has failed or was cancelled."""
    jobs: list[str] = field(default_factory=list)
    """Its jobs that have not ended."""
    waiting: str = ""
    """Why the first of those jobs cannot begin."""
    annotated: int = 0
    failed: int = 0
    """How many documents have a job that gave no result, and was not cancelled."""
    with_language_model: int = 0
    """How many of the documents that it has not annotated have a language model's marks of its types."""


def run_of(library: Library, model: TrainedModel, *, replaces: bool) -> Run:
    """Read the run from the results. Unless it `replaces` them, a language model's marks are left alone."""
    keys, run = {name.casefold() for name in model.result["types"]}, Run()
    results, progress = results_in(library, model.project), library.reviews.progress(model.project)
    for resource in reversed(library.resources(model.project)):
        if not resource.is_current or resource.is_withheld:
            continue
        rows = [one for one in results.get(resource.id, ()) if one.job_type == REFERENCES and one.key in keys]
        own = [one for one in rows if one.model == model.result["model"]]
        states = {one.state for one in own}
        if "pending" in states:
            run.jobs += {one.job_id for one in own if one.state == "pending"}
        elif len(own) == len(keys) and states <= {"complete", "partial"}:
            run.annotated += 1
        elif "not-read" in states:
            run.failed += 1
        elif not (resource.id in progress and progress[resource.id].is_done):
            run.failed += any(map(_has_failed, own))
            run.with_language_model += (has_marks := any(map(_is_language_models, rows)))
            run.left += [resource.id] if replaces or not has_marks else []
    if run.jobs and isinstance(job := app.records.get(run.jobs[0]), PendingJob) and job.waiting:
        run.waiting = job.waiting.reason
    return run


def _has_failed(result: Result) -> bool:
    return result.state == "failed" and all(one.code != "cancelled" for one in result.said)


def _is_language_models(result: Result) -> bool:
    provider = PROVIDERS.get((result.model or "").partition(":")[0])
    return bool(provider and not provider.finds_spans and (result.current_job or result.state == "pending"))
