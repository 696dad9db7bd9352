"""A document with its annotations, as the writers of other formats take it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, cast

from semiont_jobs.jobs.types.fields import Status
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.mail_head import head_of
from semiont_jobs.wire import JsonObject

READ, IN_PART, NOT_READ = "read", "read in part", "not read"
_LABELS = {"highlighting": "Highlight", "commenting": "Comment", "assessing": "Assessment"}
FACTS = ("sender", "recipients", "date", "subject")
GIST = ("motivation", "body", "generator", "review")
"""The fields of an annotation that a mark's properties read. Many marks have the same."""


class Marked(NamedTuple):
    """An annotation and its span. That of a whole resource is empty."""

    start: int
    end: int
    annotation: JsonObject

    @property
    def id(self) -> str:
        return cast(str, self.annotation["id"])

    @property
    def gist(self) -> JsonObject:
        """At least the `GIST` of the annotation, which is at hand even where the whole is packed."""
        return self[2]

    @property
    def confidence(self) -> float | None:
        """The chance that the mark is right, if its model gave one and nobody has changed it."""
        return self.annotation.get("confidence")

    @property
    def motivation(self) -> str:
        return str(self.gist.get("motivation", ""))

    @property
    def label(self) -> str:
        """The entity type or category, or else the kind of annotation."""
        if tags := [str(body["value"]) for body in self.bodies if body.get("purpose") == "tagging"]:
            return tags[0]
        if self.motivation == "linking":
            return "Citation" if self.end else "Link"
        return _LABELS.get(self.motivation, self.motivation.capitalize())

    @property
    def is_entity(self) -> bool:
        return self.motivation == "linking" and any(body.get("purpose") == "tagging" for body in self.bodies)

    @property
    def is_field(self) -> bool:
        """Whether it is a field's value, which is then its note."""
        return self.motivation == "describing" and any(
            body.get("purpose") == "tagging" for body in self.bodies
        )

    @property
    def cites(self) -> tuple[str, tuple[int, int] | None] | None:
        """The resource that a citation leads to, and the span of its passage if that was found."""
        body = self.gist.get("body")
        if not (self.end and isinstance(body, dict) and "source" in body):
            return None
        selectors = body.get("selector", [])
        listed = selectors if isinstance(selectors, list) else [selectors]
        return body["source"], next(((one["start"], one["end"]) for one in listed if "start" in one), None)

    @property
    def note(self) -> str:
        """What was written about the span, or the resource that it links to, with the cited place in it."""
        if (cites := self.cites) and cites[1]:
            return "{}#char={},{}".format(cites[0], *cites[1])
        said = [
            body
            for body in self.bodies
            if body.get("purpose") not in ("tagging", "classifying") and "attribute" not in body
        ]
        return " ".join(str(body.get("value") or body.get("source", "")) for body in said)

    @property
    def attributes(self) -> dict[str, JsonObject]:
        """Each attribute by name: its `value`, and if that is quoted from the text its `start` and `end`."""
        return {
            body["attribute"]: {key: body[key] for key in ("value", "start", "end") if key in body}
            for body in self.bodies
            if "attribute" in body
        }

    @property
    def remark(self) -> str:
        """The note, or else the attributes, as a reader is shown them."""
        return self.note or "; ".join(f"{name}: {one['value']}" for name, one in self.attributes.items())

    @property
    def review_state(self) -> str:
        """One of unreviewed, accepted, changed, added and rejected."""
        return self.decision or "unreviewed"

    @property
    def decision(self) -> str:
        """What a person decided about it, or "" if nobody has."""
        return str(self.gist.get("review", {}).get("state", ""))

    @property
    def review_flags(self) -> list[str]:
        """Which of "disputed" and "outdated" its review is."""
        return [flag for flag in ("disputed", "outdated") if flag in self.gist.get("review", {})]

    @property
    def review_words(self) -> str:
        """The review's state with its flags, as in "accepted, disputed"."""
        return ", ".join([self.review_state, *self.review_flags])

    @property
    def model(self) -> str:
        generator = self.gist.get("generator", {})
        return ":".join(generator[part] for part in ("provider", "model") if part in generator)

    @property
    def bodies(self) -> list[JsonObject]:
        body = self.gist.get("body", [])
        return body if isinstance(body, list) else [body]


