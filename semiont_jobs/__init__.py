"""Bounded, resumable Celery tasks that put W3C Web Annotations on the exact words of a document."""

import importlib
from typing import TYPE_CHECKING, Any

from semiont_jobs import moved

if TYPE_CHECKING:
    from semiont_jobs.checkpoint import Checkpoint
    from semiont_jobs.detection.anchoring import Quote, Span, anchor
    from semiont_jobs.errors import (
        DeclinedError,
        DeterministicError,
        InputError,
        JobError,
        SkippedError,
        TransientError,
    )
    from semiont_jobs.jobs.states import (
        CancelledJob,
        CompleteJob,
        FailedJob,
        Job,
        JobMetadata,
        PendingJob,
        Progress,
        RunningJob,
        SkippedJob,
        SubmittedMetadata,
    )
    from semiont_jobs.jobs.submission import JobRequest
    from semiont_jobs.jobs.transitions import LeaseLostError
    from semiont_jobs.jobs.types.annotation import (
        AssessmentParams,
        AssessmentResult,
        CommentParams,
        CommentResult,
        HighlightParams,
        HighlightResult,
        ReferenceParams,
        ReferenceResult,
    )
    from semiont_jobs.jobs.types.common import Definition
    from semiont_jobs.jobs.types.generation import GenerationParams, GenerationResult
    from semiont_jobs.jobs.types.ingest import ParseParams, ParseResult
    from semiont_jobs.jobs.types.tags import TagParams, TagResult, TagSchema
    from semiont_jobs.knowledge.library import Library
    from semiont_jobs.knowledge.port import KnowledgeBase
    from semiont_jobs.tasks import app
    from semiont_jobs.transport.app import JobQueue

__all__ = [
    "AssessmentParams",
    "AssessmentResult",
    "CancelledJob",
    "Checkpoint",
    "CommentParams",
    "CommentResult",
    "CompleteJob",
    "DeclinedError",
    "Definition",
    "DeterministicError",
    "FailedJob",
    "GenerationParams",
    "GenerationResult",
    "HighlightParams",
    "HighlightResult",
    "InputError",
    "Job",
    "JobError",
    "JobMetadata",
    "JobQueue",
    "JobRequest",
    "KnowledgeBase",
    "LeaseLostError",
    "Library",
    "ParseParams",
    "ParseResult",
    "PendingJob",
    "Progress",
    "Quote",
    "ReferenceParams",
    "ReferenceResult",
    "RunningJob",
    "SkippedError",
    "SkippedJob",
    "Span",
    "SubmittedMetadata",
    "TagParams",
    "TagResult",
    "TagSchema",
    "TransientError",
    "anchor",
    "app",
]

# Searched in order and loaded on demand, lightest first, so that `anchor` does not cost Celery,
# nor a job model SQLAlchemy.
_HOMES = (
    "errors",
    "detection.anchoring",
    "knowledge.port",
    "jobs.types.annotation",
    "jobs.types.tags",
    "jobs.types.ingest",
    "jobs.types.generation",
    "jobs.states",
    "jobs.submission",
    "jobs.transitions",
    "transport.app",
    "tasks",
    "knowledge.library",
)

moved.install()


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if name in vars(module := importlib.import_module(f"{__name__}.{home}")):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
