"""Running a parser in a process of its own, so that one that hangs or crashes takes down only its document.

Run as a module, this is that process. It serves one request after another. It ends with its parent, and so
do the programs that it has started.
"""

import importlib
import logging
import os
import queue
import resource
import signal
import subprocess
import sys
import traceback
from collections.abc import Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any
from weakref import WeakSet

from semiont_jobs.errors import DeclinedError, InputError, JobError, TransientError, UnknownError, classify
from semiont_jobs.readers.monitor import MONITOR, ReadCancelledError

MAX_SECONDS = 300
MAX_MEMORY_BYTES = 4 * 2**30
POLL_SECONDS = 0.1
CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGTRAP, signal.SIGFPE)

log = logging.getLogger(__name__)


class _Parser:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        path = os.pathsep.join(filter(None, sys.path))
        with theirs:
            # In a session of its own, since a signal meant for the worker would pass for a damaged document.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
            )
        _started.add(self)

    def answer(self) -> Any:
        """Wait for the next answer, as its kind and its value."""
        while not MONITOR.get().is_cancelled():
            if self.connection.poll(POLL_SECONDS):
                return self.connection.recv()
        raise ReadCancelledError

    def release(self) -> None:
        assert self.process.stdin
        self.connection.close()
        self.process.stdin.close()

    def end(self) -> int:
        """End it and whatever it has started. Returns the signal that it died by."""
        if self.process.returncode is None:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.release()
        return -self.process.wait()


_idle: queue.SimpleQueue[_Parser] = queue.SimpleQueue()
_started: WeakSet[_Parser] = WeakSet()


def isolated(function: str, *arguments: object, seconds: int = MAX_SECONDS) -> Any:
    """Call `module:name`. A crash or a hang is put down to the document, an unexpected exception to us."""
    [value] = _call(function, arguments, seconds, each=False)
    return value


def isolated_each(
    function: str, *arguments: object, seconds: int = MAX_SECONDS
) -> Generator[Any, None, None]:
    """Like `isolated`, but yield each value of a generator function. Each may take so many seconds."""
    return _call(function, arguments, seconds, each=True)


def _call(
    function: str, arguments: tuple[object, ...], seconds: int, *, each: bool
) -> Generator[Any, None, None]:
    parser = _parser()
    try:
        parser.connection.send((function, arguments, seconds, each))
        kind, value = parser.answer()
        while kind == "value":
            yield value
            kind, value = parser.answer()
    except (EOFError, OSError):
        raise _death(parser.end(), seconds) from None
    except BaseException:
        parser.end()
        raise
    _idle.put(parser)
    if kind == "declined":
        reason, message, cause = value
        raise DeclinedError(reason, message, cause=cause)
    if kind == "failed":
        raise value
    if kind == "bug":
        error, frames = value
        log.error("internal error in %s: %s (%s)", function, error, frames)
        raise UnknownError(f"internal error in the parser: {error}", detail=error.detail)


def _parser() -> _Parser:
    with suppress(queue.Empty):
        while (parser := _idle.get_nowait()).process.poll() is not None:
            parser.end()
        return parser
    return _Parser()


def _death(by: int, seconds: int) -> Exception:
    if by == signal.SIGALRM:
        return DeclinedError("too-large", f"reading it takes longer than the limit of {seconds} s")
    if by in CRASHES:
        return DeclinedError("corrupt", "it crashed the parser")
    return TransientError("the parser's process was stopped from outside")


def _forget() -> None:
    """Close a forked child's copies of the pipes, which would keep parsers alive after their parent ends."""
    global _idle
    for parser in _started:
        parser.release()
    _started.clear()
    _idle = queue.SimpleQueue()


def _serve(connection: Connection) -> None:
    # Standard input closes when the parent ends, even by SIGKILL. A thread could not watch it, since a
    # parser's C code may hold the interpreter's lock.
    subprocess.Popen(["/bin/sh", "-c", "read line; kill -s KILL 0"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with suppress(EOFError):
        while True:
            for answer in _answers(*connection.recv()):
                signal.alarm(0)
                connection.send(answer)


def _answers(
    function: str, arguments: tuple[object, ...], seconds: int, each: bool
) -> Iterator[tuple[str, object]]:
    try:
        module, _, name = function.partition(":")
        parse = getattr(importlib.import_module(module), name)
        signal.alarm(seconds)
        for value in parse(*arguments) if each else [parse(*arguments)]:
            yield "value", value
            signal.alarm(seconds)
    except DeclinedError as error:
        yield "declined", (error.reason, str(error), error.cause)
    except InputError as error:
        yield "failed", InputError(str(error), detail=error.detail)
    except JobError as error:
        yield "failed", error
    except MemoryError:
        limit = f"reading it takes more than the limit of {MAX_MEMORY_BYTES // 2**30} GB of memory"
        yield "declined", ("too-large", limit, None)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-8:]
        trail = " > ".join(f"{Path(one.filename).name}:{one.lineno}" for one in frames)
        yield "bug", (classify(error), trail)
    else:
        yield "end", None


os.register_at_fork(after_in_child=_forget)

if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
