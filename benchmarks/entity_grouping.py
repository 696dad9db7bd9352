"""B-cubed precision and recall of grouping each document's labelled mentions.

python -m benchmarks.entity_grouping LABELLED.jsonl

Each mention has `start`, `end`, `type`, and `entity`, which is the same for one entity's mentions.
"""

import json
import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path

from semiont_jobs.entities.register import Register
from semiont_jobs.names.grouping import group_document


def b_cubed(pairs: Sequence[tuple[Hashable, Hashable]]) -> tuple[float, float]:
    """Means over mentions, each given as its found and its true entity."""
    both, found, true = Counter(pairs), Counter(one for one, _ in pairs), Counter(one for _, one in pairs)
    precision = sum(both[pair] / found[pair[0]] for pair in pairs)
    recall = sum(both[pair] / true[pair[1]] for pair in pairs)
    return 100 * precision / len(pairs), 100 * recall / len(pairs)


def main(path: Path) -> None:
    documents = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
    pairs: dict[str, list[tuple[Hashable, Hashable]]] = {"equal strings": [], "grouping": []}
    for number, document in enumerate(documents):
        text = document["text"]
        truth = {(one["start"], one["end"], one["type"]): one["entity"] for one in document["entities"]}
        mentions, register = group_document(text, truth), Register()
        register.add((one.usage, one.alias, 1) for one in mentions)
        ids = {usage: entity.id for entity, usages in register.entities() for usage in usages}
        for (start, end, kind), _, usage in mentions:
            true = number, truth[start, end, kind]
            pairs["equal strings"].append(((number, text[start:end], kind), true))
            pairs["grouping"].append(((number, ids[usage]), true))
    print(f"{len(documents)} documents, {len(pairs['grouping'])} mentions")
    for method, own in pairs.items():
        print("{}: precision {:.1f}, recall {:.1f}".format(method, *b_cubed(own)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
