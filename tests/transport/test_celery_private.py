"""The private parts of Celery and kombu that we lean on are as we found them."""

import inspect
import json

import kombu
import pytest
from celery import Celery, Task
from celery.backends.filesystem import FilesystemBackend
from celery.backends.redis import RedisBackend
from celery.result import AsyncResult
from kombu.transport import filesystem, redis

from semiont_jobs.transport import celery_private

PARAMETERS = [
    (Celery._connection, "self url"),
    (Celery._get_backend, "self"),
    (AsyncResult._get_task_meta, "self"),
    (Task._get_exec_options, "self"),
    (FilesystemBackend._find_path, "self url"),
    (FilesystemBackend._filename, "self key"),
    (filesystem.Channel._put, "self queue payload"),
    (filesystem.Channel._get, "self queue"),
    (filesystem.Channel._get_and_deliver, "self queue callback"),
    (filesystem.Channel._queue_bind, "self exchange routing_key pattern queue"),
    (kombu.transport.virtual.Channel._delete, "self queue"),
    (redis.Channel._get_client, "self"),
    (redis.Channel._receive, "self"),
    (redis.Channel._subscribe, "self"),
    (RedisBackend._get_client, "self"),
]


@pytest.mark.parametrize(("method", "names"), PARAMETERS, ids=[one.__qualname__ for one, _ in PARAMETERS])
def test_each_takes_the_arguments_that_we_give(method, names):
    parameters = inspect.signature(method).parameters.values()
    required = [
        one.name for one in parameters if one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD
    ]
    assert required == names.split()


def test_a_result_reads_its_state_through_our_hook():
    class Done(celery_private.ResultWithOwnState):
        def read_state(self):
            return {"status": "SUCCESS", "result": 7}

    result = Done("id", app=Celery(set_as_current=False))
    assert (result.state, result.result) == ("SUCCESS", 7)


def test_a_payload_that_was_already_decoded_is_replaced():
    message = kombu.Message(json.dumps([1]), content_type="application/json", content_encoding="utf-8")
    assert message.payload == [1]
    celery_private.replace_payload(message, [2])
    assert message.payload == [2]


def test_a_tasks_arguments_and_routing_can_be_read():
    @Celery(set_as_current=False).task(queue="slow", shared=False)
    def task(job):
        return job

    assert celery_private.routing_options(task)["queue"] == "slow"
    with pytest.raises(TypeError):
        celery_private.check_arguments(task, (), {})


def test_the_table_of_commands_has_revoke():
    assert "task_id" in inspect.signature(celery_private.control_commands()["revoke"]).parameters
