"""train-model: gather the lessons, learn from them, and store the next version."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from semiont_jobs.errors import InputError, TransientError
from semiont_jobs.jobs.states import Progress
from semiont_jobs.jobs.types.training import TrainParams, TrainResult
from semiont_jobs.processors.work import Work
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JobWarning

if TYPE_CHECKING:
    from semiont_jobs.library import Library
    from semiont_jobs.training.store import TrainedModel

SHARES = {"waiting": (0, 0), "gathering": (0, 5), "reading": (5, 75), "fitting": (75, 100)}
"""The percentages between which each stage moves."""

_turn = threading.Lock()
"""A process trains one model at a time, since each takes its cores and much memory."""


async def process_training(params: TrainParams, work: Work) -> TrainResult:
    from semiont_jobs.library import Library

    library, over = work.knowledge_base(Library), threading.Event()
    # An expired job's id may be used again.
    maker = f"{work.job_id} {work.created.timestamp()}"

    def report(stage: str, done: int, total: int) -> None:
        if over.is_set():
            raise TransientError("the training was stopped")
        low, high = SHARES[stage]
        percentage = max(work.progress.percentage, low + (high - low) * done // max(1, total))
        work.progress = Progress.of(done, total, {"stage": stage}).model_copy(
            update={"percentage": percentage}
        )

    def in_turn() -> "Callable[[], TrainedModel]":
        while not _turn.acquire(timeout=0.2):
            report("waiting", 0, 0)
        try:
            return _learn(library, params, maker, report)
        finally:
            _turn.release()

    try:
        keep = await abandonable(in_turn)
    finally:
        over.set()
    # This write fails if the job has been cancelled meanwhile.
    work.progress = Progress.of(1, 1, {"stage": "storing"})
    await work.save()
    model = await abandonable(keep)
    result = TrainResult.model_validate(model.result)
    if model.maker == maker:
        return result
    message = (
        f"nothing has changed since {result.model} was trained, so it stays. Review more documents first"
    )
    same = JobWarning(code="nothing-changed", message=message)
    return result.model_copy(update={"warnings": (*(result.warnings or ()), same)})


def _learn(
    library: "Library", params: TrainParams, maker: str, report: Callable[[str, int, int], None]
) -> "Callable[[], TrainedModel]":
    """Learn the model, unless it is stored already, and return the step that stores it."""
    from semiont_jobs.training.comparing import beside_earlier, result_of
    from semiont_jobs.training.learning import learn
    from semiont_jobs.training.lessons import gather
    from semiont_jobs.training.store import already_made

    trained, project = library.trained, params.project or "default"

    def seen_by(model: str) -> Collection[str]:
        with suppress(InputError):
            return trained.learned_from(model, project)
        return everything  # it is deleted, and may have seen any of them

    lessons = gather(library.reviews, params, partial(report, "gathering"))
    versions = trained.versions(params.name, project)
    if known := already_made(versions, maker, stamp := lessons.stamp):
        return lambda: known
    everything = {one.text_digest for one in lessons.documents}
    learned = learn(lessons, [*lessons.types.values()], report)
    result, data = result_of(lessons, learned, seen_by), learned.model.to_bytes()
    if versions:
        result = beside_earlier(result, TrainResult.model_validate(versions[-1].result))
    return partial(trained.add, params.name, project, result, data, everything, maker=maker, stamp=stamp)
