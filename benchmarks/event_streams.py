"""How long a request takes with 500 event streams open, over how long with none."""

import socket
import statistics
import tempfile
import time
from contextlib import ExitStack

from benchmarks.rig import installation
from semiont_jobs.testing import ScriptedModel
from tests.served import Served, id_of
from tests.servers import Redis
from tests.texts import diary, perfect

STREAMS = 500
ROUNDS = 3
SECONDS = 4


def times(client, path):
    taken, until = [], time.monotonic() + SECONDS
    while (began := time.monotonic()) < until:
        client.get(path).raise_for_status()
        taken.append(time.monotonic() - began)
    return taken


def open_stream(client, job_id):
    stream = socket.create_connection((client.base_url.host, client.base_url.port))
    request = (
        f"GET /v1/jobs/{job_id}/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {client.token}\r\n\r\n"
    )
    stream.sendall(request.encode())
    received = b""
    while b"data:" not in received:
        received += stream.recv(4096)
    return stream


def measure(name, site):
    served = Served(site)
    client = served.client()
    # Each stream follows a job of its own, which stays pending.
    site.cli("pause")
    jobs = [id_of(client.submit(client.upload(diary(1), f"{one}.txt"))) for one in range(STREAMS)]
    without, with_streams = [], []
    for _ in range(ROUNDS):
        without += times(client, f"/v1/jobs/{jobs[0]}")
        with ExitStack() as streams:
            for job_id in jobs:
                streams.enter_context(open_stream(client, job_id))
            with_streams += times(client, f"/v1/jobs/{jobs[0]}")
    mean = statistics.mean(with_streams) / statistics.mean(without)
    slow = statistics.quantiles(with_streams, n=100)[-1] / statistics.quantiles(without, n=100)[-1]
    print(f"{name}: mean {mean:.2f} x, 99th percentile {slow:.2f} x")


if __name__ == "__main__":
    with ScriptedModel(perfect) as model, tempfile.TemporaryDirectory() as folder:
        with installation(model) as site:
            measure("files", site)
        redis = Redis(folder).start()
        try:
            with installation(model, broker_url=redis.url) as site:
                measure("Redis", site)
        finally:
            redis.kill()
