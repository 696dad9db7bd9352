"""The backlog in Redis. Each change is one script, which walks neither the jobs nor the tenants."""

import json
from collections.abc import Sequence
from typing import Any

from semiont_jobs.coordination.redis_store import PREFIX, Scripts, reaching_redis
from semiont_jobs.jobs.states import Job
from semiont_jobs.jobs.stores.backlog import COMMAND, RESERVED_SECONDS, Group, Lane, entry_of

KEYS = f"{PREFIX}backlog:1:"
"""Followed by one of these:

entries           hash: job id to [lane, tenant, place, due, waiting]
later             sorted set: the jobs that wait or are reserved, by when that ends
due:LANE TENANT   sorted set: the others, by place
turns:LANE        sorted set: the tenants with due jobs, by since when they have waited for a turn
tenants, groups   hashes of counts
"""

FUNCTIONS = f"""
local K = '{KEYS}'
local function clock()
  local time = redis.call('TIME')
  return time[1] + time[2] / 1e6
end
local function count(entry, by)
  local group = cjson.encode({{entry[1], entry[2], entry[5]}})
  for hash, field in pairs({{tenants = entry[2], groups = group}}) do
    if redis.call('HINCRBY', K .. hash, field, by) <= 0 then redis.call('HDEL', K .. hash, field) end
  end
end
local function due(lane, tenant) return K .. 'due:' .. lane .. tenant end
local function line_up(id, entry)
  redis.call('ZADD', due(entry[1], entry[2]), entry[3], id)
  redis.call('ZADD', K .. 'turns:' .. entry[1], 'NX', clock(), entry[2])
end
local function step_out(id, lane, tenant)
  redis.call('ZREM', due(lane, tenant), id)
  if redis.call('EXISTS', due(lane, tenant)) == 0 then redis.call('ZREM', K .. 'turns:' .. lane, tenant) end
end
local function put(id, new)
  local old = redis.call('HGET', K .. 'entries', id) or ''
  if old == new then return end
  redis.call('HDEL', K .. 'entries', id) -- the first write, so that a full Redis allows the others
  if old ~= '' then
    local entry = cjson.decode(old)
    redis.call('ZREM', K .. 'later', id)
    step_out(id, entry[1], entry[2])
    count(entry, -1)
  end
  if new ~= '' then
    local entry = cjson.decode(new)
    redis.call('HSET', K .. 'entries', id, new)
    if entry[4] > 0 then redis.call('ZADD', K .. 'later', entry[4], id) else line_up(id, entry) end
    count(entry, 1)
  end
end
"""

_NEXT = f"""{FUNCTIONS}
local now, lanes = clock(), {{unpack(ARGV, 3)}}
if ARGV[2] ~= '' and redis.call('HEXISTS', K .. 'entries', ARGV[1]) == 0 then put(ARGV[1], ARGV[2]) end
for _, id in ipairs(redis.call('ZRANGEBYSCORE', K .. 'later', '-inf', now, 'LIMIT', 0, 1000)) do
  redis.call('ZREM', K .. 'later', id)
  local entry = redis.call('HGET', K .. 'entries', id)
  if entry then line_up(id, cjson.decode(entry)) end
end
local function first(key_of)
  local member, least, where
  for _, lane in ipairs(lanes) do
    local found = redis.call('ZRANGE', key_of(lane), 0, 0, 'WITHSCORES')
    if found[1] and (not least or tonumber(found[2]) < least) then
      member, least, where = found[1], tonumber(found[2]), lane
    end
  end
  return member, where
end
local tenant, its_lane = first(function(lane) return K .. 'turns:' .. lane end)
if not tenant then return false end
local id, lane = first(function(lane) return due(lane, tenant) end)
step_out(id or '', lane or its_lane, tenant)
if not id then return false end
redis.call('ZADD', K .. 'later', now + {RESERVED_SECONDS}, id)
for _, one in ipairs(lanes) do redis.call('ZADD', K .. 'turns:' .. one, 'XX', now, tenant) end
return id
"""
"""ARGV: the id and the entry of a job that may be missing, then the lanes."""

_OLDEST = f"""
for place = 0, redis.call('ZCARD', KEYS[1]) - 1 do
  local id = redis.call('ZRANGE', KEYS[1], place, place)[1]
  local entry = redis.call('HGET', '{KEYS}entries', id)
  if not entry or cjson.decode(entry)[1]:sub(1, #ARGV[1]) ~= ARGV[1] then return id end
end
"""
"""ARGV: how the lanes begin that are passed over."""


class RedisBacklog:
    def __init__(self, redis: Any, scripts: Scripts) -> None:
        self._redis = redis
        self._next = scripts.register(_NEXT)
        self._oldest = scripts.register(_OLDEST)
        self._put = scripts.register(f"{FUNCTIONS} put(ARGV[1], ARGV[2])")

    def next(self, lanes: Sequence[Lane], known: Job | None = None) -> str | None:
        with reaching_redis():
            job_id = self._next(
                [], [known.id if known else "", encoded_entry(known), *map(json.dumps, lanes)]
            )
        return str(job_id.decode()) if job_id else None

    def put(self, job_id: str, job: Job | None) -> None:
        with reaching_redis():
            self._put([], [job_id, encoded_entry(job)])

    def sizes(self, tenant: str) -> tuple[int, int]:
        pipeline = self._redis.pipeline(transaction=False)
        with reaching_redis():
            own, everyones = pipeline.hget(f"{KEYS}tenants", tenant).hlen(f"{KEYS}entries").execute()
        return int(own or 0), everyones

    def groups(self) -> list[Group]:
        with reaching_redis():
            counts = self._redis.hgetall(f"{KEYS}groups")
        named = ((*json.loads(name), size) for name, size in counts.items())
        return [
            Group(Lane(*json.loads(lane)), tenant, waiting, int(size))
            for lane, tenant, waiting, size in named
        ]

    def oldest(self) -> str | None:
        with reaching_redis():
            job_id = self._oldest([f"{PREFIX}status:pending"], [f'["{COMMAND}'])
        return str(job_id.decode()) if job_id else None


def encoded_entry(job: Job | None) -> str:
    entry = entry_of(job)
    return json.dumps([json.dumps(entry.lane), *entry[1:]]) if entry else ""
