"""train-model: learning a model of the user's own from a project's documents."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
    model_validator,
)
from pydantic.alias_generators import to_camel

from semiont_jobs.jobs.types.common import Name, Params, Result, Units
from semiont_jobs.model_name import TRAINED_NAME
from semiont_jobs.wire import JobWarning, JsonObject, WireModel

Source = Literal["reviewed", "all"]


class TrainParams(Params):
    """It reads a whole project, and calls no model."""

    job_type = "train-model"
    can_repeat = True

    name: Annotated[str, StringConstraints(pattern=f"^{TRAINED_NAME}$")]
    project: Name | None = None
    entity_types: Units | None = None
    """Without it, those that the documents have, less those that rules find."""
    source: Source = Field("reviewed", alias="from")
    """`reviewed` takes the documents that are done or imported, and `all` also the results of the others."""

    @model_validator(mode="after")
    def _needs_no_model(self) -> Self:
        for name in "resource_id", "model", "reasoning", "batch", "keep_calls":
            if getattr(self, name):
                raise ValueError(
                    f"training reads a whole project and calls no model. Leave {to_camel(name)} out"
                )
        return self


class TrainedScore(WireModel):
    """How well one type is found, or all of them. An F1 is from 0 to 1, or null if it cannot be measured."""

    mentions: int
    f1: float | None = None
    before: float | None = None
    """The F1 of the model that was in use."""
    before_model: str | None = None
    keeps_default: bool = False
    """Whether the trained model gives the default model's answers."""

    @model_serializer(mode="wrap")
    def _with_nulls(self, dump: SerializerFunctionWrapHandler) -> JsonObject:
        return {to_camel(name): value for name, value in self}


class TrainResult(Result):
    kind: str = TrainParams.job_type
    model: str
    """With its version, as in `trained:NAME@3`."""
    documents: int
    measure: Literal["accuracy", "agreement"]
    """It is agreement if any label is a model's, and unreviewed."""
    types: dict[str, TrainedScore]
    overall: TrainedScore
    warnings: tuple[JobWarning, ...] | None = None
