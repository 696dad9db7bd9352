"""The files in config/, and the Procfile. No container is run: their commands are."""

import base64
import json
import os
import re
import secrets
import shlex
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from semiont_jobs.documents.tables import REVISION
from semiont_jobs.model_name import PROVIDERS
from tests.servers import find_program, free_port, get, wait_for
from tests.site import BIN
from tests.texts import chatty, held

ROOT = Path(__file__).parents[2]
PASSWORDS = {
    name: secrets.token_hex(16) for name in ("REDIS_PASSWORD", "POSTGRES_PASSWORD", "FLOWER_PASSWORD")
}


def compose(**variables):
    files = ["--env-file", os.devnull, "--file", ROOT / "config/compose.yaml"]
    command = [find_program("docker-compose"), *files, "config", "--format", "json"]
    return subprocess.run(command, env={"PATH": os.defpath, **variables}, capture_output=True, text=True)


@pytest.fixture
def ports(monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    return {name: str(free_port()) for name in ("WEB_PORT", "FLOWER_PORT")}


@contextmanager
def honcho(site, procfile):
    process = site.start("honcho", "-f", procfile, "start")
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def flower_lists_a_worker(port, login=None):
    with suppress(httpx.TransportError):
        return get(f"http://127.0.0.1:{port}/workers?json=1", auth=login).json()["data"]


def test_the_dockerfile_passes_a_linter_and_is_not_root():
    dockerfile = ROOT / "config/Dockerfile"
    # The slow checks would ask a registry.
    options = ["--slow-checks", "off", "--fail-level", "warning", "--no-config"]
    done = subprocess.run([BIN / "tally", "lint", *options, dockerfile], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(dockerfile.read_text().rpartition("\nUSER ")[2].split()[0]) > 0


def test_compose_has_no_default_password_and_publishes_only_on_loopback():
    for missing in PASSWORDS:
        refused = compose(**PASSWORDS | {missing: ""})
        assert (refused.returncode != 0, missing in refused.stderr) == (True, True)
    done = compose(**PASSWORDS)
    assert done.stderr == ""
    services = json.loads(done.stdout)["services"]
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", ())} == {"127.0.0.1"}
    settings = services["worker"]["environment"]
    assert settings["SEMIONT_JOBS_BROKER_URL"] == settings["SEMIONT_JOBS_RESULT_BACKEND"]


def test_compose_passes_on_each_providers_variables_only_when_they_are_set():
    section = (ROOT / "docs/deploying.md").read_text().partition("## Providers")[2].partition("\n## ")[0]
    listed = {*re.findall(r"`([A-Z_]+)`", section)}
    for one in PROVIDERS.values():
        needs = " or ".join(one.cloud.needs if one.cloud else ()).split(" or ")
        assert {*filter(None, [one.address_variable, one.key_variable, *needs])} <= listed
    for given in ({}, {name: name.lower() for name in listed}):
        services = json.loads(compose(**PASSWORDS, **given).stdout)["services"]
        for name in ("worker", "server"):
            passed = services[name]["environment"]
            assert {one: passed[one] for one in listed if passed.get(one) is not None} == given


def test_the_commands_of_the_compose_file_run_the_fleet_example_and_flower_cancels_a_job(
    site, model, gate, browser, rabbitmq_url, postgresql, ports, monkeypatch
):
    given = compose(**PASSWORDS, **ports, SEMIONT_JOBS_BROKER_URL=rabbitmq_url)
    services, redis_port = json.loads(given.stdout)["services"], free_port()
    places = {"0.0.0.0": "127.0.0.1", "@redis:6379": f"@127.0.0.1:{redis_port}"}
    for volume in (one for service in services.values() for one in service["volumes"]):
        places |= {volume["target"]: volume["source"]} if volume["type"] == "bind" else {}

    def here(text):
        """With this machine's addresses and paths for the containers'."""
        for theirs, ours in places.items():
            text = text.replace(theirs, ours)
        return text

    def is_healthy(name):
        return subprocess.run(services[name]["healthcheck"]["test"][1:], capture_output=True).returncode == 0

    for name, value in services["flower"]["environment"].items():
        if value is not None:
            monkeypatch.setenv(name, here(value))
    site.configure(kb=postgresql.new_database(), model=None, retry_backoff=None)
    assert REVISION in site.cli(*services["migrate"]["command"][1:]).stdout
    services["redis"]["command"][0] = find_program("redis-server")
    services["redis"]["command"] += ["--port", str(redis_port), "--dir", str(site.folder)]
    # At first without the queue that the example gives to generation.
    services["worker"]["command"] += ["-Q", "semiont_jobs"]
    names = services.keys() - {"migrate", "postgres"}
    lines = "".join(f"{name}: {here(shlex.join(services[name]['command']))}\n" for name in names)
    login, flower = ("operator", PASSWORDS["FLOWER_PASSWORD"]), f"http://127.0.0.1:{ports['FLOWER_PORT']}"
    browser.set_extra_http_headers(
        {"Authorization": "Basic " + base64.b64encode(":".join(login).encode()).decode()}
    )

    assert not is_healthy("worker")
    with honcho(site, site.file("Procfile", lines)) as fleet:
        wait_for(lambda: " ready." in fleet.output() and flower_lists_a_worker(ports["FLOWER_PORT"], login))
        wait_for(lambda: is_healthy("worker") and is_healthy("server"))
        assert get(flower).status_code == 401
        model.script = held(gate)
        handle = site.task().delay(site.job("Ada Lovelace", userEmail="one@example.com"))
        wait_for(lambda: model.calls)
        assert (model.calls[0].provider, model.calls[0].model) == ("anthropic", "claude-haiku-4-5")
        for command in ("active", "registered", "stats", "ping"):
            assert getattr(site.app.control.inspect(limit=1, timeout=30), command)()
        # Progress reaches the record up to a fifth of a second after the call has begun.
        wait_for(lambda: site.queue.get(handle.id).progress.pieces_total)
        [[shown]] = json.loads(site.celery("inspect", "jobs", "--json", "--timeout=3").stdout).values()
        assert (shown["id"], shown["progress"]["piecesTotal"], shown["usage"]["cost"]) == (handle.id, 1, 0)

        def flower_says(words):
            browser.goto(f"{flower}/task/{handle.id}")
            return words in browser.inner_text("body")

        wait_for(lambda: flower_says("STARTED"))
        assert flower_says("entityTypes=['Person']")
        assert not flower_says("example.com")
        browser.on("dialog", lambda dialog: dialog.accept())
        browser.click("#task-terminate")
        wait_for(lambda: browser.wait_for_timeout(50) or site.queue.get(handle.id).status == "cancelled")
        wait_for(lambda: flower_says("REVOKED"))

        model.script = chatty
        assert site.queue.retry(handle.id)
        assert handle.get(timeout=60)["totalEmitted"] == 1
        # Flower knows a reopened job as another task, and a queued one not at all.
        assert flower_says("REVOKED")
        again = f"{flower}/api/task/info/{site.queue.get(handle.id).delivery.task_id}"
        wait_for(lambda: '"SUCCESS"' in get(again, auth=login).text)
        writing = site.task("generation").delay({"params": {"title": "Notes"}})
        [problem] = site.cli_json("status", status=1)["problems"]
        assert "no worker takes the queue semiont_jobs.generation" in problem
        assert get(f"{flower}/api/task/info/{writing.id}", auth=login).status_code == 404
        site.worker("-Q", "semiont_jobs.generation")
        assert writing.get(timeout=60)["resourceName"] == "Notes"
        assert site.cli_json("status")["warnings"] == []
    assert not [password for password in PASSWORDS.values() if password in fleet.output()]


def test_the_procfile_brings_up_a_worker_the_server_and_flower(site, redis_url, ports, monkeypatch):
    site.configure(broker_url=redis_url)
    for name, port in ports.items():
        monkeypatch.setenv(name, port)
    with honcho(site, ROOT / "Procfile") as fleet:
        wait_for(lambda: "Serving on" in fleet.output() and flower_lists_a_worker(ports["FLOWER_PORT"]))
        assert site.task().delay(site.job("Ada Lovelace")).get(timeout=60)["totalEmitted"] == 1
        assert get(f"http://127.0.0.1:{ports['WEB_PORT']}/healthz").is_success
        assert fleet.poll() is None
