import os
import shutil
import threading
from pathlib import Path

import pytest

from tests.fork_server import OUTSIDE_SETTINGS
from tests.servers import PostgreSQL, RabbitMQ, Redis, find_program

pytest_plugins = ["tests.selection"]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    is_strict = os.environ.get("CI") and not session.config.getoption("quick")
    if is_strict and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test fails CI.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test can reach the developer's own jobs, keys or providers."""
    for name in [name for name in os.environ if name.startswith(OUTSIDE_SETTINGS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SEMIONT_JOBS_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def _redis(tmp_path_factory):
    server = Redis(tmp_path_factory.mktemp("redis")).start()
    yield server
    server.kill()


@pytest.fixture
def redis_url(_redis):
    _redis.client.flushall()
    return _redis.url


@pytest.fixture
def own_redis(tmp_path):
    server = Redis(tmp_path, "--appendonly", "yes").start()
    yield server
    server.kill()


@pytest.fixture(scope="session")
def rabbitmq(tmp_path_factory):
    server = RabbitMQ(tmp_path_factory.mktemp("rabbitmq")).start()
    yield server
    server.kill()


@pytest.fixture
def rabbitmq_url(rabbitmq):
    rabbitmq.clear()
    return rabbitmq.url


@pytest.fixture(scope="session")
def postgresql():
    server = PostgreSQL().start()
    yield server
    server.remove()


@pytest.fixture(params=["redis", "rabbitmq"])
def fleet(request, site, redis_url):
    """An installation on each server broker, with its records in Redis."""
    site.configure(broker_url=request.getfixturevalue(f"{request.param}_url"), result_backend=redis_url)
    return site


@pytest.fixture
def model(monkeypatch):
    from semiont_jobs.testing import ScriptedModel
    from tests.texts import perfect

    with ScriptedModel(perfect) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


@pytest.fixture
def site(tmp_path, monkeypatch, model, empty_library_file):
    """An embedded installation, on the scripted model."""
    from tests.site import Site

    site = Site(tmp_path, monkeypatch, empty_library_file)
    yield site
    site.close()


@pytest.fixture(params=["anthropic", "openai", "ollama"])
def provider(request, site):
    site.configure(model=f"{request.param}:scripted")
    return request.param


@pytest.fixture(params=["files", "redis"])
def any_site(request, site):
    if request.param == "redis":
        site.configure(broker_url=request.getfixturevalue("redis_url"))
    return site


@pytest.fixture
def tesseract(monkeypatch):
    """The real Tesseract, on PATH."""
    folder = Path(find_program("tesseract")).parent
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{folder}")


@pytest.fixture
def no_tesseract(monkeypatch):
    folders = [folder for folder in os.get_exec_path() if not Path(folder, "tesseract").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))


@pytest.fixture
def browser():
    """A tab of headless Chromium."""
    from playwright.sync_api import sync_playwright

    program = find_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page(
            viewport={"width": 1300, "height": 800}
        )


@pytest.fixture
def library_file(tmp_path):
    return tmp_path / "new folder" / "library.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def library_url(request, library_file):
    if request.param == "sqlite":
        return f"sqlite:///{library_file}"
    originals = [request.getfixturevalue("_empty_database")] if "library" in request.fixturenames else []
    return request.getfixturevalue("postgresql").new_database(*originals)


@pytest.fixture(scope="session")
def _empty_database(postgresql):
    return _migrated(postgresql.new_database())


@pytest.fixture(scope="session")
def empty_library_file(tmp_path_factory):
    """Migrating takes most of a small test's time, so it is done once."""
    _migrated(f"sqlite:///{(file := tmp_path_factory.mktemp('empty') / 'library.db')}")
    return file


def _migrated(url):
    from semiont_jobs.library import Library

    library = Library(url)
    library.ping()
    library.close()
    return url


@pytest.fixture
def library(library_url, library_file, empty_library_file):
    from semiont_jobs.library import Library

    if empty_library_file and library_url == f"sqlite:///{library_file}" and not library_file.exists():
        library_file.parent.mkdir(exist_ok=True)
        shutil.copy(empty_library_file, library_file)
    library = Library(library_url)
    yield library
    library.close()
