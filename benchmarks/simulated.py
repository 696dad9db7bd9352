"""A simulated model: it answers from the gold in the format asked for, takes its time, and keeps a bill."""

import bisect
import json
import random
import re
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from semiont_jobs.detection.attributes import as_item
from semiont_jobs.detection.names import listed
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.readers.labelled import read_gold
from semiont_jobs.testing import Answer

SECONDS_A_CALL = 0.25
SECONDS_A_TOKEN = 0.002
AT_ONCE = 16
OMITTED, RESPELLED, INVENTED, REORDERED = 0.10, 0.05, 0.03, 0.05
INVENTED_ENDING = "ander"


class Corpus:
    """Gold files joined into one text."""

    def __init__(self, paths):
        self.text, self.mentions, self.sets = "", [], {}
        for path in map(Path, paths):
            first = len(self.text)
            for document in read_gold(path):
                at = len(self.text)
                self.mentions += [(at + one.start, at + one.end, one.type) for one in document.entities]
                self.text += document.text + "\n\n"
            self.sets[path.stem] = range(first, len(self.text))
        self.mentions.sort()

    def within(self, start, end, types):
        near = self.mentions[
            bisect.bisect_left(self.mentions, (start,)) : bisect.bisect_left(self.mentions, (end,))
        ]
        return [one for one in near if one[1] <= end and one[2] in types]


@dataclass
class Bill:
    calls: int = 0
    input: int = 0
    output: int = 0
    busy: float = 0
    pieces: list[str] = field(default_factory=list)
    """What each call for mentions was shown."""
    counted: set[str] = field(default_factory=set)
    cost: float = 0
    """In input tokens, with output at five times the price, and a batch at half."""


class Simulated:
    def __init__(self, corpus, types, *, noisy=False, timed=True, once=False, is_lazy=lambda piece: False):
        """In a piece for which it `is_lazy`, it lists one mention in five, and still counts them all.

        With `once`, it lists each name once and never tells occurrences apart.
        """
        self.is_lazy, self.once = is_lazy, once
        self.corpus, self.types, self.noisy, self.timed = corpus, types, noisy, timed
        self.bill = Bill()
        self._tokenizer = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
        self._slots, self._billing = threading.Semaphore(AT_ONCE), threading.Lock()

    def __call__(self, call):
        with self._slots:
            began = time.monotonic()
            answer = json.dumps(self._answer(call), ensure_ascii=False, separators=(",", ":"))
            schema = json.dumps(call.schema, separators=(",", ":")) if call.schema else ""
            asked, written = map(
                len, self._tokenizer.encode_batch_fast([call.instructions + call.text + schema, answer])
            )
            seconds = (self.timed and not call.batch) * (SECONDS_A_CALL + written * SECONDS_A_TOKEN)
            time.sleep(max(0, began + seconds - time.monotonic()))
        with self._billing:
            bill = self.bill
            bill.calls, bill.input, bill.output, bill.busy = (
                bill.calls + 1,
                bill.input + asked,
                bill.output + written,
                bill.busy + seconds,
            )
            bill.cost += (asked + 5 * written) / (2 if call.batch else 1)
            (bill.counted.add if call.is_count else bill.pieces.append)(call.text)
        return Answer(answer, tokens=Tokens(asked, written))

    def _answer(self, call):
        is_langextract = call.units == ["extractions"]
        piece = call.text.rpartition("\nQ: ")[2].rpartition("\nA:")[0] if is_langextract else call.text
        start = self.corpus.text.index(piece)

        def mentions(*types):
            return self.corpus.within(start, start + len(piece), types)

        if is_langextract:
            return {
                "extractions": [
                    {kind: exact, f"{kind}_attributes": {}}
                    for (_, _, kind), exact in self._said(mentions(*self.types))
                ]
            }
        if named := re.search(r"^Entity type: (\w+)", call.instructions, re.MULTILINE):
            if not call.schema:
                return len(mentions(named[1]))
            return [
                {
                    "exact": exact,
                    "entityType": kind,
                    "prefix": piece[: first - start][-64:],
                    "suffix": piece[last - start :][:64],
                }
                for (first, last, kind), exact in self._said(mentions(named[1]))
            ]
        if call.is_count:
            return {unit: len(mentions(unit)) for unit in call.units}
        said = {unit: self._said(mentions(unit))[:: 5 if self.is_lazy(piece) else 1] for unit in call.units}
        spans = {
            unit: {(first - start, last - start) for (first, last, _), _ in own} for unit, own in said.items()
        }
        answer = {}
        for unit, quotes in listed(piece, spans).items():
            quote_at = dict(quotes)
            items = []
            for (first, last, _), exact in said[unit]:
                quote = quote_at.get((first - start, last - start))
                if exact.endswith(INVENTED_ENDING) and exact not in piece:
                    items.append(exact)
                elif quote:
                    items.append(exact if self.once else as_item(replace(quote, exact=exact)))
            answer[unit] = [*dict.fromkeys(items)] if self.once else items
        return answer

    def _said(self, mentions):
        """Each mention's fate depends on it alone, so every contender is told the same."""
        said = []
        for mention in mentions:
            exact, chance = self.corpus.text[mention[0] : mention[1]], random.Random(mention[0])
            omitted, respelled, invented, reordered = (
                self.noisy and chance.random() < rate for rate in (OMITTED, RESPELLED, INVENTED, REORDERED)
            )
            if not omitted:
                spelled = (
                    chance.choice([exact.lower(), exact.upper(), exact.replace(" ", "  ")])
                    if respelled
                    else exact
                )
                said.insert(len(said) - bool(reordered and said), (mention, spelled))
            if invented:
                said.append((mention, "".join(chance.choices("bdgkmprstvz", k=4)).title() + INVENTED_ENDING))
        return said
