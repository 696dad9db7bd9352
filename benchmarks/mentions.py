"""Memory and room with 100,000 mentions in a text, against 100 in one as long: python -m benchmarks.mentions

A rule finds them, so there is no model. In a checkout of another release, this file measures that one.
"""

import random
import string
import time

from benchmarks.rig import installation, peak_megabytes

FEW, MANY = 100, 100_000
ANNOTATE = ("annotate", "a.txt", "--entities", "@person.toml")
FORMATS = ("w3c", "csv", "jsonl", "label-studio", "entities", "html")


def text(mentions):
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 7))) for _ in range(5000)]
    names = (chance.choice(["Ada", "Bob", "Cy"]) if at < mentions else "One" for at in range(MANY))
    return "".join(f"{name} {' '.join(chance.choices(words, k=5))}.\n" for name in names)


def run(site, *arguments):
    began = time.perf_counter()
    status, peak = peak_megabytes(process := site.start("semiont-jobs", *arguments))
    assert status == 0, process.output()[-2000:]
    return peak, time.perf_counter() - began


def measure(mentions, formats=FORMATS):
    """Return each command's peak megabytes and seconds, and the library's bytes."""
    with installation() as site:
        site.file("a.txt", text(mentions))
        site.file("person.toml", '[Person]\nterms = ["Ada", "Bob", "Cy"]')
        runs = {"annotate --json": run(site, *ANNOTATE, "--json")}
        room = sum(file.stat().st_size for file in site.folder.rglob("library.db*"))
        runs["annotate"] = run(site, *ANNOTATE, "--fresh")
        for form in formats:
            runs[f"export --format {form}"] = run(site, "export", "--format", form, "-o", f"out.{form}")
        return runs, room


if __name__ == "__main__":
    (few, little), (many, much) = measure(FEW), measure(MANY)
    for command, (peak, seconds) in many.items():
        base = few[command][0]
        print(f"{command}: {peak:.0f} MB / {base:.0f} MB = {peak / base:.2f}, in {seconds:.0f} s")
    print(f"a mention takes {(much - little) / (MANY - FEW):,.0f} bytes of the library")
