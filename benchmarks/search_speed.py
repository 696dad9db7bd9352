"""A search of 100,000 chunks, in turns with a checkout of an earlier release, and an exact search.

The chunks are a book's, over and over, with random vectors. Each version fills and searches a library of
its own, in a process of its own.
"""

import argparse
import contextlib
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

QUERIES = [
    "a proposal of marriage is refused",
    "Hunsford",
    "what is his income?",
    "the letter from her sister",
    "in want of a wife",
    "it was not to be",
]
ROUNDS = 3
OVERLAP = 60
EMBEDDER = "local:Xenova/all-MiniLM-L6-v2"


@contextlib.contextmanager
def remembered_terms():
    """Shortens the filling, in which every text comes many times. It is undone before a search is timed."""
    from unittest.mock import patch

    with contextlib.ExitStack() as patches:
        with contextlib.suppress(ImportError):
            from semiont_jobs import language
            from semiont_jobs.search import terms

            paired, stemmed = functools.cache(terms.with_pairs), functools.cache(terms.terms_of)
            for module, name, function in [
                (language, "detect_language", functools.cache(language.detect_language)),
                (terms, "words_of", functools.cache(terms.words_of)),
                (terms, "with_pairs", lambda words: paired(tuple(words))),
                (terms, "terms_of", lambda words, stemmer: stemmed(tuple(words), stemmer)),
            ]:
                patches.enter_context(patch.object(module, name, function))
        yield


def fill(library, book):
    import numpy as np

    from semiont_jobs.knowledge.port import Chunk

    chance, texts = np.random.default_rng(1), textwrap.wrap(book.read_text(), 740)
    for number in range(100):
        library.index.begin(resource_id := library.add(str(number), name=str(number)), EMBEDDER)
        chunks, start = [], 0
        for at in range(1000):
            own, following = (texts[(1000 * number + at + step) % len(texts)] + " " for step in (0, 1))
            end, text = start + len(own), own + following[:OVERLAP]
            chunks.append(Chunk(start, end, start, start + len(text), None, text, chance.normal(size=384)))
            start = end
        library.index.add(resource_id, EMBEDDER, chunks)
        library.index.publish(resource_id, EMBEDDER)


def serve(book):
    """Fill a library, then answer each line of search arguments with the seconds that the search took."""
    from semiont_jobs import Library

    library = Library()
    library.migrate()
    with remembered_terms():
        fill(library, book)
    if "SEMIONT_JOBS_KB" in os.environ:
        with library._database.writing() as connection:
            connection.exec_driver_sql("ANALYZE")
    for line in sys.stdin:
        began = time.perf_counter()
        library.search(**json.loads(line))
        print(time.perf_counter() - began, flush=True)


def compare(name, book, released, new_database=None):
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as processes:

        def start(checkout, home):
            environ = {key: value for key, value in os.environ.items() if not key.startswith("SEMIONT")}
            environ |= {"PYTHONPATH": str(checkout.resolve()), "SEMIONT_JOBS_HOME": f"{folder}/{home}"}
            environ |= {"SEMIONT_JOBS_KB": new_database()} if new_database else {}
            command = [sys.executable, "-P", __file__, str(book), "--serve"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            return processes.enter_context(subprocess.Popen(command, env=environ, **pipes))

        def timed(process, **arguments):
            print(json.dumps(arguments), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        old, new = start(released, "old"), start(Path(__file__).parents[1], "new")
        timed(old, query="warm"), timed(new, query="warm")
        medians = []
        for query in QUERIES:
            rounds = [
                (timed(old, query=query), timed(new, query=query), timed(new, query=query, exact=True))
                for _ in range(ROUNDS)
            ]
            medians.append([*map(statistics.median, zip(*rounds, strict=True))])
            print("{}: released {:.3f} s, today {:.3f} s, exact {:.3f} s".format(query, *medians[-1]))
        before, now, exact = map(sum, zip(*medians, strict=True))
        print(f"{name}: {now / before:.2f} of the release's time; exact {now / exact:.0f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("book", type=Path, help="an English novel")
    parser.add_argument("--released", type=Path, help="a checkout of the release to compare with")
    parser.add_argument("--postgresql", action="store_true", help="instead of SQLite")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        serve(given.book)
    elif not given.released:
        parser.error("name a checkout with --released")
    elif given.postgresql:
        from tests.servers import PostgreSQL

        server = PostgreSQL().start()
        try:
            compare("PostgreSQL", given.book, given.released, server.new_database)
        finally:
            server.remove()
    else:
        compare("SQLite", given.book, given.released)
