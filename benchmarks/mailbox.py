"""Time and peak memory for a mailbox of 10,000 messages, against one of 1,000.

    python -m benchmarks.mailbox [--annotate]

Both figures are of the command's own process and of those that it starts. Linux only.
"""

import argparse
import contextlib
import json
import os
import time
from pathlib import Path
from types import SimpleNamespace

from benchmarks.rig import installation, peak_so_far, processor_seconds
from semiont_jobs.testing import ScriptedModel
from tests.samples.containers import eml, mbox
from tests.texts import perfect


def family(pid):
    yield pid
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from family(int(child))


def run(count, annotate):
    template = eml("Report NUMBER: Ada Lovelace wrote from Turin.\n" + "Nothing else was said.\n" * 80)
    box = mbox(*(template.replace(b"NUMBER", b"%d" % number) for number in range(count)))
    command = ["annotate", "box.mbox", "--entities", "Person"] if annotate else ["add", "box.mbox"]
    with (
        ScriptedModel(lambda call: json.dumps(perfect(call))) as model,
        installation(model, model="openai:scripted") as site,
    ):
        site.file("box.mbox", box)
        began, peaks, seconds = time.monotonic(), {}, {}
        process = site.start("semiont-jobs", *command)
        while process.poll() is None:
            for pid in family(process.pid):
                with contextlib.suppress(OSError):
                    one = SimpleNamespace(pid=pid)
                    peaks[pid], seconds[pid] = (
                        max(peaks.get(pid, 0), peak_so_far(one)),
                        processor_seconds(one),
                    )
            time.sleep(0.05)
        wall = time.monotonic() - began
        assert process.returncode == 0
        assert len(site.library.resources()) == count
    return {"seconds": wall, "processor seconds": sum(seconds.values()), "peak MB": sum(peaks.values())}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--annotate", action="store_true", help="annotate on a scripted model, not only add")
    annotate = parser.parse_args().annotate
    small, large = run(1000, annotate), run(10_000, annotate)
    for name in small:
        print(f"{name}: {small[name]:.1f}, {large[name]:.1f}, ratio {large[name] / small[name]:.2f}")
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
