"""Long texts whose right annotations are known, and scripts that answer about them."""

import itertools
import random
import re
import threading
from collections import Counter

from semiont_jobs.testing import mentions

NAMES = {"Person": ["Ada Lovelace", "Charles Babbage"], "Location": ["Turin"]}
perfect = mentions(NAMES)


def diary(entries):
    """About 150 characters an entry, each with a number by which a call about it can be told."""
    entry = (
        "Entry {}. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent "
        "the whole bundle back to Charles Babbage by the late post."
    )
    return "\n\n".join(entry.format(number) for number in range(entries))


def right_spans(text, types=("Person",)):
    names = [name for unit in types for name in NAMES[unit]]
    return [match.span() for match in re.finditer("|".join(names), text)]


def entries_in(calls):
    return {int(number) for call in calls for number in re.findall(r"Entry (\d+)\.", call.text)}


def extractions(model):
    """The calls that asked for mentions or notes, and not for a count."""
    return [call for call in model.calls if not call.is_count]


def repeats(model):
    """How many calls asked what an earlier one had. A piece's count does not repeat its extraction."""
    return len(model.calls) - len({(call.text, call.is_count) for call in model.calls})


def nth_extraction(*wanted):
    """A `when` for `failing` or `held` that picks calls by their number among the extractions, from 1."""
    numbers = itertools.count(1)
    return lambda _, call: not call.is_count and next(numbers) in wanted


def with_counts(script):
    """A script that lists what `script` does, and answers a count with the length of each list."""

    def answer(call):
        lists = script(call)
        return {unit: len(found) for unit, found in lists.items()} if call.is_count else lists

    return answer


def own_chances(seed):
    """A function that gives each call a `Random` of its own, so that the order of calls changes no draw."""
    attempts, lock = Counter(), threading.Lock()

    def chance_of(call):
        prompt = call.instructions, call.text
        with lock:
            attempts[prompt] += 1
            return random.Random(repr((seed, prompt, attempts[prompt])))

    return chance_of


def failing(fault, when, script=perfect):
    """A script that answers with `fault` where `when(number, call)` holds. Calls are numbered from 1."""
    numbers, lock = itertools.count(1), threading.Lock()

    def answer(call):
        with lock:
            number = next(numbers)
        return fault if when(number, call) else script(call)

    return answer


def held(gate, when=lambda number, call: True, script=perfect):
    """A script whose calls, where `when` holds, hang until the gate opens or the client hangs up."""
    hanging = failing(True, when, lambda call: False)

    def answer(call):
        if hanging(call):
            while not gate.is_set() and not call.closed.wait(0.01):
                pass
        return script(call)

    return answer


_wordings = itertools.count()


def chatty(call):
    """Answers any job type about a diary, and never words anything the same way twice."""
    if not call.schema:
        return f"A text, worded for the {next(_wordings)}th time."
    if set(call.units) <= set(NAMES):
        return perfect(call)
    quotes = re.findall(r"Entry \d+\. Ada Lovelace read", call.text)
    fields = call.schema["properties"][call.units[0]]["items"].get("required")
    notes = (
        [{"quote": quote, fields[1]: f"Wording {next(_wordings)}."} for quote in quotes] if fields else quotes
    )
    return dict.fromkeys(call.units, notes)