def reading_order(marks: Iterable[Marked]) -> list[Marked]:
    """Sort marks by start, end and id. One key for all three would take a tuple for each mark."""
    ordered = [*marks]
    for part in "id", "end", "start":
        ordered.sort(key=attrgetter(part))
    return ordered


class Cell(NamedTuple):
    """What one document says of one field."""

    field: str
    status: Status
    values: Sequence[str] = ()
    """One, or several for a field that has many. In a conflict, those that differ."""
    candidates: Sequence[Marked] = ()
    """The marks behind the values, in reading order."""


class CitedPassage(NamedTuple):
    """What a citation leads to. Of a source that may not be shown, it has neither the name nor any words."""

    resource_id: str
    name: str = ""
    span: tuple[int, int] | None = None
    place: tuple[str, int | str] | None = None
    before: str = ""
    """The rest of the sentence in which the words start."""
    words: str = ""
    after: str = ""
    href: str = ""
    """The address at which a page shows it, if there is one."""
    number: int | None = None
    """Its index in the `cited_spans` of its source, if that is in the same export."""

    @property
    def where(self) -> str:
        """The source and the place in it, as a reader is shown them."""
        if not self.name:
            return "The source is not available."
        if not self.words:
            return f"{self.name}: no passage was found"
        return "{}, {} {}".format(self.name, *self.place) if self.place else self.name


class EntityName(NamedTuple):
    id: str
    name: str
    type: str = ""
    aliases: Sequence[str] = ()


class FileEntry(NamedTuple):
    """A line in the account of the files that a command was given."""

    name: str
    state: str = READ
    reason: str = ""
    resource_id: str | None = None
    is_hidden: bool = False
    """Whether it was passed over as a hidden file, which is no document."""


@dataclass(frozen=True)
class JobNote:
    """What a reader is told about a job."""

    job_type: str
    model: str
    usage: str
    warnings: Sequence[str]


@dataclass(frozen=True)
class Annotated:
    resource_id: str
    name: str
    document: Document
    marks: Sequence[Marked]
    """The marks, in reading order."""
    jobs: Sequence[JobNote]
    data: Callable[[], bytes] | None
    """Gives the file, if the knowledge base has it."""
    makers: Mapping[str, str | None] = field(default_factory=dict)
    """The job that made each annotation, by its id."""
    entities: Mapping[tuple[int, int, str], EntityName] = field(default_factory=dict)
    """The entity of each mention, by its start, end and type."""
    unmoved_warning: str | None = None
    """Names the reviews of an earlier version that have no place in this one."""
    shortfalls: Sequence[str] = ()
    """Says which types lack the result that was last asked for, and why."""
    export_id: str | None = None
    """The id by which an import finds what the export held."""
    cells: Sequence[Cell] = ()
    citations: Mapping[str, CitedPassage] = field(default_factory=dict)
    """What each citation leads to, by its id."""
    cited_spans: Sequence[tuple[int, int]] = ()
    """Its own passages that the other documents of an export cite."""

    @property
    def facts(self) -> JsonObject:
        """Those of the `FACTS` that the document has. The recipients are a list, without those in Bcc."""
        values: list[object] = [None, None, self.document.date, None]
        if head := head_of(self.document.text):
            sender, recipients = "; ".join(head.written("From")), head.written("To", "Cc")
            values = [sender, recipients, self.document.date, head.value("Subject")]
        return {name: value for name, value in zip(FACTS, values, strict=True) if value}

    @property
    def flat_facts(self) -> dict[str, str]:
        """The `facts`, each as one text."""
        return {name: one if isinstance(one, str) else "; ".join(one) for name, one in self.facts.items()}

    @property
    def spans(self) -> list[Marked]:
        return [marked for marked in self.marks if marked.start < marked.end]
