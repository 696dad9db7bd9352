"""Trying a model: one small call of each kind that jobs make, and its accuracy on a few short texts."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.coordination.store import InProcess
from semiont_jobs.detection.answers import UnreadableAnswerError, read_answer, read_counts
from semiont_jobs.detection.marks import place
from semiont_jobs.detection.planner import Planner
from semiont_jobs.detection.question import Call, Question
from semiont_jobs.errors import DeterministicError, JobError, WaitError
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.client import Request
from semiont_jobs.inference.errors import CallError
from semiont_jobs.inference.registry import variable
from semiont_jobs.jobs.types.annotation import CommentParams, ReferenceParams
from semiont_jobs.local_models.finders import open_finder, trained_of
from semiont_jobs.model_name import DEFAULT_MODEL, PROVIDERS, ModelName
from semiont_jobs.money.meter import Meter
from semiont_jobs.money.prices import Rates
from semiont_jobs.money.usage import Usage
from semiont_jobs.processors.passages import passage_marking
from semiont_jobs.processors.references import reference_marking
from semiont_jobs.settings import Settings
from semiont_jobs.wire import WireModel
from semiont_jobs.worker.knowledge_base import pinned_in_library

OUTPUT_TOKENS = 512
THROTTLE_SECONDS = 20
"""The longest wait for a throttled model, since someone is waiting at the terminal."""
TOO_WEAK, WEAK = 50, 95
"""Limits of F1, on texts that the default model gets all right. One that has 89 here has 46 on others."""

SENTENCE = "Marie Curie was born in Warsaw, and later worked with Henri Becquerel."
"""The text for the trial of each kind of call."""
TEXTS = (
    "The Red Cross was founded in Geneva after Henry Dunant saw the wounded at Solferino. Dunant later lost "
    "his fortune, and lived for years in a hospice at Heiden.",
    "Good morning! The parcel reached Lisbon on Tuesday, but customs held it. Could you ask Siemens or "
    "Maersk for a new invoice? Otherwise it goes back to Rotterdam.",
    "The committee met twice and decided nothing. Prices rose again in March, and the tenants are unhappy.",
    "At Harvard University, Cecilia Payne showed what stars are made of. Harlow Shapley had brought her from "
    "England, and she stayed in Massachusetts for life.",
)
"""The texts on which a model is scored. They are model-labelled, and none is in a prompt."""
NAMES = {
    "Person": ["Marie Curie", "Henri Becquerel", "Henry Dunant", "Dunant", "Cecilia Payne", "Harlow Shapley"],
    "Organization": ["Red Cross", "Siemens", "Maersk", "Harvard University"],
    "Location": [
        "Warsaw",
        "Geneva",
        "Solferino",
        "Heiden",
        "Lisbon",
        "Rotterdam",
        "England",
        "Massachusetts",
    ],
}

SPECIALISED = ("spacy", "trained")
"""The providers whose models may be made for another language than that of the texts, or for other types."""

Mentions = set[tuple[int, int, str]]


class Accuracy(WireModel):
    """A score by exact span and type, from 0 to 100."""

    precision: float
    recall: float
    f1: float


class Trial(WireModel):
    kind: str
    seconds: float
    answer: str | None = None
    right: bool | None = None
    """Whether the answer is right, where only one is."""
    error: str | None = None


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
    default_accuracy: Accuracy = Accuracy(precision=100, recall=100, f1=100)
    """The default model's. A test measures it, so that checking another model need not download that one."""
    answer_shape: str | None = None
    shutdown_date: str | None = None
    advice: str | None = None
    """What to do about a model that is weak at finding names."""


Read = Callable[[str], tuple[str, bool | None]]
"""Gives what an answer says, and whether that is right."""


def check_model(name: ModelName, settings: Settings) -> Findings:
    """Try a model, with no broker, store or library. Raises only for a wrong setting."""
    settings = settings.model_copy(update={"throttle_wait": min(settings.throttle_wait, THROTTLE_SECONDS)})
    name = pinned_in_library(name) if name.is_trained else name
    learned = _try_finder(name) if name.finds_spans else asyncio.run(_try_calls(name, settings))
    findings = Findings(version=version("semiont-jobs"), model=str(name)).model_copy(update=learned)
    f1 = findings.accuracy.f1 if findings.accuracy and name.provider not in SPECIALISED else 100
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
        types = [one for one in NAMES if not name.is_trained or trained_of(name).knows(one)]
        began = time.monotonic()
        first, *found = [
            {
                (*span[:2], unit)
                for unit, spans in finder.find(text, types or trained_of(name).types).items()
                for span in spans
            }
            for text in (SENTENCE, *TEXTS)
        ]
    except JobError as error:
        return {"trials": (Trial(kind="entities", seconds=_since(began), error=error.explanation),)}
    answer, right = _judged(first)
    verdict = (right or None) if name.provider in SPECIALISED else right
    trial = Trial(kind="entities", seconds=_since(began), answer=answer, right=verdict)
    return {"trials": (trial,), "accuracy": accuracy(found) if len(types) == len(NAMES) else None}


