"""A bridge and real workers, with Semiont's SDK, against the stand-in gateway."""

import pytest
from pydantic import TypeAdapter
from semiont import annotations as sdk
from semiont import types
from semiont.model import written

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.tags import built_in_schema
from semiont_jobs.testing import Status
from tests.servers import wait_for
from tests.texts import chatty, diary, entries_in, failing, held, repeats
from tests.worker.bridge.gateway import SECRET, Gateway

COMMENTS = {"motivation": "commenting", "instructions": "Every entry."}
PEOPLE = {"motivation": "linking", "entityTypes": ["Person"]}


@pytest.fixture
def gateway(site, model, redis_url, monkeypatch):
    gateway = Gateway()
    for name, value in {"ISSUER": gateway.url, "CLIENT_ID": "worker", "CLIENT_SECRET": SECRET}.items():
        monkeypatch.setenv(f"SEMIONT_OIDC_{name}", value)
    site.configure(kb=gateway.url, broker_url=redis_url, max_output_tokens=500, heartbeat_seconds=0.5)
    model.script = chatty
    yield gateway
    gateway.close()
    assert gateway.ks.violations == []


def bridge(site):
    process = site.start("semiont-jobs", "bridge")
    wait_for(lambda: "Signed in" in process.output() or process.poll() is not None)
    assert process.poll() is None, process.output()
    return process


def ended(job):
    return wait_for(lambda: job["status"] not in ("pending", "running") and job["status"], 40)


def marks(ks, job):
    return [*ks.annotations.get(job["params"]["resourceId"], {}).values()]


def writing(ks, **params):
    source = ks.add("A source.")
    focus = {"kind": "resource", "resource": ks.descriptor(source), "content": {"main": "A source."}}
    context = {"focus": focus, "graph": {"nodes": [], "edges": []}, "metadata": {}}
    return ks.queue(source, 0, title="Notes", storageUri=f"file://{source}.md", context=context, **params)


def test_all_six_types_run_from_claim_to_completion_with_the_sdks_own_ids(site, model, gateway):
    site.configure(model_comment_annotation="ollama:talker")
    ks, text = gateway.ks, "🔭 " + diary(12)
    wishes = [
        PEOPLE,
        COMMENTS,
        {"motivation": "highlighting", "density": 500, "somethingNew": True},
        {"motivation": "assessing", "instructions": "All.", "tone": "critical"},
        {
            "motivation": "tagging",
            "schemaId": "legal-irac",
            "schema": built_in_schema("irac").wire(),
            "categories": ["Rule"],
        },
    ]
    jobs, generation = [ks.queue(ks.add(text), **wish) for wish in wishes], writing(ks, cite=True)
    source = generation["params"]["resourceId"]
    quoted = ks.resources[source]["data"].decode().split()[0]
    model.script = lambda call: chatty(call) if call.schema else f'A claim. [[{source} "{quoted}"]]'
    processes = [site.worker(), bridge(site), bridge(site)]
    assert [(ended(job), job["claims"]) for job in [*jobs, generation]] == [("complete", 1)] * 6
    assert (
        [job["result"]["persisted"] for job in jobs]
        == [len(marks(ks, job)) for job in jobs]
        == [24, 12, 12, 12, 12]
    )
    for job in jobs:
        channels = [channel for channel, _ in ks.said(job)]
        assert (channels[0], channels.count("job:start"), channels.count("job:complete")) == (
            "job:start",
            1,
            1,
        )
        assert (
            channels.index("mark:commit") < channels.index("job:checkpoint") < channels.index("job:complete")
        )
        for ours in marks(ks, job):
            parsed, (position, quote) = types.Annotation.model_validate(ours), ours["target"]["selector"]
            span = sdk.TextSpan(
                start=position["start"],
                end=position["end"],
                **{part: quote.get(part) for part in ("exact", "prefix", "suffix")},
            )
            theirs = sdk.annotation_of_span(
                text,
                span,
                resource_id=parsed.target.source,
                motivation=parsed.motivation,
                generator=parsed.generator,
                body=parsed.body,
            )
            assert written(theirs) | {"created": ours["created"]} == ours

    made = generation["result"]["resourceId"]
    assert (ks.resources[made]["data"], marks(ks, generation)[0]["body"]["source"]) == (b"A claim.", made)
    result = site.queue.get(generation["metadata"]["id"]).result
    assert (result["citationsRefused"], result["citationsUnlocated"]) == (1, 0)
    *_, commit = (payload for channel, payload in ks.said(generation) if channel == "mark:commit")
    assert commit["annotations"][0]["body"] == {
        "type": "SpecificResource",
        "source": source,
        "purpose": "linking",
    }
    everything = "".join(process.output() for process in processes) + str(
        [job.wire() for job in site.queue.list()]
    )
    assert not any(secret in everything for secret in (SECRET, "service-token", "agent-token"))


