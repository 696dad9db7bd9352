"""Reading worked examples from a file of labelled documents."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.jobs.types.examples import MAX_EXAMPLES, Example
from semiont_jobs.readers.labelled import labelled_lines
from semiont_jobs.text_files import read_text_file
from semiont_jobs.wire import JsonObject, describe


def read_examples(path: Path, types: Sequence[EntityType]) -> tuple[list[JsonObject], list[str]]:
    """The examples, and a warning for each label that is left out because no model is asked for it.

    With no types, every label is kept.
    """
    documents = labelled_lines(read_text_file(path), path)
    if len(documents) > MAX_EXAMPLES:
        raise InputError(f"{path} has {len(documents):,} examples. Keep at most {MAX_EXAMPLES:,}; a few do")
    asked = [one for one in types if not one.has_rule]
    examples: list[JsonObject] = []
    warnings: dict[str, str] = {}
    for number, document in documents:
        try:
            example = Example.model_validate(document.model_dump())
            marks, unused = example.marks(asked)
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else error
            raise InputError(f"{path}, line {number}: {cause}") from None
        if not asked:
            examples.append(example.wire())
            continue
        for label in unused:
            warnings.setdefault(label, f"{path}, line {number}: the model is not asked for {label!r}")
        entities = [
            {"start": mark.start, "end": mark.end, "type": mark.unit}
            | ({"attributes": {one.name: one.wire() for one in mark.attributes}} if mark.attributes else {})
            for mark in marks
        ]
        examples.append({"text": example.text, "entities": entities})
    if warnings and not any(one["entities"] for one in examples):
        raise InputError(f"{next(iter(warnings.values()))}, and no example has a type that it is asked for")
    return examples, [f"{one}, so the examples are shown without it" for one in warnings.values()]
