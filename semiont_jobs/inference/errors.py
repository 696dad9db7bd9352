"""How a model call fails, in terms that are the same for every provider."""

from semiont_jobs.errors import DeterministicError, JobError, TransientError


class CallError(JobError):
    cut_off = False
    """Whether the model may have begun to answer, in which case the call is billed but reports no usage."""


class UnavailableError(CallError, TransientError):
    """A 5xx or a 408, no connection, a dropped one, or a stream that ended without a stop reason."""


class ThrottledError(CallError, TransientError):
    """A rate limit or an overload: the provider asks us to slow down."""

    def __init__(self, message: str, *, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(message, detail=detail)
        self.retry_after = retry_after


class QuotaError(CallError, TransientError):
    """The account's quota or credit is used up."""


class RejectedError(CallError, DeterministicError):
    """A 4xx that no narrower class describes."""


class UnauthorizedError(RejectedError):
    """A 401 or a 403."""


class PromptTooLongError(RejectedError):
    """The prompt does not fit the model's window."""


class InferenceTimeoutError(CallError, TransientError):
    """The call ran out of time, and its socket was closed."""

    cut_off = True


class DeferredError(Exception):
    """No failure: the call goes in a batch, and a later attempt that asks again gets its answer."""


class StoppedError(Exception):
    """The call was not sent, because the attempt is ending."""


def may_be_billed(error: BaseException) -> bool:
    """Whether a call that ended so may have reached the model, as when it was cut off or cancelled."""
    return error.cut_off if isinstance(error, CallError) else not isinstance(error, JobError)
