"""A command's time with 50,000 terms against 50: python -m benchmarks.terms BOOK.txt"""

import json
import random
import statistics
import string
import sys
import time
from pathlib import Path

from benchmarks.rig import installation
from semiont_jobs.testing import ScriptedModel, mentions

PRESENT = ["Elizabeth", "Mr. Darcy", "Longbourn", "Lady Catherine"]


def terms(count):
    """The same few occur in both lists, so that both runs make the same annotations."""
    chance = random.Random(1)

    def word():
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9))).capitalize()

    return [*PRESENT, *(word() + chance.choice("      -") + word() for _ in range(count - len(PRESENT)))]


if __name__ == "__main__":
    book, times = Path(sys.argv[1]).resolve(), {50: [], 50_000: []}
    with ScriptedModel(mentions({})) as model, installation(model) as site:
        for count in [*times] * 3:
            types = site.file("types.toml", f"[Name]\nterms = {json.dumps(terms(count))}")
            began = time.perf_counter()
            said = site.cli("annotate", book, "--entities", f"@{types}", "--fresh").stdout
            times[count].append(time.perf_counter() - began)
    few, many = map(statistics.median, times.values())
    print(f"{said.splitlines()[0]}; {few:.1f} s and {many:.1f} s, ratio {many / few:.2f}")
