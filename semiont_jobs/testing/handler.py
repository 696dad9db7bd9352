"""The scripted model's HTTP: sending and streaming what a script answers, and noticing a client's hang-up."""

import json
import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from semiont_jobs.money.tokens import Tokens
from semiont_jobs.testing.dialects import Dialect, OpenAI
from semiont_jobs.testing.scripts import Answer, Call, Fault, Outcome, Status

PART_CHARACTERS = 500
TICK_SECONDS = 0.01


class Server(ThreadingHTTPServer):
    """Listens on loopback, and gives each request and its body to `respond`."""

    request_queue_size = 1024

    def __init__(self, respond: Callable[["Handler", bytes], None]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        threading.Thread(target=self.serve_forever, args=[TICK_SECONDS], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object, **__: object) -> None:
        """Log nothing."""

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionResetError
        self.server.respond(self, data)

    do_GET = do_DELETE = do_POST  # noqa: N815

    @property
    def key(self) -> str:
        """The key that the request bears, in whichever provider's header."""
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or self.headers.get("api-key") or bearer

    def play(self, dialect: Dialect, call: Call, outcome: Outcome) -> None:
        match dialect.faults.get(outcome, outcome) if isinstance(outcome, Fault) else outcome:
            case Status(code, retry_after, body):
                headers = {} if retry_after is None else {"retry-after": str(retry_after)}
                self.send(code, body or dialect.error(f"scripted status {code}"), headers)
            case Fault.SILENCE:
                call.closed.wait()
            case Fault() as fault:
                self._break(dialect, call, fault)
            case Answer(text, stop, reasoning, Tokens() as tokens):
                if isinstance(dialect, OpenAI) and not call.body.get("stream"):
                    self.send(200, dialect.whole(text, stop, tokens))
                    return
                parts = (text[at : at + PART_CHARACTERS] for at in range(0, len(text), PART_CHARACTERS))
                ending = dialect.end(stop, tokens) if stop else ()
                events = [*dialect.begin(tokens, reasoning), *map(dialect.text, parts), *ending]
                self._begin(dialect)
                self._write("".join(events), "")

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
        """Write chunks. An empty one ends the response."""
        self.wfile.write("".join(f"{len(chunk):x}\r\n{chunk}\r\n" for chunk in chunks).encode("latin-1"))

    def send(self, status: int, body: object, headers: dict[str, str] | None = None) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        own = {"content-type": "application/json", "content-length": str(len(data))}
        self._head(status, own | (headers or {}))
        self.wfile.write(data)

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    @contextmanager
    def watching(self, call: Call) -> Iterator[None]:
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
