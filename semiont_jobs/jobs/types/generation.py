"""Generation: a new resource from a prompt and a context, of which only what a model is shown is kept."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, model_validator

from semiont_jobs.jobs.types.annotation import Caseless
from semiont_jobs.jobs.types.common import MAX_UNITS, Instructions, Language, Name, Params, Result
from semiont_jobs.wire import JsonObject, WireModel

MediaType = Literal["text/markdown", "text/plain", "application/pdf"]


class Descriptor(WireModel):
    iri: str = Field(alias="@id")
    name: str = ""

    @property
    def id(self) -> str:
        return last_segment(self.iri)


class Content(WireModel):
    main: str | None = None
    related: dict[str, str] = {}


class Selected(WireModel):
    before: str = ""
    text: str
    after: str = ""


class TargetContext(WireModel):
    content: str = ""
    summary: str = ""


class ResourceFocus(WireModel):
    kind: Literal["resource"]
    resource: Descriptor
    summary: str = ""
    content: Content = Content()


class AnnotationFocus(WireModel):
    kind: Literal["annotation"]
    annotation: JsonObject
    resource: Descriptor = Field(alias="sourceResource")
    selected: Selected | None = None
    user_hint: str = ""
    target_context: TargetContext = TargetContext()


class Node(WireModel):
    id: str
    type: str = "resource"
    label: str = ""


class Graph(WireModel):
    nodes: tuple[Node, ...] = ()


class Passage(WireModel):
    text: str
    resource_id: str
    resource_name: str = ""
    score: float = 0
    annotation_id: str | None = None


class SemanticContext(WireModel):
    similar: tuple[Passage, ...] = ()


class Context(WireModel):
    focus: Annotated[ResourceFocus | AnnotationFocus, Field(discriminator="kind")] | None = None
    graph: Graph = Graph()
    semantic_context: SemanticContext = SemanticContext()
    inferred_relationship_summary: str = ""


def last_segment(iri: str) -> str:
    """Return a resource's id, whether it is given bare or as its address."""
    return urlsplit(iri).path.rstrip("/").rpartition("/")[2] if "://" in iri else iri


class GenerationParams(Params):
    """`resource_id` is the source, which the focus names."""

    job_type = "generation"

    title: Annotated[str, StringConstraints(min_length=1, max_length=4000)]
    prompt: Instructions | None = None
    context: Context = Context()
    storage_uri: Instructions | None = None
    project: Name | None = None
    """Where the library puts a resource that has no source."""
    entity_types: tuple[Name, ...] = Field((), max_length=MAX_UNITS)
    language: Language | None = None
    source_language: Language | None = None
    temperature: float = Field(0.7, ge=0, le=2)
    max_tokens: int = Field(500, ge=1, le=1_000_000)
    output_media_type: Annotated[MediaType, Caseless] = "text/markdown"
    task: Instructions = "resource"
    structure: Instructions | None = None
    cite: bool = False

    def other_sources(self) -> set[str]:
        focus = self.context.focus
        related = focus.content.related if isinstance(focus, ResourceFocus) else {}
        return {
            last_segment(name)
            for name in (*related, *(one.resource_id for one in self.context.semantic_context.similar))
        }

    @model_validator(mode="before")
    @classmethod
    def _source_from_focus(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("context") is None:
            return fields
        context = Context.model_validate(fields["context"])
        if context.focus is None:
            return fields
        source = context.focus.resource.id
        if any(fields.get(name) not in (None, source) for name in ("resourceId", "resource_id")):
            raise ValueError("resourceId is not the resource in context.focus; leave it out")
        return {name: value for name, value in fields.items() if name != "resource_id"} | {
            "resourceId": source
        }


class GenerationResult(Result):
    kind: str = GenerationParams.job_type
    resource_id: str
    resource_name: str
    truncated: bool
    source_truncated: bool | None = None
    citations_created: int | None = None
    citations_dropped: int | None = None
    citations_unlocated: int | None = None
    citations_refused: int | None = None
