"""`entities list` on a million mentions of 100,000 names, against a tenth of both.

python -m benchmarks.entity_list [MENTIONS]
"""

import json
import random
import resource
import sys
import time

from benchmarks.rig import installation, peak_megabytes
from semiont_jobs.library import Library
from semiont_jobs.settings import load_settings
from tests.mentions import annotated

MENTIONS_IN_A_DOCUMENT = 500


def names(count, chance):
    """Seven in ten are people, who share given names and surnames, and have short forms."""

    def word():
        return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(3)).title()

    given, surnames = [word() for _ in range(count // 50)], [word() for _ in range(count // 10)]
    found = {}
    while len(found) < count:
        first, last, draw = chance.choice(given), chance.choice(surnames), chance.random()
        if draw < 0.7:
            found[f"[{first} {last}]"] = [f"[{last}]", f"Dr. [{last}]", f"[{first[0]}. {last}]"]
        elif draw < 0.9:
            found[f"[{last} {first} Ltd|Organization]"] = [f"[{last} {first}|Organization]"]
        else:
            found[f"[{word()}|Location]"] = []
    return [*found.items()]


def fill(library, mentions):
    """Each name is in two documents, five times in each."""
    chance = random.Random(1)
    known = names(mentions // 10, chance)
    casts, size = known + chance.sample(known, len(known)), MENTIONS_IN_A_DOCUMENT // 5
    for at in range(0, len(casts), size):
        cast = casts[at : at + size]
        said = [one for full, short in cast for one in (full, *chance.choices([full, *short], k=4))]
        annotated(library, f"{at}.txt", " ".join(f"Then {one} was named." for one in said))


def clocks():
    """Seconds: elapsed, and of processor time in the commands that have ended."""
    return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(mentions):
    with installation() as site:
        library = Library(load_settings().library_url)
        fill(library, mentions)
        library.close()
        runs = []
        for flags in (["--json"], [], ["--json"]):
            began = clocks()
            status, peak = peak_megabytes(process := site.start("semiont-jobs", "entities", "list", *flags))
            runs.append((*(now - then for now, then in zip(clocks(), began, strict=True)), peak))
            assert status == 0, process.output()
        listed = json.loads(process.output())
    assert sum(one["mentions"] for one in listed) == mentions
    first = runs[0][1]
    print(f"{mentions:,} mentions, {len(listed):,} entities")
    for call, (elapsed, used, peak) in zip(("first", "again, as a table", "again"), runs, strict=True):
        print(
            f"  {call}: {used:.2f} s of processor time ({first / used:.1f} times as fast), "
            f"{elapsed:.2f} s elapsed, {peak:.0f} MB",
            flush=True,
        )
    return first


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    small, large = measure(most // 10), measure(most)
    print(f"ten times the mentions take {large / small:.1f} times the processor time")
