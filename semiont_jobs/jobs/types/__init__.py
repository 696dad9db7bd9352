"""The job types: what each is asked (its params) and what it answers (its result)."""

from semiont_jobs.jobs.types import annotation, generation, ingest, tags  # noqa: F401 (each registers its types)
from semiont_jobs.jobs.types.common import (
    MAX_UNITS,
    DeclinedResult,
    DocumentParams,
    Name,
    Params,
    Result,
    params_class,
    warnings_of,
)

__all__ = [
    "MAX_UNITS",
    "DeclinedResult",
    "DocumentParams",
    "Name",
    "Params",
    "Result",
    "params_class",
    "warnings_of",
]
