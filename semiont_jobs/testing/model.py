"""A model that answers as a script says, and describes itself and bills as real ones do."""

import json
import math
import operator
import os
import threading
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.testing.batches import Batches
from semiont_jobs.testing.dialects import Dialect, OpenAI, route
from semiont_jobs.testing.handler import Handler, Server
from semiont_jobs.testing.quirks import SERVERS, THINKING, Quirks, Thinking, refuse, within_limit
from semiont_jobs.testing.scripts import Answer, Call, Outcome, Script, Status, word_vector
from semiont_jobs.wire import JsonObject

NO_ROUTE = {"error": "no such route"}


@dataclass(eq=False, repr=False)
class ScriptedModel:
    """Answers Anthropic's, OpenAI's and Ollama's chat calls, for any model name, as `script` says.

    The script runs in one thread for each call, and may be replaced at any time. If it raises, the call
    gets a 500 and the exception is raised again when the `with` block ends.

    `thinking` and `server` name behaviours of real models and servers, which docs/testing.md lists. With
    either, an answer is cut off at the call's output limit. `price` is in dollars per million tokens of
    input, output, cached input and cache writes.
    """

    script: Script
    _: KW_ONLY
    context_tokens: int = 128_000
    thinking: str | Thinking | None = None
    server: str | None = None
    price: tuple[float, float, float, float] = (1, 5, 0.1, 1.25)

    def __post_init__(self) -> None:
        for name, known in ((self.thinking, THINKING), (self.server, SERVERS)):
            if isinstance(name, str) and name not in known:
                raise ValueError(f"{name!r} is not one of {', '.join(known)}")
        self.refused: list[Call] = []
        """Requests that the server did not take. They reach neither the script nor `calls`."""
        self.last_request: tuple[str, dict[str, str]] = ("", {})
        """The path and the headers of the latest chat call."""
        self.requests: list[tuple[str, str]] = []
        """The path and the key of every request, lookups and batches too."""
        self.refused_keys: dict[str, Status] = {}
        """What every request that bears one of these keys is answered with."""
        self._cached: set[str] = set()
        self.calls: list[Call] = []
        self.batches = Batches(lambda call: self._refusal(call) or self._outcome(call))
        self.peak_concurrency = 0
        self._running = 0
        self._lock = threading.Lock()
        self._errors: list[Exception] = []

    def __enter__(self) -> Self:
        self._server = Server(self._respond)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    @property
    def environ(self) -> dict[str, str]:
        """The variables that send every provider's calls here, with credentials that need no lookup."""
        url = f"http://127.0.0.1:{self._server.server_port}"
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted-anthropic-key",
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "scripted-openai-key",
            "OLLAMA_HOST": url,
            "AZURE_OPENAI_ENDPOINT": url,
            "AZURE_OPENAI_API_KEY": "scripted-azure-key",
            "ANTHROPIC_BEDROCK_BASE_URL": url,
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": "",
            "AWS_BEARER_TOKEN_BEDROCK": "scripted-bedrock-key",
            "AWS_REGION": os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1",
            "ANTHROPIC_VERTEX_BASE_URL": f"{url}/v1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "scripted",
            "CLOUD_ML_REGION": "global",
            # With this header, the Vertex client asks Google for no token.
            "ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer scripted-token",
        }

    @property
    def bill(self) -> float:
        """What the answered calls cost, in dollars. Those in batches cost half."""
        return self._cost(self.calls)

    def bill_for(self, key: str) -> float:
        """The part of the bill that was run up with this key."""
        return self._cost([call for call in self.calls if call.key == key])

    def _cost(self, calls: list[Call]) -> float:
        costs = []
        for call in calls:
            if one := call.tokens:
                uncached = one.input - one.cache_read - one.cache_write
                counts = uncached, one.output, one.cache_read, one.cache_write
                costs.append(sum(map(operator.mul, counts, self.price)) / (2e6 if call.batch else 1e6))
        return self._quirks.price_factor * sum(costs)

    @property
    def _quirks(self) -> Quirks:
        return SERVERS[self.server] if self.server else Quirks()

    @property
    def _thinking(self) -> Thinking | None:
        return THINKING[self.thinking] if isinstance(self.thinking, str) else self.thinking

    def _refusal(self, call: Call) -> Status | None:
        refusal, thinking = self._quirks.refusal(call), self._thinking
        # Ollama, and a chat template, take any level and ignore one that the model does not have.
        is_checked = call.provider != "ollama" and "chat_template_kwargs" not in call.body
        if not refusal and thinking and is_checked and call.level not in (None, *thinking.levels):
            field = "reasoning_effort" if call.provider == "openai" else "thinking.type or effort"
            refusal = refuse(f"{field} does not support {call.level!r} with this model")
        if refusal:
            self.refused.append(call)
        return refusal

    def _billed(self, call: Call, answer: Answer) -> Answer:
        """The answer as it is sent, with its tokens."""
        quirks, thinking = self._quirks, self._thinking
        asked = int(quirks.token_ratio * estimate_tokens(call.instructions + call.text))
        if answer.tokens is None and (thinking or self.server):
            thought = estimate_tokens(answer.reasoning)
            if thinking:
                thought = thinking.levels.get(call.level or "", thinking.levels[thinking.default])
            inline = bool(thinking and thinking.inline)
            answer = within_limit(answer, asked, thought, call.max_output_tokens, inline)
        tokens = answer.tokens or Tokens(asked, estimate_tokens(answer.reasoning + answer.text))
        shared = int(quirks.token_ratio * estimate_tokens(call.instructions))
        minimum, body = quirks.cache_minimum or math.inf, str(call.body)
        if quirks.caches_text and call.body.get("prompt_cache_options", {}).get("mode") != "explicit":
            tokens = replace(tokens, cache_write=tokens.input) if tokens.input >= minimum else tokens
        elif shared >= minimum and ("cache_control" in body or "prompt_cache_breakpoint" in body):
            is_cached = call.instructions in self._cached
            self._cached.add(call.instructions)
            tokens = replace(tokens, cache_read=shared) if is_cached else replace(tokens, cache_write=shared)
        call.tokens = tokens
        return replace(answer, tokens=tokens)

    def _outcome(self, call: Call) -> Outcome:
        with self._lock:
            self.calls.append(call)
            self._running += 1
            self.peak_concurrency = max(self.peak_concurrency, self._running)
        try:
            outcome = self.script(call)
        except Exception as error:
            self._errors.append(error)
            return Status(500)
        finally:
            with self._lock:
                self._running -= 1
        if isinstance(outcome, dict | list):
            outcome = json.dumps(outcome, ensure_ascii=False, separators=(",", ":"))
        outcome = Answer(outcome) if isinstance(outcome, str) else outcome
        return self._billed(call, outcome) if isinstance(outcome, Answer) else outcome

    def _respond(self, http: Handler, data: bytes) -> None:
        method, path = http.command, http.path
        self.requests.append((path, http.key))
        if refusal := self.refused_keys.get(http.key):
            wait = {} if refusal.retry_after is None else {"retry-after": str(refusal.retry_after)}
            http.send(refusal.code, refusal.body or {"error": {"message": f"refused: {http.key}"}}, wait)
            return
        if not self._quirks.has_batches and path.startswith(("/v1/files", "/v1/batches")):
            http.send(404, NO_ROUTE)
            return
        response = self.batches.respond(method, path, http.headers.get("content-type", ""), data, http.key)
        if isinstance(response, Status):
            http.send(response.code, response.body or {"error": {"message": "scripted status"}})
        elif response is not None:
            http.send(200, response)
        elif method == "GET":
            http.send(*self._listing(path))
        elif method == "POST" and path == "/api/show":
            http.send(200, self._ollama_description())
        elif method == "POST" and path == "/v1/embeddings":
            self._embed(http, json.loads(data))
        elif method == "POST" and (found := route(path)):
            self._chat(http, found[0], json.loads(data) | found[1])
        else:
            http.send(404, NO_ROUTE)

    def _listing(self, path: str) -> tuple[int, JsonObject]:
        """The status and the body with which the server describes its model at this path."""
        window, thinking, quirks = self.context_tokens, self._thinking, self._quirks
        if isinstance(entry := quirks.listing(window), Status):
            return entry.code, {"error": "no list of models"}
        if path == "/api/v1/models" and quirks.own_listing:
            return 200, quirks.own_listing(window)
        if not path.startswith("/v1/models/"):
            return 200, {"object": "list", "data": [{"id": "scripted", **entry}]}
        off = {"supported": not thinking or "none" in thinking.levels}
        can = {"thinking": {"supported": bool(thinking), "types": {"disabled": off, "between_tools": off}}}
        return 200, {"type": "model", "max_input_tokens": window, "max_tokens": window, "capabilities": can}

    def _ollama_description(self) -> JsonObject:
        facts = {"general.architecture": "scripted", "scripted.context_length": self.context_tokens}
        shown: JsonObject = {"model_info": facts, "capabilities": ["completion"]}
        if thinking := self._thinking:
            values = [level != "none" and level for level in thinking.levels]
            shown["thinking"] = {"values": values, "default": thinking.default}
            shown["capabilities"].append("thinking")
        return shown

    def _chat(self, http: Handler, dialect: Dialect, body: JsonObject) -> None:
        self.last_request = http.path, {name.lower(): value for name, value in http.headers.items()}
        dialect = OpenAI(self._quirks.reword) if isinstance(dialect, OpenAI) else dialect
        call = dialect.read({name: value for name, value in body.items() if name not in self._quirks.ignores})
        call.key = http.key
        with http.watching(call):
            http.play(dialect, call, self._refusal(call) or self._outcome(call))

    def _embed(self, http: Handler, body: JsonObject) -> None:
        call = Call("openai", body["model"], "", "\n".join(body["input"]), None, None, body, key=http.key)
        with http.watching(call):
            if isinstance(outcome := self._outcome(call), Answer):
                call.tokens = Tokens(estimate_tokens(call.text), 0)
                data = [{"index": at, "embedding": word_vector(one)} for at, one in enumerate(body["input"])]
                http.send(200, {"data": data, "usage": {"prompt_tokens": call.tokens.input}})
            else:
                http.play(OpenAI(), call, outcome)
