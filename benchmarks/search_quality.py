"""nDCG@10 of search against BM25, on files of `{"id", "text", "questions"}` lines named `*-LANGUAGE.jsonl`.

Each line is a document, and the one right answer to its questions. Of the ten hits of a search, those
that repeat a document are dropped.
"""

import argparse
import json
import math
import re
import statistics
from pathlib import Path

import bm25s
import Stemmer

from benchmarks.rig import installation
from semiont_jobs.model_name import DEFAULT_EMBEDDER

UNSPACED = ("ja", "th", "zh")


def gain(right, names):
    ranked = [*dict.fromkeys(names)]
    return 1 / math.log2(ranked.index(right) + 2) if right in ranked else 0


def baseline(documents, questions, language):
    """bm25s on whole documents, with Snowball's stems, or pairs of characters where there are no spaces."""
    try:
        stems = Stemmer.Stemmer(language).stemWords
    except KeyError:
        stems = list

    def tokens(text):
        if language in UNSPACED:
            letters = re.sub(r"\W", "", text.lower())
            return [letters[at : at + 2] for at in range(len(letters) - 1)]
        return stems(re.findall(r"\w\w+", text.lower()))

    index = bm25s.BM25()
    index.index([tokens(one["text"]) for one in documents], show_progress=False)
    found, _ = index.retrieve([tokens(question) for _, question in questions], k=10, show_progress=False)
    return statistics.mean(
        gain(right, [documents[at]["id"] for at in row])
        for (right, _), row in zip(questions, found, strict=True)
    )


def ours(documents, questions, embedder):
    with installation(embedder=embedder) as site:
        for one in documents:
            site.ingest(one["text"], one["id"])
        return statistics.mean(
            gain(right, [hit.name for hit in site.library.search(question)]) for right, question in questions
        )


def read(file):
    documents = [json.loads(line) for line in file.read_bytes().splitlines()]
    return documents, [(one["id"], question) for one in documents for question in one["questions"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--embedder", default=DEFAULT_EMBEDDER)
    given = parser.parse_args()
    for file in given.files:
        documents, questions = read(file)
        language = file.stem.rpartition("-")[2]
        print(
            f"{language}: {ours(documents, questions, given.embedder):.3f}, "
            f"BM25 {baseline(documents, questions, language):.3f}",
            flush=True,
        )
