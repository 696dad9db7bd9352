"""The default model through the real command: speed and memory on a book, and accuracy on gold sets.

With --transformers, also that library's pipeline on the same weights, at the best of several batch sizes.
"""

import argparse
import json
import re
import time
from pathlib import Path

from benchmarks.rig import installation, peak_megabytes
from benchmarks.simulated import Corpus
from semiont_jobs.local_models.hub import REVISIONS
from semiont_jobs.local_models.labels import type_of

TYPES = ("Person", "Organization", "Location")
MODEL = "dslim/bert-base-NER"
REVISION = REVISIONS[MODEL]
SAMPLE_PARAGRAPHS = 250


def annotate(text):
    """The spans, the seconds with start-up, and the peak memory in MB."""
    with installation(model=None) as site:
        site.file("text.txt", text)
        began = time.monotonic()
        status, megabytes = peak_megabytes(
            site.start("semiont-jobs", "annotate", "text.txt", "--entities", ",".join(TYPES))
        )
        seconds = time.monotonic() - began
        assert status == 0
        entities = json.loads(site.cli("export", "--format", "jsonl").stdout)["entities"]
        return {(one["start"], one["end"], one["type"]) for one in entities}, seconds, megabytes


def paragraphs(text):
    return [*re.finditer(r"\S.*?(?=\n\n|\Z)", text, re.DOTALL)]


def pipeline_spans(pipeline, text, batch_size=1):
    parts = paragraphs(text)
    found = pipeline([part[0] for part in parts], batch_size=batch_size)
    spans = {
        (part.start() + one["start"], part.start() + one["end"], type_of(one["entity_group"]))
        for part, entities in zip(parts, found, strict=True)
        for one in entities
    }
    return {span for span in spans if span[2] in TYPES}


def in_capitals(text):
    """With the same length, so that the gold's offsets hold."""
    return "".join(letter if len(letter.upper()) > 1 else letter.upper() for letter in text)


def scores(found, corpus):
    wanted = {*corpus.within(0, len(corpus.text), TYPES)}
    right = len(found & wanted)
    return (
        f"precision {right / len(found):.1%}, recall {right / len(wanted):.1%}, F1 "
        f"{2 * right / (len(found) + len(wanted)):.1%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", nargs="*", type=Path)
    parser.add_argument("--book", type=Path)
    parser.add_argument("--transformers", action="store_true")
    parser.add_argument("--capitals", action="store_true", help="put the gold sets in capitals")
    options, pipeline = parser.parse_args(), None
    if options.transformers:
        import transformers

        pipeline = transformers.pipeline(
            "ner", MODEL, revision=REVISION, aggregation_strategy="first", stride=32
        )
    annotate("The first run prepares the model.")
    for gold in options.gold:
        corpus = Corpus([gold])
        if options.capitals:
            corpus.text = in_capitals(corpus.text)
        print(f"{gold.stem}: {scores(annotate(corpus.text)[0], corpus)}", flush=True)
        if pipeline:
            print(f"  transformers: {scores(pipeline_spans(pipeline, corpus.text), corpus)}", flush=True)
    if options.book:
        text = options.book.read_text()
        _, seconds, megabytes = annotate(text)
        print(
            f"{options.book.name}: {(ours := len(text.split()) / seconds):,.0f} words a second, "
            f"{megabytes:.0f} MB"
        )
        sample = text[: paragraphs(text)[:SAMPLE_PARAGRAPHS][-1].end()]
        for batch_size in (1, 8) if pipeline else ():
            began = time.monotonic()
            pipeline_spans(pipeline, sample, batch_size)
            theirs = len(sample.split()) / (time.monotonic() - began)
            print(
                f"  transformers, loaded, in batches of {batch_size}: {theirs:,.0f}; ours is "
                f"{ours / theirs:.1f} times that"
            )


if __name__ == "__main__":
    main()
