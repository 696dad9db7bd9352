"""All that a job type of your own needs. docs/python-api.md has the three steps."""

from semiont_jobs.checkpoint import Mark
from semiont_jobs.detection.question import Question
from semiont_jobs.errors import RETRYABLE
from semiont_jobs.jobs.types.common import DocumentParams, Result
from semiont_jobs.knowledge.annotations import textual_body
from semiont_jobs.processors.marking import mark
from semiont_jobs.processors.planning import Marking, marking_of
from semiont_jobs.processors.work import Work
from semiont_jobs.tasks import app
from semiont_jobs.transport.task import JobTask

__all__ = [
    "RETRYABLE",
    "DocumentParams",
    "JobTask",
    "Mark",
    "Marking",
    "Question",
    "Result",
    "Work",
    "app",
    "mark",
    "marking_of",
    "textual_body",
]
