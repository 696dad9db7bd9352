"""The shape of an annotation, for the OpenAPI description. What is sent does not pass through these."""

from typing import Literal

from pydantic import Field

from semiont_jobs.wire import WireModel


class TextPositionSelector(WireModel):
    type: Literal["TextPositionSelector"]
    start: int
    end: int


class TextQuoteSelector(WireModel):
    type: Literal["TextQuoteSelector"]
    exact: str
    prefix: str | None = None
    suffix: str | None = None


class FragmentSelector(WireModel):
    """A place in the file, such as a page and a box on it."""

    type: Literal["FragmentSelector"]
    value: str
    conforms_to: str | None = None


class Target(WireModel):
    type: Literal["SpecificResource"] | None = None
    source: str
    selector: list[TextPositionSelector | TextQuoteSelector | FragmentSelector] = Field(
        default_factory=list, description="Absent if the annotation is about the whole resource."
    )


class TextualBody(WireModel, extra="allow"):
    """With the purpose `tagging`, its value is the entity type or the category."""

    type: Literal["TextualBody"]
    value: str
    purpose: str
    format: str | None = None
    language: str | None = None
    attribute: str | None = Field(None, description="The attribute whose value this is.")
    start: int | None = Field(None, description="Where an attribute's value is quoted from.")
    end: int | None = None


class LinkBody(WireModel):
    type: Literal["SpecificResource"]
    source: str
    purpose: str
    selector: list[TextPositionSelector | FragmentSelector] | None = Field(
        None, description="The passage that a citation leads to, if it was found."
    )


class Agent(WireModel, extra="allow"):
    kind: str = Field(alias="@type")
    id: str | None = Field(None, alias="@id")
    name: str | None = None
    provider: str | None = None
    model: str | None = None


class ShortReview(WireModel, extra="allow"):
    id: str
    state: str
    by: str | None = None
    at: str


class LastReview(ShortReview):
    last: str | None = Field(None, description="The mark's newest review, for `after`, if that is another.")
    disputed: list[ShortReview] | None = Field(None, description="The reviews that differ.")
    outdated: bool | None = Field(None, description="Whether it was made under an earlier definition.")


class Annotation(WireModel, extra="allow"):
    """A W3C Web Annotation."""

    id: str
    motivation: str
    target: Target
    body: list[TextualBody | LinkBody] | TextualBody | LinkBody | None = None
    created: str | None = None
    creator: Agent | None = None
    generator: Agent | None = None
    confidence: float | None = Field(
        None, description="From a local or trained model: the chance that the mention is right, from 0 to 1."
    )
    review: LastReview | None = None
