"""The HTTP server that plays a script."""

import json
import selectors
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from semiont_jobs.inference.client import Tokens
from semiont_jobs.inference.tokens import estimate_tokens
from semiont_jobs.testing.dialects import DIALECTS, Dialect, OpenAI
from semiont_jobs.testing.scripts import Answer, Call, Fault, Script, Status, word_vector
from semiont_jobs.wire import JsonObject

PART_CHARACTERS = 500
TICK_SECONDS = 0.01


class ScriptedModel:
    """Answers Anthropic's, OpenAI's and Ollama's chat calls, for any model name, as `script` says.

    The script runs in one thread for each call, and may be replaced at any time. If it raises, the call
    gets a 500 and the exception is raised again when the `with` block ends.
    """

    def __init__(self, script: Script, *, context_tokens: int = 128_000) -> None:
        self.script = script
        self.context_tokens = context_tokens
        self.calls: list[Call] = []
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
        """The variables that send every provider's calls here."""
        url = f"http://127.0.0.1:{self._server.server_port}"
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted-anthropic-key",
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "scripted-openai-key",
            "OLLAMA_HOST": url,
        }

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
        return Answer(outcome) if isinstance(outcome, str) else outcome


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

    def do_GET(self) -> None:
        window = self.server.model.context_tokens
        if self.path.startswith("/v1/models/"):
            self._send(200, {"type": "model", "max_input_tokens": window, "max_tokens": window})
        else:
            self._send(200, {"object": "list", "data": [{"id": "scripted", "max_model_len": window}]})

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionResetError
        body, model = json.loads(data), self.server.model
        if self.path == "/api/show":
            facts = {"general.architecture": "scripted", "scripted.context_length": model.context_tokens}
            self._send(200, {"model_info": facts})
        elif self.path == "/v1/embeddings":
            self._embed(body)
        elif dialect := DIALECTS.get(self.path.partition("?")[0]):
            call = dialect.read(body)
            with self._watching(call):
                self._play(dialect, call, model._outcome(call))
        else:
            self._send(404, {"error": "no such route"})

    def _embed(self, body: JsonObject) -> None:
        call = Call("openai", body["model"], "", "\n".join(body["input"]), None, None, body)
        with self._watching(call):
            outcome = self.server.model._outcome(call)
            if isinstance(outcome, Answer):
                data = [
                    {"index": index, "embedding": word_vector(text)}
                    for index, text in enumerate(body["input"])
                ]
                self._send(200, {"data": data, "usage": {"prompt_tokens": estimate_tokens(call.text)}})
            else:
                self._play(DIALECTS["/v1/chat/completions"], call, outcome)

    def _play(self, dialect: Dialect, call: Call, outcome: Answer | Status | Fault) -> None:
        match dialect.faults.get(outcome, outcome) if isinstance(outcome, Fault) else outcome:
            case Status(code, retry_after, body):
                headers = {} if retry_after is None else {"retry-after": str(retry_after)}
                self._send(code, body or dialect.error(f"scripted status {code}"), headers)
            case Fault.SILENCE:
                call.closed.wait()
            case Fault() as fault:
                self._break(dialect, call, fault)
            case Answer(text, stop, reasoning, tokens):
                asked = estimate_tokens(call.instructions + call.text)
                tokens = tokens or Tokens(asked, estimate_tokens(reasoning + text))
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
            self._write(dialect.error_in_stream(overload or dialect.error("scripted error")), "")

    def _begin(self, dialect: Dialect) -> None:
        self._head(200, {"content-type": dialect.content_type, "transfer-encoding": "chunked"})

    def _write(self, *chunks: str) -> None:
        """An empty chunk ends the response."""
        self.wfile.write(b"".join(b"%x\r\n%b\r\n" % (len(data), data) for data in map(str.encode, chunks)))

    def _send(self, status: int, body: JsonObject, headers: dict[str, str] | None = None) -> None:
        data = json.dumps(body).encode()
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
