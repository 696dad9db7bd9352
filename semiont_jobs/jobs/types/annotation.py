"""References, highlights, comments and assessments."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from semiont_jobs.jobs.types.common import DocumentParams, Instructions, Language, Result, Units

Caseless = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
CommentTone = Literal["scholarly", "explanatory", "conversational", "technical"]
AssessmentTone = Literal["analytical", "critical", "balanced", "constructive"]


class AnnotationParams(DocumentParams):
    language: Language | None = None
    """Of what the job writes."""
    source_language: Language | None = None
    instructions: Instructions | None = None


class ReferenceParams(AnnotationParams):
    job_type = "reference-annotation"

    entity_types: Units
    include_descriptive_references: bool = False

    def entity_types_needed(self) -> tuple[str, ...] | None:
        return None if self.include_descriptive_references or self.instructions else self.entity_types


class ReferenceResult(Result):
    kind: str = ReferenceParams.job_type
    total_found: int
    total_emitted: int
    errors: int
    under_reported_pieces: int | None = None
    unverified_pieces: int | None = None


class PassageParams(AnnotationParams):
    density: Annotated[float, Field(gt=0, le=2000)] | None = None
    """Passages for every 2,000 words."""


class HighlightParams(PassageParams):
    job_type = "highlight-annotation"


class HighlightResult(Result):
    kind: str = HighlightParams.job_type
    highlights_found: int
    highlights_created: int


class CommentParams(PassageParams):
    job_type = "comment-annotation"

    tone: Annotated[CommentTone, Caseless] | None = None


class CommentResult(Result):
    kind: str = CommentParams.job_type
    comments_found: int
    comments_created: int


class AssessmentParams(PassageParams):
    job_type = "assessment-annotation"

    tone: Annotated[AssessmentTone, Caseless] | None = None


class AssessmentResult(Result):
    kind: str = AssessmentParams.job_type
    assessments_found: int
    assessments_created: int
