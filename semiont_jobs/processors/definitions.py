"""Telling a model what its units mean."""

import json
from collections.abc import Iterable, Sequence

from semiont_jobs.jobs.types.common import Definition


def explain(definitions: Iterable[Definition], units: Sequence[str]) -> str:
    return "".join(f"\n{_line(one)}" for one in definitions if one.name in units)


def _line(one: Definition) -> str:
    examples = ", ".join(json.dumps(example, ensure_ascii=False) for example in one.examples)
    meaning = " ".join(filter(None, [one.description, examples and f"Like {examples}"]))
    return f"{one.name}: {meaning}" if meaning else one.name
