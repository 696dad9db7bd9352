"""An upgrade under load: workers and producers of a release and of this checkout share Redis and PostgreSQL.

    python -m benchmarks.upgrade COMMIT

The model is simulated. It fails unless every job has the right annotations.
"""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.rig import installation
from semiont_jobs.testing import ScriptedModel
from tests.servers import PostgreSQL, Redis, wait_for
from tests.texts import diary, perfect, right_spans

JOBS = 60
SUBMIT = """
from semiont_jobs import Library
from semiont_jobs.tasks import reference_annotation
for number in range({first}, {first} + {count}):
    resource = Library().add({text!r} + str(number), name=str(number))
    params = {{"resourceId": resource, "entityTypes": ["Person"]}}
    print(reference_annotation.delay({{"metadata": {metadata!r}, "params": params}}).id)
"""


def slowly(call):
    time.sleep(0.5)
    return perfect(call)


@contextmanager
def released(folder):
    ours, os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"], str(folder)
    yield
    os.environ["PYTHONPATH"] = ours


def main(commit):
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(slowly))
        site = stack.enter_context(installation(model, max_concurrency=64))
        stack.callback((redis := Redis(site.folder).start()).kill)
        stack.callback((postgresql := PostgreSQL().start()).remove)
        site.configure(broker_url=redis.url, kb=postgresql.new_database())
        (old := site.folder / "release").mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        ids, text = [], diary(3)

        def submit(count, **metadata):
            ids.extend(
                site.python(SUBMIT.format(first=len(ids), count=count, text=text, metadata=metadata)).split()
            )

        def progress(count):
            done = site.queue.stats()["complete"]
            wait_for(lambda: site.queue.stats()["complete"] >= min(done + count, len(ids)), 300, 0.1)

        with released(old):
            assert str(old) in site.python("import semiont_jobs; print(semiont_jobs.__file__)")
            site.cli("migrate")
            submit(3 * JOBS)
            workers = {
                "old, stopped": site.worker("--concurrency=1"),
                "old, killed": site.worker("--concurrency=1"),
            }
        workers["new, early"] = site.worker("--concurrency=1")
        progress(10)
        site.cli("migrate")
        submit(JOBS, tenant="new")
        progress(30)
        with released(old):
            workers["old, restarted"] = site.worker("--concurrency=1")
        progress(30)
        workers["old, stopped"].terminate()
        workers["old, killed"].kill()
        workers["new"] = site.worker()
        progress(30)
        workers["old, restarted"].terminate()

        jobs = [site.ended(job_id, 300) for job_id in ids]
        print(Counter(job.status for job in jobs), f"{len(model.calls)} calls for {len(jobs)} jobs")
        print({name: worker.output().count("succeeded") for name, worker in workers.items()})
        assert all(job.status == "complete" and site.spans(job) == right_spans(text) for job in jobs)
        assert [one.mentions for one in site.library.entities.all("default")] == [3 * len(ids)] * 2


if __name__ == "__main__":
    main(sys.argv[1])
