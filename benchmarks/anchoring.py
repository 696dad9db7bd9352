"""How many labelled mentions `anchor` puts back on their exact span, and how its time grows.

    python -m benchmarks.anchoring GOLD.jsonl... [--book BOOK.txt]

A gold file has one {"text", "entities": [{"start", "end", "type"}]} a line. No model is called: the
answers are simulated from the labels.
"""

import argparse
import json
import random
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from semiont_jobs.detection.anchoring import Quote, anchor, quotes_for

PIECE_CHARACTERS = 4000
SEEDS = range(5)
INVENTED = ["Zorvath Quill", "Marlowe Institute", "Upper Tessaly", "Kestrin", "霍格沃茨"]

Mention = tuple[int, int, str]
Call = tuple[str, list[tuple[int, int]]]


def pieces(text: str, mentions: list[Mention]) -> Iterator[tuple[str, list[Mention]]]:
    """Cut at sentence ends that lie in no mention."""
    stops = [stop.end() for stop in re.finditer(r"[.!?]\s+|[。！？]", text)]
    stops = [stop for stop in stops if not any(start < stop < end for start, end, _ in mentions)]
    at = 0
    while at < len(text):
        limit = at + PIECE_CHARACTERS
        cut = max((stop for stop in stops if at < stop <= limit and limit < len(text)), default=len(text))
        yield (
            text[at:cut],
            [(start - at, end - at, kind) for start, end, kind in mentions if at <= start < cut],
        )
        at = cut


def calls(path: Path, in_pieces: bool, by_type: bool) -> Iterator[Call]:
    for line in path.read_text(encoding="utf-8").splitlines():
        document = json.loads(line)
        whole = document["text"], [(e["start"], e["end"], e["type"]) for e in document["entities"]]
        for text, mentions in pieces(*whole) if in_pieces else [whole]:
            lists: dict[str, list[tuple[int, int]]] = {}
            for start, end, kind in mentions:
                lists.setdefault(kind if by_type else "", []).append((start, end))
            yield from ((text, spans) for spans in lists.values())


def with_noise(quotes: list[Quote], chance: random.Random) -> list[Quote]:
    """Omit 10%, respell 5%, give 10% of the contexts a wrong word, invent 3%, and swap 5%."""
    noisy = []
    for quote in quotes:
        if chance.random() < 0.05:
            exact = quote.exact
            forms = [exact.lower(), exact.upper(), exact.replace(" ", "  "), exact.replace("'", "’")]
            quote = replace(quote, exact=chance.choice([form for form in forms if form != exact] or forms))
        if (quote.prefix or quote.suffix) and chance.random() < 0.1:
            quote = replace(
                quote, **{chance.choice(["prefix", "suffix"]): chance.choice(["the", "of", "的"])}
            )
        if chance.random() >= 0.1:
            noisy.append(quote)
        if chance.random() < 0.03:
            noisy.append(Quote(chance.choice(INVENTED)))
    for at in range(len(noisy) - 1):
        if chance.random() < 0.05:
            noisy[at : at + 2] = noisy[at + 1], noisy[at]
    return noisy


def score(answers: list[tuple[Call, list[Quote]]]) -> str:
    right = placed = wanted = 0
    for (text, spans), quotes in answers:
        found = {(span.start, span.end) for span in anchor(text, quotes) if span}
        right += len(found.intersection(spans))
        placed += len(found)
        wanted += len(spans)
    return f"{100 * right / max(placed, 1):.1f}/{100 * right / max(wanted, 1):.1f}"


def scores(asked: list[Call]) -> list[str]:
    perfect = [(call, quotes_for(*call)) for call in asked]
    bare = [(call, [Quote(quote.exact) for quote in quotes]) for call, quotes in perfect]
    chances = [random.Random(seed) for seed in SEEDS]
    noisy = [
        [(call, with_noise(quotes, chance)) for chance in chances for call, quotes in answers]
        for answers in (perfect, bare)
    ]
    return [score(answers) for answers in (perfect, bare, *noisy)]


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def time_book(book: str) -> None:
    def names_in(text: str) -> tuple[int, float, float]:
        spans = [name.span() for name in re.finditer(r"\b[A-Z][a-z]{2,}\b", text)]
        quotes = quotes_for(text, spans)
        bare = [quote.exact for quote in quotes]
        return len(spans), seconds(lambda: anchor(text, quotes)), seconds(lambda: anchor(text, bare))

    print("\n| Characters | Quotes | With context, CPU s | Bare, CPU s |\n|---|---|---|---|")
    for text in (book[: len(book) // 4], book, book * 4):
        count, pinned, bare = names_in(text)
        print(f"| {len(text):,} | {count:,} | {pinned:.2f} | {bare:.2f} |")

    piece, chance = book[:12_000], random.Random(0)
    absent = [" ".join(chance.choices(piece.split(), k=20)) for _ in range(200)]
    taken, placed = seconds(lambda: anchor(piece, absent)), sum(map(bool, anchor(piece, absent)))
    print(f"\n200 absent quotes of 20 words in 12,000 characters: {taken:.3f} s, {placed} placed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gold", nargs="*", type=Path)
    parser.add_argument("--book", type=Path, help="a long UTF-8 text to time")
    arguments = parser.parse_args()
    print("Exact-span precision/recall in percent, from simulated answers.\n")
    print("| Set | Text | Lists | Perfect | Bare | Noisy | Noisy, bare |\n" + "|---" * 7 + "|")
    for path in arguments.gold:
        for in_pieces in (True, False):
            for by_type in (True, False):
                labels = [path.stem, "pieces" if in_pieces else "whole", "by type" if by_type else "one"]
                print("|", " | ".join(labels + scores(list(calls(path, in_pieces, by_type)))), "|")
    if arguments.book:
        time_book(arguments.book.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
