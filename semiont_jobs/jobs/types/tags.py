"""Tags: the parts that passages play in a document's structure, as a schema names them."""

import tomllib
from importlib import resources
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.annotation import AnnotationParams
from semiont_jobs.jobs.types.common import MAX_UNITS, Definition, Instructions, Name, Result, Units
from semiont_jobs.wire import JsonObject, WireModel

BUILT_IN = ("legal-irac", "scientific-imrad", "argument-toulmin")


class TagSchema(WireModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    id: Name
    name: Instructions = ""
    description: Instructions = ""
    domain: Instructions = ""
    tags: tuple[Definition, ...] = Field(min_length=1, max_length=MAX_UNITS)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({tag.name.casefold() for tag in self.tags}) < len(self.tags):
            raise ValueError("two tags have the same name")
        return self


def built_in_schema(name: str) -> TagSchema:
    """Load a built-in schema by its id, such as `legal-irac`, or by `legal` or `irac` alone."""
    for known in BUILT_IN:
        if name.strip().lower() in (known, *known.split("-")):
            source = resources.files(__package__) / "schemas" / f"{known}.toml"
            return TagSchema.model_validate(tomllib.loads(source.read_text(encoding="utf-8")))
    raise InputError(f"unknown tag schema {name[:60]!r}; the built-in ones are {', '.join(BUILT_IN)}")


class TagParams(AnnotationParams):
    job_type = "tag-annotation"

    tag_schema: TagSchema = Field(alias="schema")
    categories: Units | None = None
    """The tags to mark. By default they are all of the schema's."""

    @property
    def units(self) -> tuple[str, ...]:
        return self.categories or tuple(tag.name for tag in self.tag_schema.tags)

    def meanings(self) -> dict[str, JsonObject]:
        told = super().meanings()[""]
        return {tag.name: tag.meaning() | told for tag in self.tag_schema.tags if tag.name in self.units}

    @model_validator(mode="before")
    @classmethod
    def _embedded(cls, fields: Any) -> Any:
        """Put the whole schema in place of its name, so that a worker of any release asks the same thing."""
        if not isinstance(fields, dict):
            return fields
        fields = dict(fields)
        named = fields.pop("schemaId", None)
        if isinstance(schema := fields.get("schema", named), str):
            fields["schema"] = built_in_schema(schema)
        return fields

    @field_validator("categories")
    @classmethod
    def _known(cls, categories: tuple[str, ...] | None, info: ValidationInfo) -> tuple[str, ...] | None:
        if categories is None or "tag_schema" not in info.data:
            return categories
        known = {tag.name.casefold(): tag.name for tag in info.data["tag_schema"].tags}
        if unknown := [name for name in categories if name.casefold() not in known]:
            raise ValueError(f"unknown category {unknown[0]!r}; the schema has {', '.join(known.values())}")
        return tuple(known[name.casefold()] for name in categories)


class TagResult(Result):
    kind: str = TagParams.job_type
    tags_found: int
    tags_created: int
    by_category: dict[str, int]
