"""The wire formats, from the server's side."""

import base64
import json
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from semiont_jobs.inference.client import SHAPE
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.testing.scripts import Call, Fault, Status
from semiont_jobs.wire import JsonObject


def _said(messages: list[JsonObject], role: str) -> str:
    """The role's last message. The user's earlier ones are examples."""
    return next((_plain(one["content"]) for one in reversed(messages) if one["role"] == role), "")


def _plain(content: str | list[JsonObject]) -> str:
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def _shape(instructions: str) -> JsonObject | None:
    """The schema that the prompt gives, for a call that has no other."""
    return json.loads(instructions.rpartition(SHAPE)[2]) if SHAPE in instructions else None


def _anthropic_error(kind: str, message: str) -> JsonObject:
    return {"type": "error", "error": {"type": kind, "message": message}}


def _openai_error(kind: str, message: str, code: str | None = None) -> JsonObject:
    return {"error": {"type": kind, "message": message, "code": code, "param": None}}


class Anthropic:
    content_type = "text/event-stream"
    faults = {
        Fault.OVERLOADED: Status(529, body=_anthropic_error("overloaded_error", "Overloaded")),
        Fault.OUT_OF_QUOTA: Status(402, body=_anthropic_error("billing_error", "Add funds")),
        Fault.PROMPT_TOO_LONG: Status(
            400, body=_anthropic_error("invalid_request_error", "prompt is too long")
        ),
    }

    def read(self, body: JsonObject) -> Call:
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        system, text = _plain(body.get("system", "")), _said(body["messages"], "user")
        is_off = body.get("thinking", {}).get("type") in ("disabled", "between_tools")
        level = "none" if is_off else body.get("output_config", {}).get("effort")
        schema, limit = schema or _shape(system), body["max_tokens"]
        return Call("anthropic", body["model"], system, text, schema, limit, body, level=level)

    def begin(self, tokens: Tokens, reasoning: str) -> Iterator[str]:
        usage = self._input_usage(tokens) | {"output_tokens": 1}
        message = {"id": "scripted", "type": "message", "role": "assistant", "content": [], "usage": usage}
        yield self._event("message_start", message=message)
        if reasoning:
            yield self._event(
                "content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": reasoning}
            )
        yield self._event("content_block_start", index=0, content_block={"type": "text", "text": ""})

    def text(self, part: str) -> str:
        return self._event("content_block_delta", index=0, delta={"type": "text_delta", "text": part})

    def end(self, stop: str, tokens: Tokens) -> Iterator[str]:
        yield self._event("content_block_stop", index=0)
        yield self._event("message_delta", delta=self._stop(stop), usage=self._output_usage(tokens))
        yield self._event("message_stop")

    def whole(self, text: str, stop: str | None, tokens: Tokens) -> JsonObject:
        usage = self._input_usage(tokens) | self._output_usage(tokens)
        return {"content": [{"type": "text", "text": text}], "usage": usage, **self._stop(stop or "")}

    def error(self, message: str) -> JsonObject:
        return _anthropic_error("api_error", message)

    def error_in_stream(self, body: JsonObject) -> str:
        return self._event("error", error=body["error"])

    def _stop(self, stop: str) -> JsonObject:
        return {
            "stop_reason": {"end": "end_turn", "length": "max_tokens", "filter": "refusal"}.get(stop, stop)
        }

    def _input_usage(self, tokens: Tokens) -> JsonObject:
        return {
            "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
        }

    def _output_usage(self, tokens: Tokens) -> JsonObject:
        return {
            "output_tokens": tokens.output,
            "output_tokens_details": {"thinking_tokens": tokens.reasoning},
        }

    def _event(self, kind: str, **fields: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class Bedrock(Anthropic):
    """Anthropic's events in AWS's binary frames, with a character for each byte."""

    content_type = "application/vnd.amazon.eventstream"

    def error(self, message: str) -> JsonObject:
        return {"message": message}

    def error_in_stream(self, body: JsonObject) -> str:
        is_busy = body == self.faults[Fault.OVERLOADED].body
        kind = "throttlingException" if is_busy else "modelStreamErrorException"
        return self._frame("exception", kind, self.error("scripted error"))

    def _event(self, kind: str, **fields: Any) -> str:
        event = json.dumps({"type": kind, **fields}).encode()
        return self._frame("event", "chunk", {"bytes": base64.b64encode(event).decode()})

    def _frame(self, family: str, kind: str, payload: JsonObject) -> str:
        head = b"".join(
            bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for name, value in ((":message-type", family), (f":{family}-type", kind))
        )
        rest = head + json.dumps(payload).encode()
        frame = struct.pack(">II", len(rest) + 16, len(head))
        for part in (rest, b""):
            frame += struct.pack(">I", zlib.crc32(frame)) + part
        return frame.decode("latin-1")


class OpenAI:
    content_type = "text/event-stream"
    faults = {
        Fault.OVERLOADED: Status(503, body=_openai_error("server_error", "The engine is overloaded")),
        Fault.OUT_OF_QUOTA: Status(429, body=_openai_error("insufficient_quota", "Check your plan")),
        Fault.PROMPT_TOO_LONG: Status(
            400, body=_openai_error("invalid_request_error", "Shorten it", "context_length_exceeded")
        ),
    }

    def __init__(self, reword: Callable[[JsonObject], None] = lambda chunk: None) -> None:
        self._reword = reword

    def read(self, body: JsonObject) -> Call:
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        system, text = _said(body["messages"], "system"), _said(body["messages"], "user")
        is_off = (
            body.get("thinking", {}).get("type") == "disabled"
            or body.get("chat_template_kwargs", {}).get("enable_thinking") is False
        )
        level = "none" if is_off else body.get("reasoning_effort")
        limit = body.get("max_completion_tokens", body.get("max_tokens"))
        return Call("openai", body["model"], system, text, schema or _shape(system), limit, body, level=level)

    def begin(self, tokens: Tokens, reasoning: str) -> Iterator[str]:
        yield self._chunk({"role": "assistant", "reasoning_content": reasoning or None})

    def text(self, part: str) -> str:
        return self._chunk({"content": part})

    def end(self, stop: str, tokens: Tokens) -> Iterator[str]:
        if stop == "refusal":
            yield self._chunk({"refusal": "No."})
        yield self._chunk({}, {"end": "stop", "refusal": "stop", "filter": "content_filter"}.get(stop, stop))
        yield self._data({"object": "chat.completion.chunk", "choices": [], "usage": self.usage(tokens)})
        yield "data: [DONE]\n\n"

    def whole(self, text: str, stop: str | None, tokens: Tokens) -> JsonObject:
        """The whole answer, for a client that does not stream."""
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop" if stop == "end" else stop,
        }
        return {"object": "chat.completion", "choices": [choice], "usage": self.usage(tokens)}

    def usage(self, tokens: Tokens) -> JsonObject:
        return {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "prompt_tokens_details": {
                "cached_tokens": tokens.cache_read,
                "cache_write_tokens": tokens.cache_write,
            },
            "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        }

    def error(self, message: str) -> JsonObject:
        return _openai_error("server_error", message)

    def error_in_stream(self, body: JsonObject) -> str:
        return self._data(body)

    def _chunk(self, delta: JsonObject, stop: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": stop}
        return self._data({"object": "chat.completion.chunk", "choices": [choice]})

    def _data(self, fields: JsonObject) -> str:
        if "choices" in fields:
            self._reword(fields)
        return f"data: {json.dumps(fields)}\n\n"


class Ollama:
    content_type = "application/x-ndjson"
    faults = {
        Fault.OVERLOADED: Status(503, body={"error": "server busy, please try again"}),
        Fault.OUT_OF_QUOTA: Status(402, body={"error": "payment required"}),
        Fault.PROMPT_TOO_LONG: Status(400, body={"error": "the input length exceeds the context length"}),
    }

    def read(self, body: JsonObject) -> Call:
        system, text = _said(body["messages"], "system"), _said(body["messages"], "user")
        limit = body.get("options", {}).get("num_predict")
        think, schema = body.get("think"), _shape(system) or body.get("format")
        level = "none" if think is False else think if isinstance(think, str) else None
        return Call("ollama", body["model"], system, text, schema, limit, body, level=level)

    def begin(self, tokens: Tokens, reasoning: str) -> Iterator[str]:
        yield self._line(message={"role": "assistant", "content": "", "thinking": reasoning}, done=False)

    def text(self, part: str) -> str:
        return self._line(message={"role": "assistant", "content": part}, done=False)

    def end(self, stop: str, tokens: Tokens) -> Iterator[str]:
        reason = "stop" if stop == "end" else stop
        yield self._line(
            done=True, done_reason=reason, prompt_eval_count=tokens.input, eval_count=tokens.output
        )

    def error(self, message: str) -> JsonObject:
        return {"error": message}

    def error_in_stream(self, body: JsonObject) -> str:
        return self._line(**body)

    def _line(self, **fields: Any) -> str:
        return json.dumps(fields) + "\n"


Dialect = Anthropic | OpenAI | Ollama
ROUTES: dict[str, Dialect] = {
    "(/anthropic)?/v1/messages": Anthropic(),
    "/model/(?P<model>[^/]+)/invoke-with-response-stream": Bedrock(),
    "/v1/projects/.+/publishers/anthropic/models/(?P<model>[^/]+):streamRawPredict": Anthropic(),
    "(/v1|/openai/v1|/openai/deployments/[^/]+)/chat/completions": OpenAI(),
    "/api/chat": Ollama(),
}


def route(url: str) -> tuple[Dialect, JsonObject] | None:
    """The dialect of a chat call to this address, and the fields of its body that the address holds."""
    for pattern, dialect in ROUTES.items():
        if match := re.fullmatch(pattern, url.partition("?")[0]):
            return dialect, {name: unquote(value) for name, value in match.groupdict().items()}
    return None
