"""Being signed in to Semiont. Its SDK is asyncio only, so one loop in a thread serves the whole process."""

import asyncio
import logging
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import httpx

from semiont_jobs.errors import (
    DeterministicError,
    InputError,
    JobError,
    OutageError,
    TransientError,
    UnknownError,
)
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import Settings
from semiont_jobs.wire import JsonObject

try:
    from semiont import bus, channels, errors, http, operations, types
except TypeError:
    raise InputError(
        "Semiont's SDK does not load on the first releases of Python 3.12. Use a later one"
    ) from None

__all__ = ["channels", "operations", "types"]

OPEN_SECONDS = 10
RECONNECT_MS = 500
"""The first wait after a dropped stream. The SDK doubles it, up to a minute."""

T = TypeVar("T")

log = logging.getLogger(__name__)


class UnreachableError(OutageError, TransientError):
    """Semiont or its issuer does not answer."""


class SetupError(OutageError, InputError):
    """Wrong credentials, or not a Semiont 0.7. The bridge stops; a worker's jobs wait until it is mended."""


class RefusedError(UnknownError):
    """Semiont answered a request with a failure."""


class NothingPendingError(RefusedError):
    """The answer to a claim when no job matches."""


class Session:
    """One agent, which to Semiont is one provider and model. The SDK renews its token and its stream."""

    def __init__(self, did: str, transport: http.HttpTransport, closing: AsyncExitStack) -> None:
        self.did = did
        self.transport = transport
        self.close = closing.aclose

    async def emit(self, channel: Any, payload: JsonObject) -> None:
        await bus.Bus(self.transport).emit(channel, channel.decode(payload))

    async def request(self, operation: Any, payload: JsonObject, seconds: float = 30) -> Any:
        """Send a request, and return the `response` of its reply as JSON."""
        asked = operation.request.decode(payload)
        reply = await bus.Bus(self.transport).request(operation, asked, timeout_ms=int(seconds * 1000))
        return operation.result.encode(reply)["response"]

    async def opened(self) -> None:
        failures = self.transport.failures()
        refusal = asyncio.ensure_future(anext(failures))
        try:
            async with asyncio.timeout(OPEN_SECONDS):
                while self.transport.state.value != "open":
                    if refusal.done() and refusal.result().status in (400, 403, 404, 405):
                        raise refusal.result()
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise UnreachableError("the event stream of Semiont (SEMIONT_JOBS_KB) does not open") from None
        finally:
            refusal.cancel()
            await failures.aclose()


class Sessions:
    def __init__(self, settings: Settings, listeners: dict[str, Callable[[JsonObject], object]]) -> None:
        """`listeners` are called, in a thread, with what is broadcast on their channels."""
        self._settings = settings
        self._listeners = listeners
        self._starting = threading.Lock()
        self._pid = 0

    def run(self, model: ModelName, work: Callable[[Session], Awaitable[T]]) -> T:
        """Do something as this model's agent. Raises only our own errors."""
        with self._starting:
            if self._pid != os.getpid():
                self._pid, self._loop = os.getpid(), asyncio.new_event_loop()
                self._sessions: dict[ModelName, asyncio.Task[Session]] = {}
                threading.Thread(target=self._loop.run_forever, name="semiont", daemon=True).start()
        return asyncio.run_coroutine_threadsafe(self._run(model, work), self._loop).result()

    async def _run(self, model: ModelName, work: Callable[[Session], Awaitable[T]]) -> T:
        if model not in self._sessions:
            self._sessions[model] = asyncio.create_task(self._sign_in(model))
        signing_in, is_open = self._sessions[model], False
        try:
            session = await signing_in
            if session.transport.state.value != "open":
                await session.opened()
            is_open = True
            return await work(session)
        except (errors.SemiontError, OutageError) as error:
            # Signing in anew either mends it, or says what is wrong.
            needs_sign_in = not is_open or getattr(error, "code", "") == "unauthorized"
            if needs_sign_in and self._sessions.get(model) is signing_in:
                del self._sessions[model]
                if not signing_in.exception():
                    await signing_in.result().close()
            raise (error if isinstance(error, JobError) else _translated(error, is_open)) from None

    async def _sign_in(self, model: ModelName) -> Session:
        settings = self._settings
        parts = {name: getattr(settings, f"oidc_{name}") for name in ("issuer", "client_id", "client_secret")}
        if missing := [f"SEMIONT_OIDC_{name.upper()}" for name, value in parts.items() if not value]:
            raise SetupError(f"Semiont needs a service account: set {', '.join(missing)}")
        service, address = http.ServiceToken(http.Credential(**parts)), settings.kb
        replies = bus.reply_channels_for(
            operations.JOB_CLAIM, operations.MARK_COMMIT, operations.BROWSE_RESOURCES_REQUESTED
        )
        async with AsyncExitStack() as stack:
            try:
                agent = await stack.enter_async_context(
                    http.AgentToken(address, provider=model.provider, model=model.name, service=service)
                )
            except errors.TransportError as error:
                if error.status == 401 and await _wants_agent_secret(str(address), model, service):
                    raise SetupError(
                        "the Semiont at SEMIONT_JOBS_KB is too old: it signs agents in with a shared secret. "
                        "Upgrade it to 0.7"
                    ) from None
                raise
            transport = http.HttpTransport(
                address,
                token=agent.token,
                refresher=agent.refresh,
                channels=(*replies, *self._listeners),
                timing=http.Timing(reconnect_ms=RECONNECT_MS),
            )
            for channel, listener in self._listeners.items():
                stack.callback(asyncio.create_task(_relay(transport.frames(channel), listener)).cancel)
            await stack.enter_async_context(transport)
            return Session(str(agent.did), transport, stack.pop_all())


