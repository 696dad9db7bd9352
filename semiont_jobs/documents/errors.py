"""A database's failures, in words that are safe to log."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from semiont_jobs.errors import InputError, JobError, OutageError, TransientError, UnknownError


class SchemaError(OutageError, InputError):
    """The database is of another release, as it is for a while in a deploy."""


class LibraryUnavailableError(OutageError, TransientError):
    """The database is unreachable, locked past its timeout, or full."""


_LOCKED = "is locked by another writer. Try again once that has finished."
_FULL = "is full. Free some disk space."
_READ_ONLY = "is read-only. Check its permissions."
_UNOPENED = "cannot be opened. Check SEMIONT_JOBS_KB and SEMIONT_JOBS_HOME, and the folder's permissions."
_UNREACHABLE = "cannot be reached. Check that the server runs, and the address and login in SEMIONT_JOBS_KB."

# By SQLite's primary result code, or PostgreSQL's SQLSTATE.
_REASONS = {
    "SQLITE_BUSY": _LOCKED,
    "SQLITE_LOCKED": _LOCKED,
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR": "cannot be read or written. Check the disk and its free space.",
    "SQLITE_READONLY": _READ_ONLY,
    "SQLITE_CANTOPEN": _UNOPENED,
    "SQLITE_CORRUPT": "is damaged. Restore it from a backup.",
    "55P03": _LOCKED,
    "53100": _FULL,
    "25006": "is read-only. Name the primary in SEMIONT_JOBS_KB, or turn default_transaction_read_only off.",
    "42501": "denies access to this role. Grant it the right to create and write tables.",
}


def error_code(error: BaseException | None) -> str:
    name = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
    return "_".join(name.split("_")[:2])


@contextmanager
def translated(url: sa.URL) -> Iterator[None]:
    """Raise an error of ours for any failure of the database within the block."""
    try:
        yield
    except (sa.exc.SQLAlchemyError, OSError) as error:
        raise _translate(error, url) from None


def _translate(error: sa.exc.SQLAlchemyError | OSError, url: sa.URL) -> JobError:
    """Make our error for a database's. The driver's words can quote a row, so only `detail` has them."""
    is_sqlite = url.get_backend_name() == "sqlite"
    library = f"the library at {url.database}" if is_sqlite else "the PostgreSQL library"
    cause = getattr(error, "orig", None) or error
    code = error_code(cause)
    if code == "SQLITE_NOTADB":
        return InputError(f"{library} is not a SQLite database. Set SEMIONT_JOBS_KB to another file.")
    if code in _REASONS:
        reason = _REASONS[code]
    elif isinstance(error, sa.exc.TimeoutError):
        reason = "has no free connection. Try again."
    elif isinstance(error, OSError) or (
        not is_sqlite and isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
    ):
        reason = _UNOPENED if is_sqlite else _UNREACHABLE
    else:
        return UnknownError(f"{library} refused a statement ({type(cause).__name__})", detail=str(cause))
    return LibraryUnavailableError(f"{library} {reason}", detail=str(cause))
