import shutil
import stat
import subprocess
import threading
from pathlib import Path

from semiont_jobs.jobs.stores.files import FileStore
from semiont_jobs.library import Library
from tests.servers import TOOLS, find_program, wait_for
from tests.texts import diary, entries_in, extractions, held, right_spans

TEXT = diary(60)


def move_to(site, home):
    site.library.close()
    del site.library
    site.configure(home=home)


def test_a_backup_taken_in_mid_run_finishes_with_the_undisturbed_result(site, model, gate):
    site.configure(max_output_tokens=400, max_concurrency=1, lease_seconds=2)
    model.script = held(gate, lambda number, call: "Entry 40." in call.text)
    worker = site.worker("--concurrency", "1")
    running = site.task().delay(site.job(TEXT)).id
    wait_for(lambda: 40 in entries_in(model.calls) and site.queue.get(running).checkpoint.pieces_done)
    waiting = site.task().delay(site.job("Ada Lovelace")).id
    site.file("home/jobs/failed/damaged.json", "{")
    assert "3 job records" in site.cli("backup", "copies/one").stdout
    copy = site.folder / "copies/one"
    assert {stat.S_IMODE(path.stat().st_mode) for path in [copy, *copy.rglob("*")]} == {0o700, 0o600}
    assert (copy / "jobs/failed/damaged.json").read_text() == "{"
    gate.set()
    assert site.spans(site.ended(running)) == right_spans(TEXT)
    site.ended(waiting)
    worker.terminate()
    worker.wait()

    whole = len(extractions(model))
    move_to(site, copy)
    assert [site.queue.get(one).status for one in (running, waiting)] == ["running", "pending"]
    site.worker()
    assert [site.spans(site.ended(one)) for one in (running, waiting)] == [right_spans(TEXT), [(0, 12)]]
    assert len(extractions(model)) < 2 * whole


def test_no_record_is_missed_while_they_move_between_folders(site, tmp_path):
    ids, stopped = [site.queue.create(site.job(f"Text {n}")).id for n in range(3)], threading.Event()

    def move():
        while not stopped.is_set():
            for job_id in ids:
                site.queue.cancel(job_id), site.queue.retry(job_id)

    (mover := threading.Thread(target=move)).start()
    try:
        counts = {site.app.records.store.copy_records(tmp_path / str(number)) for number in range(30)}
    finally:
        stopped.set()
        mover.join()
    assert (counts, {job.id for job in FileStore(tmp_path / "0").jobs(None, 0)}) == ({3}, {*ids})


def test_a_backup_goes_over_nobodys_files(site):
    assert "nothing to back up" in site.cli("backup", "copy", status=2).stderr
    site.library.add("Text", name="a")
    own = site.file("taken/library.db", "mine")
    for folder in "taken", "taken/library.db", "taken/library.db/in", "home/copy", "home", "", "x" * 300:
        site.cli("backup", folder, status=2)
    assert ([*own.parent.iterdir()], own.read_text()) == ([own], "mine")
    (site.folder / "empty").mkdir()
    site.cli("backup", "empty")
    assert [one.name for one in Library(f"sqlite:///{site.folder}/empty/library.db").resources()] == ["a"]


def test_a_redis_is_refused_and_the_manuals_way_restores_it(site, own_redis, tmp_path):
    site.configure(broker_url=own_redis.url)
    job = site.queue.create(site.job("Ada Lovelace"))
    assert "redis-cli -u ADDRESS --rdb" in site.cli("backup", "copy", status=2).stderr
    snapshot = tmp_path / "jobs.rdb"
    subprocess.run(
        [Path(find_program("redis-server")).with_name("redis-cli"), "-u", own_redis.url, "--rdb", snapshot],
        check=True,
    )
    own_redis.kill()
    [folder] = tmp_path.rglob("appendonlydir")
    shutil.rmtree(folder), folder.mkdir(), shutil.copy(snapshot, folder / "base.rdb")
    (folder / "appendonly.aof.manifest").write_text("file base.rdb seq 1 type b\n")
    own_redis.start()
    site.configure()
    assert site.queue.get(job.id) == job


def test_a_postgresql_is_refused_and_the_manuals_way_restores_it(site, postgresql):
    old, new = postgresql.new_database(), postgresql.new_database()
    site.configure(kb=old)
    job = site.run(site.job("Ada Lovelace"))
    assert "pg_dump" in site.cli("backup", "copy", status=2).stderr
    programs, dump = TOOLS / "pgvector/bin", site.folder / "library.dump"
    subprocess.run([programs / "pg_dump", "--format=custom", f"--file={dump}", old], check=True)
    subprocess.run([programs / "pg_restore", "--no-owner", f"--dbname={new}", dump], check=True)
    restored = Library(new)
    assert restored.annotations(job.params["resourceId"]) == site.annotations(job) != []
    restored.close()
