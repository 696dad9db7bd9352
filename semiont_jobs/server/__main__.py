"""Runs the application on uvicorn. `semiont-jobs serve` passes a listening socket and a log level."""

import logging
import signal
import socket
import sys
from contextlib import nullcontext, suppress
from types import FrameType

import uvicorn

from semiont_jobs.server.app import create_app
from semiont_jobs.server.connections import closing_stalled
from semiont_jobs.tasks import app as jobs_app
from semiont_jobs.transport.child_worker import child_worker
from semiont_jobs.workflows.documents import open_library

SHUTDOWN_SECONDS = 3


def serve(listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM. On the embedded broker, run a worker beside it."""
    app = create_app(open_library(catching_up=False))

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.watcher.is_closing = True
            super().handle_exit(sig, frame)

    # uvicorn's access log has the queries, which hold names, searches and the sign-in link's code.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_config=None,
        server_header=False,
        lifespan="off",
        http=closing_stalled(jobs_app.settings.stall_seconds),
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with nullcontext() if jobs_app.settings.broker_url else child_worker():
        Server(config).run([listener])


if __name__ == "__main__":
    descriptor, level = sys.argv[1:]
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("semiont_jobs").setLevel(level)
    # uvicorn raises the signal again once it has stopped, and the worker must still be waited for.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve(socket.socket(fileno=int(descriptor)))
