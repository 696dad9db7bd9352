"""`entities list` on a million mentions of 100,000 names, against a tenth of both.

python -m benchmarks.entity_list [MENTIONS]
"""

import json
import random
import sys
import time

from benchmarks.rig import installation, peak_megabytes
from semiont_jobs.knowledge.library import Library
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


def measure(mentions):
    with installation() as site:
        library = Library(load_settings().library_url)
        fill(library, mentions)
        library.close()
        runs = []
        for flags in (["--json"], [], ["--json"]):
            began = time.perf_counter()
            status, peak = peak_megabytes(process := site.start("semiont-jobs", "entities", "list", *flags))
            runs.append((time.perf_counter() - began, peak))
            assert status == 0, process.output()
        listed = json.loads(process.output())
    assert sum(one["mentions"] for one in listed) == mentions
    (first, peak), (table, _), (again, _) = runs
    print(
        f"{mentions:,} mentions, {len(listed):,} entities: {first:.1f} s, {peak:.0f} MB. Again: "
        f"{again:.2f} s ({first / again:.1f} times as fast), as a table {table:.2f} s ({first / table:.1f})",
        flush=True,
    )
    return first


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    small, large = measure(most // 10), measure(most)
    print(f"ten times the mentions take {large / small:.1f} times as long")
