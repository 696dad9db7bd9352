"""Running a parser in a process of its own, so that one that hangs or crashes takes down only its document.

Run as a module, this is that process. It serves one request after another, and ends with its parent's pipe.
"""

import importlib
import os
import pickle
import queue
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from semiont_jobs.errors import DeclinedError, InputError, TransientError

MAX_SECONDS = 300
MAX_MEMORY_BYTES = 4 * 2**30

_idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()


def isolated(function: str, *arguments: object, seconds: int = MAX_SECONDS) -> Any:
    """Call `module:name`. Whatever else goes wrong in it is put down to the document."""
    parser = _parser()
    assert parser.stdin
    assert parser.stdout
    try:
        pickle.dump((function, arguments, seconds), parser.stdin)
        parser.stdin.flush()
        kind, value = pickle.load(parser.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        with suppress(OSError), parser:
            pass
        raise _death(-parser.wait(), seconds) from None
    _idle.put(parser)
    if kind == "declined":
        raise DeclinedError(*value)
    if kind == "refused":
        raise InputError(value)
    return value


def _parser() -> subprocess.Popen[bytes]:
    with suppress(queue.Empty):
        while (parser := _idle.get_nowait()).poll() is not None:
            pass
        return parser
    # In a session of its own, since a signal meant for the worker would pass for a damaged document.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
    )


def _death(by: int, seconds: int) -> Exception:
    if by == signal.SIGALRM:
        return DeclinedError("too-large", f"it could not be read in {seconds} s")
    if by in (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGTRAP, signal.SIGFPE):
        return DeclinedError("corrupt", "it crashed the parser")
    return TransientError("the parser's process was stopped from outside")


def _forget() -> None:
    global _idle
    _idle = queue.SimpleQueue()


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with suppress(EOFError):
        while True:
            function, arguments, seconds = pickle.load(sys.stdin.buffer)
            module, _, name = function.partition(":")
            parse = getattr(importlib.import_module(module), name)
            signal.alarm(seconds)
            answer: tuple[str, object]
            try:
                answer = "value", parse(*arguments)
            except DeclinedError as error:
                answer = "declined", (error.reason, str(error))
            except InputError as error:
                answer = "refused", str(error)
            except MemoryError:
                answer = "declined", ("too-large", "reading it takes too much memory")
            except Exception as error:
                answer = "declined", ("corrupt", f"it is damaged ({type(error).__name__})")
            signal.alarm(0)
            pickle.dump(answer, answers)
            answers.flush()


os.register_at_fork(after_in_child=_forget)

if __name__ == "__main__":
    _serve()
