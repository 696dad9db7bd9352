"""A signed notice at each end of a token's jobs."""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import standardwebhooks

from semiont_jobs.documents.webhooks import Webhook
from semiont_jobs.errors import InputError
from semiont_jobs.testing import Status
from semiont_jobs.worker.webhooks import next_wait
from tests.served import Client, Served, id_of
from tests.servers import wait_for
from tests.texts import diary, held, perfect


class Receiver(ThreadingHTTPServer):
    """Answers each path with its status in `statuses`, by default 204. With None it never answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.statuses, self.requests, self.closing = {}, [], threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def got(self, path, status=204):
        return [(headers, body) for *key, headers, body in self.requests if key == [path, status]]

    def notices(self, path, secret):
        """The verified payloads that were delivered, by their ids."""
        verify = standardwebhooks.Webhook(secret).verify
        return {headers["webhook-id"]: verify(body, headers) for headers, body in self.got(path)}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = (
            self.rfile.read(int(self.headers["content-length"])),
            self.server.statuses.get(self.path, 204),
        )
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append((self.path, status, headers, body))
        if status is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        # A body that never comes.
        self.send_header("Content-Length", "0" if status == 204 else str(10**12))
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.closing.set()
        server.shutdown()


def test_each_end_has_a_notice_whatever_another_receiver_does(site, model, gate, receiver):
    site.configure(webhook_seconds=60)
    served = Served(site, "--verbose")
    made = site.cli(
        "tokens", "create", "--project", "notes", "--webhook", f"http://me:hunter2@{receiver.address}/hidden"
    )
    client, secret = Client(served.url, made.stdout.strip()), re.search(r"whsec_\S+", made.stderr)[0]
    receiver.statuses["/silent"] = None
    silent = served.client("notes", webhook=Webhook.at(f"http://{receiver.address}/silent"))
    resource, heard = client.upload(diary(2)), set()
    assert silent.annotate(resource)["status"] == "complete"
    wait_for(lambda: receiver.got("/silent", None))

    def next_notice():
        [new] = wait_for(lambda: receiver.notices("/hidden", secret).keys() - heard, 20)
        heard.add(new)
        return receiver.notices("/hidden", secret)[new]

    last = client.annotate(resource, ["Location"])
    first = next_notice()
    about = {"id": last["id"], "type": "reference-annotation", "resourceId": resource, "tenant": "notes"}
    assert first["data"] == about | {"status": "complete", "usage": last["usage"]}
    assert (first["type"], last["usage"]["calls"] > 0) == ("job.complete", True)
    client.submit(resource, ["Location"])
    assert next_notice() == first

    model.script = lambda call: Status(500)
    job_id = client.annotate(resource, ["Thing"], maxRetries=1)["id"]
    assert next_notice()["type"] == "job.failed"
    model.script = held(gate)
    client.post(f"/v1/jobs/{job_id}/retry")
    client.submit(resource, ["Thing"])
    client.post(f"/v1/jobs/{job_id}/cancel")
    assert next_notice()["type"] == "job.cancelled"
    model.script = perfect
    site.library.quarantine(resource)
    client.post(f"/v1/jobs/{job_id}/retry")
    assert next_notice()["type"] == "job.skipped"

    assert (
        receiver.got("/hidden")[0][0]["authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    )
    listed = site.cli("tokens", "list").stdout
    assert f"{receiver.address}, 1 waiting" in listed
    assert not re.search("hunter2|hidden|whsec_", listed + served.process.output())
    assert len(receiver.notices("/hidden", secret)) == 5
    job = {"metadata": {"type": "parse-document"}, "params": {"resourceId": resource}}
    for wrong in job | {"webhook": "x"}, job | {"metadata": {"type": "parse-document", "callbackUrl": "x"}}:
        assert "tokens create --webhook" in client.post("/v1/jobs", json=wrong).json()["detail"]


def test_no_notice_is_lost_to_a_bad_receiver_or_a_killed_worker(site, redis_url, receiver):
    site.configure(broker_url=redis_url, webhook_seconds=0.5)
    served, worker = Served(site), site.worker()
    receiver.statuses = {"/silent": None, "/down": 503, "/moved": 307, "/gone": 410, "/revoked": 500}
    hooks = {path: Webhook.at(f"http://{receiver.address}{path}") for path in receiver.statuses}
    clients = {path: served.client(user="same", webhook=hook) for path, hook in hooks.items()}
    resource = clients["/down"].upload(diary(1))
    [job_id] = {id_of(client.submit(resource)) for client in clients.values()}
    wait_for(lambda: all(len(receiver.got(*one)) > (one[0] != "/gone") for one in receiver.statuses.items()))
    worker.kill()
    worker.wait()
    assert "/down" not in worker.output()

    warnings = "\n".join(site.cli_json("status", status=1)["warnings"])
    for said in "1 waiting (no answer in 0.5 s)", "1 waiting (HTTP 307)", "1 given up (HTTP 410)":
        assert said in warnings
    assert "dropped: 1" in site.cli("tokens", "revoke", clients["/revoked"].token).stderr
    site.cli("tokens", "resend", site.library.tokens.find(clients["/gone"].token).id)
    receiver.statuses = {}
    site.worker()
    wait_for(lambda: not any(one.waiting for one in site.library.webhooks.standings().values()))
    assert not receiver.got("/revoked")
    assert not receiver.got("/elsewhere")
    for path in hooks.keys() - {"/revoked"}:
        [(notice_id, notice)] = receiver.notices(path, hooks[path].secret).items()
        assert (notice["data"]["id"], notice["type"]) == (job_id, "job.complete")
        assert {one[2]["webhook-id"] for one in receiver.requests if one[0] == path} == {notice_id}
    assert "Ada" not in json.dumps([one[3].decode() for one in receiver.requests])


def test_a_notice_is_tried_for_three_days():
    waits = [wait for tries in range(1, 1000) if (wait := next_wait(tries, 500, 0, 15, 0))]
    assert waits[:3] == [3, 6, 12]
    assert (max(waits), sum(waits) // 86400) == (3600, 3)
    assert [next_wait(1, 429, asked, 15, 0) for asked in (100, 10**9)] == [100, 3600]


@pytest.mark.parametrize(
    "url", ["", "example.org", "ftp://a/", "http://", "http://a:x/", "http://a b/", "http://[/"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="must be a URL"):
        Webhook.at(url)
