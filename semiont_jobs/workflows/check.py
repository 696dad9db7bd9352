"""Trying a model: one small call of each kind that jobs make, about a sentence whose names are known."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import cast

from semiont_jobs.checkpoint import Range
from semiont_jobs.coordination.store import InProcess
from semiont_jobs.detection.answers import read_answer, read_counts
from semiont_jobs.detection.marks import place
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Planner, Question
from semiont_jobs.errors import DeterministicError, JobError, WaitError
from semiont_jobs.inference.bounded import Model, overridden
from semiont_jobs.inference.client import Profile, Request, Tokens
from semiont_jobs.inference.errors import CallError
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.inference.meter import Meter
from semiont_jobs.inference.prices import price_of
from semiont_jobs.inference.registry import open_client, open_finder
from semiont_jobs.inference.usage import NOTHING, Usage
from semiont_jobs.jobs.types.annotation import PassageParams, ReferenceParams
from semiont_jobs.jobs.types.common import params_class
from semiont_jobs.model_name import PROVIDERS, ModelName
from semiont_jobs.processors.passages import passage_marking
from semiont_jobs.processors.references import reference_marking
from semiont_jobs.settings import Settings
from semiont_jobs.wire import WireModel

SENTENCE = "Marie Curie was born in Warsaw, and later worked with Henri Becquerel."
NAMES = {"Person": ["Marie Curie", "Henri Becquerel"], "Location": ["Warsaw"]}
PIECE = Piece(0, len(SENTENCE), 0, len(SENTENCE))
OUTPUT_TOKENS = 512
THROTTLE_SECONDS = 20
"""Someone is waiting at the terminal."""


class Trial(WireModel):
    kind: str
    seconds: float
    answer: str | None = None
    right: bool | None = None
    """Where there is one right answer."""
    error: str | None = None


class Rates(WireModel):
    """In US dollars for a million tokens."""

    input: float
    output: float


class Findings(WireModel):
    version: str
    model: str
    usable: bool = False
    """Whether every call gave an answer that can be read, and the known names came back right."""
    context_tokens: int | None = None
    max_output_tokens: int | None = None
    schema_support: str | None = None
    reasoning_level: str | None = None
    price: Rates | None = None
    output_tokens_per_second: float | None = None
    usage: Usage | None = None
    trials: tuple[Trial, ...] = ()


@dataclass(frozen=True)
class _Test:
    kind: str
    request: Request
    read: Callable[[str], tuple[str, bool | None]]
    """Gives what the answer says, and whether that is right."""


def check_model(name: ModelName, settings: Settings) -> Findings:
    """Raises only for a wrong setting. It needs no broker, store or library."""
    findings = Findings(version=version("semiont-jobs"), model=str(name))
    if name.finds_spans:
        findings = findings.model_copy(update={"trials": (_try_finder(name),)})
    else:
        wait = min(settings.throttle_wait, THROTTLE_SECONDS)
        findings = asyncio.run(
            _try_calls(name, settings.model_copy(update={"throttle_wait": wait}), findings)
        )
    usable = findings.trials[0].right is not False and not any(trial.error for trial in findings.trials)
    return findings.model_copy(update={"usable": usable})


def _try_finder(name: ModelName) -> Trial:
    began = time.monotonic()
    try:
        finder = open_finder(name)
        began = time.monotonic()
        answer, right = _judged(finder.find(SENTENCE, [*NAMES]))
    except JobError as error:
        return Trial(kind="entities", seconds=_since(began), error=error.explanation)
    # A pipeline may be made for another language than the sentence's, or for other types.
    verdict = (right or None) if name.provider == "spacy" else right
    return Trial(kind="entities", seconds=_since(began), answer=answer, right=verdict)


async def _try_calls(name: ModelName, settings: Settings, findings: Findings) -> Findings:
    store, price = InProcess(), price_of(name, settings.price)
    client = open_client(name, reasoning=settings.reasoning, store=store)
    meter, limiter = Meter(NOTHING, None, lambda: asyncio.sleep(0)), Limiter(name, store, settings)
    model = Model(name, client, settings, price, meter, limiter)
    trials: list[Trial] = []
    kind, began, profile = "profile", time.monotonic(), None
    try:
        await model.open()
        kind, profile = "limits", model.profile
        for test in _tests(profile, model.bound_seconds):
            kind, began = test.kind, time.monotonic()
            trials.append(await _try(model, test))
        # The server's refusals may have taught the client something.
        profile = overridden(await asyncio.wait_for(client.profile(), settings.inference_timeout), settings)
    except (JobError, WaitError, TimeoutError) as error:
        trials.append(Trial(kind=kind, seconds=_since(began), error=_explained(error, name)))
    finally:
        await client.close()
        await limiter.close()
    usage, seconds = meter.state[0], sum(trial.seconds for trial in trials)
    learned: dict[str, object] = {"trials": tuple(trials), "usage": usage}
    if price:
        # Of a thousand tokens, since some models cost more for a very long prompt.
        rates = (round(1000 * price(tokens), 6) for tokens in (Tokens(1000, 0), Tokens(0, 1000)))
        learned["price"] = Rates(input=next(rates), output=next(rates))
    if profile:
        learned |= {"context_tokens": profile.context_tokens, "max_output_tokens": profile.max_output_tokens}
    if profile and model.answers:
        learned |= {
            "schema_support": profile.schema_support,
            "reasoning_level": profile.reasoning_level,
            "output_tokens_per_second": round(usage.output_tokens / max(seconds, 0.001), 1),
        }
    return findings.model_copy(update=learned)


async def _try(model: Model, test: _Test) -> Trial:
    """A failure of the server is raised, since the other calls would meet it too."""
    began = time.monotonic()
    try:
        reply = await model.ask(test.request)
        if reply.stop == "length" and test.request.schema:
            raise DeterministicError(f"the answer was cut off at {test.request.max_output_tokens:,} tokens")
        answer, right = test.read(reply.text)
    except CallError:
        raise
    except JobError as error:
        return Trial(kind=test.kind, seconds=_since(began), error=_explained(error, model.name))
    return Trial(kind=test.kind, seconds=_since(began), answer=answer, right=right)


def _tests(profile: Profile, bound_seconds: float) -> Iterator[_Test]:
    """Raises, as a job would, if the limits leave no room for text."""
    limit = min(OUTPUT_TOKENS, profile.max_output_tokens)
    entities = reference_marking(ReferenceParams(resource_id="check", entity_types=[*NAMES])).question
    params = params_class("comment-annotation").model_validate({"resourceId": "check"})
    comments = passage_marking(cast(PassageParams, params)).question
    for question in (entities, comments):
        whole = dict.fromkeys(question.units, ((PIECE.start, PIECE.end),))
        Planner(question, profile, bound_seconds, 1).plan(SENTENCE, whole)
    call = Call(entities.units, PIECE, limit)

    def spans(question: Question, text: str) -> dict[str, list[Range]]:
        marks = place(read_answer(text, question.units, question.note_key), SENTENCE, PIECE, "").answer.marks
        return {unit: [(one.start, one.end) for one in marks if one.unit == unit] for unit in question.units}

    def counted(text: str) -> tuple[str, bool]:
        counts = read_counts(text, call.units)
        said = ", ".join(f"{unit} {count}" for unit, count in counts.items())
        return said, counts == {unit: len(names) for unit, names in NAMES.items()}

    def written(text: str) -> tuple[str, None]:
        if not text.strip():
            raise DeterministicError("the answer was empty")
        return " ".join(text.split())[:80], None

    yield _Test("entities", call.request(entities, SENTENCE), lambda text: _judged(spans(entities, text)))
    yield _Test("count", call.count_request(entities, SENTENCE), counted)
    yield _Test(
        "comments",
        replace(call, units=comments.units).request(comments, SENTENCE),
        lambda text: (f"{sum(map(len, spans(comments, text).values()))} on the sentence", None),
    )
    yield _Test("text", Request("Give the user's text a short title.", SENTENCE, min(limit, 64)), written)


def _judged(spans: Mapping[str, Sequence[Range]]) -> tuple[str, bool]:
    found = {unit: [SENTENCE[start:end] for start, end in sorted(spans[unit])] for unit in NAMES}
    said = "; ".join(f"{unit}: {', '.join(names) or 'none'}" for unit, names in found.items())
    return said, found == NAMES


def _explained(error: Exception, name: ModelName) -> str:
    """A server may quote the key that it refuses, and this goes into bug reports."""
    said = error.explanation if isinstance(error, JobError) else str(error) or "no answer in time"
    key = os.environ.get(PROVIDERS[name.provider].key_variable or "", "").strip()
    # A stand-in such as "x", for a server that needs no key, would blank out letters.
    return said.replace(key, "[key]") if len(key) >= 8 else said


def _since(began: float) -> float:
    return round(time.monotonic() - began, 3)
