"""The protocols of language models, embedders and finders of spans; a model's capabilities as data."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, Self

from semiont_jobs.money.forecast import Forecast, usual_answer
from semiont_jobs.money.tokens import FRAMING_TOKENS, Tokens, estimate_tokens
from semiont_jobs.settings import AnswerShape, Settings
from semiont_jobs.wire import JsonObject

StopReason = Literal["end", "length", "refusal", "filter", "thinking", "unknown", "broken"]
"""Only `end` is a whole answer. `length` is the output limit reached in the answer, and `thinking` the same
before the answer began. `broken` is the server's own failure: that call is made again, and gives no reply."""
SchemaSupport = Literal["schema", "json", "prompt"]
"""What holds an answer to its shape: the schema, JSON mode with the shape in the prompt, or the prompt."""

SHAPE = "\n\nAnswer with one JSON object and nothing else. Its JSON schema: "
"""Goes between the instructions and the schema, where the prompt has to give it."""


@dataclass(frozen=True)
class Profile:
    """A model's capabilities. Everything that differs between models is decided from these."""

    context_tokens: int
    max_output_tokens: int
    max_concurrency: int
    output_tokens_per_second: float | None = None
    """The slowest rate that the provider publishes, if it publishes one."""
    verify_detection_yield: bool = True
    """Whether the model can miss mentions silently, so that a count call should check it."""
    count_tokens: Callable[[str], int] = estimate_tokens
    """The model's own tokenizer, where we have it."""
    token_ratio: float = 1
    """How many tokens the model counts for each one that we estimate."""
    thinking_tokens: int = 0
    """Added to each call's output limit, for a model that thinks, or may, at the level that is set."""
    usual_thinking_tokens: int = 0
    """What an estimate takes a call to spend on thinking."""
    reasoning_level: str | None = None
    """The level that calls are sent with, if any. This and the next change as a server refuses options."""
    schema_support: SchemaSupport = "schema"
    refused: frozenset[str] = frozenset()
    """Options that the model or its server is known not to take, by their names in `providers/options.py`."""
    server: str = ""
    """Which kind of compatible server it is, if that is known."""
    max_units: int | None = None
    """The most units that one call's schema may have."""
    cache_minimum_tokens: int | None = None
    """The shortest prefix that is written to a prompt cache, where that costs extra."""
    caches_text: bool = False
    """Whether the whole prompt is written to it, and not only the instructions."""
    answer_shape: AnswerShape = "compact"
    needs_trial: bool = False
    """Whether a small call should find the options that it takes, before a batch is sent with them."""
    shutdown_date: str | None = None
    """When the provider will stop serving the model, if its list of models says."""

    def overridden(self, settings: Settings) -> Self:
        """The profile with the user's settings in place of what the provider says."""
        overrides: JsonObject = {
            "context_tokens": settings.context_tokens,
            "max_output_tokens": settings.max_output_tokens,
            "max_concurrency": settings.max_concurrency,
            "output_tokens_per_second": settings.output_tokens_per_second,
            "verify_detection_yield": settings.verify_yield,
            "answer_shape": settings.answer_shape,
        }
        return replace(self, **{name: value for name, value in overrides.items() if value is not None})


@dataclass(frozen=True)
class Request:
    instructions: str
    """What the calls of a job share. It goes first, where a provider's prompt cache can serve it."""
    text: str
    max_output_tokens: int
    schema: JsonObject | None = None
    """The JSON schema of the answer, or None for free text."""
    temperature: float | None = None
    """Left out for a model that takes none."""
    context_tokens: int | None = None
    """The window that the call was planned for, for servers that must be told."""
    texts: Sequence[str] = ()
    """What an embedder is given, in place of the instructions and the text."""
    about: tuple[int, bool] = (0, False)
    """The start of its piece, and whether this is a second try. A batch tells equal prompts apart by it."""
    profile: Profile | None = field(default=None, repr=False)
    """What the call was planned with. A profile outlives the client that read it."""
    examples: tuple[tuple[str, str], ...] = ()
    """Texts with their right answers, which are sent as earlier turns of the conversation."""
    usual_tokens: int | None = None
    """What its answer usually takes, where that does not follow from the length of the text."""

    @property
    def turns(self) -> list[JsonObject]:
        """The messages that follow the instructions."""
        said = [*(part for example in self.examples for part in example), self.text]
        return [{"role": "assistant" if at % 2 else "user", "content": one} for at, one in enumerate(said)]

    @property
    def prompt(self) -> str:
        """All that counts as input."""
        turns = "".join(turn["content"] for turn in self.turns)
        schema = json.dumps(self.schema, ensure_ascii=False) if self.schema else ""
        return self.instructions + turns + "".join(self.texts) + schema

    @property
    def most_tokens(self) -> Tokens:
        # No token is shorter than a byte, and writing to a prompt cache is the dearest kind of input.
        most = len(self.prompt.encode(errors="replace")) + FRAMING_TOKENS
        return Tokens(most, self.max_output_tokens, cache_write=most)

    def forecast(self, profile: Profile, thinking_tokens: int) -> Forecast:
        """What the call uses, once it has that room to think. Free text is taken to fill its limit."""
        most, ratio = self.with_room(profile, thinking_tokens).most_tokens, profile.token_ratio
        answer = self.usual_tokens or usual_answer(self.schema, self.text)
        thought = profile.usual_thinking_tokens
        written = min(thought + (int(ratio * answer) if answer else self.max_output_tokens), most.output)
        return Forecast(Tokens(int(ratio * estimate_tokens(self.prompt)), written, reasoning=thought), most)

    def with_room(self, profile: Profile, thinking_tokens: int) -> Self:
        """The request as it is sent: with room to think, as far as the model's limits allow."""
        prompt = int(profile.token_ratio * estimate_tokens(self.prompt)) + FRAMING_TOKENS
        most = min(profile.max_output_tokens, profile.context_tokens - prompt)
        limit = max(self.max_output_tokens, min(self.max_output_tokens + thinking_tokens, most))
        return replace(self, max_output_tokens=limit, context_tokens=profile.context_tokens, profile=profile)


@dataclass(frozen=True)
class Reply:
    text: str
    stop: StopReason
    tokens: Tokens | None = None
    vectors: Sequence[Sequence[float]] = ()
    """An embedder's answer: one vector for each text."""
    dropped_temperature: bool = False
    output_limit: int = 0
    """The limit that a language model was asked with, room to think included."""

    def tokens_for(self, request: Request) -> Tokens:
        """The tokens that were reported, or else an estimate."""
        written = min(request.max_output_tokens, estimate_tokens(self.text))
        return self.tokens or Tokens(estimate_tokens(request.prompt), written)


class Found(NamedTuple):
    start: int
    end: int
    confidence: float | None = None
    """How likely the span and its type are to be right, if the finder can tell."""


class SpanFinder(Protocol):
    """What finds spans by itself, such as a local recogniser. It gives offsets, so nothing is anchored."""

    max_concurrency: int
    """How many texts it takes at once."""

    def find(self, text: str, units: Sequence[str]) -> Mapping[str, Sequence[Found]]:
        """Each unit's spans, in reading order. It blocks, and several threads call it at once."""


class ModelClient(Protocol):
    """One model, for the length of one event loop. Its methods raise only `JobError`s."""

    async def profile(self) -> Profile: ...

    async def complete(self, request: Request) -> Reply:
        """Make one request, with no deadline. Cancelling closes its socket.

        It is sent again only without an option that the server has refused, which is free.
        """

    async def close(self) -> None: ...
