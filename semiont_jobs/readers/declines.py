"""The errors with which readers decline a document."""

from collections.abc import Iterator
from contextlib import contextmanager

from semiont_jobs.errors import DeclinedError, JobError


def damaged(how: str) -> DeclinedError:
    return DeclinedError("corrupt", f"it is damaged: {how}")


def encrypted(way_out: str = "") -> DeclinedError:
    return DeclinedError("encrypted", f"it is encrypted{way_out}")


def locked(password: str | None) -> DeclinedError:
    """The error for an encrypted file that --password could open."""
    way_out = "the --password that was given does not open it" if password else "needs --password"
    return encrypted(f", and {way_out}")


def too_large(message: str) -> DeclinedError:
    return DeclinedError("too-large", message)


def over_limit(limit: str) -> DeclinedError:
    return too_large(f"it is over the limit of {limit}")


@contextmanager
def declined_as_corrupt(
    message: str = "it is damaged or cut short", errors: tuple[type[Exception], ...] = (Exception,)
) -> Iterator[None]:
    """Decline the document if a library raises one of these. Most answer damage with errors of any class."""
    try:
        yield
    except (DeclinedError, JobError, MemoryError, ImportError):
        raise
    except errors:
        raise DeclinedError("corrupt", message) from None
