"""A client that keeps the broker and the result backend going in a full Redis, so that it can drain."""

from typing import Any

import redis
from redis.client import Pipeline

from semiont_jobs.coordination.redis_store import NOTHING

ENOUGH_MESSAGES = 1000
"""A full Redis takes no more for one queue. They would only wake workers that are awake."""

_PAST_LIMIT = f"redis.call('DEL', '{NOTHING}')\n"
"""A script that starts so may write past `maxmemory`, as `SWAP_SHARED` explains."""


class Client(redis.Redis):
    """Repeats in a script what Redis has refused for lack of memory."""

    def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
        except redis.OutOfMemoryError:
            if args[0].startswith("EVAL") or (args[0] == "LPUSH" and self.llen(args[1]) >= ENOUGH_MESSAGES):
                raise
            return self.eval(f"{_PAST_LIMIT} return redis.call(unpack(ARGV))", 0, *args)

    def register_script(self, script: Any) -> Any:
        return super().register_script(_PAST_LIMIT + script)

    def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Pipeline:
        return _Pipeline(self.connection_pool, self.response_callbacks, transaction, shard_hint)


class _Pipeline(Pipeline):
    def execute(self, raise_on_error: bool = True) -> list[Any]:
        commands = self.command_stack
        try:
            return super().execute(raise_on_error)
        except redis.OutOfMemoryError:
            if self.transaction is False:  # type: ignore[comparison-overlap]
                raise
            # A full Redis refuses a transaction as a whole, whatever is in it.
            client = Client(connection_pool=self.connection_pool)
            return [client.execute_command(*args, **options) for args, options in commands]
