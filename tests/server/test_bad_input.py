"""Wrong requests get a problem that names the cause, and an outage gets 503."""

import http.client
import io
import select
import subprocess
import zipfile

import pytest

from tests.served import Served, id_of
from tests.servers import PostgreSQL, Redis, wait_for
from tests.site import BIN
from tests.texts import diary


def problem(answer):
    assert answer.headers["content-type"] == "application/problem+json"
    return answer.status_code, answer.json()["detail"]


def test_wrong_requests_are_named(served):
    client = served.client()
    resource = client.upload(diary(1))
    job = '{"metadata": {"type": "%s"}, "params": {"resourceId": "' + resource + '", %s}}'
    for body, status, words in [
        ('{"metadata": ', 400, "not valid JSON"),
        (b"\xff\xfe{\x00", 400, "not valid JSON"),
        ("[" * 100_000, 400, "not valid JSON"),
        ("[]", 422, "JSON object"),
        ('{"params": {}}', 422, "metadata"),
        (job % ("guess", '"x": 1'), 422, "unknown job type"),
        (job % ("reference-annotation", '"entityTypes": []'), 422, "entityTypes"),
        (job % ("reference-annotation", '"entityTypes": ["A"], "entityTipes": 1'), 422, "entityTipes"),
        (job % ("reference-annotation", '"entityTypes": ["\\ud800"]'), 400, "not valid JSON"),
        (job % ("highlight-annotation", '"density": "3"'), 422, "params.density: it must be a number"),
        (" " * 5_000_000, 413, "4 MB"),
    ]:
        got, detail = problem(client.post("/v1/jobs", content=body))
        assert (got, words in detail) == (status, True), detail
    assert problem(client.get("/v1/jobs?limit=0"))[1].startswith("limit")
    assert problem(client.get("/v1/jobs/%00"))[0] == 404
    assert problem(client.get("/v1/nothing"))[0] == 404
    assert problem(client.post("/v1/resources", content="x"))[1].startswith("name")
    assert "--data-binary" in problem(client.post("/v1/resources?name=a.txt", files={"file": b"x"}))[1]
    status, detail = problem(
        client.post("/v1/resources?name=a.txt", content="caf\xe9 au lait".encode() + b"\xff")
    )
    assert (status, "encoding" in detail) == (422, True)
    named = client.upload("caf\xe9 au lait".encode("cp1252"), "a.txt", encoding="cp1252")
    assert client.get(f"/v1/resources/{named}/text").text == "caf\xe9 au lait"


def test_an_upload_past_the_limit_is_refused_as_it_streams(served):
    connection = http.client.HTTPConnection(served.url.removeprefix("http://"))
    connection.putrequest("POST", "/v1/resources?name=endless.txt")
    connection.putheader("Authorization", f"Bearer {served.token()}")
    connection.putheader("Transfer-Encoding", "chunked")
    connection.endheaders()
    for _ in range(80):
        if select.select([connection.sock], [], [], 0)[0]:
            break
        connection.send(b"%x\r\n%s\r\n" % (10**6, b"x" * 10**6))
    # The body never ends.
    assert connection.getresponse().status == 413
    connection.close()


def test_a_container_gives_several_resources_and_names_what_it_left_out(served):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "One.")
        archive.writestr("page.html", "<script>alert(1)</script><p>Two.")
        archive.writestr("program.exe", b"MZ\x00\x01" * 50)
    client = served.client()
    answer = client.post("/v1/resources?name=all.zip", content=packed.getvalue()).json()
    assert [one["name"] for one in answer["resources"]] == ["all.zip!/a.txt", "all.zip!/page.html"]
    assert [one["name"] for one in answer["unread"]] == ["all.zip!/program.exe"]
    text = client.get(f"/v1/resources/{answer['resources'][1]['id']}/text")
    assert (text.headers["content-type"], text.headers["x-content-type-options"]) == (
        "text/plain; charset=utf-8",
        "nosniff",
    )
    first = client.get("/v1/resources?limit=1")
    second = client.get(first.links["next"]["url"])
    assert [one["id"] for one in first.json() + second.json()] == [one["id"] for one in answer["resources"]]
    assert not second.links


