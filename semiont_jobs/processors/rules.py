"""The entity types of a job that rules find. That is free, so nothing is saved before it is committed."""

from collections.abc import Sequence
from functools import partial

from semiont_jobs.checkpoint import Mark, PieceAnswer, Range, Tally
from semiont_jobs.detection.built_in_rules import built_in_rule
from semiont_jobs.detection.rules import match_pattern, match_terms
from semiont_jobs.errors import DeterministicError
from semiont_jobs.jobs.types.annotation import ReferenceParams
from semiont_jobs.jobs.types.entity_types import EntityType
from semiont_jobs.knowledge.annotations import software_agent
from semiont_jobs.processors.planning import Marking
from semiont_jobs.processors.work import Work
from semiont_jobs.threads import abandonable

MAX_MATCHES = 200_000
"""The most matches of one type in one document."""
COMMITTED_AT_ONCE = 1000


async def mark_by_rules(
    params: ReferenceParams, types: Sequence[EntityType], marking: Marking, work: Work
) -> None:
    document = await work.document()
    for one in types:
        if not (gaps := work.checkpoint.gaps(one.name)):
            continue
        rule, spans = await abandonable(partial(_find, one, document.text, params.source_language))
        if len(spans) > MAX_MATCHES:
            raise DeterministicError(
                f"{one.name!r} matches more than {MAX_MATCHES:,} times. Narrow its {rule}"
            )
        marks = [
            Mark(unit=one.name, start=start, end=end)
            for start, end in spans
            if any(low <= start < high for low, high in gaps)
        ]
        for at in range(0, len(marks), COMMITTED_AT_ONCE):
            some, generator = marks[at : at + COMMITTED_AT_ONCE], software_agent("rule", rule)
            await work.commit(
                params.resource_id,
                marking.annotations(some, document, params.resource_id, work.creator, generator),
            )
        tallies = {one.name: Tally(found=len(marks), emitted=len(marks))}
        work.checkpoint = work.checkpoint.finish(
            PieceAnswer(start=0, end=len(document.text), model=rule, marks=(), tallies=tallies)
        )


def _find(one: EntityType, text: str, language: str | None) -> tuple[str, list[Range]]:
    """The kind of rule, and its spans."""
    if one.pattern:
        return "pattern", match_pattern(text, one.pattern, one.name)
    if isinstance(one.terms, tuple):
        return "terms", match_terms(text, one.terms)
    rule = built_in_rule(one.name)
    assert rule
    return "built-in", [*rule(text, language)]
