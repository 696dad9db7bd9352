"""What a token opens, and what it does not."""

import os
import pty
import re
import subprocess

import httpx
import pytest

from semiont_jobs import TrainResult
from tests.served import Client, Served, id_of
from tests.servers import get, wait_for
from tests.site import BIN
from tests.texts import diary


def routes(url):
    paths = get(f"{url}/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods if path.startswith("/v1")]


def test_every_route_needs_a_token_and_shows_nothing_of_another_project(site, model):
    site.configure(embedder="openai:scripted")
    served = Served(site, "--verbose")
    owner, other = served.client("ours", user="same"), served.client("theirs", user="same")
    resource = owner.upload(diary(2), "secret.txt")
    job = owner.annotate(resource)["id"]
    site.run({"metadata": {"type": "parse-document"}, "params": {"resourceId": resource}})
    annotation = owner.get(f"/v1/resources/{resource}/annotations").json()[0]["id"]
    accepting = {"action": "accept", "annotationId": annotation}
    review = owner.post(f"/v1/resources/{resource}/reviews", json=accepting).json()["id"]
    entities = [one["id"] for one in owner.get("/v1/entities").json()]
    ids = {"resourceId": resource, "jobId": job, "reviewId": review, "entityId": entities[0]}
    owner.post("/v1/resources?name=Ada-secret.bin", content=bytes(range(256)))
    ids["unreadId"] = owner.get("/v1/unread").json()[0]["id"]
    empty = TrainResult(model="", documents=1, measure="accuracy", types={}, overall={"mentions": 1})
    ids["name"] = site.library.trained.add("Ada-secret", "ours", empty, b"", [], maker="", stamp="").name
    own = other.upload("Nothing much.")
    before = site.cli("export", "--project", "ours").stdout

    def reference(resource_id):
        params = {"resourceId": resource_id, "entityTypes": ["Person"]}
        return {"metadata": {"type": "reference-annotation"}, "params": params}

    def generation(**context):
        return {"metadata": {"type": "generation"}, "params": {"title": "T", "context": context}}

    def attempts(resource_id, job_id, review_id, entity_ids):
        """By route, the requests that name something of the other project outside the path."""
        passage = {"text": "x", "resourceId": resource_id}
        focus = {"kind": "resource", "resource": {"@id": f"https://kb.example/resources/{resource_id}"}}
        jobs = [
            reference(resource_id),
            {"metadata": {"type": "parse-document"}, "params": {"resource_id": resource_id}},
            generation(focus=focus),
            generation(semanticContext={"similar": [passage]}),
            generation(graph={"nodes": [{"id": resource_id}]}),
            generation(focus=focus | {"resource": {"@id": own}, "content": {"related": {resource_id: "x"}}}),
        ]
        return [
            *(("post", "/v1/jobs", one) for one in jobs),
            *(("post", "/v1/estimate", {"jobs": [one]}) for one in jobs),
            ("get", f"/v1/jobs?resourceId={resource_id}", None),
            ("get", f"/v1/export?resource={resource_id}", None),
            ("get", f"/v1/resources/{own}/annotations?job={job_id}", None),
            ("delete", f"/v1/resources/{own}/reviews/{review_id}", None),
            ("post", "/v1/entities/merge", {"names": entity_ids}),
            ("post", "/v1/entities/split", {"name": entity_ids[0]}),
            ("post", "/v1/entities/reject", {"name": entity_ids[0]}),
            ("post", "/v1/entities/retype", {"name": entity_ids[0], "newType": "Ship"}),
        ]

    def answered(method, path, body):
        answer = other.request(method, path, json=body)
        return answer.status_code, re.sub(r"'[^']*'", "", answer.json()["detail"])

    nobody = httpx.Client(base_url=served.url, timeout=60)
    for method, path in routes(served.url):
        for headers in {}, {"Authorization": "Bearer sjt_wrong"}, {"Authorization": f"Basic {owner.token}"}:
            assert nobody.request(method, path.format(**ids), headers=headers).status_code == 401
        if "{" in path:
            body = accepting if "reviews" in path else None
            missing = answered(method, path.format(**dict.fromkeys(ids, "missing")), body)
            assert answered(method, path.format(**ids), body) == missing
            assert missing[0] == 404, path
        elif method == "get":
            query = {"q": "Ada Lovelace"} if path == "/v1/search" else {}
            assert "Ada" in (ours := owner.get(path, params=query).text) or resource in ours
            assert not re.search(f"Ada|secret|{resource}|{job}", other.get(path, params=query).text)
    real, absent = attempts(resource, job, review, entities), attempts("none", "none", "none", ["a", "b"])
    for theirs, nobodys in zip(real, absent, strict=True):
        assert answered(*theirs) == answered(*nobodys)
        assert answered(*theirs)[0] == 404, theirs
    assert answered("post", f"/v1/resources/{own}/reviews", accepting)[0] == 404
    assert site.cli("export", "--project", "ours").stdout == before

    # The same user, bytes and job are still another project's own, and are not answered from ours.
    calls = len(model.calls)
    twin = other.annotate(other.upload(diary(2), "secret.txt"))
    assert twin["id"] != job
    assert len(model.calls) == calls + 2
    assert not re.search(f"sjt_|secret|Lovelace|{resource}", served.process.output().partition("Serving")[2])
    assert "GET search 200" in served.process.output()


def test_a_body_cannot_set_who_pays_or_name_an_unlisted_model(site):
    site.configure(server_models="openai:scripted")
    client = Served(site).client("ours")
    resource = client.upload(diary(1))
    for field in "id", "userId", "user_id", "userEmail", "tenant", "project", "sharedCap", "sharedMaxCost":
        answer = client.submit(resource, **{field: "x"})
        assert (answer.status_code, field in answer.json()["detail"]) == (422, True)
    elsewhere = {"metadata": {"type": "generation"}, "params": {"title": "T", "project": "theirs"}}
    assert "project" in client.post("/v1/jobs", json=elsewhere).json()["detail"]
    for name in "anthropic:scripted", "local:someone/else", "spacy:/etc":
        assert client.submit(resource, model=name).status_code == 403
    assert client.get("/v1/jobs").json() == []

    job_id = id_of(client.submit(resource, model="openai:scripted"))
    client.post(f"/v1/jobs/{job_id}/cancel")
    assert client.post(f"/v1/jobs/{job_id}/retry", json={"model": "anthropic:scripted"}).status_code == 403


def test_a_tokens_cap_holds_over_all_its_jobs_and_retries(site, model):
    site.configure(model="openai:scripted", price="100,100", max_output_tokens=500, context_tokens=2000)
    model.price = (100, 100, 100, 100)
    served = Served(site)
    token = site.cli("tokens", "create", "--project", "ours", "--max-cost", "0.5").stdout.removesuffix("\n")
    client = Client(served.url, token)
    jobs = [
        id_of(client.submit(client.upload(diary(20).replace("late", f"{one} pm"), f"{one}.txt"), maxCost=99))
        for one in range(6)
    ]
    ends = [[*client.events(one)][-1] for one in jobs]
    stopped = [one["id"] for one in ends if one["status"] == "failed"]
    assert stopped
    for job_id in stopped:
        assert client.post(f"/v1/jobs/{job_id}/retry", json={"maxCost": 99}).status_code == 202
        assert "cap" in [*client.events(job_id)][-1]["error"]

    bill = model.bill
    assert 0.25 < bill <= 0.5
    assert site.cli_json("tokens", "list")[0]["spent"] == pytest.approx(bill)
    free = served.client("ours")
    free.post(f"/v1/jobs/{stopped[0]}/retry", json={"maxCost": 99})
    assert [*free.events(stopped[0])][-1]["status"] == "complete"


def test_tokens_are_stored_hashed_and_can_be_revoked(served):
    site = served.site
    token = site.cli("tokens", "create", "--project", "ours", "--user", "Ada").stdout.strip()
    client = Client(served.url, token)
    assert client.get("/v1/jobs").status_code == 200
    assert not any(token.encode() in one.read_bytes() for one in site.folder.glob("home/library.db*"))
    [listed] = site.cli_json("tokens", "list")
    assert (listed["project"], listed["user"], listed["revoked"]) == ("ours", "Ada", None)
    site.cli("tokens", "revoke", listed["id"])
    assert client.get("/v1/jobs").status_code == 401
    assert "revoked" in site.cli("tokens", "list").stdout
    assert "no such token" in site.cli("tokens", "revoke", "tok-none", status=2).stderr


@pytest.mark.parametrize("has_token", [False, True])
def test_the_sign_in_link_is_for_a_terminal_and_a_first_start(site, redis_url, has_token):
    site.configure(broker_url=redis_url)
    assert "sign-in" not in Served(site).process.output()
    if has_token:
        site.library.tokens.create("ours")
    ours, theirs = pty.openpty()
    with subprocess.Popen([BIN / "semiont-jobs", "serve", "--port", "0"], stdout=theirs) as process:
        shown = ""
        while not re.search(r"code=\S+\s|tokens create", shown):
            shown += os.read(ours, 1000).decode()
        process.kill()
    os.close(ours)
    os.close(theirs)
    assert ("code=" in shown) != has_token
    if not has_token:
        code, tokens = re.search(r"code=(\S+)", shown)[1], site.library.tokens
        assert tokens.find(code) is None
        assert tokens.find(tokens.redeem(code)).project == "default"
        assert tokens.redeem(code) is None


@pytest.mark.parametrize("fate", ["damaged", "missing"])
def test_a_token_whose_sum_is_lost_spends_no_more(site, model, fate):
    site.configure(price="1,5")
    client = Served(site).client(max_cost=1)
    assert "$0.00 of $1.00" in site.cli("tokens", "list").stdout
    job = client.annotate(client.upload(diary(1)))
    wait_for(lambda: site.cli_json("tokens", "list")[0]["spent"])
    store, name = site.app.records.store, f"cap:{site.library.tokens.all()[0].id}:1"
    wait_for(lambda: b'"grants":{}' in store.read_shared(name)[0] and site.queue.purge(job["id"]))
    file = site.folder / "home/jobs/shared" / store.shared_key(name)
    file.write_bytes(b"") if fate == "damaged" else file.unlink()

    listed = site.cli("tokens", "list")
    assert ("unknown of $1.00" in listed.stdout, f"is {fate}" in listed.stderr) == (True, True)
    assert f"is {fate}" in site.cli("status", status=1).stdout
    refusal = client.submit(client.upload(diary(2)))
    assert (refusal.status_code, f"is {fate}" in refusal.text, len(model.calls)) == (403, True, 2)
    site.cli("tokens", "revoke", client.token)
    site.cli("status")
