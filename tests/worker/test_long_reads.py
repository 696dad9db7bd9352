"""A long OCR on a real worker: progress by page, cancelling, and resuming."""

import os
import shutil

import pytest

from tests.pdfs import picture, scan
from tests.servers import wait_for

PAGES = 4
# Lets two pages through, and holds the others for as long as the file `hold` is there.
WRAPPER = """#!/bin/sh
case "$*" in *--list-langs*|*--version*) exec {real} "$@";; esac
if [ -e {folder}/hold ] && ! mkdir {folder}/1 2>/dev/null && ! mkdir {folder}/2 2>/dev/null; then
    echo $$ >> {folder}/held
    exec sleep 600
fi
echo $$ >> {folder}/runs
exec {real} "$@"
"""


def pids(path):
    return path.read_text().split() if path.exists() else []


@pytest.mark.parametrize("stop", ["kill", "cancel"])
def test_a_stopped_read_leaves_no_process_and_repeats_no_page(site, tesseract, monkeypatch, stop):
    import psutil

    site.file("bin/tesseract", WRAPPER.format(real=shutil.which("tesseract"), folder=site.folder)).chmod(
        0o755
    )
    monkeypatch.setenv("PATH", f"{site.folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    hold, held = site.file("hold", ""), site.folder / "held"
    pages = [picture(f"Letter {number} was written by Ada Lovelace in Turin.") for number in range(PAGES)]
    resource_id = site.library.add(scan(*pages), name="scan", media_type="application/pdf")
    worker = site.worker()
    job_id = site.task().delay({"params": {"resourceId": resource_id, "entityTypes": ["Person"]}}).id

    def progress():
        return getattr(site.queue.get(job_id), "progress", None)

    wait_for(lambda: pids(held) and getattr(progress(), "pagesDone", 0) == 2)
    assert (progress().stage, progress().pagesTotal) == ("extracting", PAGES)
    worker.kill() if stop == "kill" else site.queue.cancel(job_id)

    def is_running(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(is_running, pids(held))))
    hold.unlink()
    if stop == "kill":
        worker.wait()
        site.worker()
    else:
        site.queue.retry(job_id)
    result = site.ended(job_id).result
    assert (result["totalEmitted"], result["warnings"][0]["code"]) == (PAGES, "ocr-pages")
    assert len(pids(site.folder / "runs")) == PAGES
