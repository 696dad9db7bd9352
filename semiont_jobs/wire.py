"""The JSON conventions that records, messages and results share."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic.alias_generators import to_camel

from semiont_jobs.errors import InputError

JsonObject = dict[str, Any]

ID_PATTERN = r"^[A-Za-z0-9_-]{1,128}$"
"""Job ids become file names and Redis keys, so they hold nothing that either would interpret."""

_SCALARS: dict[type, str] = {bool: "true or false", int: "a number", float: "a number", str: "a string"}

Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]


class InputModel(BaseModel, defer_build=True):
    """What users write. Pydantic reads "3" as 3, which helps them, but also true as 1, which does not."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _no_stray_boolean(cls, given: object, validate: ValidatorFunctionWrapHandler) -> object:
        value = validate(given)
        if isinstance(given, bool) and not isinstance(value, bool):
            raise ValueError("it cannot be true or false")
        return value


class WireModel(BaseModel):
    """Immutable; snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    def wire(self) -> JsonObject:
        """The JSON form, in which an absent field is left out rather than null."""
        return self.model_dump(mode="json", exclude_none=True)


class JobWarning(WireModel):
    """Something that was not read, checked or understood. Logs and Flower show only its code."""

    code: str
    message: str


def camel(fields: Mapping[str, object]) -> dict[str, object]:
    """A dataclass's fields as JSON names and values. A period is in seconds."""

    def plain(value: object) -> object:
        if isinstance(value, timedelta):
            return value.total_seconds()
        return value.isoformat() if isinstance(value, datetime) else value

    return {to_camel(name): plain(value) for name, value in fields.items()}


def check_types(given: object, read: object, path: str = "") -> None:
    """Refuse what a model has read as another JSON type, such as "3" as 3 or 0 as false."""
    if isinstance(given, dict) and isinstance(read, dict):
        for name in given.keys() & read.keys():
            check_types(given[name], read[name], f"{path}.{name}".lstrip("."))
    elif isinstance(given, list) and isinstance(read, list):
        for number, pair in enumerate(zip(given, read, strict=False)):
            check_types(*pair, f"{path}.{number}")
    elif (wanted := _SCALARS.get(type(read))) and _SCALARS.get(type(given), wanted) != wanted:
        raise InputError(f"{path}: it must be {wanted}")


def describe(error: ValidationError, *, under: str = "") -> str:
    """One line that names the first few wrong fields, and never their values."""
    problems, found = [], error.errors()
    # A list whose only item is wrong is also called too short.
    holders = {one["loc"][:depth] for one in found for depth in range(len(one["loc"]))}
    for problem in [one for one in found if one["type"] != "too_short" or one["loc"] not in holders][:3]:
        field = ".".join(str(part)[:40] for part in (under, *problem["loc"]) if part != "")
        reason = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {reason}" if field else reason)
    return "; ".join(problems)
