import base64
import json
import re
import sys
import threading
import types
import uuid

import pytest
import redis

from semiont_jobs import InputError
from semiont_jobs.batches.polling import poll_batches
from semiont_jobs.batches.records import all_batches
from semiont_jobs.coordination.pauses import STREAK
from semiont_jobs.inference.keys import check_credentials
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.states import RunningJob
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.processors.references import process_references
from semiont_jobs.testing import Status
from semiont_jobs.worker.attempt import Attempt
from semiont_jobs.worker.claiming import try_claim
from tests.servers import wait_for

A, B = "key.of.ada.4711", "key.of.bob.0815"
CONFIGURED = "scripted-openai-key"
NO_CREDIT = Status(429, body={"error": {"code": "insufficient_quota"}})


@pytest.fixture
def keys(site, monkeypatch):
    """What the function gives each tenant in this process. A function among them is called."""
    given = {"ada": A, "bob": B}
    module = types.ModuleType(f"keys_{uuid.uuid4().hex}")
    module.key_for = lambda tenant, provider: key() if callable(key := given.get(tenant)) else key
    monkeypatch.setitem(sys.modules, module.__name__, module)
    site.configure(credentials=f"python:{module.__name__}:key_for", model="openai:scripted")
    return given


def job_of(site, tenant, **params):
    job = site.job(f"Ada Lovelace wrote letter {uuid.uuid4().int}.", tenant=tenant)
    return job | {"params": job["params"] | params}


def attempt(site, job):
    """Give a job one turn at a worker, as if its wait were over, and return its record."""
    job_id = site.queue.create(job).id if isinstance(job, dict) else job.id
    site.app.records.update(job_id, lambda job, now: transitions.postpone(job, None))
    runtime = site.app.runtime
    if isinstance(claimed := try_claim(runtime, site.queue.get(job_id), has_upkeep=True), RunningJob):
        Attempt(runtime, claimed).run(process_references)
    return site.queue.get(job_id)


def keys_seen(model):
    seen = {key for _, key in model.requests}
    model.requests.clear()
    return seen


@pytest.mark.parametrize(
    "name", ["openai:scripted", "anthropic:scripted", "azure:scripted", "bedrock:scripted"]
)
def test_every_request_bears_the_tenants_key_as_it_now_is(site, model, keys, monkeypatch, name):
    for other in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY"):
        monkeypatch.delenv(other)
    for other in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_AD_TOKEN"):
        monkeypatch.setenv(other, "operators")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer operators")
    site.configure(model=name)
    for key in (A, "a.new.key"):
        keys["ada"] = key
        assert attempt(site, job_of(site, "ada")).status == "complete"
        assert keys_seen(model) == {key}
        assert "operators" not in str(model.last_request)
        monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")


def test_embedding_searching_and_generating_use_the_key_too(site, model, keys):
    site.configure(embedder="openai:scripted")
    keys["default"] = A
    job = site.parsing("Ada Lovelace wrote from Turin.")
    job["metadata"]["tenant"] = "default"
    assert site.run(job).status == "complete"
    assert site.library.search("Turin")
    assert keys_seen(model) == {A}
    model.script = lambda call: "A letter."
    asked = {
        "metadata": {"type": "generation", "tenant": "bob"},
        "params": {"title": "Ada", "prompt": "Write"},
    }
    assert site.run(asked).status == "complete"
    assert keys_seen(model) == {B}


def test_a_provider_that_takes_no_key_refuses_one(site, model, keys):
    site.configure(model="ollama:scripted")
    assert "ollama takes no key" in attempt(site, job_of(site, "ada")).last_failure.error
    assert not model.requests
    assert attempt(site, job_of(site, "eve")).status == "complete"


