"""The default model through the real command: speed and memory on a book, and accuracy on gold sets.

python benchmarks/local_model.py --book BOOK.txt GOLD.jsonl...
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TYPES = ("Person", "Organization", "Location")


def annotate(paths: list[Path], folder: Path) -> tuple[list[dict], float, float]:
    """The annotations, the seconds, and the peak memory in MB."""
    command = [
        sys.executable,
        "-m",
        "semiont_jobs",
        "annotate",
        *paths,
        "--entities",
        ",".join(TYPES),
        "--json",
    ]
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        process = subprocess.Popen(
            command, stdout=output, env={**os.environ, "SEMIONT_JOBS_HOME": str(folder)}
        )
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        assert status == 0
        output.seek(0)
        return json.load(output), seconds, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def time_book(book: Path, folder: Path) -> None:
    text = book.read_bytes().decode()
    annotations, seconds, megabytes = annotate([book], folder)
    selectors = [one["target"]["selector"] for one in annotations]
    wrong = sum(text[at["start"] : at["end"]] != quote["exact"] for at, quote in selectors)
    print(
        f"{book.name}: {len(text.split()) / seconds:,.0f} words a second, {seconds:.0f} s, "
        f"{megabytes:.0f} MB, {len(annotations):,} spans, of which {wrong} do not slice to their quote"
    )


def score(gold: Path, folder: Path) -> None:
    text, wanted = "", set()
    for document in map(json.loads, gold.read_text(encoding="utf-8").splitlines()):
        entities = [entity for entity in document["entities"] if entity["type"] in TYPES]
        wanted |= {(len(text) + one["start"], len(text) + one["end"], one["type"]) for one in entities}
        text += document["text"] + "\n\n"
    (joined := folder / f"{gold.stem}.txt").write_bytes(text.encode())
    marks = [(one["target"]["selector"][0], one["body"][0]["value"]) for one in annotate([joined], folder)[0]]
    found = {(at["start"], at["end"], kind) for at, kind in marks}
    right = len(found & wanted)
    print(f"{gold.stem}: precision {right / len(found):.1%}, recall {right / len(wanted):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", nargs="*", type=Path)
    parser.add_argument("--book", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for gold in arguments.gold:
            score(gold, Path(folder))
        if arguments.book:
            time_book(arguments.book, Path(folder))


if __name__ == "__main__":
    main()
