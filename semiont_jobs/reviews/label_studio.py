"""Reading Label Studio's export of what people made of our tasks. Its offsets count code points."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from semiont_jobs.errors import InputError
from semiont_jobs.knowledge.annotated import FACTS
from semiont_jobs.readers.labelled import Labelled, at_line, check_span, json_items
from semiont_jobs.wire import InputModel, JsonObject

RENAMED = {"label": "attribute label", "text": "attribute text"}
"""The tags of attributes whose own names are taken: those in a config must be unique."""
FACT_FIELDS = {name: f"document_{name}" for name in FACTS}
"""A task's fields for a document's facts. JSON-MIN puts them beside the attributes, such as a `date`."""
# Its editor writes a line break in a region's text as a backslash and a letter.
_SPACING = re.compile(r"\s|\\[nr]")
_ROW_FIELDS = ("annotation_id", "annotator", "agreement", "created_at", "updated_at", "lead_time")


class _Value(InputModel):
    start: int | None = None
    end: int | None = None
    text: str | list[str] | None = None
    labels: list[str] = []
    choices: list[str] = []


class _Result(BaseModel, coerce_numbers_to_str=True):
    id: str = ""
    from_name: str = ""
    type: str = "labels"
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result]
    was_cancelled: bool | None = False
    ground_truth: bool | None = False
    updated_at: str | None = None
    completed_by: int | str | dict[str, Any] | None = None

    @property
    def reviewer(self) -> str | None:
        who = self.completed_by
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        return f"Label Studio user {who}" if isinstance(who, int) else who


class _Data(BaseModel, frozen=True, coerce_numbers_to_str=True):
    text: str
    file: str | None = None
    id: str | None = None
    export: str | None = None


class _Task(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    data: _Data
    annotations: list[_Annotation] = []


class Task(NamedTuple):
    line: int
    document: Labelled | None
    """The labelled document, or None if nobody has submitted the task."""
    reviewer: str | None = None
    others: Sequence["Task"] = ()
    """The other annotators' versions, which come after this one."""
    has_more: bool = False
    """Whether annotations are left out, since one reviewer has several."""
    unread: frozenset[str] = frozenset()
    """The kinds of result that are no span, nor an attribute of one."""


def read_tasks(text: str, path: Path, by: str | None = None) -> list[Task]:
    """Read the tasks in an export as JSON or JSON-MIN. With `by`, all the annotations are that person's."""
    tasks = dict[object, tuple[int, _Task]]()
    for number, (line, given) in enumerate(json_items(text, path)):
        with at_line(path, line):
            is_row = isinstance(given, dict) and "annotation_id" in given and "annotations" not in given
            if isinstance(given, dict) and not is_row and "data" not in given:
                raise InputError(
                    "it has no `data`, as a Label Studio task has. If it is JSONL, write a document on "
                    "each line, with no list around them"
                )
            one = _Task.model_validate(_in_full(given) if is_row else given)
            # JSON-MIN repeats a task for each of its annotations.
            key = (one.id, one.data) if is_row else number
            if key in tasks:
                tasks[key][1].annotations += one.annotations
            else:
                tasks[key] = line, one
    if not tasks:
        raise InputError(f"{path} has no tasks")
    read = []
    for line, one in tasks.values():
        with at_line(path, line):
            read.append(_read(one, line, by))
    return read


def _in_full(row: JsonObject) -> JsonObject:
    """Make a task of a JSON-MIN row, which has data and results side by side, and no attribute's span."""
    results: list[JsonObject] = []
    for name, given in row.items():
        values = given if isinstance(given, list) else []
        if name == "label" or any(isinstance(one, dict) and "labels" in one for one in values):
            results += [{"value": one} for one in values or ([given] if given else [])]
        elif name not in (*_ROW_FIELDS, *_Data.model_fields, *FACT_FIELDS.values()):
            results.append({"type": f"{name} (export as JSON if it is an attribute)"})
    annotation = {
        "result": results,
        "completed_by": row.get("annotator"),
        "updated_at": row.get("updated_at"),
    }
    annotations = [] if row["annotation_id"] in (None, "") else [annotation]
    return {"id": row.get("id"), "data": row | {"id": None}, "annotations": annotations}


def _read(task: _Task, line: int, by: str | None) -> Task:
    submitted = [one for one in task.annotations if not one.was_cancelled]
    if not submitted:
        return Task(line, None)
    ranked = sorted(submitted, key=lambda one: (bool(one.ground_truth), one.updated_at or ""))
    chosen = {by or one.reviewer: one for one in ranked}
    # The first one stands where they differ.
    ordered = sorted(chosen.values(), key=lambda one: (not one.ground_truth, one.updated_at or ""))
    first, *others = (_version(task, one, line) for one in ordered)
    return first._replace(others=others, has_more=len(chosen) < len(submitted))


def _version(task: _Task, chosen: _Annotation, line: int) -> Task:
    text, entities, unread = task.data.text, [], set()
    attributes: dict[str, dict[str, str]] = {}
    for result in chosen.result:
        value = result.value
        if value.start is None or value.end is None or result.type not in ("labels", "choices", "textarea"):
            unread.add(result.type)
        elif result.type == "labels":
            check_span(text, value.start, value.end)
            quote = _SPACING.sub("", text[value.start : value.end])
            if isinstance(value.text, str) and _SPACING.sub("", value.text) != quote:
                raise InputError(
                    f"the span [{value.start}, {value.end}) does not fit its text: the region names other "
                    "words than stand there. Offsets count code points, and the end is exclusive"
                )
            own = attributes.setdefault(result.id, {})
            entities += [({"start": value.start, "end": value.end, "type": one}, own) for one in value.labels]
        else:
            said = value.choices or (value.text if isinstance(value.text, list) else [])
            name = next((old for old, new in RENAMED.items() if new == result.from_name), result.from_name)
            attributes.setdefault(result.id, {})[name] = ", ".join(said)
    document = {
        "id": task.data.file or task.data.id or (f"task {task.id}" if task.id else ""),
        "text": text,
        "entities": [span | ({"attributes": own} if own else {}) for span, own in entities],
        "export": task.data.export,
    }
    return Task(line, Labelled.model_validate(document), chosen.reviewer, unread=frozenset(unread))