def test_a_function_that_fails_makes_only_its_tenants_jobs_wait(site, model, keys):
    def raising():
        raise RuntimeError(f"the vault said {A}")

    async def later():
        return f" {A}\n"

    job, returned = job_of(site, "ada"), threading.Event()
    for wrong in (raising, sys.exit, "", A.encode(), 7, False, f"{A}\n{A}", lambda: returned.wait() and A):
        keys["ada"] = wrong
        job = attempt(site, job)
        assert (job.status, job.attempts) == ("pending", 0)
        assert "SEMIONT_JOBS_CREDENTIALS" in job.waiting.reason
        assert A not in job.waiting.reason
    assert attempt(site, job_of(site, "bob")).status == "complete"
    assert keys_seen(model) == {B}
    returned.set()
    wait_for(lambda: attempt(site, job).status == "complete")
    keys["eve"] = later
    assert attempt(site, job_of(site, "eve")).status == "complete"
    assert keys_seen(model) == {A}


@pytest.mark.parametrize("refusal", [Status(401), NO_CREDIT, Status(429, retry_after=20)])
@pytest.mark.parametrize(("key", "users"), [(A, ["ada", "eve"]), (CONFIGURED, ["x", "y"])])
def test_a_keys_trouble_holds_only_those_who_use_it(site, model, keys, refusal, key, users):
    keys["eve"] = A
    model.refused_keys[key] = refusal
    for _ in range(STREAK):
        attempt(site, job_of(site, users[0]))
    for other in {"ada", "bob", "x"} - {*users}:
        assert attempt(site, job_of(site, other)).status == "complete"
    model.requests.clear()
    held = attempt(site, job_of(site, users[1]))
    assert (held.status, held.attempts, model.requests) == ("pending", 0, [])
    keys[users[1]] = "a.new.key"
    assert attempt(site, held).status == "complete"
    assert len(site.app.runtime.pauses.resume("openai")) == (not refusal.retry_after)


def test_an_outage_and_a_pause_by_hand_hold_for_all(site, model, keys):
    script, model.script, pauses = model.script, lambda call: Status(500), site.app.runtime.pauses
    for _ in range(STREAK):
        attempt(site, job_of(site, "ada"))
    assert (held := attempt(site, job_of(site, "bob"))).attempts == 0
    model.script, model.refused_keys[A] = script, Status(401)
    pauses.probe_now()
    attempt(site, job_of(site, "ada"))
    assert attempt(site, held).status == "complete", "a bad key does not use up the probe"
    pauses.pause("openai")
    assert attempt(site, job_of(site, "bob")).waiting.reason == "paused by hand"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_each_key_has_its_own_batches(site, model, keys, gate, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "Authorization: Bearer scripted-anthropic-key")
    site.configure(model=f"{provider}:scripted", price="1,5", batch_seconds=0.05)
    script = model.script
    model.script = lambda call: gate.wait() and script(call)
    keys["eve"] = "key.of.eve"
    jobs = [attempt(site, job_of(site, one, batch=True)) for one in ("ada", "bob", "x", "ada", "eve")]

    def polled(is_so):
        wait_for(lambda: poll_batches(site.app.runtime, at_once=True) or is_so())

    polled(lambda: len(model.batches.made) == 4)
    made = {one.key: one for one in model.batches.made}
    assert {*made} == {A, B, "key.of.eve", f"scripted-{provider}-key"}
    assert len(made[A].requests) == 2 * len(made[B].requests)
    site.queue.erase(tenant=jobs.pop().metadata.tenant)
    assert made["key.of.eve"].is_cancelled
    del keys["bob"]
    polled(lambda: any("no longer" in (one.trouble or "") for one in all_batches(site.app.records.store)))
    keys["bob"] = B
    gate.set()
    polled(lambda: not all_batches(site.app.records.store))
    assert {attempt(site, job).status for job in jobs} == {"complete"}
    for batch in made.values():
        assert {key for path, key in model.requests if batch.id in path} == {batch.key}


