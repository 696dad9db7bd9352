"""`annotate` and `annotate_async`, and jobs that run under an event loop."""

import asyncio
import os
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from semiont_jobs import DeterministicError, InputError, Mention, TransientError, annotate, annotate_async
from semiont_jobs.testing import Status
from tests.servers import free_port, wait_for
from tests.texts import diary, failing, held, perfect, right_spans

TEXT = "Ada Lovelace wrote from Turin."
ADA = Mention("Person", "Ada Lovelace", 0, 12, {})


def test_it_runs_as_a_job_does_and_needs_and_stores_nothing(site, model, monkeypatch):
    site.configure(
        kb="python:no:Such",
        result_backend=f"redis://127.0.0.1:{free_port()}",
        price="1,5",
        max_output_tokens=1000,
    )
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    model.script = failing("no JSON here", lambda number, call: number == 1)
    result = annotate(text := diary(40), ["Person"], sourceLanguage="en", max_retries=2, tenant="acme")
    assert [(one.start, one.end) for one in result.mentions] == right_spans(text)
    assert (result.usage.calls, result.warnings) == (len(model.calls), [])

    model.script = lambda call: (
        {"Person": 1}
        if call.is_count
        else {"Person": [{"mention": "Ada Lovelace", "city": "Turin"}, {"mention": "Nobody", "city": None}]}
    )
    result = annotate(
        TEXT, entityTypes=[{"name": "Person", "attributes": {"city": {"description": "Where."}}}]
    )
    assert [one.attributes for one in result.mentions] == [
        {"city": {"value": "Turin", "start": 24, "end": 29}}
    ]
    assert [one.code for one in result.warnings] == ["quotes-dropped"]

    terms = [{"name": "Place", "terms": ["Turin", *(f"Town {n}" for n in range(500))]}]
    assert [one.text for one in annotate(TEXT, terms).mentions] == ["Turin"]
    assert [annotate(blank, ["Person"]).mentions for blank in ("", " \n")] == [[], []]
    assert not (site.folder / "home").exists()


def test_wrong_arguments_and_a_model_that_cannot_answer_raise(site, model, monkeypatch):
    wrong = {"batch": True, "keepCalls": True, "resource_id": "a", "colour": "red", "entityTypes": ["A"]}
    for name, value in wrong.items():
        with pytest.raises(InputError, match=name[:4]):
            annotate(TEXT, ["Person"], **{name: value})
    for arguments in [(b"bytes", ["Person"]), (TEXT, "Person"), (TEXT,), ("Ada \ud800", ["Person"])]:
        with pytest.raises(InputError):
            annotate(*arguments)
    site.configure(model="openai:scripted", price="1,5")
    with pytest.raises(DeterministicError, match=r"cost cap.*Nothing is kept"):
        annotate(TEXT, ["Person"], max_cost=1e-9)
    for fault, error in [(Status(401), DeterministicError)] * 4 + [
        (Status(503), TransientError),
        (Status(402), TransientError),
    ]:
        model.script = lambda call, fault=fault: fault
        with pytest.raises(error, match="openai"):
            annotate(TEXT, ["Person"])
    model.script = perfect
    assert annotate(TEXT, ["Person"]).mentions == [ADA]


def test_threads_and_tasks_share_one_limit_and_get_their_own_mentions(site, model):
    site.configure(max_concurrency=2)
    texts = [" " * number + TEXT for number in range(6)]

    async def together():
        return await asyncio.gather(*(annotate_async(text, ["Person"]) for text in texts[3:]))

    with ThreadPoolExecutor() as threads:
        results = threads.map(lambda text: annotate(text, ["Person"]), texts[:3])
        awaited = asyncio.run(together())
    assert [one.mentions[0].start for one in (*results, *awaited)] == [*range(6)]
    assert model.peak_concurrency <= 2


def test_cancelling_or_interrupting_closes_the_calls(site, model, gate):
    model.script = held(gate)

    async def cancelled():
        task = asyncio.create_task(annotate_async(TEXT, ["Person"]))
        await asyncio.to_thread(wait_for, lambda: model.calls)
        task.cancel()
        await task

    def interrupted(work):
        async def blocked():
            threading.Thread(
                target=lambda: wait_for(lambda: model.calls) and os.kill(os.getpid(), signal.SIGINT)
            ).start()
            work()

        return blocked

    ways = [
        cancelled,
        interrupted(lambda: annotate(TEXT, ["Person"])),
        interrupted(lambda: site.run(site.job(TEXT))),
    ]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for way in ways:
            model.calls.clear()
            with pytest.raises(asyncio.CancelledError if way is cancelled else KeyboardInterrupt):
                asyncio.run(way())
            wait_for(lambda: all(call.closed.is_set() for call in model.calls))
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_task_runs_in_its_callers_process_under_a_running_loop(site):
    async def handler():
        task, jobs = site.task(), [site.job(f"{TEXT} {number}") for number in range(3)]
        results = [task.apply([jobs[0]]).get(), task(jobs[1])]
        site.app.conf.task_always_eager = True
        return [*results, task.delay(jobs[2]).get(timeout=10)]

    assert [one["totalEmitted"] for one in asyncio.run(handler())] == [1, 1, 1]


def test_the_readme_example_runs_in_a_notebook_kernel(site, monkeypatch):
    root = Path(__file__).parents[2]
    example = re.search(r"```python\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)[1]
    awaited = "print(len((await semiont_jobs.annotate_async('Turin', ['Location'])).mentions))"
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(site.folder / name))
    kernel, client = start_new_kernel(startup_timeout=120)
    messages = []
    try:
        for cell in (example, awaited, "import sys; print({'celery', 'sqlalchemy'} & {*sys.modules})"):
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    printed = "".join(one["content"]["text"] for one in messages if one["msg_type"] == "stream")
    assert printed.splitlines() == ["Person Ada Lovelace 0 12", "Location Turin 24 29", "1", "set()"]


def test_a_tenant_calls_with_its_own_key_and_a_lookup_that_fails_raises(site, model, monkeypatch):
    site.file("vault.py", "def key(tenant, provider): return {'acme': 'key-of-acme'}[tenant]")
    monkeypatch.chdir(site.folder)
    site.configure(model="openai:scripted", credentials="python:vault:key")
    try:
        assert annotate(TEXT, ["Person"], tenant="acme").mentions == [ADA]
        assert "key-of-acme" in str(model.last_request)
        with pytest.raises(TransientError, match="KeyError"):
            annotate(TEXT, ["Person"], tenant="nobody")
    finally:
        sys.modules.pop("vault", None)
