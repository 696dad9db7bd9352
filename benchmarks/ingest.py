"""Ingest against the bare embedder, and its memory for ten times the documents."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.rig import installation, peak_megabytes
from semiont_jobs.local_models.embedder import embedder
from semiont_jobs.local_models.sessions import usable_cores
from semiont_jobs.model_name import DEFAULT_EMBEDDER


def ingest(site, folder):
    began = time.perf_counter()
    status, megabytes = peak_megabytes(site.start("semiont-jobs", "ingest", folder, "--project", folder))
    assert status == 0
    return time.perf_counter() - began, megabytes


def speed_and_memory(text):
    with installation() as site:
        for number in range(5):
            site.file(f"books/{number}.txt", f"{number}\n\n{text}")
        seconds, _ = ingest(site, "books")
        chunks = [stored.decode() for (stored,) in site.rows("SELECT text FROM chunk_texts")]
        model, began = embedder(DEFAULT_EMBEDDER.partition(":")[2]), time.perf_counter()
        with ThreadPoolExecutor(usable_cores()) as threads:
            [*threads.map(model.embed, [chunks[at : at + 32] for at in range(0, len(chunks), 32)])]
        bare = time.perf_counter() - began
        print(
            f"Ingest, start-up included: {len(chunks) / seconds:.0f} chunks/s, {bare / seconds:.0%} of "
            "the bare embedder's"
        )
        for count in (30, 300):
            for number in range(count):
                site.file(f"{count}/{number}.txt", text[2000 * number :][:4000])
        (_, few), (_, many) = ingest(site, "30"), ingest(site, "300")
        print(f"Memory: {many:.0f} MB for 300 documents, {many / few:.2f} times that for 30", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("book", type=Path, help="a text of 600,000 characters or more")
    speed_and_memory(parser.parse_args().book.read_text())