async def _try_calls(name: ModelName, settings: Settings) -> dict[str, object]:
    model = Model(name, settings, InProcess(), meter := Meter())
    trials: list[Trial] = []
    learned: dict[str, object] = {}
    kind, began, profile, seconds = "profile", time.monotonic(), None, 0.0
    try:
        await model.open()
        kind, profile = "limits", model.profile
        for kind, (request, read) in _tests(model).items():
            began = time.monotonic()
            trials.append(await _try(model, kind, request, read))
        kind, began = "accuracy", time.monotonic()
        learned["accuracy"] = accuracy([await _names_in(text, model) for text in TEXTS])
        seconds = _since(began)
        # The server's refusals may have taught the client something.
        profile = await asyncio.wait_for(model.client.profile(), settings.inference_timeout)
        profile = profile.overridden(settings)
    except (JobError, WaitError, TimeoutError) as error:
        trials.append(Trial(kind=kind, seconds=_since(began), error=_explained(error, name)))
    finally:
        await model.close()
    usage, seconds = meter.state[0], seconds + sum(trial.seconds for trial in trials)
    learned |= {"trials": tuple(trials), "usage": usage}
    if price := model.spending.price:
        learned["price"] = Rates.of(price)
    if profile:
        facts = "context_tokens", "max_output_tokens", "answer_shape", "shutdown_date"
        learned |= {fact: getattr(profile, fact) for fact in facts}
    if profile and model.answers:
        learned |= {
            "schema_support": profile.schema_support,
            "reasoning_level": profile.reasoning_level,
            "output_tokens_per_second": round(usage.output_tokens / max(seconds, 0.001), 1),
        }
    return learned


async def _try(model: Model, kind: str, request: Request, read: Read) -> Trial:
    """Make one call. A failure of the server is raised, since the other calls would meet it too."""
    began = time.monotonic()
    try:
        reply = await model.ask(request)
        if reply.stop == "length" and request.schema:
            raise DeterministicError(f"the answer was cut off at {request.max_output_tokens:,} tokens")
        if reply.stop == "unknown":
            raise DeterministicError("the answer ended for a reason that is not known")
        answer, right = read(reply.text)
    except CallError:
        raise
    except JobError as error:
        return Trial(kind=kind, seconds=_since(began), error=_explained(error, model.name))
    return Trial(kind=kind, seconds=_since(began), answer=answer, right=right)


async def _names_in(text: str, model: Model) -> Mentions:
    """The names in a text, as a job would find them. An answer that cannot be read finds none."""
    found = Mentions()
    for call in _calls(_entities(), text, model):
        reply = await model.ask(call.request())
        with suppress(UnreadableAnswerError):
            found |= _marks(reply.text, call)
    return found


def _entities() -> Question:
    params = ReferenceParams(resource_id="check", entity_types=[*NAMES])
    return reference_marking(params, Checkpoint()).question


def _calls(question: Question, text: str, model: Model) -> list[Call]:
    """Plan the calls. Raises, as a job would, if the limits leave no room for text."""
    planner = Planner(question, model.profile, model.settings.inference_timeout, len(question.units))
    calls = planner.plan(text, dict.fromkeys(question.units, ((0, len(text)),)))
    return [replace(call, output_tokens=min(call.output_tokens, OUTPUT_TOKENS)) for call in calls]


def _marks(said: str, call: Call) -> Mentions:
    placed = place(read_answer(said, call.units, call.question.note_key), call, "")
    return {(one.start, one.end, one.unit) for one in placed.answer.marks}


def _tests(model: Model) -> dict[str, tuple[Request, Read]]:
    """One request of each kind, and how to read its answer."""
    entities, comments = _entities(), passage_marking(CommentParams(resource_id="check"), Checkpoint())
    call = replace(_calls(entities, SENTENCE, model)[0], units=entities.units)
    commenting = _calls(comments.question, SENTENCE, model)[0]
    title = Request("Give the user's text a short title.", SENTENCE, min(call.output_tokens, 64))

    def counted(text: str) -> tuple[str, bool]:
        counts = read_counts(text, call.units)
        said = ", ".join(f"{unit} {count}" for unit, count in counts.items())
        return said, Counter(counts) == Counter(unit for _, _, unit in labels(SENTENCE))

    def commented(text: str) -> tuple[str, None]:
        return f"{len(_marks(text, commenting))} on the sentence", None

    def written(text: str) -> tuple[str, None]:
        if not text.strip():
            raise DeterministicError("the answer was empty")
        return " ".join(text.split())[:80], None

    return {
        "entities": (call.request(), lambda text: _judged(_marks(text, call))),
        "count": (call.count_request(), counted),
        "comments": (commenting.request(), commented),
        "text": (title, written),
    }


def _judged(found: Mentions) -> tuple[str, bool]:
    names = {
        unit: [SENTENCE[start:end] for start, end, kind in sorted(found) if kind == unit] for unit in NAMES
    }
    said = "; ".join(f"{unit}: {', '.join(own) or 'none'}" for unit, own in names.items())
    return said, found == labels(SENTENCE)


def labels(text: str) -> Mentions:
    kinds = {name: kind for kind, names in NAMES.items() for name in names}
    return {(*one.span(), kinds[one[0]]) for one in re.finditer("|".join(kinds), text)}


def accuracy(found: Sequence[Mentions]) -> Accuracy:
    """Score what was found in each of the texts."""
    wanted = [*map(labels, TEXTS)]
    right = 100 * sum(len(own & labelled) for own, labelled in zip(found, wanted, strict=True))
    marked, labelled = sum(map(len, found)), sum(map(len, wanted))
    return Accuracy(
        precision=round(right / (marked or 1), 1),
        recall=round(right / labelled, 1),
        f1=round(2 * right / (marked + labelled), 1),
    )


def _explained(error: Exception, name: ModelName) -> str:
    """The error without the key, which a server may quote: this goes into bug reports."""
    said = error.explanation if isinstance(error, JobError) else str(error) or "no answer in time"
    key = variable(PROVIDERS[name.provider].key_variable or "")
    # A stand-in such as "x", for a server that needs no key, would blank out letters.
    return said.replace(key, "[key]") if len(key) >= 8 else said


def _since(began: float) -> float:
    return round(time.monotonic() - began, 3)
