"""Long texts whose right annotations are known, and scripts that answer about them."""

import itertools
import re
import threading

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
