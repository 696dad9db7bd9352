"""What the params and results of all job types share, and the register of types."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_snake

from semiont_jobs.errors import DeclinedError, DeclineReason, InputError
from semiont_jobs.inference.registry import check_batches
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import ModelSetting, Reasoning
from semiont_jobs.wire import InputModel, JobWarning, JsonObject, WireModel

MAX_UNITS = 200
KEEP_CALLS = "keepCalls"
NO_CALLS = "only a language model has calls to keep. Name one with --model, or leave --keep-calls out"

ResourceId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,128}$")]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Language = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8}){0,8}$")]
Instructions = Annotated[str, StringConstraints(max_length=20_000)]


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name.casefold(), name)
    return tuple(first.values())


Units = Annotated[tuple[Name, ...], Field(min_length=1, max_length=MAX_UNITS), AfterValidator(_distinct)]


class Definition(WireModel):
    """A unit, and what the model is told about it."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: Name
    description: Instructions = ""
    examples: tuple[Instructions, ...] = Field((), max_length=100)

    def meaning(self) -> JsonObject:
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"name"})


class StoredList(WireModel):
    """Stands in a job's params for a long list, which the store holds once for all jobs."""

    model_config = ConfigDict(extra="forbid")

    list_digest: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]


_PARAMS: dict[str, type["Params"]] = {}


class Params(InputModel, WireModel):
    """What every job is asked. A subclass that sets `job_type` declares that job type."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)
    job_type: ClassVar[str]
    embeds: ClassVar[bool] = False
    """Whether its model is an embedder."""
    can_repeat: ClassVar[bool] = False
    """Whether what it reads may change, so that the same params make a new job once one has begun."""

    resource_id: ResourceId | None = None
    model: ModelSetting | None = None
    """Without it, the worker's setting applies."""
    reasoning: Reasoning | None = None
    """Without it, the worker's setting applies too."""
    batch: bool = False
    """Whether its calls go through the provider's batch interface."""
    keep_calls: bool = False
    """Whether the library keeps each call's request and answer. It is no part of the job's identity."""

    @model_validator(mode="after")
    def _makes_calls(self) -> Self:
        if self.keep_calls and (self.embeds or (self.model and ModelName.parse(self.model).finds_spans)):
            raise ValueError(NO_CALLS)
        return self

    @model_validator(mode="after")
    def _can_batch(self) -> Self:
        if self.batch and self.embeds:
            raise ValueError("documents are not indexed in batches. Leave --batch out")
        if self.batch and self.model:
            check_batches(ModelName.parse(self.model))
        return self

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "job_type" in vars(cls):
            _PARAMS[cls.job_type] = cls

    @property
    def units(self) -> tuple[str, ...]:
        """The entity types or categories that the job asks for, each of which has a result of its own."""
        return ()

    def rules(self) -> dict[str, str]:
        """Return the units that a rule of the user's finds, each with the generator that its marks name."""
        return {}

    def meanings(self) -> dict[str, JsonObject]:
        """Return what defines each unit, whatever the model, or under "" a job without units.

        A review is outdated once this changes, so the same params must always give the same.
        """
        return {}

    def columns(self) -> dict[str, JsonObject]:
        """Return what the library keeps of each unit that is a column of the table."""
        return {}

    def other_sources(self) -> set[str]:
        """Return the resources, beside `resource_id`, whose text the job holds."""
        return set()

    def needs_model(self, *, finds_spans: bool) -> bool:
        """Return whether any of the job is left to its model, which may be a finder of spans."""
        return True

    def entity_types_needed(self) -> tuple[str, ...] | None:
        """Return the types that a recogniser must know to do this job; None if it takes a language model."""
        return None


class DocumentParams(Params):
    """The params of a job that reads one resource."""

    resource_id: ResourceId


def identifying(params: JsonObject) -> JsonObject:
    """Return the params that make a job the job that it is."""
    return {name: value for name, value in params.items() if name != KEEP_CALLS}


def job_types() -> list[str]:
    return [*_PARAMS]


def params_class(job_type: str) -> type[Params]:
    if job_type not in _PARAMS:
        raise InputError(f"unknown job type {job_type[:60]!r}; the types are {', '.join(_PARAMS)}")
    return _PARAMS[job_type]


class Result(WireModel):
    """What a finished job answers. Logs and Flower show only its numbers and codes."""

    kind: str


class DeclinedResult(WireModel):
    declined: Literal[True] = True
    reason: DeclineReason
    warnings: tuple[JobWarning, ...] | None = None

    @classmethod
    def of(cls, declined: DeclinedError) -> Self:
        warnings = (JobWarning(code=declined.reason, message=declined.cause),) if declined.cause else None
        return cls(reason=declined.reason, warnings=warnings)


DECLINES = {
    "empty": "it is empty",
    "encrypted": "it is encrypted. Give its password with --password",
    "corrupt": "it is corrupt, and cannot be read",
    "no-text-layer": "it has no text layer",
    "too-large": "it is too large",
}
LEFT_OUT = ("pages-not-read", "attachments-not-read", "content-not-read")
"""The codes of the warnings by which a document is read only in part."""
WARNINGS = {
    "underReportedPieces": "mentions may be missing from {} of the pieces, where the model found under "
    "half of what it counted, or ran to the end of its list",
    "unverifiedPieces": "{} of the pieces could not be checked for missing mentions, because "
    "the count call failed or the model cannot count",
    "uncheckedPieces": "{} of the pieces were not checked for missing mentions, for economy",
    "truncated": "the text is cut off; if it reached the token limit, raise maxTokens (--max-tokens)",
    "sourceTruncated": "the source is too long for one call, so the model saw only its beginning",
    "citationsDropped": "{} of the citations named nothing in the context, or no claim, and were dropped",
    "citationsUnlocated": "{} of the citations quote no words that were found in their source, so they lead "
    "to no passage. Check their claims",
    "citationsRefused": "the knowledge base refused {} of the citations",
}


def warnings_of(result: JsonObject) -> list[JobWarning]:
    """Return the warnings that the result lists, and those that its counts and flags imply."""
    implied = [
        JobWarning(code=to_snake(field).replace("_", "-"), message=wording.format(result[field]))
        for field, wording in WARNINGS.items()
        if result.get(field)
    ]
    return [*dict.fromkeys([*map(JobWarning.model_validate, result.get("warnings", ())), *implied])]
