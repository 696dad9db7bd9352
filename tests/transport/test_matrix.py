"""Every broker with every backend, through pytest-celery's `celery_setup` on the local servers."""

from types import SimpleNamespace

import pytest
from pytest_celery import (
    CeleryBackendCluster,
    CeleryBrokerCluster,
    CeleryTestBackend,
    CeleryTestBroker,
    CeleryTestWorker,
    CeleryWorkerCluster,
)

from tests.texts import diary, failing, nth_extraction, right_spans


def local(url, **more):
    """Stands where pytest-celery expects a container."""
    return SimpleNamespace(celeryconfig={"url": url, "host_url": url}, ready=lambda: True, **more)


@pytest.fixture(params=["redis", "rabbitmq"])
def celery_broker_cluster(request):
    return CeleryBrokerCluster(CeleryTestBroker(local(request.getfixturevalue(f"{request.param}_url"))))


@pytest.fixture(params=["redis", "files"])
def celery_backend_cluster(request, tmp_path, redis_url):
    (folder := tmp_path / "records" / "celery").mkdir(parents=True)
    url, records = (
        (redis_url, redis_url)
        if request.param == "redis"
        else (f"file://{folder}", f"file://{folder.parent}")
    )
    return CeleryBackendCluster(CeleryTestBackend(local(url, records=records)))


@pytest.fixture
def celery_worker_cluster(site, celery_broker_cluster, celery_backend_cluster):
    site.configure(
        broker_url=celery_broker_cluster[0].config()["url"],
        result_backend=celery_backend_cluster[0].container.records,
        max_output_tokens=500,
    )
    return CeleryWorkerCluster(
        CeleryTestWorker(local("", name="worker", logs=site.worker().output), site.app)
    )


def test_a_plain_celery_app_and_our_own_both_get_a_job_through_a_retry(celery_setup, site, model):
    model.script, text = failing("no JSON here", nth_extraction(3)), diary(20)
    job = site.job(text)
    plain = celery_setup.app.send_task("semiont_jobs.reference-annotation", [job], queue="semiont_jobs")
    assert plain.get(timeout=60)["totalEmitted"] == 40
    celery_setup.worker.assert_log_exists("will be retried")
    ours = site.task().delay({**job, "metadata": {"fresh": True}})
    assert ours.get(timeout=60)["totalEmitted"] == 40
    assert site.spans(site.queue.get(ours.id)) == right_spans(text)
