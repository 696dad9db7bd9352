"""One installation under test: its settings, and the commands, workers and producers that run in it."""

import functools
import json
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess

from semiont_jobs import tasks
from semiont_jobs.jobs.states import EndedJob
from semiont_jobs.library import Library
from semiont_jobs.private import make_folder, opener
from semiont_jobs.settings import load_settings, variable
from semiont_jobs.transport.app import JobsApp
from semiont_jobs.transport.task import JobTask
from tests import fork_server
from tests.servers import wait_for

BIN = Path(sys.executable).parent


class Site:
    forks = True
    """Whether programs come from the fork server. Off, they show their real start-up and memory."""

    def __init__(self, folder, monkeypatch, empty_library=None):
        self.folder, self._empty_library = folder, empty_library
        self._monkeypatch = monkeypatch
        self._processes = []
        self.configure(
            home=folder / "home", model="ollama:scripted", retry_backoff=0.02, answer_shape="compact"
        )

    def configure(self, **settings):
        """For every process started from now on. None unsets."""
        for name, value in settings.items():
            self._monkeypatch.setenv(variable(name), "" if value is None else str(value))
        vars(self).pop("app", None)

    @functools.cached_property
    def app(self):
        """The tasks, on an app with this site's settings; the package's own app is configured only once."""
        app = JobsApp(load_settings())
        for task in tasks.app.tasks.values():
            if isinstance(task, JobTask):
                options = {
                    "base": JobTask,
                    "bind": True,
                    "name": task.name,
                    "autoretry_for": task.autoretry_for,
                }
                app.task(**options, lazy=False)(task._orig_run.__func__)
        return app

    @property
    def queue(self):
        return self.app.job_queue

    @functools.cached_property
    def library(self):
        settings = load_settings()
        file = settings.home / "library.db"
        # Copying is quicker than migrating. But a program that is running may be making the file.
        if self._empty_library and self.forks and not self._processes and not settings.kb:
            make_folder(settings.home)
            with suppress(FileExistsError), open(file, "xb", opener=opener) as copy:
                copy.write(self._empty_library.read_bytes())
        return Library(settings.library_url)

    def task(self, job_type="reference-annotation"):
        return self.app.tasks[f"semiont_jobs.{job_type}"]

    def job(self, text, types=("Person",), **metadata):
        resource_id = self.library.add(text, name="document")
        return {
            "metadata": {"type": "reference-annotation", **metadata},
            "params": {"resourceId": resource_id, "entityTypes": list(types)},
        }

    def parsing(self, content, name="document", **options):
        resource_id = self.library.add(content, name=name, **options)
        return {"metadata": {"type": "parse-document"}, "params": {"resourceId": resource_id}}

    def ingest(self, content, name="document", **options):
        job = self.run(self.parsing(content, name, **options))
        return job.params["resourceId"]

    def rows(self, query):
        with self.library._database.reading() as connection:
            return connection.exec_driver_sql(query).all()

    def run(self, job):
        """Run a job in this process, retries and all, and return its record."""
        created = self.queue.create(job)
        self.task(created.metadata.type).apply([created.id])
        return self.queue.get(created.id)

    def ended(self, job_id, timeout=60):
        return wait_for(lambda: isinstance(job := self.queue.get(job_id), EndedJob) and job, timeout)

    def annotations(self, job):
        return self.library.annotations(job.params["resourceId"], job=job.id)

    def spans(self, job):
        positions = [annotation["target"]["selector"][0] for annotation in self.annotations(job)]
        return [(position["start"], position["end"]) for position in positions]

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def cli(self, *arguments, status=0):
        return self._finish([BIN / "semiont-jobs", *arguments], status)

    def cli_json(self, *arguments, status=0):
        return json.loads(self.cli(*arguments, "--json", status=status).stdout)

    def celery(self, *arguments, status=0):
        return self._finish([BIN / "celery", "-A", "semiont_jobs", *arguments], status)

    def python(self, program):
        return self._finish([sys.executable, "-c", program], 0).stdout

    def start(self, program, *arguments):
        """A process in the background, whose `output()` is all that it has printed so far."""
        log = self.folder / f"process-{len(self._processes)}.log"
        with log.open("wb") as stream:
            process = self._start([BIN / program, *arguments], stream, stream)
        process.output = log.read_text
        self._processes.append(process)
        return process

    def worker(self, *options):
        name = f"worker{len(self._processes)}@localhost"
        arguments = ["worker", "--loglevel=INFO", "--without-mingle", "--hostname", name, *options]
        worker = self.start("celery", "-A", "semiont_jobs", *arguments)
        wait_for(lambda: f"{name} ready" in worker.output() or worker.poll() is not None)
        assert worker.poll() is None, worker.output()
        return worker

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(process.args, process.output()[-5000:], sep="\n")

    def _start(self, command, stdout, stderr):
        command = [*map(str, command)]
        if command[:2] == [sys.executable, "-c"]:
            # A program that looks at what it has imported needs a new interpreter.
            can_fork = "sys.modules" not in command[2]
        else:
            can_fork = Path(command[0]).name in ("semiont-jobs", "celery")
        start = fork_server.start if self.forks and can_fork else fork_server.start_afresh
        return start(command, self.folder, stdout, stderr)

    def _finish(self, command, status):
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            process = self._start(command, stdout, stderr)
            try:
                process.wait(150)
            finally:
                process.kill()
            stdout.seek(0)
            stderr.seek(0)
            done = CompletedProcess(process.args, process.returncode, stdout.read(), stderr.read())
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done
