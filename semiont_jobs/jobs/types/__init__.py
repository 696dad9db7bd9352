"""The job types: what each is asked (its params) and what it answers (its result)."""

from semiont_jobs.jobs.types import annotation, generation, ingest, tags  # noqa: F401 (each registers its types)
