"""A forked program behaves as the installed one does."""

import os
import signal

import pytest

from tests.servers import wait_for
from tests.texts import diary, right_spans


@pytest.fixture(params=["forked", "installed"])
def either(request, site):
    site.forks = request.param == "forked"
    return site


def test_a_program_has_its_own_environment_folder_and_session(either, monkeypatch):
    either.python("pass")
    monkeypatch.setenv("GREETING", "hello")
    either.file("nearby.py", "import os")
    program = "from nearby import os; print(os.getenv('GREETING'), os.getsid(0) == os.getpid(), os.getcwd())"
    assert either.python(program) == f"hello True {os.path.realpath(either.folder)}\n"


def test_a_program_ends_as_an_interpreter_does(either):
    assert either.python("import atexit; atexit.register(print, 'last'); print('first')") == "first\nlast\n"
    refused = either.cli("no-such-command", status=2)
    assert (refused.stdout, "no-such-command" in refused.stderr) == ("", True)


def test_a_worker_runs_a_job_and_dies_of_its_signal(either):
    worker = either.worker()
    job = either.ended(either.task().delay(either.job(text := diary(2))).id)
    assert either.spans(job) == right_spans(text)
    worker.kill()
    assert wait_for(worker.poll) == -signal.SIGKILL
