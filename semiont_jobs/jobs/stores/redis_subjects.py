"""The index by subject, in Redis."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from semiont_jobs.coordination.redis_store import PREFIX, Scripts, reaching_redis
from semiont_jobs.jobs.states import Job, Status
from semiont_jobs.jobs.stores.subjects import subjects_of

AT_ONCE = 1000
JOBS = f"{PREFIX}subjects:1:jobs"
"""A hash: job id to the list of its subjects."""
ABOUT = f"{PREFIX}subjects:1:about:"
"""Followed by a subject, the set of its jobs' ids."""

PUT_SUBJECTS = f"""
local function put_subjects(id, new)
  local old = redis.call('HGET', '{JOBS}', id) or '[]'
  if old == new then return end
  redis.call('HDEL', '{JOBS}', id) -- the first write, so that a full Redis allows the others
  for _, one in ipairs(cjson.decode(old)) do redis.call('SREM', '{ABOUT}' .. one, id) end
  for _, one in ipairs(cjson.decode(new)) do redis.call('SADD', '{ABOUT}' .. one, id) end
  if new ~= '[]' then redis.call('HSET', '{JOBS}', id, new) end
end
"""

_FIND = f"""
local found = {{}}
for _, one in ipairs(ARGV) do
  for _, id in ipairs(redis.call('SMEMBERS', '{ABOUT}' .. one)) do
    local created = redis.call('ZSCORE', KEYS[1], id)
    if created then found[#found + 1] = {{created, id}} end
  end
end
return found
"""
"""KEYS: the sorted set that the jobs must be in. ARGV: the subjects."""


class RedisSubjects:
    def __init__(self, redis: Any, scripts: Scripts) -> None:
        self._redis = redis
        self._find = scripts.register(_FIND)
        self._surplus = scripts.register("return redis.call('HLEN', KEYS[1]) - redis.call('ZCARD', KEYS[2])")
        self._put = scripts.register(
            f"{PUT_SUBJECTS} for at = 1, #ARGV, 2 do put_subjects(ARGV[at], ARGV[at + 1]) end"
        )

    def job_ids(self, subjects: Collection[str], status: Status | None) -> list[str]:
        index, listed = PREFIX + (f"status:{status}" if status else "all"), [*subjects]
        with reaching_redis():
            pages = [self._find([index], listed[at : at + AT_ONCE]) for at in range(0, len(listed), AT_ONCE)]
        found = {(float(created), job_id.decode()) for page in pages for created, job_id in page}
        return [job_id for _, job_id in sorted(found, reverse=True)]

    def doubted(self, *, thorough: bool) -> set[str]:
        with reaching_redis():
            if not (thorough or self._surplus([JOBS, f"{PREFIX}all"], [])):
                return set()
            indexed = {job_id for job_id, _ in self._redis.hscan_iter(JOBS, count=AT_ONCE)}
            stored = {job_id for job_id, _ in self._redis.zscan_iter(f"{PREFIX}all", count=AT_ONCE)}
        return {job_id.decode() for job_id in indexed ^ stored}

    def put(self, jobs: Iterable[tuple[str, Job | None]]) -> None:
        with reaching_redis():
            self._put([], [part for job_id, job in jobs for part in (job_id, encoded_subjects(job))])


def encoded_subjects(job: Job | None) -> str:
    return json.dumps(sorted(subjects_of(job)) if job else [])
