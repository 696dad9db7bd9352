import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semiont_jobs.checkpoint import Checkpoint, PieceAnswer, Tally
from semiont_jobs.jobs.transitions import backoff

TYPED_PROGRAM = """
from semiont_jobs.jobs.states import Job

def show(job: Job) -> None:
    if job.status == "complete":
        print(job.result)
    if job.status == "running":
        print(job.result)
"""


def test_mypy_rejects_a_result_on_a_running_job(tmp_path):
    (program := tmp_path / "program.py").write_text(TYPED_PROGRAM)
    # With the project's own options, mypy reuses the cache that linting has filled.
    command = [sys.executable, "-m", "mypy", program]
    checked = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    # From its cache, mypy names the folder of an earlier run.
    errors = [line.rpartition("/")[2] for line in checked.stdout.splitlines() if ": error:" in line]
    assert errors == ['program.py:8: error: "RunningJob" has no attribute "result"  [attr-defined]']


@pytest.mark.parametrize(
    ("retry_count", "chance", "seconds"), [(0, 0, 1), (0, 1, 2), (1, 1, 4), (3, 0.5, 12), (1000, 1, 300)]
)
def test_backoff_doubles_with_jitter_up_to_a_cap(retry_count, chance, seconds):
    assert backoff(retry_count, 2, chance) == seconds


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(1, 12))))
def test_the_gaps_are_exactly_what_no_answer_has_finished(ranges):
    checkpoint, left = Checkpoint().begin("x" * 30, []), set(range(30))
    for start, length in ranges:
        answer = PieceAnswer(
            start=start, end=min(30, start + length), model="m", marks=(), tallies={"A": Tally()}
        )
        checkpoint = checkpoint.save(answer).finish(answer)
        left -= set(range(answer.start, answer.end))
    assert [at for gap in checkpoint.gaps("A") for at in range(*gap)] == sorted(left)
    assert checkpoint.completed_units == (() if left else ("A",))
    assert checkpoint.saved == ()
