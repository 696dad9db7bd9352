"""`Idempotency-Key`: a POST that is repeated with its key gets the first reply, and does nothing again."""

import asyncio
import hashlib
import json
import time
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from semiont_jobs.documents.request_keys import ERASED, RequestKeys
from semiont_jobs.errors import JobError
from semiont_jobs.server.bodies import Json
from semiont_jobs.server.problems import RETRY_SECONDS, Problem

HEADER = "Idempotency-Key"
MAX_KEY_CHARACTERS = 255
POLL_SECONDS = 0.1
PATIENCE_SECONDS = 30
"""How long a repeat waits for the first request's reply. Proxies close a connection after a minute."""


def _turn_id(request: Request) -> str | None:
    return getattr(request.state, "turn_id", None)


TurnId = Annotated[str | None, Depends(_turn_id)]
"""The same for each try of a request with a key. It is known once the body is read."""


class _Answered(Exception):  # noqa: N818 (it is no error)
    def __init__(self, stored: str) -> None:
        reply = json.loads(stored)
        headers = reply["headers"] | {"Idempotent-Replayed": "true"}
        self.response = Json(reply["body"], reply["status"], headers)


class Idempotent:
    """Takes the key when a route has read the whole body: after it has checked the token, before it acts."""

    def __init__(self, app: ASGIApp, keys: RequestKeys, lease_seconds: float) -> None:
        self._app, self._keys, self._seconds = app, keys, lease_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = scope.get("method") == "POST" and scope["path"].startswith("/v1/")
        if not is_ours or (key := Headers(scope=scope).get(HEADER)) is None:
            await self._app(scope, receive, send)
            return
        state, held_back = scope.setdefault("state", {}), list[Message]()
        request = hashlib.sha256(repr((scope["path"], scope["query_string"])).encode())
        done, holding = asyncio.Event(), None

        async def read() -> Message:
            nonlocal holding
            if (message := await receive())["type"] == "http.request":
                request.update(message.get("body", b""))
                if not message.get("more_body"):
                    state["turn_id"] = await self._take(state["token_id"], key, request.hexdigest())
                    holding = asyncio.create_task(self._hold(state["turn_id"], done))
            return message

        async def hold_back(message: Message) -> None:
            held_back.append(message)

        try:
            await self._app(scope, read, hold_back)
            if holding and held_back[0]["status"] < 300:
                await run_in_threadpool(self._keep, state["turn_id"], scope["path"], *held_back)
        except _Answered as answered:
            await answered.response(scope, receive, hold_back)
        finally:
            done.set()
            if holding:
                await holding
        for message in held_back:
            await send(message)

    async def _take(self, token_id: str, key: str, request: str) -> str:
        if not 0 < len(key) <= MAX_KEY_CHARACTERS:
            raise Problem(422, f"{HEADER}: it must have 1 to {MAX_KEY_CHARACTERS} characters")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            turn = await run_in_threadpool(self._keys.take, token_id, key, request, self._seconds)
            if turn.is_ours:
                return turn.id
            if turn.reply == ERASED:
                raise Problem(410, "this request was carried out, and its reply has gone with a deletion")
            if turn.reply:
                raise _Answered(turn.reply)
            await asyncio.sleep(POLL_SECONDS)
        detail = f"the first request with this {HEADER} is still under way. Try again shortly"
        raise Problem(409, detail, headers={"Retry-After": str(RETRY_SECONDS)})

    async def _hold(self, turn_id: str, done: asyncio.Event) -> None:
        """Renew the hold until the request is done, and then end it."""
        seconds = self._seconds
        while seconds:
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), self._seconds / 4)
                seconds = 0
            with suppress(JobError):
                # Not in the routes' threads, which may all be busy.
                await asyncio.to_thread(self._keys.hold, turn_id, seconds)

    def _keep(self, turn_id: str, path: str, start: Message, *parts: Message) -> None:
        headers = {name: value for name, value in Headers(raw=start["headers"]).items() if name == "location"}
        body = json.loads(b"".join(one.get("body", b"") for one in parts))
        self._keys.keep(turn_id, path, {"status": start["status"], "headers": headers, "body": body})
