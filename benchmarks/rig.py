"""A throwaway installation, with the tests' own means of starting servers and workers."""

import contextlib
import io
import os
import re
import tempfile
import time
from pathlib import Path

import pytest

from tests.conftest import OUTSIDE_SETTINGS
from tests.site import Site


@contextlib.contextmanager
def installation(model=None, /, *, forks=False, **settings):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as environment:
        for name in [name for name in os.environ if name.startswith(OUTSIDE_SETTINGS)]:
            environment.delenv(name)
        for name, value in (model.environ if model else {}).items():
            environment.setenv(name, value)
        # Or each process would compile its libraries afresh, which would count as its time and memory.
        environment.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        environment.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        site = Site(Path(folder), environment)
        site.forks = forks
        # The benchmarks that pay for count calls say so.
        site.configure(**{"verify_yield": False} | settings)
        try:
            yield site
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                site.close()


def peak_so_far(process):
    """In megabytes, on Linux. The figure that `wait4` gives would include the parent's memory."""
    status = Path(f"/proc/{process.pid}/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return int(found[1]) / 1024 if found else 0


def processor_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process):
    """Wait for the process, and return its exit status and its peak memory."""
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(OSError):
            peak = max(peak, peak_so_far(process))
        time.sleep(0.02)
    return process.returncode, peak
