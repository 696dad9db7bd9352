"""Starts Python programs by forking a process that has already imported their libraries.

Importing takes seconds, and the tests start hundreds of programs. Each is still a process of its own,
with its own environment, folder, session, signals, output and exit status.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import types
from contextlib import suppress

# A module that reads the environment or starts a thread when it is imported does not belong here.
PRELOADED = """
    alembic.command alembic.config alembic.migration anthropic.resources.messages anyio._backends._asyncio
    celery.apps.worker celery.backends.redis celery.bin.celery celery.concurrency.thread
    celery.worker.components celery.worker.consumer genai_prices.data httpcore httpcore2 jinja2
    kombu.transport.pyamqp kombu.transport.redis numpy openai.resources.chat openai.resources.embeddings
    psycopg rich.progress rich.table sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite
    uvicorn.lifespan.on uvicorn.loops.auto semiont_jobs.library semiont_jobs.tasks
"""
PRELOADED_PACKAGES = "batches cli entities exports inference jobs money reviews search server workflows"
OUTSIDE_SETTINGS = ("SEMIONT_", "CELERY_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "OTEL_")
OUTSIDE_SETTINGS += ("AZURE_", "AWS_", "GOOGLE_", "CLOUD_ML_")
WORKER = "semiont_jobs.transport.child_worker"
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")

_lock = threading.Lock()
_first_environ = {name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE_SETTINGS)}


def start(command, cwd, stdout, stderr):
    """Run `[script, *arguments]` or `[python, "-c", program]`, with its output in two open files."""
    with _lock:
        server = _server()
    if _start_settings(os.environ) != _start_settings(_first_environ):
        return start_afresh(command, cwd, stdout, stderr)
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        return _ask(server, command, cwd, [nothing.fileno(), stdout.fileno(), stderr.fileno()])


def _ask(server, command, cwd, streams):
    ours, theirs = socket.socketpair()
    with theirs:
        # `serve` is given the way here too, for its worker.
        way = [server.fileno()] if "serve" in command else []
        socket.send_fds(server, [b"."], [theirs.fileno(), *streams, *way])
    ours.sendall(json.dumps([command, str(cwd), dict(os.environ)]).encode() + b"\n")
    return Process(command, ours)


def start_afresh(command, cwd, stdout, stderr):
    # A shell that runs the tests in the background has them ignore Ctrl-C, and a child would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(command, cwd=cwd, stdout=stdout, stderr=stderr, start_new_session=True)


class Process:
    """What tests use of `subprocess.Popen`."""

    def __init__(self, args, channel):
        self.args, self.returncode = args, None
        self._ended = threading.Event()
        lines = channel.makefile()
        channel.close()
        self.pid = int(lines.readline())
        threading.Thread(target=self._await_status, args=[lines], daemon=True).start()

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        if not self._ended.wait(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _await_status(self, lines):
        with lines:
            self.returncode = int(lines.readline())
        self._ended.set()


def _start_settings(environ):
    """The variables that only a new interpreter would obey."""
    names = [name for name in environ if name.startswith(READ_AT_START) and name != "PYTHONPATH"]
    return {name: environ[name] for name in names}


@functools.cache
def _server():
    """It ends when its socket closes, so it cannot outlive this process."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=_first_environ | {"OPENBLAS_NUM_THREADS": "1"},
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
    atexit.register(lambda: (ours.shutdown(socket.SHUT_RDWR), process.wait()))
    return ours


def _serve():
    """Returns only in a new process, with that process's request."""
    gc.disable()
    _preload()
    # The collector would otherwise visit, and so copy, every inherited page.
    gc.freeze()
    gc.enable()
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 5)[1]:
        if os.fork() == 0:
            requests.close()
            return _fork_and_report(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _preload():
    """Do once what every program would: import, build the models, and load what a migration needs."""
    for name in PRELOADED.split():
        importlib.import_module(name)
    for name in PRELOADED_PACKAGES.split():
        package = importlib.import_module(f"semiont_jobs.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__") and "migrations" not in module.name:
                importlib.import_module(module.name)

    from semiont_jobs.library import Library
    from semiont_jobs.settings import Settings
    from semiont_jobs.wire import WireModel

    models = [Settings, WireModel]
    for model in models:
        model.model_rebuild(raise_errors=False)
        models += model.__subclasses__()
    with tempfile.TemporaryDirectory() as folder:
        library = Library(f"sqlite:///{folder}/library.db")
        library.ping()
        library.close()


def _fork_and_report(channel, stdin, stdout, stderr, server=None):
    """The parent stays behind, to send the child's exit status."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with open(channel, closefd=False) as lines:
        request = json.loads(lines.readline())
    if pid := os.fork():
        with suppress(OSError):
            os.write(channel, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.dup2(stdin, 0)
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    os.write(channel, b"%d\n" % os.getpid())
    for descriptor in (channel, stdin, stdout, stderr):
        os.close(descriptor)
    if server:
        _fork_the_worker_too(socket.socket(fileno=server))
    return request


def _fork_the_worker_too(server):
    """Have this process's `Popen` get the worker of `serve` from the server. It is then no child of it."""

    class Popen(subprocess.Popen):
        def __new__(cls, command, *_, stdin=None, **__):
            if WORKER in command:
                program = f"import sys, {WORKER} as worker; del sys.path[0]; worker._work()"
                return _ask(server, [sys.executable, "-c", program], os.getcwd(), [stdin, 1, 2])  # noqa: PTH109
            return super().__new__(cls)

    subprocess.Popen = Popen


def _run(command, cwd, environ):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environ)
    sys.path[:0] = filter(None, environ.get("PYTHONPATH", "").split(os.pathsep))
    importlib.invalidate_caches()
    if command[0] == sys.executable:
        sys.argv = ["-c", *command[3:]]
        sys.path.insert(0, "")
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        exec(command[2], vars(main))
    else:
        sys.argv = command
        runpy.run_path(command[0], run_name="__main__")


def _main():
    statuses = []

    # Registered first, so it runs last. Freeing the modules would copy every page that was inherited.
    @atexit.register
    def exit_without_freeing():
        for status in statuses:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)

    request = _serve()
    try:
        _run(*request)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            statuses.append(ending.code or 0)
        raise
    statuses.append(0)


if __name__ == "__main__":
    _main()
