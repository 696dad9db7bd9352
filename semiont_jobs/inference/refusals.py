"""What a model's server has refused, in a record that the whole fleet shares."""

import asyncio
import hashlib
import re
from collections.abc import Collection
from concurrent.futures import Future

from semiont_jobs.coordination.store import Shared, SharedStore
from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.model_name import ModelName
from semiont_jobs.threads import abandonable, in_background
from semiont_jobs.wire import WireModel

LAPSE_SECONDS = 24 * 3600
"""How long a refusal is remembered. Servers are upgraded, and asking again is free."""
CLOSE_SECONDS = 2


class _Record(WireModel):
    until: dict[str, float] = {}
    """For each option that was refused, when it is tried again, by the store's clock."""


class Refusals:
    def __init__(self, model: ModelName, address: str, store: SharedStore) -> None:
        server = re.sub(r"(?<=//)[^/]*@|^[^/]*@|[?#].*", "", address).rstrip("/")
        self._name = f"refusals:{model.at_account}:{hashlib.sha256(server.encode()).hexdigest()[:16]}:1"
        self._store = store
        self._refused: set[str] = set()
        self._is_read = False
        self._writing: list[Future[set[str]]] = []

    async def known(self) -> frozenset[str]:
        """The names of the refused options. The record is read once."""
        if not self._is_read:
            self._refused |= await abandonable(lambda: self._update(()))
            self._is_read = True
        return frozenset(self._refused)

    def learn(self, options: Collection[str]) -> None:
        """Remember refused options. They are written in the background, so a slow store delays no answer."""
        if new := set(options) - self._refused:
            self._refused |= new
            self._writing.append(in_background(lambda: self._update(new)))

    async def close(self) -> None:
        if self._writing:
            await asyncio.wait(map(asyncio.wrap_future, self._writing), timeout=CLOSE_SECONDS)

    def _update(self, options: Collection[str]) -> set[str]:
        def add(record: _Record, now: float) -> _Record:
            live = {name: end for name, end in record.until.items() if end > now}
            is_known = all(name in live for name in options)
            return record if is_known else _Record(until=dict.fromkeys(options, now + LAPSE_SECONDS) | live)

        try:
            record, now = Shared(self._store, self._name, _Record).update(add)
        except StoreUnavailableError:
            # A refusal that is lost only has to be learned again.
            return set()
        return {name for name, end in record.until.items() if end > now}
