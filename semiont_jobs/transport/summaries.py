"""What Flower and the worker's log show of a job: ids, counts and codes, and never free text."""

from collections import Counter

from semiont_jobs.jobs.states import Job
from semiont_jobs.wire import JsonObject

SHOWN_PARAMS = ("resourceId", "categories", "density", "tone", "outputMediaType")
SHOWN_RESULTS = ("kind", "resourceId", "embedder", "byCategory")


def shown_arguments(job: Job) -> str:
    """Say what the job is about, without its instructions or who asked."""
    shown = {name: job.params[name] for name in SHOWN_PARAMS if name in job.params} | {"model": job.model}
    if isinstance(types := job.params.get("entityTypes"), list):
        shown["entityTypes"] = [one.get("name") if isinstance(one, dict) else one for one in types]
    pairs = (f"{name}={value!r:.200}" for name, value in shown.items() if value is not None)
    return " ".join([job.id, *pairs])


def shown_result(result: JsonObject) -> JsonObject:
    """Return a result's numbers and codes. Any other field, also of a user's job type, may quote a text."""
    codes = (*SHOWN_RESULTS, "reason") if result.get("declined") else SHOWN_RESULTS
    shown = {name: one for name, one in result.items() if name in codes or isinstance(one, int | float)}
    if warnings := result.get("warnings"):
        shown["warnings"] = dict(Counter(one["code"] for one in warnings))
    return shown
