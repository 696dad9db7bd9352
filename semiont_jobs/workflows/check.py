"""Trying a model: one small call of each kind that jobs make, and its accuracy on a few short texts."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import cast

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.coordination.store import InProcess
from semiont_jobs.detection.answers import UnreadableAnswerError, read_answer, read_counts
from semiont_jobs.detection.marks import place
from semiont_jobs.detection.question import Call, Planner, Question
from semiont_jobs.errors import DeterministicError, JobError, WaitError
from semiont_jobs.inference.bounded import Model, overridden
from semiont_jobs.inference.client import Request
from semiont_jobs.inference.errors import CallError
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.inference.registry import open_client
from semiont_jobs.jobs.types.annotation import PassageParams, ReferenceParams
from semiont_jobs.jobs.types.common import params_class
from semiont_jobs.local_models.finders import open_finder
from semiont_jobs.model_name import DEFAULT_MODEL, PROVIDERS, ModelName
from semiont_jobs.money.meter import Meter
from semiont_jobs.money.prices import price_of
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.money.usage import NOTHING, Usage
from semiont_jobs.processors.passages import passage_marking
from semiont_jobs.processors.references import reference_marking
from semiont_jobs.settings import Settings
from semiont_jobs.wire import WireModel
from semiont_jobs.workflows.check_texts import (
    DEFAULT_ACCURACY,
    NAMES,
    SENTENCE,
    TEXTS,
    Accuracy,
    Mentions,
    accuracy,
    labels,
)

OUTPUT_TOKENS = 512
THROTTLE_SECONDS = 20
"""Someone is waiting at the terminal."""
TOO_WEAK, WEAK = 50, 95
"""F1 on texts so easy that the default model gets them all right. One that has 89 here has 46 on others."""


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
    """Whether every call gave an answer that can be read, and the model is not too weak."""
    context_tokens: int | None = None
    max_output_tokens: int | None = None
    schema_support: str | None = None
    reasoning_level: str | None = None
    price: Rates | None = None
    output_tokens_per_second: float | None = None
    usage: Usage | None = None
    trials: tuple[Trial, ...] = ()
    accuracy: Accuracy | None = None
    default_accuracy: Accuracy = DEFAULT_ACCURACY
    answer_shape: str | None = None
    shutdown_date: str | None = None
    advice: str | None = None
    """For a model that is weak at finding names."""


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
        findings = findings.model_copy(update=_try_finder(name))
    else:
        wait = min(settings.throttle_wait, THROTTLE_SECONDS)
        findings = asyncio.run(
            _try_calls(name, settings.model_copy(update={"throttle_wait": wait}), findings)
        )
    # A pipeline may be made for another language than that of the texts, or for other types.
    f1 = findings.accuracy.f1 if findings.accuracy and name.provider != "spacy" else 100
    usable = f1 >= TOO_WEAK and not any(trial.error for trial in findings.trials)
    advice = _advice(f1, findings.answer_shape) if f1 < WEAK else None
    return findings.model_copy(update={"usable": usable, "advice": advice})


def _advice(f1: float, answer_shape: str | None) -> str:
    verdict = "too weak to find names" if f1 < TOO_WEAK else "weaker than the default, so review its marks"
    shape = "SEMIONT_JOBS_ANSWER_SHAPE=guided if it is small, " if answer_shape == "compact" else ""
    return (
        f"This model is {verdict}. Try {shape}a larger model, or {DEFAULT_MODEL} for people, organizations "
        "and places in English. `semiont-jobs eval` scores a model on your own texts"
    )


def _try_finder(name: ModelName) -> dict[str, object]:
    began = time.monotonic()
    try:
        finder = open_finder(name)
        began = time.monotonic()
        first, *found = [
            {(*span, unit) for unit, spans in finder.find(text, [*NAMES]).items() for span in spans}
            for text in (SENTENCE, *TEXTS)
        ]
    except JobError as error:
        return {"trials": (Trial(kind="entities", seconds=_since(began), error=error.explanation),)}
    answer, right = _judged(first)
    verdict = (right or None) if name.provider == "spacy" else right
    trial = Trial(kind="entities", seconds=_since(began), answer=answer, right=verdict)
    return {"trials": (trial,), "accuracy": accuracy(found)}


async def _try_calls(name: ModelName, settings: Settings, findings: Findings) -> Findings:
    store, price = InProcess(), price_of(name, settings.price)
    client = open_client(name, reasoning=settings.reasoning, store=store)
    meter, limiter = Meter(NOTHING, None, lambda: asyncio.sleep(0)), Limiter(name, store, settings)
    model = Model(name, client, settings, price, meter, limiter)
    trials: list[Trial] = []
    learned: dict[str, object] = {}
    kind, began, profile, seconds = "profile", time.monotonic(), None, 0.0
    try:
        await model.open()
        kind, profile = "limits", model.profile
        for test in _tests(model):
            kind, began = test.kind, time.monotonic()
            trials.append(await _try(model, test))
        kind, began = "accuracy", time.monotonic()
        learned["accuracy"] = accuracy([await _names_in(text, model) for text in TEXTS])
        seconds = _since(began)
        # The server's refusals may have taught the client something.
        profile = overridden(await asyncio.wait_for(client.profile(), settings.inference_timeout), settings)
    except (JobError, WaitError, TimeoutError) as error:
        trials.append(Trial(kind=kind, seconds=_since(began), error=_explained(error, name)))
    finally:
        await client.close()
        await limiter.close()
    usage, seconds = meter.state[0], seconds + sum(trial.seconds for trial in trials)
    learned |= {"trials": tuple(trials), "usage": usage}
    if price:
        # Of a thousand tokens, since some models cost more for a very long prompt.
        rates = (round(1000 * price(tokens), 6) for tokens in (Tokens(1000, 0), Tokens(0, 1000)))
        learned["price"] = Rates(input=next(rates), output=next(rates))
    if profile:
        facts = "context_tokens", "max_output_tokens", "answer_shape", "shutdown_date"
        learned |= {fact: getattr(profile, fact) for fact in facts}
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
        if reply.stop == "unknown":
            raise DeterministicError("the answer ended for a reason that is not known")
        answer, right = test.read(reply.text)
    except CallError:
        raise
    except JobError as error:
        return Trial(kind=test.kind, seconds=_since(began), error=_explained(error, model.name))
    return Trial(kind=test.kind, seconds=_since(began), answer=answer, right=right)


async def _names_in(text: str, model: Model) -> Mentions:
    """As a job would find them. An answer that cannot be read finds none."""
    question, found = _entities(), Mentions()
    for call in _calls(question, text, model):
        reply = await model.ask(call.request(question, text))
        with suppress(UnreadableAnswerError):
            found |= _marks(reply.text, text, call, question)
    return found


def _entities() -> Question:
    params = ReferenceParams(resource_id="check", entity_types=[*NAMES])
    return reference_marking(params, Checkpoint()).question


def _calls(question: Question, text: str, model: Model) -> list[Call]:
    """Raises, as a job would, if the limits leave no room for text."""
    planner = Planner(question, model.profile, model.bound_seconds, len(question.units))
    calls = planner.plan(text, dict.fromkeys(question.units, ((0, len(text)),)))
    return [replace(call, output_tokens=min(call.output_tokens, OUTPUT_TOKENS)) for call in calls]


def _marks(said: str, text: str, call: Call, question: Question) -> Mentions:
    placed = place(read_answer(said, call.units, question.note_key), text, call, question, "")
    return {(one.start, one.end, one.unit) for one in placed.answer.marks}


def _tests(model: Model) -> Iterator[_Test]:
    params = params_class("comment-annotation").model_validate({"resourceId": "check"})
    entities, comments = _entities(), passage_marking(cast(PassageParams, params)).question
    call, commenting = (_calls(question, SENTENCE, model)[0] for question in (entities, comments))
    call = replace(call, units=entities.units)

    def counted(text: str) -> tuple[str, bool]:
        counts = read_counts(text, call.units)
        said = ", ".join(f"{unit} {count}" for unit, count in counts.items())
        return said, Counter(counts) == Counter(unit for _, _, unit in labels(SENTENCE))

    def written(text: str) -> tuple[str, None]:
        if not text.strip():
            raise DeterministicError("the answer was empty")
        return " ".join(text.split())[:80], None

    yield _Test(
        "entities",
        call.request(entities, SENTENCE),
        lambda text: _judged(_marks(text, SENTENCE, call, entities)),
    )
    yield _Test("count", call.count_request(entities, SENTENCE), counted)
    yield _Test(
        "comments",
        commenting.request(comments, SENTENCE),
        lambda text: (f"{len(_marks(text, SENTENCE, commenting, comments))} on the sentence", None),
    )
    title = Request("Give the user's text a short title.", SENTENCE, min(call.output_tokens, 64))
    yield _Test("text", title, written)


def _judged(found: Mentions) -> tuple[str, bool]:
    names = {
        unit: [SENTENCE[start:end] for start, end, kind in sorted(found) if kind == unit] for unit in NAMES
    }
    said = "; ".join(f"{unit}: {', '.join(own) or 'none'}" for unit, own in names.items())
    return said, found == labels(SENTENCE)


def _explained(error: Exception, name: ModelName) -> str:
    """A server may quote the key that it refuses, and this goes into bug reports."""
    said = error.explanation if isinstance(error, JobError) else str(error) or "no answer in time"
    key = os.environ.get(PROVIDERS[name.provider].key_variable or "", "").strip()
    # A stand-in such as "x", for a server that needs no key, would blank out letters.
    return said.replace(key, "[key]") if len(key) >= 8 else said


def _since(began: float) -> float:
    return round(time.monotonic() - began, 3)
