"""The protocol of what finds spans by itself, such as a local recogniser. Nothing of it is anchored."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from semiont_jobs.checkpoint import Range


class SpanFinder(Protocol):
    max_concurrency: int
    """Texts at once."""

    def find(self, text: str, units: Sequence[str]) -> Mapping[str, Sequence[Range]]:
        """Each unit's spans, in reading order. It blocks, and several threads call it at once."""
