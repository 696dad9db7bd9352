"""Write the fixtures of a released commit: `make release-fixtures COMMIT=...`.

The commit is exported, this folder's scripts are copied into it, and they run there on its own code.
"""

import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import date, timedelta
from pathlib import Path

import psycopg
import pytest

import semiont_jobs
from semiont_jobs.testing import ScriptedModel
from tests.conftest import OUTSIDE_SETTINGS
from tests.releases import paid_for, scenario, stores, surface
from tests.servers import TOOLS, PostgreSQL, Redis
from tests.site import Site
from tests.texts import perfect

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
AGE = timedelta(days=1000)
"""The fixtures are dated back, so that from their first day they are as old as any lease or wait."""


def add_release(commit):
    name = _git("rev-parse", "--short=7", "--verify", f"{commit}^{{commit}}").decode().strip()
    with tempfile.TemporaryDirectory() as scratch:
        export, written = Path(scratch, "export"), Path(scratch, "written")
        (export / "tests" / "releases").mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", export], input=_git("archive", name), check=True)
        for script in HERE.glob("*.py"):
            shutil.copy(script, export / "tests" / "releases")
        (export / ".tools").symlink_to(TOOLS.resolve())
        # Leases and messages name their host.
        (export / "sitecustomize.py").write_text("import socket\nsocket.gethostname = lambda: 'old-host'\n")
        environ = {key: value for key, value in os.environ.items() if not key.startswith(OUTSIDE_SETTINGS)}
        program = f"from tests.releases.record import write_fixtures; write_fixtures({str(written)!r})"
        environ["PYTHONPATH"] = str(export)
        subprocess.run([sys.executable, "-c", program], cwd=export, env=environ, check=True)

        private = "|".join(map(re.escape, [scratch, str(ROOT), sys.prefix, socket.gethostname()]))
        for path in filter(Path.is_file, written.rglob("*")):
            text = path.read_text("utf-8")
            if found := re.search(rf"(?<![\w-])({private})(?![\w-])", text):
                sys.exit(f"error: {path.relative_to(written)} would hold {found[0]}, of this machine")
            path.write_text(_dated_back(text), "utf-8")
        shutil.rmtree(HERE / name, ignore_errors=True)
        shutil.copytree(written, HERE / name)
    print(f"Wrote {(HERE / name).relative_to(ROOT)}")


def write_fixtures(folder):
    """Runs in the export."""
    folder, package = Path(folder), Path(semiont_jobs.__file__).resolve().parent
    assert package.parent == ROOT, "this is not the exported code"
    for place, work in ((folder, scenario), (folder / "paid-for", paid_for)):
        _embedded(place / "embedded", work)
        _servers(place / "servers", work)
    stores.write_json(folder / "surface.json", surface.describe())


def _embedded(folder, work):
    with _installation(folder, work) as (site, play):
        home = site.folder / "home"

        @contextmanager
        def lock_library():
            with closing(sqlite3.connect(home / "library.db", 30, check_same_thread=False)) as database:
                yield database.execute("BEGIN IMMEDIATE")

        play(lock_library)
        stores.save_home(home, folder)


def _servers(folder, work):
    with ExitStack() as servers, _installation(folder, work) as (site, play):
        servers.callback((redis := Redis(site.folder).start()).kill)
        servers.callback((postgresql := PostgreSQL().start()).remove)
        site.configure(broker_url=redis.url, kb=(url := postgresql.new_database()))

        @contextmanager
        def lock_library():
            with psycopg.connect(url) as connection:
                yield connection.execute("LOCK TABLE annotations IN EXCLUSIVE MODE")

        play(lock_library)
        stores.save_redis(redis.url, folder)
        stores.save_postgresql(url, folder)


@contextmanager
def _installation(folder, work):
    folder.mkdir(parents=True)
    with (
        pytest.MonkeyPatch.context() as environment,
        ScriptedModel(perfect) as model,
        closing(Site(Path(tempfile.mkdtemp(dir=ROOT)), environment)) as site,
    ):
        for name, value in model.environ.items():
            environment.setenv(name, value)

        def play(lock_library):
            ids = work.play(site, model, lock_library)
            stores.write_json(folder / "expected.json", {"ids": ids, **scenario.contents(site)}, 2)
            if model.batches.made:
                stores.write_json(folder / "provider.json", paid_for.provider_side(model), 3)

        yield site, play


def _dated_back(text):
    def seconds(match):
        is_a_time = abs(int(match[0]) - time.time()) < 86400
        return str(int(match[0]) - int(AGE.total_seconds())) if is_a_time else match[0]

    text = re.sub(r"\d{4}-\d\d-\d\d(?=[T ]\d\d:)", lambda day: str(date.fromisoformat(day[0]) - AGE), text)
    # Seconds or milliseconds since 1970.
    return re.sub(r"(?<![\w.])\d{10}(?=(\d{3})?\b)", seconds, text)


def _git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT)


if __name__ == "__main__":
    add_release(sys.argv[1])
