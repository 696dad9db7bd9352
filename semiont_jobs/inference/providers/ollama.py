"""Ollama's own API. Its OpenAI-compatible one ignores the window and the output limit."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress

import httpx

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.inference.providers.chat import ChatClient, Stream
from semiont_jobs.inference.providers.options import Choice, Chosen, reasoning_choice, refused_level
from semiont_jobs.inference.providers.statuses import MID_STREAM, connection_error, error_for
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, Collected, tls_context
from semiont_jobs.inference.thinking import DEFAULT, LEAST_LEVELS, OFF
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.settings import LEAST
from semiont_jobs.wire import JsonObject

PORT = 11434
LARGEST_WINDOW = 8192
"""The most that is asked for. Ollama reserves memory for the whole window, which can exhaust a laptop."""
SWITCHES = {OFF: False, "false": False, "true": True}
"""The levels that Ollama takes as booleans."""


class Client(ChatClient[str]):
    def _open(self) -> Callable[[], Awaitable[None]]:
        self._http = httpx.AsyncClient(
            base_url=_address(self._model.address or "127.0.0.1"),
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None),
            verify=tls_context(),
        )
        return self._http.aclose

    async def profile(self) -> Profile:
        with self._translating():
            response = await self._http.post("/api/show", json={"model": self._model.name})
            await self._check(response)
            shown = response.json()
        facts = shown.get("model_info") or {}
        longest = facts.get(f"{facts.get('general.architecture')}.context_length") or LARGEST_WINDOW
        thinks = "thinking" in shown.get("capabilities", ["thinking"])
        refused = set(self._family.refused if thinks else ["reasoning"]) - {"temperature"}
        # Ollama takes a level that the model lacks, and then thinks as it does by default.
        if values := (shown.get("thinking") or {}).get("values"):
            refused |= {f"reasoning:{one}" for one in LEAST_LEVELS if SWITCHES.get(one, one) not in values}
            level = self._reasoning
            if level not in (LEAST, DEFAULT) and SWITCHES.get(level, level) not in values:
                raise refused_level(self._model, level, f"It takes {json.dumps(values)}")
        profile = Profile(
            min(longest, LARGEST_WINDOW), longest, 1, refused=frozenset(refused), answer_shape="guided"
        )
        return await self._described(profile, thinks=thinks)

    def _choices(self, request: Request) -> list[Choice]:
        formats: dict[str, JsonObject] = {"schema": {"format": request.schema}, "json": {"format": "json"}}
        return [
            Choice("format", r"\bformat\b", formats if request.schema else {}),
            reasoning_choice(
                self._reasoning, LEAST_LEVELS, lambda level: {"think": SWITCHES.get(level, level)}
            ),
        ]

    async def _send(self, parameters: JsonObject, fields: JsonObject) -> Stream[str]:
        request = self._http.build_request("POST", "/api/chat", json=parameters | fields)
        response = await self._http.send(request, stream=True)
        await self._check(response)
        return _lines(response)

    def _read(self, event: str, answer: Collected) -> None:
        if not event.strip():
            return
        line = json.loads(event)
        if "error" in line:
            raise error_for(self._model, MID_STREAM, line)
        answer.think(line.get("message", {}).get("thinking"))
        answer.add(line.get("message", {}).get("content"))
        answer.stop = line.get("done_reason", "unknown") if line.get("done") else None
        if "eval_count" in line:
            answer.tokens = Tokens(line.get("prompt_eval_count", 0), line["eval_count"])

    def _parameters(self, request: Request, chosen: Chosen) -> JsonObject:
        options = {
            "num_ctx": request.context_tokens,
            "num_predict": request.max_output_tokens,
            "temperature": request.temperature,
        }
        return {
            "model": self._model.name,
            "messages": [{"role": "system", "content": chosen.instructions(request)}, *request.turns],
            "options": {name: value for name, value in options.items() if value is not None},
            # By default Ollama silently drops the start of a prompt that outgrows the window.
            "truncate": False,
            "shift": False,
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


@asynccontextmanager
async def _lines(response: httpx.Response) -> AsyncIterator[AsyncIterator[str]]:
    async with aclosing(response):
        yield response.aiter_lines()


def _address(host: str) -> httpx.URL:
    """Read an address as Ollama does: a host without a scheme also gets Ollama's port."""
    try:
        if "://" in host:
            return httpx.URL(host)
        url = httpx.URL(f"http://{host}")
        return url if url.port or host.endswith(":80") else url.copy_with(port=PORT)
    except httpx.InvalidURL:
        raise InputError("OLLAMA_HOST is not an address such as 127.0.0.1:11434") from None
