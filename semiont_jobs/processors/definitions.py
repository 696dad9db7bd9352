"""Telling a model what its units mean."""

import json
from collections.abc import Iterable, Sequence

from semiont_jobs.jobs.types.common import Definition


def explain(definitions: Iterable[Definition], units: Sequence[str]) -> str:
    """A line for each of the units that has more to it than its name."""
    lines = []
    for one in definitions:
        if one.name in units and (one.description or one.examples):
            examples = (
                f" Examples from other texts: {json.dumps(one.examples, ensure_ascii=False)}"
                if one.examples
                else ""
            )
            lines.append(f"\n{one.name}: {one.description}{examples}")
    return "".join(lines)
