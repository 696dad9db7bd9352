"""`annotate` and `annotate_async`. Importing this loads little, so that it holds up no event loop."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from semiont_jobs.threads import STOP_SECONDS, Flag, in_background, wait_or_stop

if TYPE_CHECKING:
    from semiont_jobs.jobs.types.common import Definition
    from semiont_jobs.money.usage import Usage
    from semiont_jobs.wire import JobWarning


@dataclass(frozen=True)
class Mention:
    """The words from `start` to `end` of the text, which name an entity of this type."""

    type: str
    text: str
    start: int
    end: int
    attributes: dict[str, dict[str, Any]]
    """Each attribute by name: its `value`, and if that is quoted from the text its `start` and `end`."""
    confidence: float | None = None
    """From a local or trained model: the chance that the mention is right, from 0 to 1."""


@dataclass(frozen=True)
class AnnotateResult:
    """The mentions in reading order, with the warnings and the usage that a job would have."""

    mentions: list[Mention]
    warnings: "list[JobWarning]"
    usage: "Usage"


def annotate(
    text: str,
    entity_types: "Sequence[str | Definition | Mapping[str, Any]] | None" = None,
    model: str | None = None,
    **params: Any,
) -> AnnotateResult:
    """Find the mentions of these types in a string. It needs no worker, and stores nothing.

    The keywords are a reference job's params, and `max_cost`, `max_retries` and `tenant`. Raises `JobError`.
    """
    stopping, keywords = Flag(), {"entity_types": entity_types, "model": model, **params}
    return wait_or_stop(in_background(partial(_run, text, keywords, stopping)), stopping.set)


async def annotate_async(
    text: str,
    entity_types: "Sequence[str | Definition | Mapping[str, Any]] | None" = None,
    model: str | None = None,
    **params: Any,
) -> AnnotateResult:
    """Do what `annotate` does, while the event loop goes on. Cancelling it closes its calls to the model."""
    stopping, keywords = Flag(), {"entity_types": entity_types, "model": model, **params}
    outcome = asyncio.wrap_future(in_background(partial(_run, text, keywords, stopping)))
    try:
        await asyncio.wait([outcome])
    except asyncio.CancelledError:
        stopping.set()
        outcome.add_done_callback(asyncio.Future.exception)  # or asyncio logs that nobody asked
        await asyncio.wait([outcome], timeout=STOP_SECONDS)
        raise
    return outcome.result()


def _run(text: str, keywords: Mapping[str, object], stopping: Flag) -> AnnotateResult:
    from semiont_jobs.jobs.types.common import warnings_of
    from semiont_jobs.worker.direct import run_directly

    job, marks = run_directly(text, keywords, stopping)
    mentions = [
        Mention(one.label, text[one.start : one.end], one.start, one.end, one.attributes, one.confidence)
        for one in marks
    ]
    return AnnotateResult(mentions, warnings_of(job.result), job.usage)