def test_two_reviewers_of_one_mark_lose_nothing(served):
    first, second = served.client(user="First"), served.client(user="Second")
    resource = first.upload("\N{GRINNING FACE} " + diary(1))
    first.annotate(resource)
    reviews, annotations = (f"/v1/resources/{resource}/{part}" for part in ("reviews", "annotations"))
    mark = first.get(annotations).json()[0]["id"]
    made = first.post(reviews, json={"action": "change", "annotationId": mark, "type": "Author"}).json()
    late = second.post(reviews, json={"action": "reject", "annotationId": mark, "after": ""})
    assert problem(late)[0] == 409
    assert (late.json()["earlier"]["id"], late.json()["earlier"]["by"]) == (made["id"], "First")
    assert second.delete(f"{reviews}/{made['id']}").status_code == 204
    assert second.post(reviews, json={"action": "reject", "annotationId": mark}).status_code == 201

    added = {"action": "add", "type": "Word", "start": 3, "end": 8}
    assert first.post(reviews, params={"offsets": "utf16"}, json=added).status_code == 201
    quotes = [one["target"]["selector"][-1]["exact"] for one in first.get(annotations).json()]
    assert quotes == ["Entry", "Charles Babbage"]
    assert problem(first.post(reviews, json=added | {"end": 10**6}))[0] == 422
    assert [one["by"] for one in first.get(reviews).json()] == ["First", "Second", "First"]


def test_with_the_store_or_the_library_down_the_answer_is_503(site, tmp_path):
    redis, postgresql = Redis(tmp_path).start(), PostgreSQL().start()
    try:
        site.configure(broker_url=redis.url, kb=postgresql.new_database())
        client = Served(site).client()
        resource = client.upload(diary(1))

        def is_refused(answer):
            return (problem(answer)[0], answer.headers["retry-after"]) == (503, "5")

        redis.kill()
        assert all(map(is_refused, [client.submit(resource), client.get("/v1/jobs"), client.get("/healthz")]))
        redis.start()
        job_id = id_of(client.submit(resource))
        postgresql.stop()
        assert all(
            is_refused(client.get(path)) for path in [f"/v1/jobs/{job_id}", "/v1/resources", "/healthz"]
        )
        postgresql.start()
        wait_for(lambda: client.get(f"/v1/jobs/{job_id}").status_code == 200)
    finally:
        redis.kill()
        postgresql.remove()


@pytest.mark.timeout(900)
def test_schemathesis_finds_no_server_error_and_no_departure_from_the_description(site):
    site.configure(embedder="openai:scripted")
    served = Served(site)
    client = served.client()
    resource = client.upload(diary(2))
    job_id = client.annotate(resource)["id"]
    site.file(
        "schemathesis.toml",
        f'''
        [parameters]
        "path.resourceId" = "{resource}"
        "path.jobId" = "{job_id}"
        "header.Acting-As" = "default"

        # A deletion takes jobs and generated documents along, which the other operations count on.
        [[operations]]
        include-name = "DELETE /v1/resources/{{resourceId}}"
        parameters = {{ "path.resourceId" = "{client.upload(diary(1), "spare.txt")}" }}
        phases.stateful.enabled = false
        ''',
    )
    # Whether a job is valid depends on more than a schema can say, such as which resources exist.
    options = "--seed 1 --max-examples 15 --checks all --exclude-checks positive_data_acceptance --no-color"
    command = [BIN / "schemathesis", "run", f"{served.url}/openapi.json", *options.split()]
    header = ["--header", f"Authorization: Bearer {client.token}", "--generation-database", "none"]
    done = subprocess.run([*command, *header], cwd=site.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
    assert "ERROR" not in served.process.output()
