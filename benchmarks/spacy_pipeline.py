"""A spaCy pipeline through the real command against spaCy alone: F1, and processor time with start-up."""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.local_model import TYPES, scores
from benchmarks.rig import installation
from benchmarks.simulated import Corpus
from semiont_jobs.local_models.labels import pipeline_type_of
from semiont_jobs.local_models.spacy_pipelines import pipeline

ALONE = r"""
import json, sys, spacy
nlp, at, spans = spacy.load(sys.argv[1], exclude=sys.argv[2:]), 0, []
for document in nlp.pipe(sys.stdin.buffer.read().decode().split("\n\n")):
    spans += [(at + one.start_char, at + one.end_char, one.label_) for one in document.ents]
    at += len(document.text) + 2
print(json.dumps(spans))
"""


def spent():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def through_us(name, text):
    with installation(model=f"spacy:{name}") as site:
        site.file("text.txt", text)
        before = spent()
        site.cli("annotate", "text.txt", "--entities", ",".join(TYPES))
        seconds = spent() - before
        entities = json.loads(site.cli("export", "--format", "jsonl").stdout)["entities"]
        return {(one["start"], one["end"], one["type"]) for one in entities}, seconds


def alone(source, text, without=()):
    before = spent()
    output = subprocess.check_output([sys.executable, "-c", ALONE, source, *without], input=text.encode())
    spans = {(start, end, pipeline_type_of(label)) for start, end, label in json.loads(output)}
    return {span for span in spans if span[2] in TYPES}, spent() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline", help="its name, or its folder's absolute path")
    parser.add_argument("gold", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="of the set, joined into one text")
    options = parser.parse_args()
    corpus, found = Corpus([options.gold] * options.copies), pipeline(options.pipeline)
    words = len(corpus.text.split())
    spans, ours = through_us(options.pipeline, corpus.text)
    print(f"{words:,} words\nthrough us: {scores(spans, corpus)}; {ours:.1f} s", flush=True)
    for title, without in (("spaCy", ()), ("spaCy, recogniser only", found.unneeded)):
        spans, seconds = alone(found.source, corpus.text, without)
        print(
            f"{title}: {scores(spans, corpus)}; {seconds:.1f} s; we run at {seconds / ours:.0%} of its speed"
        )


if __name__ == "__main__":
    main()