def test_a_pdfs_geometry_comes_from_semiont_and_what_cannot_be_done_is_said(site, model, gateway):
    ks = gateway.ks
    items = [
        {"start": 0, "end": 6, "page": 1, "x": 10, "y": 700, "width": 60, "height": 10},
        {"start": 7, "end": 15, "page": 2, "x": 10, "y": 90, "width": 80, "height": 10},
    ]
    answers = [
        {"kind": "extracted", "text": "By Ada Lovelace", "items": items, "method": "pdf-text-layer"},
        {"kind": "declined", "declined": "encrypted"},
    ]
    for answer in answers:
        TypeAdapter(types.AnchoredTextAnswer).validate_python(answer)
    paper, locked = (
        ks.queue(ks.add(b"", "application/pdf", anchored=answer), **PEOPLE) for answer in answers
    )
    blank, picture = ks.queue(ks.add(" "), **PEOPLE), ks.queue(ks.add(b"", "image/png"), **PEOPLE)
    film = writing(ks, outputMediaType="video/mp4")
    site.worker(), bridge(site)
    assert [ended(job) for job in (paper, locked, blank, picture, film)] == ["complete"] * 3 + ["failed"] * 2
    rectangles = [selector["value"] for selector in marks(ks, paper)[0]["target"]["selector"][:-1]]
    assert rectangles == ["page=1&viewrect=40,700,30,10", "page=2&viewrect=10,90,80,10"]
    assert (locked["result"]["reason"], blank["result"]["reason"], len(model.calls)) == (
        "encrypted",
        "empty",
        2,
    )


def test_a_lost_acknowledgement_is_retried_by_semiont_and_nothing_is_asked_or_made_twice(
    site, model, gateway
):
    site.configure(commit_timeout=1)
    ks, losses = gateway.ks, {"mark:commit": [False, True], "upload": [True]}
    gateway.lose = lambda channel: losses.get(channel) and losses[channel].pop(0)
    site.worker(), bridge(site)
    job = ks.queue(ks.add(diary(30)), **COMMENTS)
    assert (ended(job), job["claims"], len(marks(ks, job))) == ("complete", 2, 30)
    [(_, failure)] = ks.said(job, "job:fail")
    assert (failure["failureClass"], failure["willRetry"]) == ("transient", True)
    assert repeats(model) == 0
    assert (ended(writing(ks)), losses["upload"], len(ks.resources)) == ("complete", [], 3)


def test_retries_are_semionts_alone_and_the_cursor_is_the_finished_prefix(site, model, gateway):
    site.configure(max_concurrency=4)
    ks, text = gateway.ks, diary(30)
    job = ks.queue(ks.add(text), 2, **COMMENTS)

    def has_later_mark():
        return any(one["target"]["selector"][0]["start"] > text.index("Entry 10.") for one in marks(ks, job))

    def fails(number, call):
        return "Entry 10." in call.text[130:-130] and wait_for(has_later_mark)

    model.script = failing("no JSON here", fails, chatty)
    site.worker(), bridge(site)
    assert (ended(job), site.queue.get(job["metadata"]["id"]).attempts) == ("failed", 3)
    assert [payload["willRetry"] for _, payload in ks.said(job, "job:fail")] == [True, True, False]
    starts = [one["target"]["selector"][0]["start"] for one in marks(ks, job)]
    assert 0 < job["metadata"]["unitCursors"]["commenting"]["next"] <= text.index("Entry 10.") < max(starts)

    model.calls.clear()
    cursor = {"next": text.index("Entry 20."), "size": 500, "found": 20, "emitted": 20, "errors": 0}
    begun = ks.queue(ks.add(text), metadata={"unitCursors": {"commenting": cursor}}, **COMMENTS)
    assert (ended(begun), begun["result"]["persisted"], len(marks(ks, begun))) == ("complete", 30, 10)
    assert min(entries_in(model.calls)) >= 19


def test_a_job_lives_through_a_dropped_stream_an_expired_token_and_a_killed_bridge(
    site, model, gateway, gate
):
    ks, model.script = gateway.ks, held(gate, lambda number, call: number == 3, chatty)
    site.worker("--concurrency=1")
    doomed = bridge(site)
    first, second = (ks.queue(ks.add(diary(30 + number)), 0, **COMMENTS) for number in range(2))
    wait_for(lambda: len(model.calls) == 3 and len(ks.said(first, "job:report-progress")) > 6)
    assert second["claims"] == 0
    doomed.kill()
    gateway.tokens.clear()
    gateway.drop_streams()
    wait_for(lambda: not gateway.streams or gateway.tokens)
    gate.set()
    assert (ended(first), len(marks(ks, first))) == ("complete", 30)
    bridge(site)
    assert (ended(second), len(marks(ks, second))) == ("complete", 31)
    gateway.tokens.clear()
    gateway.drop_streams()
    wait_for(lambda: len(gateway.tokens) == 2 and len(gateway.streams) == 2)
    assert ended(ks.queue(ks.add("Ada Lovelace"), **PEOPLE)) == "complete"


