"""Ollama's own API. Its OpenAI-compatible one ignores the window and the output limit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import Profile, Reply, Request, StopReason, Tokens
from semiont_jobs.inference.providers.statuses import MID_STREAM, broken_stream, connection_error, error_for
from semiont_jobs.inference.providers.streams import CONNECT_SECONDS, Collected, tls_context
from semiont_jobs.inference.registry import address_of
from semiont_jobs.model_name import ModelName
from semiont_jobs.wire import JsonObject

PORT = 11434
LARGEST_WINDOW = 8192
"""Ollama reserves memory for the whole window, so a model's full one can exhaust a laptop."""
STOPS: dict[str, StopReason] = {"stop": "end", "length": "length"}


class Client:
    def __init__(self, model: ModelName) -> None:
        self._model = model
        self._http = httpx.AsyncClient(
            base_url=_address(address_of(model) or "127.0.0.1"),
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None),
            verify=tls_context(),
        )

    async def profile(self) -> Profile:
        with self._translating():
            response = await self._http.post("/api/show", json={"model": self._model.name})
            await self._check(response)
            facts = response.json().get("model_info") or {}
        longest = facts.get(f"{facts.get('general.architecture')}.context_length") or LARGEST_WINDOW
        return Profile(min(longest, LARGEST_WINDOW), longest, max_concurrency=1)

    async def complete(self, request: Request) -> Reply:
        text = Collected(request)
        with self._translating():
            async with self._http.stream("POST", "/api/chat", json=self._body(request)) as response:
                await self._check(response)
                last: JsonObject = {}
                async for line in response.aiter_lines():
                    last = json.loads(line) if line.strip() else last
                    if "error" in last:
                        raise error_for(self._model, MID_STREAM, last)
                    text.add(last.pop("message", {}).get("content"))
                    if text.overflows:
                        return Reply(str(text), "length")
        if not last.get("done"):
            raise broken_stream(self._model)
        tokens = (
            Tokens(last.get("prompt_eval_count", 0), last["eval_count"]) if "eval_count" in last else None
        )
        return Reply(str(text), STOPS.get(last.get("done_reason", ""), "unknown"), tokens)

    async def close(self) -> None:
        await self._http.aclose()

    def _body(self, request: Request) -> JsonObject:
        options = {
            "num_ctx": request.context_tokens,
            "num_predict": request.max_output_tokens,
            "temperature": request.temperature,
        }
        return {
            "model": self._model.name,
            "messages": [
                {"role": "system", "content": request.instructions},
                {"role": "user", "content": request.text},
            ],
            "options": {name: value for name, value in options.items() if value is not None},
            # By default Ollama silently drops the start of a prompt that outgrows the window.
            "truncate": False,
            "shift": False,
            **({"format": request.schema} if request.schema else {}),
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
