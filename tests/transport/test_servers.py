"""TLS, and the ways of running Redis and PostgreSQL that are refused or must work."""

import getpass
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.settings import load_settings
from tests.servers import Redis, certify, find_program, free_port, wait_for
from tests.texts import diary


@pytest.fixture(params=["redis", "rabbitmq"])
def secured(request, tmp_path):
    """A broker's address without its host, and its CA."""
    if request.param == "rabbitmq":
        request.getfixturevalue("rabbitmq_url")
        server = request.getfixturevalue("rabbitmq")
        yield f"amqps://{{}}:{server.tls_port}//", server.ca_file
        return
    port, (ca, own) = free_port(), certify(tmp_path)
    files = ["--tls-cert-file", own, "--tls-key-file", own, "--tls-auth-clients", "no"]
    server = Redis(tmp_path, "--tls-port", str(port), *files).start()
    yield f"rediss://{{}}:{port}/0", ca
    server.kill()


def test_a_job_runs_over_tls_and_a_wrong_certificate_is_refused(site, secured):
    address, ca = secured
    for host, trusted, cause in [("localhost", None, "TLS_CA_FILE"), ("127.0.0.1", ca, "host name")]:
        site.configure(broker_url=address.format(host), tls_ca_file=trusted)
        problems = site.cli_json("status", status=1)["problems"]
        refused = [problem.partition(":")[0] for problem in problems if cause in problem]
        assert refused == (["broker", "store"] if address.startswith("rediss") else ["broker"])
        with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
            site.app.connection_for_write().ensure_connection(max_retries=0)
    site.configure(broker_url=address.format("localhost"), tls_ca_file=ca)
    worker = site.worker()
    handle = site.task().delay(site.job("Ada Lovelace"))
    assert handle.get(timeout=60)["totalEmitted"] == 1
    wait_for(lambda: site.app.backend.get_state(handle.id) == "SUCCESS")
    assert "received" in worker.output()


def test_redis_cluster_and_sentinel_are_refused_by_name(site, tmp_path):
    with pytest.raises(InputError, match="Sentinel are not supported"):
        load_settings({"CELERY_BROKER_URL": "sentinel://127.0.0.1:26379"})
    server = Redis(tmp_path, "--cluster-enabled", "yes", "--cluster-port", str(free_port())).start()
    try:
        site.configure(broker_url=server.url)
        assert "cluster mode" in site.celery("worker", status=2).stderr
        with pytest.raises(InputError, match="cluster mode"):
            site.task().delay(site.job("Ada Lovelace"))
    finally:
        server.kill()


def test_the_library_works_through_pgbouncer_in_transaction_mode(site, postgresql):
    direct, port = urlsplit(postgresql.new_database()), free_port()
    config = site.file(
        "pgbouncer.ini",
        f"[databases]\nlibrary = host=127.0.0.1 port={direct.port} dbname={direct.path[1:]} user=test\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nserver_reset_query_always = 1\n",
    )
    program = shutil.which("pgbouncer", path="/usr/sbin") or find_program("pgbouncer")
    bouncer = subprocess.Popen([program, "-q", *["-u", "nobody"] * (getpass.getuser() == "root"), config])

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(listens, 10)
        site.configure(kb=f"postgresql://test@127.0.0.1:{port}/library", max_output_tokens=1000)
        job = site.run(site.job(diary(30), maxRetries=0))
        assert (job.status, len(site.annotations(job))) == ("complete", 60)
    finally:
        bouncer.kill()
        bouncer.wait()
