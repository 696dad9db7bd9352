"""How much later a tenant's jobs finish beside a tenant whose key does not work, on real workers.

The model is simulated. Each round is compared with the rounds alone before and after it.
"""

import argparse
import statistics
import time
import uuid

from benchmarks.rig import installation
from semiont_jobs.testing import ScriptedModel, Status
from tests.servers import Redis
from tests.texts import perfect

JOBS, CALL_SECONDS = 24, 2
TROUBLES = {
    "refused": Status(401),
    "no-credit": Status(429, body={"error": {"code": "insufficient_quota"}}),
    "throttled": Status(429, retry_after=20),
    "hanging": None,
}
VAULT = """
import time

def key_for(tenant, provider):
    if tenant == "hanging":
        time.sleep(3600)
    return f"key.of.{tenant}"
"""


def answer(call):
    time.sleep(CALL_SECONDS)
    return perfect(call)


def round_seconds(site, beside, count=JOBS):
    """From the first of the good tenant's jobs to the end of the last. The other submits as many, in turn."""
    tenants = [*filter(None, [beside, "good"])] * count
    jobs = [site.job(f"Ada Lovelace wrote letter {uuid.uuid4().int}.", tenant=one) for one in tenants]
    ids = [site.task().delay(job).id for job in jobs]
    good = [site.ended(one, 300) for one, tenant in zip(ids, tenants, strict=True) if tenant == "good"]
    assert {job.status for job in good} == {"complete"}
    for job in site.queue.list("pending", limit=None):
        site.queue.cancel(job.id)
    return (max(job.completed_at for job in good) - good[0].metadata.created).total_seconds()


def main(troubles):
    settings = {"model": "openai:scripted", "credentials": "python:vault:key_for"}
    with ScriptedModel(answer) as model, installation(model, **settings) as site:
        model.refused_keys = {f"key.of.{name}": status for name, status in TROUBLES.items() if status}
        redis = Redis(site.folder).start()
        try:
            site.configure(broker_url=redis.url)
            site.file("vault.py", VAULT)
            site.worker()
            round_seconds(site, None, 4)
            alone = [round_seconds(site, None)]
            for name in troubles:
                beside = round_seconds(site, name)
                alone.append(round_seconds(site, None))
                usual = statistics.mean(alone[-2:])
                print(
                    f"{name}: {beside:.1f} s against {usual:.1f} s alone, {beside / usual:.2f} x", flush=True
                )
        finally:
            redis.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trouble", choices=TROUBLES, action="append")
    main(parser.parse_args().trouble or TROUBLES)
