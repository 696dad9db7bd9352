"""The mentions in a W3C export, of this release or an earlier one."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.readers.labelled import Labelled, Mention, at_line, check_span, json_items
from semiont_jobs.reviews.label_studio import Task

T = TypeVar("T")
_Several = Annotated[list[T], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


class Source(NamedTuple):
    text: str
    marks: Mapping[str, Marked]
    """The marks by id. They tell apart places that read alike, such as a PDF's running heads."""


class _Selector(BaseModel):
    start: int | None = None
    end: int = 0
    exact: str = ""
    prefix: str = ""
    suffix: str = ""


class _Target(BaseModel):
    source: str
    selector: _Several[_Selector] = []


class _Body(BaseModel):
    purpose: str = ""
    value: str = ""
    attribute: str | None = None
    start: int | None = None
    end: int | None = None


class _Annotation(BaseModel):
    id: str = ""
    motivation: str = "other"
    target: _Several[_Target] = Field(min_length=1)
    body: _Several[_Body] = []


def read_annotations(text: str, path: Path, source_of: Callable[[str], Source]) -> list[Task]:
    """Return a task for each resource that has mentions."""
    found, unread = dict[str, tuple[int, Source, list[Mention]]](), set()
    for line, given in json_items(text, path):
        with at_line(path, line):
            one = _Annotation.model_validate(given)
            if not (marked := Marked(0, 0, one.model_dump(exclude_none=True))).is_entity:
                unread.add(one.motivation)
                continue
            if (name := one.target[0].source.removeprefix("urn:semiont-jobs:resource:")) not in found:
                found[name] = line, source_of(name), []
            _, source, mentions = found[name]
            start, end = _span(one, source)
            mention = {"start": start, "end": end, "type": marked.label, "attributes": marked.attributes}
            mentions.append(Mention.model_validate(mention))
            for span in mentions[-1].spans:
                check_span(source.text, *span)
    if not found:
        raise InputError(f"{path} has no mentions")
    return [
        Task(line, Labelled(id=name, text=source.text, entities=mentions), unread=frozenset(unread))
        for name, (line, source, mentions) in found.items()
    ]


def _span(annotation: _Annotation, source: Source) -> tuple[int, int]:
    known = source.marks.get(annotation.id.removeprefix("urn:semiont-jobs:annotation:"))
    text, spans = source.text, list[tuple[int, int]]()
    for target in annotation.target:
        quoted = next((one for one in target.selector if one.exact), None)
        if placed := [(one.start, one.end) for one in target.selector if one.start is not None]:
            [(start, end), *_] = placed
        elif quoted:
            whole, near = quoted.prefix + quoted.exact + quoted.suffix, known.start if known else 0
            at = text.find(whole, max(0, (spans[-1][1] if spans else near) - len(quoted.prefix)))
            start = (text.find(whole) if at < 0 else at) + len(quoted.prefix)
            end = start + len(quoted.exact)
        else:
            continue
        if quoted and text[start:end] != quoted.exact:
            raise InputError("a quote is not at its place in the text. Positions count code points")
        if spans and (start < spans[-1][1] or any(map(str.isalnum, text[spans[-1][1] : start]))):
            raise InputError("its targets do not follow each other, as the lines of one mention do")
        spans.append((start, end))
    if not spans:
        raise InputError("a mention needs a TextPositionSelector or a TextQuoteSelector")
    return spans[0][0], spans[-1][1]
