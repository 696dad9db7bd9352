"""Kept answers in Redis, where they give way to jobs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from semiont_jobs.coordination.redis_store import PREFIX, Scripts, reaching_redis
from semiont_jobs.jobs.stores.answers import ROW_BYTES, StoredAnswer

MOST_OF_MEMORY = 0.25
"""The part of `maxmemory` that answers may take."""
FULLEST = 0.8
"""Once this part of `maxmemory` is in use, no answer is added."""
AT_ONCE = 500
"""The most answers that one command reads or changes, since Redis does nothing else meanwhile."""

_KEYS = _ROWS, _, _ = [f"{PREFIX}answers:1:{name}" for name in ("rows", "order", "bytes")]
_DROP = f"""
local function drop(key)
  redis.call('ZREM', KEYS[2], key)
  local size = redis.call('HSTRLEN', KEYS[1], key)
  local dropped = redis.call('HDEL', KEYS[1], key)
  if dropped == 1 then redis.call('DECRBY', KEYS[3], size + {ROW_BYTES}) end
  return dropped
end
"""
_PUT = f"""{_DROP}
local number = tonumber(redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2] or 0)
for at = 1, #ARGV, 2 do
  drop(ARGV[at])
  redis.call('HSET', KEYS[1], ARGV[at], ARGV[at + 1])
  redis.call('ZADD', KEYS[2], number + at, ARGV[at])
  redis.call('INCRBY', KEYS[3], #ARGV[at + 1] + {ROW_BYTES})
end
"""
"""ARGV: each key, and its row."""
_EVICT = f"""{_DROP}
for _ = 1, {AT_ONCE} do
  local oldest = redis.call('ZRANGE', KEYS[2], 0, 0)[1]
  if not oldest then redis.call('DEL', unpack(KEYS)) return 0 end
  if tonumber(redis.call('GET', KEYS[3]) or 0) <= tonumber(ARGV[1]) then return 0 end
  drop(oldest)
end
return 1
"""
"""ARGV: the bytes that may stay. It returns whether there may be more to evict."""
_DELETE = f"{_DROP} local n = 0 for _, key in ipairs(ARGV) do n = n + drop(key) end return n"


class RedisAnswers:
    def __init__(self, redis: Any, scripts: Scripts, memory: Callable[[], tuple[int, int] | None]) -> None:
        """`memory` returns the bytes that Redis uses and its `maxmemory`, if it says."""
        self._redis = redis
        self._put, self._evict, self._delete = map(scripts.register, (_PUT, _EVICT, _DELETE))
        self._memory = memory

    def read(self, keys: Sequence[str]) -> list[StoredAnswer | None]:
        with reaching_redis():
            rows = [row for some in _in_parts(keys) for row in self._redis.hmget(_ROWS, some)]
        return [_parsed(row) if row else None for row in rows]

    def put(self, answers: Mapping[str, StoredAnswer], limit_bytes: float) -> None:
        used, most = self._memory() or (0, 0)
        if most and used > most * FULLEST:
            return
        limit = str(int(min(limit_bytes, most * MOST_OF_MEMORY or limit_bytes)))
        with reaching_redis():
            # A full Redis refuses this. It would let the script through, which begins by deleting.
            self._redis.incrby(_KEYS[2], 0)
            for keys in _in_parts([*answers]):
                self._put(_KEYS, [part for key in keys for part in (key, " ".join(answers[key]))])
                while self._evict(_KEYS, [limit]):
                    pass

    def forget(self, share: str | None, user: str | None) -> int:
        with reaching_redis():
            rows = ((key, _parsed(row)) for key, row in self._redis.hscan_iter(_ROWS, count=AT_ONCE))
            keys = [key for key, one in rows if one.share == share or one.user == user]
            return sum(self._delete(_KEYS, some) for some in _in_parts(keys))

    def make_room(self, is_short: Callable[[], object]) -> None:
        with reaching_redis():
            while is_short() and self._evict(_KEYS, ["-1"]):
                pass


def _parsed(row: bytes) -> StoredAnswer:
    return StoredAnswer(*row.decode().split(" ", 2))


def _in_parts(keys: Sequence[str]) -> list[Sequence[str]]:
    return [keys[at : at + AT_ONCE] for at in range(0, len(keys), AT_ONCE)]
