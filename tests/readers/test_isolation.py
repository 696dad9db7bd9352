import contextvars
import subprocess
import sys

import psutil
import pytest

from semiont_jobs.errors import UnknownError
from semiont_jobs.readers.isolation import isolated, isolated_each
from semiont_jobs.readers.monitor import MONITOR, Monitor, ReadCancelledError
from tests.servers import wait_for


def sleepers(process):
    return [one for one in process.children(recursive=True) if one.name() == "sleep"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_parser_and_the_program_that_it_runs_end_when_their_parent_is_killed():
    code = "from semiont_jobs.readers.isolation import isolated; isolated('subprocess:call', ['sleep', '99'])"
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        wait_for(lambda: sleepers(psutil.Process(parent.pid)))
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    wait_for(lambda: all(map(has_ended, family)))


def test_a_cancelled_read_ends_its_parser():
    running = []

    def is_cancelled():
        running.extend(sleepers(psutil.Process()))
        return bool(running)

    context = contextvars.copy_context()
    context.run(MONITOR.set, Monitor(is_cancelled=is_cancelled))
    with pytest.raises(ReadCancelledError):
        context.run(isolated, "subprocess:call", ["sleep", "99"])
    wait_for(lambda: all(map(has_ended, running)))


def test_a_bug_is_an_internal_error_and_its_log_quotes_no_document(caplog):
    with pytest.raises(UnknownError, match="internal error in the parser: unexpected ValueError") as raised:
        isolated("builtins:int", "Marta Lindqvist")
    assert "internal error in builtins:int" in caplog.text
    assert "Marta" not in caplog.text + str(raised.value)
    assert isolated("builtins:int", "7") == 7


def test_values_that_were_not_taken_do_not_reach_the_next_caller():
    values = isolated_each("itertools:count")
    assert [next(values), next(values)] == [0, 1]
    values.close()
    assert [*isolated_each("builtins:range", 2)] == [0, 1]
