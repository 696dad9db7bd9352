"""OpenAI's and Anthropic's batch interfaces, from the server's side."""

import email
import json
import re
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from semiont_jobs.money.tokens import Tokens
from semiont_jobs.testing.dialects import Anthropic, OpenAI
from semiont_jobs.testing.scripts import Answer, Call, Fault, Outcome, Status
from semiont_jobs.wire import JsonObject

Response = JsonObject | bytes | Status
ANTHROPIC_ERRORS = {400: "invalid_request_error", 429: "rate_limit_error", 529: "overloaded_error"}
NOT_FOUND = Status(404, body={"error": {"type": "not_found_error", "message": "no such thing"}})
QUEUE_IS_FULL = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}
PAGE = 20


@dataclass
class Batch:
    provider: str
    requests: dict[str, JsonObject] = field(repr=False)
    """The bodies of its calls, by their custom ids."""
    metadata: JsonObject | None = None
    key: str = ""
    id: str = field(default_factory=lambda: f"batch_{secrets.token_hex(8)}")
    created: float = field(default_factory=time.time)
    is_cancelled: bool = False
    has_ended: bool = False
    is_too_large: bool = False
    is_deleted: bool = False
    results: list[JsonObject] = field(default_factory=list, repr=False)


class Batches:
    """A scripted provider's batches and files. Each batch plays its calls in turn, last first."""

    def __init__(self, play: Callable[[Call], Outcome]) -> None:
        self.made: list[Batch] = []
        self.files: dict[str, tuple[str, bytes]] = {}
        """The name and content of each that has not been deleted."""
        self.on_create: Callable[[bool], Status | None] = lambda is_made: None
        """Called before a batch is made, and again before the client hears so. It may block, or fail."""
        self.most_waiting: int | None = None
        """Calls in OpenAI's unfinished batches. A batch that would pass it fails."""
        self.refuses_at_once = False
        """Whether such a batch is refused when it is created, as in some of Azure's regions."""
        self.results_address = ""
        """Where Anthropic's `results_url` points. Behind a gateway, that is another server."""
        self._play = play

    def respond(self, method: str, url: str, content_type: str, data: bytes, key: str) -> Response | None:
        """Answer a request. None if it is for another interface."""
        if not (match := re.match(r"/v1/(files|batches|messages/batches)/?(\w*)/?(\w*)", url)):
            return None
        kind, name, part = match.groups()
        if kind == "files":
            return self._file(method, name, content_type, data)
        provider = "openai" if kind == "batches" else "anthropic"
        known = [one for one in reversed(self.made) if one.provider == provider and not one.is_deleted]
        if not name:
            return (
                self._create(provider, json.loads(data), key) if method == "POST" else self._page(known, url)
            )
        if not (batch := next((one for one in known if one.id == name), None)):
            return NOT_FOUND
        batch.is_cancelled |= part == "cancel" and not batch.has_ended
        batch.is_deleted = method == "DELETE" and batch.has_ended
        return _lines(batch.results) if part == "results" else _shown(batch, self.results_address)

    def _file(self, method: str, name: str, content_type: str, data: bytes) -> Response:
        if method == "POST":
            form = email.message_from_bytes(f"content-type: {content_type}\r\n\r\n".encode() + data)
            [file] = (part for part in form.walk() if part.get_filename())
            content = file.get_payload(decode=True)
            assert isinstance(content, bytes)
            self.files[name := f"file_{secrets.token_hex(8)}"] = (file.get_filename(""), content)
            return {"id": name}
        if not name:
            listed = [{"id": key, "filename": one[0]} for key, one in self.files.copy().items()]
            return {"data": listed, "has_more": False}
        if name not in self.files:
            return NOT_FOUND
        return {"deleted": bool(self.files.pop(name))} if method == "DELETE" else self.files[name][1]

    def _page(self, known: list[Batch], url: str) -> JsonObject:
        if after := re.search(r"after(?:_id)?=(\w+)", url):
            known = known[[one.id for one in known].index(after[1]) + 1 :]
        page = [_shown(one, self.results_address) for one in known[:PAGE]]
        return {"data": page, "has_more": len(known) > PAGE, "last_id": page[-1]["id"] if page else None}

    def _create(self, provider: str, body: JsonObject, key: str) -> Response:
        if provider == "openai":
            lines = map(json.loads, self.files[body["input_file_id"]][1].splitlines())
            pairs = [(line["custom_id"], line["body"]) for line in lines]
        else:
            pairs = [(one["custom_id"], one["params"]) for one in body["requests"]]
        batch = Batch(provider, dict(pairs), body.get("metadata"), key)
        if len(batch.requests) < len(pairs) or not all(re.fullmatch(r"[\w-]{1,64}", one) for one, _ in pairs):
            return Status(400, body={"error": {"message": "a custom_id is repeated or malformed"}})
        if failure := self.on_create(False):
            return failure
        waiting = len(pairs) + sum(len(one.requests) for one in self.made if not one.has_ended)
        is_full = waiting > (self.most_waiting or waiting)
        batch.has_ended = batch.is_too_large = provider == "openai" and is_full
        if batch.is_too_large and self.refuses_at_once:
            return Status(400, body={"error": QUEUE_IS_FULL})
        self.made.append(batch)
        if not batch.has_ended:
            threading.Thread(target=self._run, args=[batch], daemon=True).start()
        return self.on_create(True) or _shown(batch, self.results_address)

    def _run(self, batch: Batch) -> None:
        is_openai = batch.provider == "openai"
        dialect = OpenAI() if is_openai else Anthropic()
        for name, body in reversed(batch.requests.items()):
            call = dialect.read(body)
            call.batch, call.key = batch.id, batch.key
            outcome = Fault.SILENCE if batch.is_cancelled else self._play(call)
            if isinstance(outcome, Fault) and outcome is not Fault.SILENCE:
                outcome = dialect.faults.get(outcome, Status(500))
            result = (_openai_result if is_openai else _anthropic_result)(outcome, batch.is_cancelled)
            batch.results.append({"custom_id": name, **result})
        for kind, is_answered in (("output", True), ("error", False)) if is_openai else ():
            lines = [one for one in batch.results if _is_answered(one) == is_answered]
            self.files |= {f"{batch.id}_{kind}": (f"{kind}.jsonl", _lines(lines))} if lines else {}
        batch.has_ended = True