def test_semiont_cancels_a_running_job_and_a_waiting_one_that_has_kept_its_heartbeat(
    site, model, gateway, gate
):
    ks, model.script = gateway.ks, held(gate, lambda number, call: number == 3, chatty)
    site.worker(), bridge(site)
    running = ks.queue(ks.add(diary(30)), **COMMENTS)
    wait_for(lambda: len(model.calls) == 3 and marks(ks, running))
    gateway.broadcast("job:cancel-requested", {"jobId": running["metadata"]["id"]})
    assert (ended(running), model.calls[2].closed.wait(30)) == ("cancelled", True)

    model.script = lambda call: Status(429, retry_after=3600)
    parked = ks.queue(ks.add("Ada Lovelace"), **PEOPLE)
    wait_for(lambda: len(ks.said(parked, "job:report-progress")) > 6)
    assert site.queue.get(parked["metadata"]["id"]).status == "pending"
    gateway.broadcast("job:cancel-requested", {"jobId": parked["metadata"]["id"]})
    assert ended(parked) == "cancelled"


def test_a_semiont_that_is_slow_to_answer_hears_of_a_start_and_an_end_once(site, model, gateway, gate):
    ks, model.script = gateway.ks, held(gate, script=chatty)
    site.worker(), bridge(site), bridge(site)
    clock = ks.queue(ks.add("Ada Lovelace"), **PEOPLE)
    wait_for(lambda: model.calls)
    answered = []

    def linger(channel):
        if channel in ("job:start", "job:cancel"):
            beats = len(ks.said(clock, "job:report-progress")) + 3
            wait_for(lambda: len(ks.said(clock, "job:report-progress")) >= beats)
            answered.append(channel)

    gateway.linger = linger
    job = ks.queue(ks.add("Charles Babbage"), **PEOPLE)
    wait_for(lambda: "job:start" in answered and site.queue.get(job["metadata"]["id"]).status == "running")
    gateway.broadcast("job:cancel-requested", {"jobId": job["metadata"]["id"]})
    wait_for(lambda: "job:cancel" in answered)
    assert (len(ks.said(job, "job:start")), len(ks.said(job, "job:cancel"))) == (1, 1)


def test_a_job_that_was_not_claimed_is_refused_before_any_call(site, model, gateway):
    job = {
        "metadata": {"type": "reference-annotation"},
        "params": {"resourceId": gateway.ks.add("Ada"), "entityTypes": ["Person"]},
    }
    with pytest.raises(InputError, match="semiont-jobs bridge"):
        site.task().delay(job)
    assert ("semiont-jobs bridge" in site.run(job).error, model.calls, gateway.ks.emitted) == (True, [], [])


def test_with_only_the_local_model_it_claims_only_references(site, gateway):
    site.configure(model=None)
    site.worker(), bridge(site)
    [(_, claim), *_] = wait_for(lambda: gateway.ks.emitted)
    assert claim["accepts"] == [{"jobType": "mark", "params": {"motivation": "linking"}}]
    job = gateway.ks.queue(gateway.ks.add("Ada Lovelace wrote to him."), **PEOPLE)
    assert ended(job) == "complete"
    [mark] = marks(gateway.ks, job)
    assert "confidence" not in mark


def test_wrong_credentials_or_another_kind_of_server_stop_it_with_the_cause(site, gateway, monkeypatch):
    site.configure(kb=f"{gateway.url}/elsewhere")
    assert "incompatible" in site.cli("bridge", status=2).stderr
    site.configure(kb=f"{gateway.url}/old")
    assert "too old" in site.cli("bridge", status=2).stderr
    monkeypatch.setenv("SEMIONT_OIDC_CLIENT_SECRET", "a-wrong-secret")
    [line] = site.cli("bridge", status=2).stderr.splitlines()
    assert ("SEMIONT_OIDC_CLIENT_SECRET" in line, "a-wrong-secret" in line) == (True, False)


def test_jobs_queued_meanwhile_are_claimed_only_as_the_fleet_has_room(site, model, gateway, gate):
    ks, model.script = gateway.ks, held(gate, script=chatty)
    jobs = [ks.queue(ks.add(f"Ada Lovelace, {number}"), **PEOPLE) for number in range(3)]
    site.worker("--concurrency=1"), bridge(site)
    wait_for(lambda: len(ks.said(jobs[0], "job:report-progress")) > 6)
    assert [job["claims"] for job in jobs] == [1, 0, 0]
    gate.set()
    assert [(ended(job), job["claims"]) for job in jobs] == [("complete", 1)] * 3