def test_tenants_never_share_a_job(site):
    job = job_of(site, "ada")

    def sent_by(tenant, **more):
        return job | {"metadata": job["metadata"] | {"tenant": tenant, **more}}

    ids = [site.queue.create(sent_by(one)).id for one in ("ada", "bob", None, "ada")]
    assert (len({*ids}), ids[0]) == (3, ids[3])
    site.queue.create(sent_by("ada", id="mine"))
    for fresh in (False, True):
        with pytest.raises(InputError, match="another tenant"):
            site.queue.create(sent_by("bob", id="mine", fresh=fresh))

    # As an earlier release recorded it.
    job = job_of(site, "ada")
    old = read_submission(job)
    site.app.records.swap(old.plain_id, lambda _, now: transitions.create(old.plain_id, old, now))
    assert [site.queue.create(sent_by(one)).id == old.plain_id for one in ("ada", "bob", None)] == [1, 0, 0]


def test_a_result_that_outlasts_its_record_is_still_its_tenants(site, model, keys):
    job = job_of(site, "ada")
    plain_id = read_submission(job).plain_id
    named = job | {"metadata": job["metadata"] | {"id": plain_id}}
    others = named | {"metadata": named["metadata"] | {"tenant": "bob"}}
    site.configure(answer_cache_mb=0)
    for submitted, used in ((named, {A}), (job, set()), (others, {B})):
        done = site.run(submitted)
        assert (done.id, done.status, keys_seen(model)) == (plain_id, "complete", used)
        site.app.runtime.jobs.purge(done.id)


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        (A, "must have the form"),
        ("python:no_such_module:f", "there is no module"),
        ("python:json:nothing", "has no function"),
        ("python:json:loads", "two arguments"),
    ],
)
def test_a_wrong_setting_is_explained(site, setting, said):
    site.configure(credentials=setting)
    with pytest.raises(InputError, match=said):
        check_credentials(site.app.settings)


def test_a_worker_leaves_no_key_anywhere(site, model, redis_url, monkeypatch):
    site.configure(broker_url=redis_url, model="openai:scripted", credentials="python:vault:key_for")
    done = site.celery("worker", status=2)
    assert "there is no module 'vault'" in done.stderr
    assert "Traceback" not in done.stderr
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("VAULT", json.dumps({"ada@example.org": A, "bob": B}))
    site.file("vault.py", VAULT)
    model.refused_keys[A] = Status(401, body={"error": {"message": f"bad key_{A}-x"}})
    with redis.Redis.from_url(redis_url).monitor() as monitor:
        worker = site.worker("--loglevel=DEBUG", "--task-events")
        for tenant in ["ada@example.org"] * STREAK + ["bob"]:
            job = site.ended(site.task().delay(job_of(site, tenant)).id)
            assert job.status == ("complete" if tenant == "bob" else "failed")
        waiting = site.task().delay(job_of(site, "eve")).id
        assert "raised LookupError" in wait_for(lambda: site.queue.get(waiting).waiting).reason
        [(scope, reason)] = site.cli_json("status", status=1)["pauses"].items()
        assert scope.startswith("openai:scripted with key ")
        assert "ada@example.org" in reason
        assert b"ada@" not in site.app.records.store.read_shared("pauses:1")[0]
        assert "Ended 1 pause" in site.cli("resume", "openai:scripted").stdout
        redis.Redis.from_url(redis_url).echo("the end")
        commands = [*iter(lambda: monitor.next_command()["command"], "ECHO the end")]
    bodies = re.findall(r'"body\W+([\w+/]{8,}=*)', "".join(commands))
    assert bodies
    commands += [base64.b64decode(one).decode() for one in bodies]
    files = [one.read_bytes().decode("latin-1") for one in (site.folder / "home").rglob("*") if one.is_file()]
    assert not [one for one in (*commands, *files, worker.output()) if A in one or B in one]
    assert keys_seen(model) == {A, B}


VAULT = """
import json, os

def key_for(tenant, provider):
    if tenant not in (keys := json.loads(os.environ["VAULT"])):
        raise LookupError(keys)
    return keys[tenant]
"""
