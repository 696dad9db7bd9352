"""The local recogniser as a finder of spans."""

import threading
from collections.abc import Sequence

from semiont_jobs.checkpoint import Range
from semiont_jobs.local_models.labels import type_of
from semiont_jobs.local_models.recogniser import recogniser
from semiont_jobs.local_models.sessions import usable_cores
from semiont_jobs.model_name import ModelName

_cores = threading.BoundedSemaphore(usable_cores())
"""Lets the jobs of a process run the recogniser on as many threads as there are cores."""


class Finder:
    max_concurrency = usable_cores()

    def __init__(self, model: ModelName) -> None:
        self._recogniser = recogniser(model.name)

    def find(self, text: str, units: Sequence[str]) -> dict[str, list[Range]]:
        with _cores:
            entities = [*self._recogniser.entities(text)]
        return {
            unit: [(one.start, one.end) for one in entities if one.kind == type_of(unit)] for unit in units
        }
