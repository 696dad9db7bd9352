"""References, highlights, comments and assessments."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, field_serializer, field_validator, model_validator

from semiont_jobs.detection.built_in_rules import is_built_in
from semiont_jobs.jobs.types.common import (
    MAX_UNITS,
    Definition,
    DocumentParams,
    Instructions,
    Language,
    Name,
    Result,
    StoredList,
)
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.jobs.types.examples import MAX_EXAMPLES, Example
from semiont_jobs.wire import JsonObject

Caseless = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
CommentTone = Literal["scholarly", "explanatory", "conversational", "technical"]
AssessmentTone = Literal["analytical", "critical", "balanced", "constructive"]


def _definition(given: object) -> EntityType:
    if type(given) is Definition:
        given = dict(given)
    return EntityType.model_validate({"name": given} if isinstance(given, str) else given)


class AnnotationParams(DocumentParams):
    language: Language | None = None
    """The language of what the job writes."""
    source_language: Language | None = None
    instructions: Instructions | None = None

    def meanings(self) -> dict[str, JsonObject]:
        return {"": {"instructions": self.instructions or ""}}


class ReferenceParams(AnnotationParams):
    job_type = "reference-annotation"

    entity_types: tuple[str | Definition, ...]
    include_descriptive_references: bool = False
    examples: tuple[Example, ...] | StoredList | None = None
    economy: bool = False
    """All types in one call, larger pieces, and a count of only some."""

    @field_validator("examples", mode="before")
    @classmethod
    def _one_kind(cls, given: object) -> object:
        """Validate the examples here, so that an error names one field and not each side of the union."""
        if (
            given is None
            or isinstance(given, StoredList)
            or (isinstance(given, dict) and "listDigest" in given)
        ):
            return given
        if not isinstance(given, list | tuple) or len(given) > MAX_EXAMPLES:
            raise ValueError(f"must be a list of at most {MAX_EXAMPLES:,} labelled texts")
        return TypeAdapter(tuple[Example, ...]).validate_python(given) or None

    @model_validator(mode="after")
    def _examples_fit(self) -> Self:
        if not self.examples:
            return self
        if not (asked := [one for one in self.definitions if not one.has_rule]):
            raise ValueError("examples are for a language model, and every type here has a pattern or terms")
        if isinstance(self.examples, tuple):
            marked = 0
            for number, example in enumerate(self.examples):
                try:
                    marked += len(example.marks(asked)[0])
                except ValueError as error:
                    raise ValueError(f"examples.{number}: {error}") from None
            if not marked and any(one.entities for one in self.examples):
                raise ValueError("no example has a type that the model is asked for")
        return self

    @field_validator(
        "entity_types",
        mode="plain",
        json_schema_input_type=Annotated[list[Name | EntityType], Field(min_length=1, max_length=MAX_UNITS)],
    )
    @classmethod
    def _distinct(cls, given: object) -> tuple[str | Definition, ...]:
        """Drop repeated types, and keep one with only a name as that name, so both spellings are one job."""
        if not isinstance(given, list | tuple) or not 1 <= len(given) <= MAX_UNITS:
            raise ValueError(f"must be a list of 1 to {MAX_UNITS} types")
        first: dict[str, EntityType] = {}
        for one in map(_definition, given):
            earlier = first.setdefault(one.name.casefold(), one)
            if earlier.model_copy(update={"name": one.name}) != one:
                raise ValueError(f"{one.name!r} is defined twice")
        return tuple(one if one.is_defined else one.name for one in first.values())

    @field_serializer("entity_types")
    def _listed(self, types: tuple[str | Definition, ...]) -> list[object]:
        return [
            one if isinstance(one, str) else one.model_dump(mode="json", exclude_defaults=True)
            for one in types
        ]

    @property
    def definitions(self) -> list[EntityType]:
        return [*map(_definition, self.entity_types)]

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(one if isinstance(one, str) else one.name for one in self.entity_types)

    def rules(self) -> dict[str, str]:
        ruled = (one for one in self.definitions if one.has_rule)
        return {one.name: "rule:pattern" if one.pattern else "rule:terms" for one in ruled}

    def meanings(self) -> dict[str, JsonObject]:
        told = super().meanings()[""] | {"descriptive": self.include_descriptive_references}
        return {one.name: one.meaning() | ({} if one.has_rule else told) for one in self.definitions}

    def entity_types_needed(self) -> tuple[str, ...] | None:
        if self.examples or any(one.attributes for one in self.definitions):
            return None
        units = self.model_units(finds_spans=True)
        return None if units and (self.include_descriptive_references or self.instructions) else units

    def needs_model(self, *, finds_spans: bool) -> bool:
        return bool(self.model_units(finds_spans=finds_spans))

    def model_units(self, *, finds_spans: bool) -> tuple[str, ...]:
        """Return the types that no rule finds. Beside a finder of spans, built-in rules find some."""
        return tuple(
            one.name
            for one in self.definitions
            if not (one.has_rule or (finds_spans and is_built_in(one.name) and not one.attributes))
        )


class ReferenceResult(Result):
    kind: str = ReferenceParams.job_type
    total_found: int
    total_emitted: int
    errors: int
    under_reported_pieces: int | None = None
    unverified_pieces: int | None = None
    attributes_dropped: int | None = None
    checked_pieces: int | None = None
    unchecked_pieces: int | None = None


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
