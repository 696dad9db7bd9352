"""From a provider's error to ours. The codes and phrases are those of the providers' own references."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from semiont_jobs.errors import JobError, WithheldError
from semiont_jobs.inference.errors import (
    CallError,
    PromptTooLongError,
    QuotaError,
    RejectedError,
    ThrottledError,
    UnauthorizedError,
    UnavailableError,
)
from semiont_jobs.inference.registry import api_key
from semiont_jobs.model_name import ModelName

MID_STREAM = 200

_QUOTA = re.compile(
    r"insufficient_quota|billing_error|billing_not_active|credit.balance|(spend|usage)_limit|usage limits"
    r"|blocked_api_access|all available credits|spending.(limit|cap)|(key|budget) limit exceeded"
    r"|credits are depleted",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too long|request.too.large|maximum context", re.I
)
_FILTERED = re.compile(r"content.(filter|policy)|was flagged|requires moderation", re.I)
_BAD_KEY = re.compile(r"API.key.(not valid|invalid)|pass a valid API key", re.I)
_UNSAID = ("request_id", "input", "failed_generation", "flagged_input")
"""Fields of an error that are left out. All but the first can hold a document's text."""
_BUSY = re.compile(r"overloaded|rate.limit|slow.down|server busy|throttl", re.I)
_SECRET = r"sk-[\w*-]{8,}|\b(eyJ|ya29\.)[\w.-]{20,}|(?<=x-amz-security-token:)\S+"
"""A key as OpenAI shows it, and the tokens that the clouds' SDKs fetch for themselves."""


def error_for(
    model: ModelName, status: int, body: object, headers: Mapping[str, str] | None = None
) -> JobError:
    """Our error for the one that a provider sent as `body`. Inside a stream, its status is `MID_STREAM`."""
    key, words = api_key(model), _words(body)
    # The configured key may be any word, for a server that needs none.
    words = words.replace(model.key, "[key]") if model.key else words
    said = re.sub(rf"(?<![\w-]){re.escape(key)}(?![\w-])|{_SECRET}" if key else _SECRET, "[key]", words)
    where = "in mid-answer" if status == MID_STREAM else f"HTTP {status}"
    error: CallError
    if status == 402 or (status in (MID_STREAM, 400, 403, 429) and _QUOTA.search(said)):
        error = QuotaError(f"the quota or credit at {model.provider} is used up", detail=said)
    elif status in (MID_STREAM, 400, 403) and (_FILTERED.search(said) or "'flagged_input':" in str(body)):
        return WithheldError(f"the content filter of {model} stopped the call", detail=said)
    elif status == 413 or (status in (MID_STREAM, 400, 422, 429, 500) and _TOO_LONG.search(said)):
        error = PromptTooLongError(f"{model} refused the prompt as too long", detail=said)
    elif status in (429, 529) or (status in (MID_STREAM, 503) and _BUSY.search(said)):
        wait = retry_after(headers or {})
        error = ThrottledError(f"{model} is throttled or overloaded ({where})", detail=said, retry_after=wait)
    elif status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        error = UnauthorizedError(f"{model} refused the key ({where})", detail=said)
    elif status == 404:
        error = RejectedError(f"unknown model: the server of {model} does not have it ({where})", detail=said)
    elif 400 <= status < 500 and status != 408:
        error = RejectedError(f"{model} rejected the call ({where})", detail=said)
    else:
        error = UnavailableError(f"{model} failed ({where})", detail=said)
    error.cut_off = status == MID_STREAM
    return error


@contextmanager
def not_found_as(error: JobError) -> Iterator[None]:
    """Raise `error` for a missing route. Use it inside `translating`, which would blame the model."""
    try:
        yield
    except Exception as cause:
        if getattr(cause, "status_code", None) in (404, 405, 501):
            raise error from None
        raise


@contextmanager
def signing_in(model: ModelName, failure: type[JobError] = UnauthorizedError) -> Iterator[None]:
    """Replace the errors of a cloud's library of credentials, whose words can quote a secret."""
    try:
        yield
    except Exception as error:
        if isinstance(error, JobError) or not model.cloud:
            raise
        kind = UnavailableError if getattr(error, "retryable", False) else failure
        raise kind(f"cannot sign in for {model} ({type(error).__name__}). {model.cloud.sign_in}") from None


def no_batches(model: ModelName) -> RejectedError:
    return RejectedError(f"the server of {model} has no batch interface. Leave --batch out")


def connection_error(model: ModelName, cause: BaseException) -> UnavailableError:
    """Our error for a network failure. An SDK uses httpx or its fork httpx2, so it is told by name."""
    kind = type(cause.__cause__ if type(cause).__name__.startswith("API") else cause).__name__
    if kind in ("ConnectError", "ConnectTimeout", "UnsupportedProtocol", "InvalidURL", "ProxyError"):
        return UnavailableError(f"cannot connect to the server of {model} ({kind})")
    return broken_stream(model, f"the connection was dropped: {kind}")


def broken_stream(model: ModelName, how: str) -> UnavailableError:
    error = UnavailableError(f"the answer of {model} broke off ({how})")
    error.cut_off = True
    return error


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    with suppress(ValueError, TypeError):
        return max(
            0, (parsedate_to_datetime(headers.get("retry-after", "")) - datetime.now(UTC)).total_seconds()
        )
    return None


def _words(body: object) -> str:
    if isinstance(body, dict):
        parts = (_words(value) for name, value in body.items() if name not in _UNSAID)
        return " ".join(part for part in parts if part and part != "error")
    if isinstance(body, list):
        return " ".join(filter(None, map(_words, body[:20])))
    return body[:2000] if isinstance(body, str) else ""
