"""Ollama's own API. Its OpenAI-compatible one ignores the window and the output limit."""

import json
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace

import httpx

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import Profile, Reply, Request
from semiont_jobs.inference.families import family_of
from semiont_jobs.inference.providers.options import (
    Choice,
    Chosen,
    described,
    instructions_for,
    negotiate,
    reasoning_choice,
    refused_level,
)
from semiont_jobs.inference.providers.statuses import MID_STREAM, broken_stream, connection_error, error_for
from semiont_jobs.inference.providers.stops import stop_of
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, Collected, tls_context
from semiont_jobs.inference.refusals import Lessons
from semiont_jobs.inference.thinking import DEFAULT, OFF, with_thinking
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.settings import LEAST
from semiont_jobs.wire import JsonObject

PORT = 11434
LARGEST_WINDOW = 8192
"""Ollama reserves memory for the whole window, so a model's full one can exhaust a laptop."""
LEAST_LEVELS = (OFF, "minimal", "low", "medium")
SWITCHES = {OFF: False, "false": False, "true": True}
"""The levels that Ollama takes as booleans."""


class Client:
    def __init__(self, model: ModelName, reasoning: str, lessons: Lessons) -> None:
        self._model = model
        self._reasoning = reasoning
        self._lessons = lessons
        self._http = httpx.AsyncClient(
            base_url=_address(model.address or "127.0.0.1"),
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None),
            verify=tls_context(),
        )

    async def profile(self) -> Profile:
        with self._translating():
            response = await self._http.post("/api/show", json={"model": self._model.name})
            await self._check(response)
            shown = response.json()
        facts = shown.get("model_info") or {}
        longest = facts.get(f"{facts.get('general.architecture')}.context_length") or LARGEST_WINDOW
        thinks = "thinking" in shown.get("capabilities", ["thinking"])
        refused = set(family_of(self._model.name).refused if thinks else ["reasoning"]) - {"temperature"}
        # Ollama takes a level that the model lacks, and then thinks as it does by default.
        if values := (shown.get("thinking") or {}).get("values"):
            refused |= {f"reasoning:{one}" for one in LEAST_LEVELS if SWITCHES.get(one, one) not in values}
            if (level := self._reasoning) not in (LEAST, DEFAULT) and SWITCHES.get(
                level, level
            ) not in values:
                raise refused_level(self._model, level, f"It takes {json.dumps(values)}")
        profile = Profile(
            min(longest, LARGEST_WINDOW), longest, 1, refused=frozenset(refused), answer_shape="guided"
        )
        profile = replace(await described(profile, self._lessons, self._choices), takes_temperature=True)
        return with_thinking(profile, self._reasoning) if thinks else profile

    async def complete(self, request: Request) -> Reply:
        async def send(chosen: Chosen) -> httpx.Response:
            sent = self._http.build_request("POST", "/api/chat", json=self._body(request, chosen))
            await self._check(response := await self._http.send(sent, stream=True))
            return response

        text = Collected(request)
        with self._translating():
            response, _ = await negotiate(self._model, self._lessons, request, self._choices(request), send)
            async with aclosing(response):
                last: JsonObject = {}
                async for line in response.aiter_lines():
                    last = json.loads(line) if line.strip() else last
                    if "error" in last:
                        raise error_for(self._model, MID_STREAM, last)
                    message = last.pop("message", {})
                    text.think(message.get("thinking"))
                    text.add(message.get("content"))
                    if text.overflows:
                        return text.reply("length")
        stop = last.get("done_reason", "unknown") if last.get("done") else None
        if (ending := stop_of(stop)) == "broken":
            raise broken_stream(self._model, stop)
        tokens = (
            Tokens(last.get("prompt_eval_count", 0), last["eval_count"]) if "eval_count" in last else None
        )
        return text.reply(ending, tokens)

    async def close(self) -> None:
        await self._http.aclose()
        await self._lessons.close()

    def _choices(self, request: Request) -> list[Choice]:
        formats: dict[str, JsonObject] = {"schema": {"format": request.schema}, "json": {"format": "json"}}
        return [
            Choice("format", r"\bformat\b", formats if request.schema else {}),
            reasoning_choice(
                self._reasoning, LEAST_LEVELS, lambda level: {"think": SWITCHES.get(level, level)}
            ),
        ]

    def _body(self, request: Request, chosen: Chosen) -> JsonObject:
        options = {
            "num_ctx": request.context_tokens,
            "num_predict": request.max_output_tokens,
            "temperature": request.temperature,
        }
        return {
            "model": self._model.name,
            "messages": [{"role": "system", "content": instructions_for(request, chosen)}, *request.turns],
            "options": {name: value for name, value in options.items() if value is not None},
            # By default Ollama silently drops the start of a prompt that outgrows the window.
            "truncate": False,
            "shift": False,
            **chosen.fields,
        }

    async def _check(self, response: httpx.Response) -> None:
        if not response.is_success:
            body: object = (await response.aread()).decode(errors="replace")
            with suppress(ValueError):
                body = response.json()
            raise error_for(self._model, response.status_code, body, response.headers)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, json.JSONDecodeError) as error:
            raise connection_error(self._model, error) from None


def _address(host: str) -> httpx.URL:
    """As Ollama reads it: a host without a scheme also gets Ollama's port."""
    try:
        if "://" in host:
            return httpx.URL(host)
        url = httpx.URL(f"http://{host}")
        return url if url.port or host.endswith(":80") else url.copy_with(port=PORT)
    except httpx.InvalidURL:
        raise InputError("OLLAMA_HOST is not an address such as 127.0.0.1:11434") from None
