"""A throwaway installation, with the tests' own means of starting servers and workers."""

import contextlib
import io
import os
import tempfile
from pathlib import Path

import pytest

from tests.conftest import OUTSIDE_SETTINGS
from tests.site import Site


@contextlib.contextmanager
def installation(model=None, **settings):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as environment:
        for name in [name for name in os.environ if name.startswith(OUTSIDE_SETTINGS)]:
            environment.delenv(name)
        for name, value in (model.environ if model else {}).items():
            environment.setenv(name, value)
        environment.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        site = Site(Path(folder), environment)
        site.configure(**settings)
        try:
            yield site
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                site.close()


def peak_megabytes(process):
    """Wait for the process, and return its exit status and its peak memory."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, usage.ru_maxrss / (2**20 if os.uname().sysname == "Darwin" else 2**10)
