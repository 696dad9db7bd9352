"""Naming this process, and telling whether another has died."""

import functools
import hashlib
import os
import socket
from contextlib import suppress
from pathlib import Path

from semiont_jobs.wire import WireModel


class Holder(WireModel):
    """The process that runs an attempt."""

    host: str
    pid: int
    pid_space: str
    """Equal for two processes only if each can see the other's pid."""

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"


def this_process() -> Holder:
    return Holder(host=socket.gethostname(), pid=os.getpid(), pid_space=_pid_space())


def has_died(holder: Holder) -> bool:
    """Return whether we can see that the process is dead, so that its lease need not be waited out."""
    if holder.pid_space != _pid_space():
        return False
    try:
        os.kill(holder.pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@functools.cache
def _pid_space() -> str:
    # Containers can share a host name and yet not see each other's processes. macOS has no /proc.
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks += [
            Path("/proc/sys/kernel/random/boot_id").read_text(),
            str(Path("/proc/self/ns/pid").readlink()),
        ]
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]