def _lines(lines: list[JsonObject]) -> bytes:
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()


def _is_answered(line: JsonObject) -> bool:
    return bool(line["response"]) and line["response"]["status_code"] == 200


def _openai_result(outcome: Outcome, is_cancelled: bool) -> JsonObject:
    match outcome:
        case Answer(text, stop, _, Tokens() as tokens):
            return {"response": {"status_code": 200, "body": OpenAI().whole(text, stop, tokens)}}
        case Status(code, _, body):
            return {"response": {"status_code": code, "body": body}}
    return {"response": None, "error": {"code": "batch_cancelled" if is_cancelled else "batch_expired"}}


def _anthropic_result(outcome: Outcome, is_cancelled: bool) -> JsonObject:
    result: JsonObject = {"type": "canceled" if is_cancelled else "expired"}
    match outcome:
        case Answer(text, stop, _, Tokens() as tokens):
            result = {"type": "succeeded", "message": Anthropic().whole(text, stop, tokens)}
        case Status(code):
            error = {"type": ANTHROPIC_ERRORS.get(code, "api_error"), "message": f"scripted status {code}"}
            result = {"type": "errored", "error": {"type": "error", "error": error}}
    return {"result": result}


def _shown(batch: Batch, results_address: str) -> JsonObject:
    if batch.provider == "anthropic":
        results_url = f"{results_address}/v1/messages/batches/{batch.id}/results"
        return {
            "id": batch.id,
            "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
            "processing_status": "ended" if batch.has_ended else "in_progress",
            "request_counts": {"succeeded" if batch.has_ended else "processing": len(batch.requests)},
            "results_url": results_url if batch.has_ended else None,
        }
    shown = {"id": batch.id, "created_at": int(batch.created), "metadata": batch.metadata}
    if batch.is_too_large:
        return shown | {"status": "failed", "errors": {"data": [QUEUE_IS_FULL]}}
    if not batch.has_ended:
        return shown | {"status": "cancelling" if batch.is_cancelled else "in_progress"}
    kinds = {"output" if _is_answered(one) else "error" for one in batch.results}
    files = {f"{kind}_file_id": f"{batch.id}_{kind}" for kind in kinds}
    return shown | files | {"status": "cancelled" if batch.is_cancelled else "completed"}
