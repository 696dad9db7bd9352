"""Job records in Redis, for a fleet. One script swaps a record and its index entries together."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from semiont_jobs.coordination.redis_store import (
    PREFIX,
    SWAP_SHARED,
    SharedRedis,
    in_seconds,
    reaching_redis,
    redis_digest,
)
from semiont_jobs.jobs.encoding import encode
from semiont_jobs.jobs.states import STATUSES, Job, Status
from semiont_jobs.jobs.stores.answers import Answers
from semiont_jobs.jobs.stores.backlog import Backlog
from semiont_jobs.jobs.stores.contract import Due, next_duty, read_jobs
from semiont_jobs.jobs.stores.redis_answers import RedisAnswers
from semiont_jobs.jobs.stores.redis_backlog import FUNCTIONS, RedisBacklog, encoded_entry
from semiont_jobs.jobs.stores.redis_subjects import PUT_SUBJECTS, RedisSubjects, encoded_subjects
from semiont_jobs.jobs.stores.subjects import Subjects

PAGE = 50


_INDEXES = ("all", *(f"status:{status}" for status in STATUSES), *(f"due:{duty}" for duty in Due))
SWAP_JOB = f"""{SWAP_SHARED}{FUNCTIONS}{PUT_SUBJECTS}
put(ARGV[3], ARGV[5])
put_subjects(ARGV[3], ARGV[6])
local scores = cjson.decode(ARGV[4])
for _, index in ipairs({{{", ".join(map(repr, _INDEXES))}}}) do
  if scores[index] then redis.call('ZADD', '{PREFIX}' .. index, scores[index], ARGV[3])
  else redis.call('ZREM', '{PREFIX}' .. index, ARGV[3]) end
end
"""
"""Further ARGV: the job's id, its score in each index that it belongs in, its backlog entry, its subjects."""


class RedisStore(SharedRedis):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._swap_job = self._scripts.register(f"{SWAP_JOB} return 1")
        self.answers: Answers = RedisAnswers(self._redis, self._scripts, self._memory)
        self.backlog: Backlog = RedisBacklog(self._redis, self._scripts)
        self.subjects: Subjects = RedisSubjects(self._redis, self._scripts)

    def read(self, job_id: str) -> tuple[bytes | None, datetime]:
        stored, now = self._read(_key(job_id))
        return stored, datetime.fromtimestamp(now, UTC)

    def read_many(self, job_ids: Sequence[str]) -> list[bytes | None]:
        self.check_mode()
        with reaching_redis():
            return [*self._redis.mget([*map(_key, job_ids)])] if job_ids else []

    def swap(self, job_id: str, old: bytes | None, new: Job | None) -> bytes | None:
        scores: dict[str, str] = {}
        if new:
            scores["all"] = scores[f"status:{new.status}"] = str(new.metadata.created.timestamp())
            duty, due = next_duty(new)
            scores[f"due:{duty}"] = str(due.timestamp())
        encoded = encode(new) if new else b""
        arguments: list[str | bytes] = [
            redis_digest(old),
            encoded,
            job_id,
            json.dumps(scores),
            encoded_entry(new),
            encoded_subjects(new),
        ]
        with reaching_redis():
            return encoded if self._swap_job([_key(job_id)], arguments) else None

    def jobs(self, status: Status | None, offset: int) -> Iterator[Job]:
        self.check_mode()
        index = PREFIX + (f"status:{status}" if status else "all")
        for ids in _pages(lambda start: self._redis.zrevrange(index, start, start + PAGE - 1), offset):
            yield from read_jobs(self, ids)

    def due(self, duty: Due, overdue: float = 0) -> Iterator[str]:
        index = f"{PREFIX}due:{duty}"
        with reaching_redis():
            now = in_seconds(self._redis.time()) - overdue
        for ids in _pages(lambda start: self._redis.zrangebyscore(index, "-inf", now, start, PAGE), 0):
            yield from ids

    def due_times(self, duty: Due) -> dict[str, float]:
        with reaching_redis():
            times = self._redis.zrange(f"{PREFIX}due:{duty}", 0, -1, withscores=True)
        return {job_id.decode(): due for job_id, due in times}

    def job_ids(self) -> set[str]:
        with reaching_redis():
            return {job_id.decode() for job_id, _ in self._redis.zscan_iter(f"{PREFIX}all", count=1000)}

    def stored_jobs(self) -> Iterator[bytes]:
        with reaching_redis():
            ids = (job_id.decode() for job_id, _ in self._redis.zscan_iter(f"{PREFIX}all", count=PAGE))
            while keys := [*map(_key, itertools.islice(ids, PAGE))]:
                yield from filter(None, self._redis.mget(keys))

    def counts(self) -> dict[Status, int]:
        self.check_mode()
        # A full Redis refuses every transaction, even one that only reads.
        pipeline = self._redis.pipeline(transaction=False)
        for status in STATUSES:
            pipeline.zcard(f"{PREFIX}status:{status}")
        with reaching_redis():
            return dict(zip(STATUSES, pipeline.execute(), strict=True))

    def risks(self) -> list[str]:
        facts, risks = self._info() or {}, []
        if not facts.get("aof_enabled", True):
            risks.append(
                "Redis is not persisted write by write, so a restart loses jobs. Set `appendonly yes`"
            )
        # Records have no time to live, so the volatile policies leave them alone.
        if str(facts.get("maxmemory_policy")).startswith("allkeys"):
            risks.append("Redis may evict job records when it is full. Set `maxmemory-policy noeviction`")
        return risks


def _pages(fetch: Callable[[int], list[bytes]], start: int) -> Iterator[list[str]]:
    while True:
        with reaching_redis():
            ids = [job_id.decode() for job_id in fetch(start)]
        if not ids:
            return
        yield ids
        start += PAGE


def _key(job_id: str) -> str:
    return f"{PREFIX}job:{job_id}"
