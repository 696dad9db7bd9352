"""What the clients of all language models share: finding the options that a server takes, and streaming."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import replace
from typing import Generic, TypeVar

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import Profile, Reply, Request, SchemaSupport
from semiont_jobs.inference.errors import RejectedError
from semiont_jobs.inference.families import family_of
from semiont_jobs.inference.providers.options import Choice, Chosen, blamed_options, choose
from semiont_jobs.inference.providers.statuses import broken_stream, signing_in
from semiont_jobs.inference.providers.streams import Collected, stop_of
from semiont_jobs.inference.refusals import Refusals
from semiont_jobs.inference.thinking import with_thinking
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import JsonObject

Event = TypeVar("Event")
Stream = AbstractAsyncContextManager[AsyncIterable[Event]]


class ChatClient(ABC, Generic[Event]):
    """A provider adds the abstract methods, and a `profile` that ends in `_described`."""

    def __init__(self, model: ModelName, reasoning: str, refusals: Refusals) -> None:
        self._model = model
        self._reasoning = reasoning
        self._refusals = refusals
        self._family = family_of(model.underlying)
        with signing_in(model, InputError):
            self._close_connection = self._open()

    @abstractmethod
    def _open(self) -> Callable[[], Awaitable[None]]:
        """Make the provider's HTTP client, and return the function that closes it."""

    @abstractmethod
    def _choices(self, request: Request) -> list[Choice]:
        """The parts of the request that a server may refuse."""

    @abstractmethod
    def _parameters(self, request: Request, chosen: Chosen) -> JsonObject:
        """The request's body, less the chosen options' own fields."""

    @abstractmethod
    async def _send(self, parameters: JsonObject, fields: JsonObject) -> Stream[Event]:
        """Return once the server has taken the request."""

    @abstractmethod
    def _read(self, event: Event, answer: Collected) -> None:
        """Add one event of the stream to the answer."""

    @abstractmethod
    def _translating(self) -> AbstractContextManager[None]:
        """Turn the errors of the provider's library into ours."""

    async def complete(self, request: Request) -> Reply:
        stream, chosen = await self._negotiate(request)
        answer = Collected(request.max_output_tokens, "temperature" in chosen.dropped)
        with self._translating():
            async with stream as events:
                async for event in events:
                    self._read(event, answer)
                    if answer.overflows:
                        return answer.reply("length")
        stop = "refusal" if answer.is_refused else stop_of(answer.stop)
        if stop == "broken":
            said = answer.stop and f"the server ended it with {answer.stop[:30]!r}"
            raise broken_stream(self._model, said or "it ended without a stop reason")
        return answer.reply(stop, answer.tokens)

    async def body(self, request: Request) -> JsonObject:
        """The request as a batch holds it, with the options that are not known to be refused."""
        chosen = choose(self._choices(request), await self._refused(request))
        chosen.fields.pop("stream_options", None)
        return self._parameters(request, chosen) | chosen.fields

    async def is_tried(self, request: Request) -> bool:
        """Whether the server has taken a call with the options that this one would have."""
        refused = await self._refused(request)
        return choose(self._choices(request), refused).trial in refused

    async def close(self) -> None:
        await self._close_connection()
        await self._refusals.close()

    async def _negotiate(self, request: Request) -> tuple[Stream[Event], Chosen]:
        """Send the request, and again without each option that is refused. A refusal is free.

        A refusal is remembered only once the request has been taken without the option, so that an error
        which merely has the same word in it teaches nothing.
        """
        choices, refused = self._choices(request), await self._refused(request)
        learned: set[str] = set()
        while True:
            chosen = choose(choices, refused)
            try:
                with signing_in(self._model), self._translating():
                    stream = await self._send(self._parameters(request, chosen), chosen.fields)
            except RejectedError as error:
                if not (blamed := blamed_options(self._model, error, choices, chosen, chosen.limit(request))):
                    raise
                refused = refused.union(blamed)
                learned.update(name for name, is_lasting in blamed.items() if is_lasting)
            else:
                if request.profile and request.profile.needs_trial:
                    learned.add(chosen.trial)
                self._refusals.learn(learned)
                return stream, chosen

    async def _refused(self, request: Request) -> frozenset[str]:
        return (await self._refusals.known()).union(request.profile.refused if request.profile else ())

    async def _described(self, profile: Profile, *, thinks: bool) -> Profile:
        """The profile with what a call would now be sent with."""
        sample = Request("", "", 1, {"type": "object"}, temperature=0, profile=profile)
        chosen = choose(self._choices(sample), await self._refused(sample))
        support: dict[str | None, SchemaSupport] = {"schema": "schema", "json": "json"}
        profile = replace(
            profile,
            reasoning_level=chosen.keys.get("reasoning"),
            schema_support=support.get(chosen.keys.get("format"), "prompt"),
            caches_text="cache" in chosen.dropped,
        )
        return with_thinking(profile, self._reasoning) if thinks else profile
