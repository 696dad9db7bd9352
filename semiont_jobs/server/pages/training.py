"""Training a model on a project's reviews, its scores, and its run on the other documents."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Query, Response

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.selection import Selection
from semiont_jobs.jobs.states import CompleteJob, EndedJob, FailedJob, Job
from semiont_jobs.jobs.stores.subjects import project_subject
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.jobs.types.training import Source, TrainParams
from semiont_jobs.model_name import TRAINED_NAME
from semiont_jobs.server.access import Caller
from semiont_jobs.server.bodies import Json
from semiont_jobs.server.pages.rendering import shown
from semiont_jobs.tasks import app
from semiont_jobs.training.store import TrainedModel
from semiont_jobs.workflows.access import Access
from semiont_jobs.workflows.overview import Standings
from semiont_jobs.workflows.review_queue import review_queue
from semiont_jobs.workflows.trained_runs import Run, run_of

FIRST_NAME = "my-model"
MAX_COUNTED = 200
"""With more documents to learn from, their mentions are not counted, which would hold up the page."""

router = APIRouter(prefix="/training")


class _Preview(NamedTuple):
    """What a training would learn from."""

    documents: int
    mentions: Counter[str] | None
    """By type, unless there are too many documents to count them."""


class _TooManyError(Exception):
    pass


class _Shown(NamedTuple):
    model: TrainedModel
    replaces: bool
    run: Run


@router.get("")
def training(
    access: Caller, name: str = "", source: Annotated[Source, Query(alias="from")] = "reviewed", job: str = ""
) -> Response:
    """Show the model of that name, or else the newest, and that job, or else the last."""
    library, resources = access.library, access.resources()[::-1]
    last = access.job(job) if job else _last_training(access)
    models = sorted(library.trained.list(access.project), key=lambda one: one.created, reverse=True)
    model = min(models, key=lambda one: one.name != name, default=None)
    result = model.result if model else {}
    if isinstance(last, CompleteJob) and last.result.get("model") == result.get("model"):
        # Only the job knows that nothing had changed.
        result = last.result
    standings = Standings(library, access.project)
    groups = {one.id: standings.groups(one) for one in resources}
    following = [one.resource.id for one in review_queue(library, access.project, resources)]
    following += (key for key, own in groups.items() if "new" in own)
    return shown(
        "training.html",
        "Training",
        access,
        section="Training",
        total=len(resources),
        done=sum("done" in own for own in groups.values()),
        following=following[:1],
        source=source,
        preview=_preview(access, source),
        name=model.name if model else FIRST_NAME,
        # A browser's patterns take a hyphen in a class only if it is escaped.
        pattern=TRAINED_NAME.replace("-]", r"\-]"),
        job=last,
        models=models,
        warnings=warnings_of(result),
        **(_with_run(access, model)._asdict() if model else {"model": None}),
    )


def _named(access: Caller, model: str, replaces: bool | None = None) -> _Shown:
    return _with_run(access, access.library.trained.get(model, access.project), replaces)


Named = Annotated[_Shown, Depends(_named)]


@router.get("/run")
def run(access: Caller, named: Named) -> Response:
    return shown("training_run.html", "", access, **named._asdict())


@router.get("/run/ids")
def run_ids(named: Named) -> Response:
    """List what the buttons start and cancel, which is too much for a page that is often redrawn."""
    return Json({"types": [*named.model.result["types"]], "left": named.run.left, "jobs": named.run.jobs})


def _with_run(access: Access, model: TrainedModel, replaces: bool | None = None) -> _Shown:
    # A model that has learned from another's marks can hardly better them.
    replaces = model.result["measure"] == "accuracy" if replaces is None else replaces
    return _Shown(model, replaces, run_of(access.library, model, replaces=replaces))


def _last_training(access: Access) -> Job | None:
    """Return a training that has not ended, or else the newest, unless its documents were at fault."""
    jobs = Selection(job_type=TrainParams.job_type).jobs(app.records, {project_subject(access.project)})
    last = min(jobs, key=lambda one: isinstance(one, EndedJob), default=None)
    # The page says what there is to learn from now.
    return None if isinstance(last, FailedJob) and last.failure_class == "deterministic" else last


def _preview(access: Access, source: Source) -> _Preview:
    from semiont_jobs.training.lessons import gather

    def report(done: int, total: int) -> None:
        if total > MAX_COUNTED:
            raise _TooManyError(total)

    params = TrainParams.model_validate({"name": FIRST_NAME, "project": access.project, "from": source})
    mentions = Counter[str]()
    try:
        with suppress(InputError):
            lessons = gather(access.library.reviews, params, report)
            for one in lessons.documents:
                mentions.update({lessons.types[key]: len(own.spans) for key, own in one.labels.items()})
            return _Preview(len(lessons), mentions)
    except _TooManyError as error:
        return _Preview(error.args[0], None)
    return _Preview(0, mentions)
