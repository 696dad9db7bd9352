"""The parts of a request that a server may refuse, and finding those that it takes."""

import json
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from semiont_jobs.inference.client import SHAPE, Profile, Request, SchemaSupport
from semiont_jobs.inference.errors import PromptTooLongError, RejectedError, UnauthorizedError
from semiont_jobs.inference.refusals import Lessons
from semiont_jobs.inference.thinking import DEFAULT
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import LEAST
from semiont_jobs.wire import JsonObject

T = TypeVar("T")

_UNKNOWN_FIELD = re.compile(r"unrecognized|unknown (name|field|param)|extra.(inputs|forbidden)", re.I)
_THIS_SCHEMA = re.compile(r"invalid (json )?schema|too (many|complex|large)|format\.schema", re.I)
_BILLED = re.compile(r"json_validate_failed")
_OUTPUT_LIMIT = re.compile(
    r"max_(?:completion_)?tokens.*?(?:less than or equal to|at most|is \[1,|\d > (?=\d+, which))\W*(\d{3,7})"
)


@dataclass(frozen=True)
class Choice:
    """Ways to ask for one thing, the best first."""

    kind: str
    named_by: str
    """A pattern that the server's refusal matches."""
    options: dict[str, JsonObject]
    """Each one's fields. An option is named `KIND:KEY`, and `KIND` alone stands for all of them."""
    is_required: bool = False
    """Whether the user asked for it, so that the call must not go without it."""
    is_remembered: bool = True

    def best(self, refused: Collection[str]) -> str | None:
        if self.is_required:
            return next(iter(self.options))
        left = (key for key in self.options if f"{self.kind}:{key}" not in refused)
        return None if self.kind in refused else next(left, None)


@dataclass
class Chosen:
    keys: dict[str, str] = field(default_factory=dict)
    """The option of each kind that has one left."""
    fields: dict[str, Any] = field(default_factory=dict)
    most_output_tokens: int | None = None

    @property
    def trial(self) -> str:
        """The lesson that a call with these options was taken. It is kept among the refusals."""
        return "tried:" + ",".join(f"{kind}:{key}" for kind, key in self.keys.items())

    def limit(self, request: Request) -> int:
        return min(request.max_output_tokens, self.most_output_tokens or request.max_output_tokens)

    def drops_temperature(self, request: Request) -> bool:
        return request.temperature is not None and "temperature" not in self.keys


def choose(choices: Sequence[Choice], refused: Collection[str]) -> Chosen:
    limits = (int(name.partition(":")[2]) for name in refused if name.startswith("output-over:"))
    chosen = Chosen(most_output_tokens=min(limits, default=None))
    for choice in choices:
        if (key := choice.best(refused)) is not None:
            chosen.keys[choice.kind] = key
            for name, value in choice.options[key].items():
                chosen.fields[name] = chosen.fields[name] | value if name in chosen.fields else value
    return chosen


def reasoning_choice(reasoning: str, least: Sequence[str], fields: Callable[[str], JsonObject]) -> Choice:
    """`least` has the levels to try for that setting, the lowest first."""
    levels = {LEAST: least, DEFAULT: ()}.get(reasoning, [reasoning])
    options = {level: fields(level) for level in levels}
    named_by = r"reasoning|think|effort|chat_template_kwargs"
    return Choice("reasoning", named_by, options, is_required=reasoning not in (LEAST, DEFAULT))


def temperature_choice(temperature: float | None, reasoning: str) -> Choice:
    """Some models take one only while they do not think, and some none above 1."""
    options = {} if temperature is None else {reasoning: {"temperature": temperature}}
    return Choice("temperature", "temperature", options, is_remembered=(temperature or 0) <= 1)


def instructions_for(request: Request, chosen: Chosen) -> str:
    """With the answer's shape, if the schema is not sent."""
    if request.schema and chosen.keys.get("format") != "schema":
        return request.instructions + SHAPE + json.dumps(request.schema, ensure_ascii=False)
    return request.instructions


async def described(
    profile: Profile, lessons: Lessons, choices: Callable[[Request], Sequence[Choice]]
) -> Profile:
    """The profile with what a call would now be sent with."""
    sample = Request("", "", 1, {"type": "object"}, temperature=0, profile=profile)
    offered = choices(sample)
    keys = choose(offered, profile.refused | await lessons.refused()).keys
    support: dict[str | None, SchemaSupport] = {"schema": "schema", "json": "json"}
    return replace(
        profile,
        reasoning_level=keys.get("reasoning"),
        schema_support=support.get(keys.get("format"), "prompt"),
        takes_temperature="temperature" in keys,
        caches_text="cache" not in keys and any(one.kind == "cache" and one.options for one in offered),
    )


async def known_to_work(lessons: Lessons, request: Request, choices: Sequence[Choice]) -> Chosen:
    """For a request that cannot be sent again at once."""
    return choose(
        choices, (await lessons.refused()).union(request.profile.refused if request.profile else ())
    )


async def negotiate(
    model: ModelName,
    lessons: Lessons,
    request: Request,
    choices: Sequence[Choice],
    send: Callable[[Chosen], Awaitable[T]],
) -> tuple[T, Chosen]:
    """Send the request, and again without each option that is refused. A refusal is free.

    A refusal is remembered only once the request has been taken without the option, so that an error which
    merely has the same word in it teaches nothing.
    """
    refused = set(await lessons.refused()).union(request.profile.refused if request.profile else ())
    learned: set[str] = set()
    while True:
        chosen = choose(choices, refused)
        try:
            answer = await send(chosen)
        except RejectedError as error:
            if not (blamed := _blamed(model, error, choices, chosen, chosen.limit(request))):
                raise
            refused.update(blamed)
            learned.update(name for name, is_lasting in blamed.items() if is_lasting)
        else:
            if request.profile and request.profile.needs_trial:
                learned.add(chosen.trial)
            lessons.learn(learned)
            return answer, chosen


def _blamed(
    model: ModelName, error: RejectedError, choices: Sequence[Choice], chosen: Chosen, limit: int
) -> dict[str, bool]:
    """The options that the error names, and for each whether other requests would be refused too."""
    said = error.detail
    if isinstance(error, UnauthorizedError) or error.cut_off or _BILLED.search(said):
        return {}
    if (most := _OUTPUT_LIMIT.search(said)) and 0 < int(most[1]) < limit:
        return {f"output-over:{most[1]}": True}
    if isinstance(error, PromptTooLongError):
        return {}
    named = [one for one in choices if one.kind in chosen.keys and re.search(one.named_by, said, re.I)]
    is_unknown = bool(_UNKNOWN_FIELD.search(said))
    blamed = {}
    # A server lists every field that it does not know. Any other refusal is about one thing, though it may
    # mention others.
    for choice in named if is_unknown else named[:1]:
        key = chosen.keys[choice.kind]
        if choice.is_required:
            raise refused_level(model, key, said)
        is_lasting = choice.is_remembered and not (choice.kind == "format" and _THIS_SCHEMA.search(said))
        blamed[f"{choice.kind}:{key}"] = is_lasting
    return blamed


def refused_level(model: ModelName, level: str, detail: str) -> RejectedError:
    return RejectedError(
        f"{model} does not take the reasoning level {level!r}. "
        "Set SEMIONT_JOBS_REASONING to least, default or one of the model's own levels",
        detail=detail,
    )
