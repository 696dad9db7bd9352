"""Sending notices as Standard Webhooks. Each token has a thread, so that no receiver waits for another."""

import asyncio
import base64
import functools
import hmac
import logging
import random
import threading
import time
from urllib.request import getproxies, proxy_bypass

import httpx

from semiont_jobs.documents.webhooks import SECRET_PREFIX, Notice, Webhooks
from semiont_jobs.errors import classify
from semiont_jobs.worker.notices import JobNotice
from semiont_jobs.worker.runtime import Runtime

AT_ONCE = 8
"""How many notices one worker has on their way to one receiver."""
MAX_TRIES = 85
"""By default they take three days."""
FIRST_WAIT, LONGEST_WAIT = 0.2, 240
"""As multiples of `webhook_seconds`: by default 3 seconds and an hour."""

log = logging.getLogger(__name__)
# Reading the certificates takes longer than sending a notice.
_tls = functools.cache(httpx.create_ssl_context)


def next_wait(tries: int, status: int | None, asked: float, unit: float, chance: float) -> float | None:
    """Return the seconds until the next try, or None to give up. `asked` is the reply's Retry-After."""
    if tries >= MAX_TRIES or status == httpx.codes.GONE:
        return None
    wait = max(unit * FIRST_WAIT * 2.0 ** (tries - 1), asked)
    return min(wait, unit * LONGEST_WAIT) * (1 + chance / 10)


class Sender:
    def __init__(self, runtime: Runtime, webhooks: Webhooks) -> None:
        self._runtime, self._webhooks = runtime, webhooks
        self._seconds = runtime.settings.webhook_seconds
        self._threads: dict[str, threading.Thread] = {}

    def start(self, token_ids: list[str]) -> None:
        """Begin to send for each of these tokens, unless that is under way."""
        self._threads = {one: thread for one, thread in self._threads.items() if thread.is_alive()}
        for one in {*token_ids} - self._threads.keys():
            self._threads[one] = threading.Thread(target=self._run, args=[one], daemon=True)
            self._threads[one].start()

    def _run(self, token_id: str) -> None:
        try:
            asyncio.run(self._send_due(token_id))
        except Exception as error:
            log.warning("The notices of %s will be sent later: %s", token_id, classify(error))

    async def _send_due(self, token_id: str) -> None:
        transport = None
        while not self._runtime.stopping.is_set() and (
            notices := self._webhooks.take(token_id, AT_ONCE, 2 * self._seconds)
        ):
            transport = transport or _transport(httpx.URL(notices[0].webhook.url))
            requests = [self._request(one) for one in notices]
            replies = await asyncio.gather(*(self._send(transport, one) for one in requests))
            for notice, reply in zip(notices, replies, strict=True):
                self._note(token_id, notice, reply)

    def _request(self, notice: Notice) -> httpx.Request:
        data, url = notice.payload["data"], httpx.URL(notice.webhook.url)
        job = self._runtime.records.get(data["id"])
        data = data | {"tenant": job.metadata.share if job else notice.project}
        body = JobNotice.model_validate(notice.payload | {"data": data}).model_dump_json(exclude_none=True)
        key, now = base64.b64decode(notice.webhook.secret.removeprefix(SECRET_PREFIX)), int(time.time())
        signature = hmac.digest(key, f"{notice.id}.{now}.{body}".encode(), "sha256")
        headers = {
            "content-type": "application/json",
            "user-agent": "semiont-jobs",
            "webhook-id": notice.id,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        request = httpx.Request("POST", url, headers=headers, content=body)
        return (
            next(httpx.BasicAuth(url.username, url.password).auth_flow(request)) if url.userinfo else request
        )

    async def _send(
        self, transport: httpx.AsyncHTTPTransport, request: httpx.Request
    ) -> httpx.Response | str:
        """Return the reply, whose body is never read, or why there is none."""
        try:
            async with asyncio.timeout(self._seconds):
                await (reply := await transport.handle_async_request(request)).aclose()
        except TimeoutError:
            return f"no answer in {self._seconds:g} s"
        except Exception as error:
            # Its message may quote the address.
            return type(error).__name__
        return reply

    def _note(self, token_id: str, notice: Notice, reply: httpx.Response | str) -> None:
        if isinstance(reply, str):
            error, status, asked = reply, None, ""
        elif reply.is_success:
            self._webhooks.delivered(notice.id)
            return
        else:
            status, asked = reply.status_code, reply.headers.get("retry-after", "")
            error = f"HTTP {status}"
        seconds = float(asked) if asked.isdecimal() else 0
        wait = next_wait(notice.tries, status, seconds, self._seconds, random.random())
        self._webhooks.failed(notice.id, error, wait)
        if wait is None or notice.tries == 1:
            fate = "is given up" if wait is None else "will be sent again"
            log.warning("The notice %s for the webhook of %s %s: %s", notice.id, token_id, fate, error)


def _transport(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    """Make a bare transport, since a client logs each address."""
    proxies = {} if proxy_bypass(url.host) else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return httpx.AsyncHTTPTransport(_tls(), proxy=proxy, limits=httpx.Limits(max_keepalive_connections=0))
