"""The HTTP server that plays a script."""

import json
import math
import os
import selectors
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.testing.batches import Batches
from semiont_jobs.testing.dialects import Dialect, OpenAI, route
from semiont_jobs.testing.quirks import SERVERS, Quirks, refuse
from semiont_jobs.testing.scripts import Answer, Call, Fault, Script, Status, word_vector
from semiont_jobs.testing.thinking import THINKING, Thinking, within_limit
from semiont_jobs.wire import JsonObject

PART_CHARACTERS = 500
TICK_SECONDS = 0.01


class ScriptedModel:
    """Answers Anthropic's, OpenAI's and Ollama's chat calls, for any model name, as `script` says.

    The script runs in one thread for each call, and may be replaced at any time. If it raises, the call
    gets a 500 and the exception is raised again when the `with` block ends.

    `thinking` and `server` name behaviours of real models and servers, which docs/testing.md lists. With
    either, an answer is cut off at the call's output limit. `price` is in dollars per million tokens of
    input, output, cached input and cache writes.
    """

    def __init__(
        self,
        script: Script,
        *,
        context_tokens: int = 128_000,
        thinking: str | Thinking | None = None,
        server: str | None = None,
        price: tuple[float, float, float, float] = (1, 5, 0.1, 1.25),
    ) -> None:
        for name, known in ((thinking, THINKING), (server, SERVERS)):
            if isinstance(name, str) and name not in known:
                raise ValueError(f"{name!r} is not one of {', '.join(known)}")
        self.thinking = thinking
        self.server = server
        self.price = price
        self.refused: list[Call] = []
        """Requests that the server did not take. They reach neither the script nor `calls`."""
        self.last_request: tuple[str, dict[str, str]] = ("", {})
        """The path and the headers of the latest chat call."""
        self._cached: set[str] = set()
        self.script = script
        self.context_tokens = context_tokens
        self.calls: list[Call] = []
        self.batches = Batches(lambda call: self._refusal(call) or self._outcome(call))
        self.peak_concurrency = 0
        self._running = 0
        self._lock = threading.Lock()
        self._errors: list[Exception] = []

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=[TICK_SECONDS], daemon=True).start()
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
        fresh, output, read, write = self.price
        return self._quirks.price_factor * sum(
            (
                (one.input - one.cache_read - one.cache_write) * fresh
                + one.output * output
                + one.cache_read * read
                + one.cache_write * write
            )
            / (2e6 if call.batch else 1e6)
            for call in self.calls
            if (one := call.tokens)
        )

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

    def _outcome(self, call: Call) -> Answer | Status | Fault:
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


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    model: ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any, **__: Any) -> None:
        """Quiet."""

    def do_DELETE(self) -> None:
        if not self._serve_batches():
            self._send(404, {"error": "no such route"})

    def do_GET(self) -> None:
        if self._serve_batches():
            return
        model = self.server.model
        window, thinking = model.context_tokens, model._thinking
        if isinstance(entry := model._quirks.listing(window), Status):
            self._send(entry.code, {"error": "no list of models"})
        elif self.path == "/api/v1/models" and model._quirks.own_listing:
            self._send(200, model._quirks.own_listing(window))
        elif self.path.startswith("/v1/models/"):
            off = {"supported": not thinking or "none" in thinking.levels}
            can = {
                "thinking": {"supported": bool(thinking), "types": {"disabled": off, "between_tools": off}}
            }
            self._send(
                200, {"type": "model", "max_input_tokens": window, "max_tokens": window, "capabilities": can}
            )
        else:
            self._send(200, {"object": "list", "data": [{"id": "scripted", **entry}]})

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionResetError
        if self._serve_batches(data):
            return
        body, model = json.loads(data), self.server.model
        if self.path == "/api/show":
            facts = {"general.architecture": "scripted", "scripted.context_length": model.context_tokens}
            shown: JsonObject = {"model_info": facts, "capabilities": ["completion"]}
            if thinking := model._thinking:
                values = [level != "none" and level for level in thinking.levels]
                shown["thinking"] = {"values": values, "default": thinking.default}
                shown["capabilities"].append("thinking")
            self._send(200, shown)
        elif self.path == "/v1/embeddings":
            self._embed(body)
        elif found := route(self.path):
            model.last_request = self.path, {name.lower(): value for name, value in self.headers.items()}
            dialect, body, quirks = found[0], body | found[1], model._quirks
            dialect = OpenAI(quirks.reword) if isinstance(dialect, OpenAI) else dialect
            call = dialect.read({name: value for name, value in body.items() if name not in quirks.ignores})
            with self._watching(call):
                self._play(dialect, call, model._refusal(call) or model._outcome(call))
        else:
            self._send(404, {"error": "no such route"})

    def _serve_batches(self, data: bytes = b"") -> bool:
        model = self.server.model
        if not model._quirks.has_batches and self.path.startswith(("/v1/files", "/v1/batches")):
            self._send(404, {"error": "no such route"})
            return True
        response = model.batches.respond(self.command, self.path, self.headers.get("content-type", ""), data)
        if isinstance(response, Status):
            self._send(response.code, response.body or {"error": {"message": "scripted status"}})
        elif response is not None:
            self._send(200, response)
        return response is not None

    def _embed(self, body: JsonObject) -> None:
        call = Call("openai", body["model"], "", "\n".join(body["input"]), None, None, body)
        with self._watching(call):
            outcome = self.server.model._outcome(call)
            if isinstance(outcome, Answer):
                call.tokens = Tokens(estimate_tokens(call.text), 0)
                data = [
                    {"index": index, "embedding": word_vector(text)}
                    for index, text in enumerate(body["input"])
                ]
                self._send(200, {"data": data, "usage": {"prompt_tokens": estimate_tokens(call.text)}})
            else:
                self._play(OpenAI(), call, outcome)

    def _play(self, dialect: Dialect, call: Call, outcome: Answer | Status | Fault) -> None:
        match dialect.faults.get(outcome, outcome) if isinstance(outcome, Fault) else outcome:
            case Status(code, retry_after, body):
                headers = {} if retry_after is None else {"retry-after": str(retry_after)}
                self._send(code, body or dialect.error(f"scripted status {code}"), headers)
            case Fault.SILENCE:
                call.closed.wait()
            case Fault() as fault:
                self._break(dialect, call, fault)
            case Answer(text, stop, reasoning, Tokens() as tokens):
                if isinstance(dialect, OpenAI) and not call.body.get("stream"):
                    self._send(200, dialect.whole(text, stop, tokens))
                    return
                parts = (text[at : at + PART_CHARACTERS] for at in range(0, len(text), PART_CHARACTERS))
                ending = dialect.end(stop, tokens) if stop else ()
                self._begin(dialect)
                self._write(
                    "".join([*dialect.begin(tokens, reasoning), *map(dialect.text, parts), *ending]), ""
                )

    def _break(self, dialect: Dialect, call: Call, fault: Fault) -> None:
        self._begin(dialect)
        self._write(*dialect.begin(Tokens(1, 1), ""), dialect.text("{"))
        if fault is Fault.DROPPED:
            self.close_connection = True
        elif fault is Fault.ENDLESS_SPACE:
            while not call.closed.wait(TICK_SECONDS):
                self._write(dialect.text(" "))
        else:
            overload = dialect.faults[Fault.OVERLOADED].body if fault is Fault.OVERLOADED_IN_STREAM else None
            error = overload if isinstance(overload, dict) else dialect.error("scripted error")
            self._write(dialect.error_in_stream(error), "")

    def _begin(self, dialect: Dialect) -> None:
        self._head(200, {"content-type": dialect.content_type, "transfer-encoding": "chunked"})

    def _write(self, *chunks: str) -> None:
        """An empty chunk ends the response."""
        self.wfile.write("".join(f"{len(chunk):x}\r\n{chunk}\r\n" for chunk in chunks).encode("latin-1"))

    def _send(self, status: int, body: object, headers: dict[str, str] | None = None) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._head(
            status, {"content-type": "application/json", "content-length": str(len(data)), **(headers or {})}
        )
        self.wfile.write(data)

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    @contextmanager
    def _watching(self, call: Call) -> Iterator[None]:
        """Notice a client that hangs up, even while the script is blocked."""
        answered = threading.Event()

        def hung_up() -> None:
            call.closed_at = call.closed_at or time.monotonic()
            call.closed.set()

        def watch() -> None:
            with suppress(OSError, ValueError), selectors.PollSelector() as selector:
                selector.register(self.connection, selectors.EVENT_READ)
                while not answered.wait(TICK_SECONDS):
                    if selector.select(0) and not answered.is_set() and _is_closed(self.connection):
                        hung_up()
                        break

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except ConnectionError:
            hung_up()
            raise
        finally:
            answered.set()


def _is_closed(connection: socket.socket) -> bool:
    try:
        return not connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except ConnectionError:
        return True
