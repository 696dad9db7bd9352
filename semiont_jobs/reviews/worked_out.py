"""Keeping the value of a built-in `Date` or `Money` true when a person changes the mention."""

from collections.abc import Mapping

from semiont_jobs.checkpoint import Range
from semiont_jobs.detection.built_in_rules import READINGS, VALUE, attributes_of, kind_of
from semiont_jobs.detection.values import ValueReader
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.knowledge.annotations import software_agent
from semiont_jobs.language import detect_language
from semiont_jobs.wire import JsonObject

_BUILT_IN = software_agent("rule", "built-in")


def is_worked_out(marked: Marked, name: str) -> bool:
    """Whether an attribute of a mention is one that a built-in rule gives."""
    return name in (VALUE, READINGS) and marked.annotation.get("generator") == _BUILT_IN


def reworked(
    text: str, reader: ValueReader, old: Marked, span: Range, label: str, attributes: Mapping[str, JsonObject]
) -> dict[str, JsonObject]:
    """Return the attributes of a changed mention, with the value that the person gave or its words have."""
    if not is_worked_out(old, VALUE):
        return {**attributes}
    if attributes.get(VALUE) not in (None, old.attributes.get(VALUE)):
        return {name: one for name, one in attributes.items() if name != READINGS}
    if (span, label.casefold()) == ((old.start, old.end), old.label.casefold()):
        return {**attributes}
    others = {name: one for name, one in attributes.items() if name not in (VALUE, READINGS)}
    if not (kind := kind_of(label.capitalize())):
        return others
    found = reader.find(kind, *span)
    # The job may have known the region, so its value stands while its words are the ones read.
    if [one[:2] for one in found] == [(old.start, old.end)] and span[0] <= old.start < old.end <= span[1]:
        return {**attributes}
    if not all(span[0] <= one.start and one.end <= span[1] for one in found):
        found = ValueReader(text[slice(*span)], detect_language(text)).find(kind, 0, span[1] - span[0])
    values = attributes_of(found[0]) if len(found) == 1 else ()
    return others | {one.name: {"value": one.value} for one in values}
