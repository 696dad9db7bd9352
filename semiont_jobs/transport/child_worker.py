"""A worker that lives as long as the process that starts it, however that ends."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

RESTART_SECONDS = 2

log = logging.getLogger(__name__)


@contextmanager
def child_worker() -> Iterator[None]:
    """Run a worker during the block, and start it again if it dies. At the end it hands its jobs back."""
    stopped, (reading, writing) = threading.Event(), os.pipe()

    def keep() -> None:
        while True:
            # In a session of its own: Ctrl-C and then our SIGTERM would count as a demand to stop at once.
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], stdin=reading, start_new_session=True
            )
            status = worker.wait()
            # A worker that was killed leaves its scheduler's process behind.
            with suppress(OSError):
                os.killpg(worker.pid, signal.SIGKILL)
            if stopped.wait(RESTART_SECONDS):
                return
            log.warning("The worker ended with status %s, and is started again", status)

    (keeper := threading.Thread(target=keep, name="child worker", daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        os.close(writing)
        keeper.join()


def _work() -> None:
    from semiont_jobs.transport.app import app

    def stop_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    name = f"serve-{os.getpid()}@%h"
    app.start(
        ["--quiet", "worker", "--hostname", name, "--without-mingle", "--beat", "--loglevel", "WARNING"]
    )


if __name__ == "__main__":
    _work()
