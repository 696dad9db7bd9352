"""Failure classes, which decide whether a job is tried again."""

import traceback
from pathlib import Path
from typing import ClassVar, Literal, get_args

FailureClass = Literal["transient", "unknown", "deterministic", "withheld"]
DeclineReason = Literal["empty", "encrypted", "corrupt", "no-text-layer", "too-large"]
FullReason = Literal["tenant", "total", "store"]
WaitCode = Literal["retry", "cap-held", "copy", "paused", "probe"]
"""The waits that code tells apart: for a retry, a cap that batches hold or a copy's job, and two pauses."""

MAX_DETAIL_CHARACTERS = 500


class JobError(Exception):
    """A failure of a known class.

    The message is in our own words and may reach logs and Flower. `detail` is what a provider or a
    library said. It can quote the document, so only the job record keeps it.
    """

    failure_class: ClassVar[FailureClass] = "unknown"
    detail = ""

    def __init__(self, message: str, *, detail: str = "") -> None:
        super().__init__(str(message).encode(errors="backslashreplace").decode())
        printable = detail[:MAX_DETAIL_CHARACTERS].encode(errors="replace").decode()
        self.detail = " ".join(printable.split())

    @property
    def explanation(self) -> str:
        return f"{self} ({self.detail})" if self.detail else str(self)


class TransientError(JobError):
    """Likely to pass: a timeout, a 5xx, a knowledge base that is down."""

    failure_class = "transient"


class StoreUnavailableError(TransientError):
    """The store cannot be reached or written to."""


class QueueFullError(TransientError):
    """There is no room for another job for now. Nothing was recorded."""

    def __init__(self, message: str, reason: FullReason = "store", *, detail: str = "") -> None:
        super().__init__(message, detail=detail)
        self.reason = reason


class UnknownError(JobError):
    """Not recognised, and therefore worth another attempt."""

    failure_class = "unknown"


class DeterministicError(JobError):
    """Would happen again, so a retry would only cost money."""

    failure_class = "deterministic"


class WithheldError(JobError):
    """The model refused, or the provider's content filter stopped the answer."""

    failure_class = "withheld"


class InputError(DeterministicError, ValueError):
    """A wrong file, job or setting. The message names the cause and the way out."""


class NotFoundError(InputError):
    """An id or a name that stands for nothing, or for nothing that the caller may see."""


class ForbiddenError(InputError):
    """What a token does not allow."""


class SkippedError(DeterministicError):
    """The resource is quarantined or rejected. Its job ends as skipped."""


class OutageError(JobError):
    """The knowledge base cannot be used for now. Jobs wait for it, and spend no attempt."""


class DeclinedError(Exception):
    """A document with no text to work on. Its job completes, with the reason as its result."""

    def __init__(self, reason: DeclineReason, message: str, *, cause: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.cause = cause
        """It goes in the job's result, where the reason does not say what to do. It quotes no document."""


class WaitError(Exception):
    """No failure: the job goes back to pending for a while, and spends no attempt."""

    def __init__(self, reason: str, seconds: float, code: WaitCode | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.seconds = seconds
        self.code = code


RETRYABLE = (TransientError, UnknownError)
_CLASSES = (TransientError, UnknownError, DeterministicError, WithheldError)


def classify(error: BaseException) -> JobError:
    """Return the error as one of the four classes, whatever a user's code has raised."""
    if isinstance(error, _CLASSES):
        return error
    if isinstance(error, JobError):
        is_known = error.failure_class in get_args(FailureClass)
        return error_of(error.failure_class if is_known else "unknown", str(error), detail=error.detail)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return UnknownError(f"unexpected {type(error).__name__}{place}", detail=str(error))


def error_of(failure_class: FailureClass, message: str, *, detail: str = "") -> JobError:
    return next(error for error in _CLASSES if error.failure_class == failure_class)(message, detail=detail)
