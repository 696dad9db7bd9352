"""The parts of a request that a server may refuse, and reading which ones an error blames."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from semiont_jobs.inference.client import SHAPE, Request
from semiont_jobs.inference.errors import PromptTooLongError, RejectedError, UnauthorizedError
from semiont_jobs.inference.thinking import DEFAULT
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import LEAST
from semiont_jobs.wire import JsonObject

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
    fields: JsonObject = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    """The kinds whose options have all been refused."""
    most_output_tokens: int | None = None

    @property
    def trial(self) -> str:
        """The name, kept among the refusals, which says that a call with these options was taken."""
        return "tried:" + ",".join(f"{kind}:{key}" for kind, key in self.keys.items())

    def limit(self, request: Request) -> int:
        return min(request.max_output_tokens, self.most_output_tokens or request.max_output_tokens)

    def instructions(self, request: Request) -> str:
        """The instructions, with the answer's shape added if the schema is not sent."""
        if request.schema and self.keys.get("format") != "schema":
            return request.instructions + SHAPE + json.dumps(request.schema, ensure_ascii=False)
        return request.instructions


def choose(choices: Sequence[Choice], refused: Collection[str]) -> Chosen:
    limits = (int(name.partition(":")[2]) for name in refused if name.startswith("output-over:"))
    chosen = Chosen(most_output_tokens=min(limits, default=None))
    for choice in choices:
        if (key := choice.best(refused)) is not None:
            chosen.keys[choice.kind] = key
            for name, value in choice.options[key].items():
                chosen.fields[name] = chosen.fields[name] | value if name in chosen.fields else value
        elif choice.options:
            chosen.dropped.add(choice.kind)
    return chosen


def reasoning_choice(reasoning: str, least: Sequence[str], fields: Callable[[str], JsonObject]) -> Choice:
    """The reasoning levels to try. `least` has those for the setting of that name, the lowest first."""
    levels = {LEAST: least, DEFAULT: ()}.get(reasoning, [reasoning])
    options = {level: fields(level) for level in levels}
    named_by = r"reasoning|think|effort|chat_template_kwargs"
    return Choice("reasoning", named_by, options, is_required=reasoning not in (LEAST, DEFAULT))


def temperature_choice(temperature: float | None, reasoning: str) -> Choice:
    """The temperature, by reasoning level: some models take one only while not thinking, or none above 1."""
    options = {} if temperature is None else {reasoning: {"temperature": temperature}}
    return Choice("temperature", "temperature", options, is_remembered=(temperature or 0) <= 1)


def blamed_options(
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