async def _wants_agent_secret(address: str, model: ModelName, service: http.ServiceToken) -> bool:
    """Find out whether an older Semiont has refused the sign-in. The SDK drops its words, so ask again."""
    try:
        async with httpx.AsyncClient(timeout=OPEN_SECONDS) as client:
            response = await client.post(
                f"{address.rstrip('/')}/api/tokens/agent",
                json={"provider": model.provider, "model": model.name},
                headers={"Authorization": await service.authorization()},
            )
    except httpx.HTTPError:
        return False
    return "invalid agent secret" in response.text.lower()


async def _relay(frames: Any, listener: Callable[[JsonObject], object]) -> None:
    async for frame in frames:
        while True:
            try:
                await asyncio.to_thread(listener, frame.payload)
                break
            except TransientError:
                await asyncio.sleep(1)
            except JobError as error:
                log.warning("A message on %s was passed over: %s", frame.channel, error)
                break


def _translated(error: errors.SemiontError, is_open: bool) -> JobError:
    """Return our error for the SDK's. Its own words can quote what was sent, so only `detail` has them."""
    code, status, said = error.code, error.status, error.message
    is_down = (
        (status is None and not code.startswith("bus.") and code != "error")
        or status in (408, 429)
        or (status or 0) >= 500
    )
    if isinstance(error, errors.SignInError):
        if is_down:
            return UnreachableError("the issuer in SEMIONT_OIDC_ISSUER does not answer")
        if code == "discovery":
            return SetupError(f"SEMIONT_OIDC_ISSUER is not an OpenID Connect issuer (HTTP {status})")
        return SetupError(
            f"the issuer refused the credentials (HTTP {status}). Check SEMIONT_OIDC_CLIENT_ID and "
            "SEMIONT_OIDC_CLIENT_SECRET"
        )
    if is_down or code in ("bus.closed", "bus.peer-unavailable") or (is_open and status == 401):
        return UnreachableError(f"Semiont (SEMIONT_JOBS_KB) cannot be reached ({code})", detail=said)
    if code == "bus.unauthorized" or (not is_open and status in (401, 403)):
        return SetupError(
            "Semiont refused the credentials: the service account needs the roles semiont-service and "
            "semiont-worker"
        )
    if not is_open or (code == "error" and status in (None, 200)):
        return SetupError("SEMIONT_JOBS_KB is incompatible: it does not answer as a Semiont 0.7 gateway does")
    if code == "bus.timeout":
        return TransientError("Semiont sent no acknowledgement in time")
    if status == 404 or code == "bus.not-found":
        return DeterministicError("Semiont has no such resource", detail=said)
    return (NothingPendingError if code == "bus.none-pending" else RefusedError)(
        f"Semiont refused the request ({code})", detail=said
    )
