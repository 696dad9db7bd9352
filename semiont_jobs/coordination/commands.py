"""The list of commands that are running their own jobs, each of which checks in every second."""

import atexit
import secrets
import threading
from contextlib import suppress

from semiont_jobs.coordination.processes import Holder, has_died, this_process
from semiont_jobs.coordination.store import Editable, Shared, SharedStore
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.wire import WireModel

SILENCE_SECONDS = 10
"""A command that is silent for so long has stopped. One that died on this machine is not waited for."""
STOPPED = "its command was stopped. Run that again, or `semiont-jobs jobs retry`"


class _Entry(WireModel):
    process: Holder
    signed: float


class _List(Editable):
    commands: dict[str, _Entry] = {}

    def live_at(self, now: float) -> dict[str, _Entry]:
        # The clock may have stepped back.
        recent = {name: one for name, one in self.commands.items() if abs(now - one.signed) < SILENCE_SECONDS}
        return {name: one for name, one in recent.items() if not has_died(one.process)}


class Commands:
    def __init__(self, store: SharedStore) -> None:
        self.own: str | None = None
        """This process's id as a command, once it has one."""
        self._list = Shared(store, "commands:1", _List)

    def enter(self) -> str:
        """Keep this process on the list until it exits, and return its id there."""
        if self.own is None:
            self._check_in(name := secrets.token_hex(8))
            self.own = name
            exiting = threading.Event()
            (thread := threading.Thread(target=self._stay, args=[name, exiting], daemon=True)).start()
            # In reverse order. From another container, nobody can see that our process is gone.
            atexit.register(thread.join, 1)
            atexit.register(exiting.set)
        return self.own

    def has_stopped(self, name: str) -> bool:
        if name == self.own:
            return False
        listed, now = self._list.read_with_time()
        return name not in listed.live_at(now)

    def _stay(self, name: str, exiting: threading.Event) -> None:
        while not exiting.wait(1):
            with suppress(StoreUnavailableError):
                self._check_in(name)
        with suppress(StoreUnavailableError):
            for listed, _ in self._list.editing():
                listed.commands.pop(name, None)

    def _check_in(self, name: str) -> None:
        for listed, now in self._list.editing():
            listed.commands = listed.live_at(now) | {name: _Entry(process=this_process(), signed=now)}
