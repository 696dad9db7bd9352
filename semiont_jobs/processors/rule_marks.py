"""Marking what rules find: a user's pattern or terms, or a built-in type."""

from collections.abc import Sequence
from functools import partial

from semiont_jobs.checkpoint import Mark, PieceAnswer, Range, Tally
from semiont_jobs.detection.built_in_rules import built_in_marks
from semiont_jobs.detection.rules import match_pattern, match_terms
from semiont_jobs.errors import DeterministicError
from semiont_jobs.jobs.types.annotation import AnnotationParams
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.knowledge.annotations import software_agent
from semiont_jobs.processors.planning import Marking
from semiont_jobs.processors.work import Work
from semiont_jobs.threads import abandonable

MAX_MATCHES = 200_000
"""The most matches of one unit in one document."""
COMMITTED_AT_ONCE = 1000


async def mark_by_rules(
    params: AnnotationParams, units: Sequence[EntityType | Field], marking: Marking, work: Work
) -> None:
    """Mark these units. That is free, so nothing is saved before it is committed.

    A job does it first, so that a pattern that runs away fails it before anything is paid for.
    """
    if not units:
        return
    document = await work.document()
    values = marking.valuing(document.text)

    def find(one: EntityType | Field, gaps: Sequence[Range]) -> tuple[str, list[Mark], int]:
        rule, found = _find(one, document.text, params.source_language)
        if len(found) > MAX_MATCHES:
            raise DeterministicError(
                f"{one.name!r} matches more than {MAX_MATCHES:,} times. Narrow its {rule}"
            )
        valued = [values(mark) for mark in found if any(low <= mark.start < high for low, high in gaps)]
        return rule, [*dict.fromkeys(mark for own in valued for mark in own)], sum(not own for own in valued)

    for one in units:
        if not (gaps := work.checkpoint.gaps(one.name)):
            continue
        rule, marks, unsupported = await abandonable(partial(find, one, gaps))
        generator = software_agent("rule", rule)
        for at in range(0, len(marks), COMMITTED_AT_ONCE):
            some = marks[at : at + COMMITTED_AT_ONCE]
            await work.commit(
                params.resource_id,
                marking.annotations(some, document, params.resource_id, work.creator, generator),
            )
        tallies = {one.name: Tally(found=len(marks), emitted=len(marks), unsupported=unsupported)}
        work.checkpoint = work.checkpoint.finish(
            PieceAnswer(start=0, end=len(document.text), model=rule, marks=(), tallies=tallies)
        )


def _find(one: EntityType | Field, text: str, language: str | None) -> tuple[str, list[Mark]]:
    """The kind of rule, and its marks."""
    if one.pattern:
        kind, spans = "pattern", match_pattern(text, one.pattern, one.name)
    elif isinstance(one.terms, tuple):
        kind, spans = "terms", match_terms(text, one.terms)
    else:
        return "built-in", built_in_marks(one.name, text, language)
    return kind, [Mark(unit=one.name, start=start, end=end) for start, end in spans]
