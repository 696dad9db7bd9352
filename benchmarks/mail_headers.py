"""The marks in the headers of 50 messages, through the real command and the default model."""

import json

from benchmarks.rig import installation
from tests.correspondence import mailbox, misses


def main():
    text, expected = mailbox()
    with installation(model=None) as site:
        site.file("in.mbox", text)
        types = "Person,Organization,Location"
        assert site.start("semiont-jobs", "annotate", "in.mbox", "--entities", types).wait(600) == 0
        documents = [*map(json.loads, site.cli("export", "--format", "jsonl").stdout.splitlines())]
    missed, others = misses(documents, expected)
    print(f"{len(documents)} messages, {sum(map(len, expected))} parties. Missed: {missed}. Others: {others}")


if __name__ == "__main__":
    main()
