"""tag-annotation: the passages that play each part of a schema."""

from semiont_jobs.checkpoint import Checkpoint, Mark, Tally
from semiont_jobs.detection.question import Question, Units
from semiont_jobs.jobs.types.tags import TagParams, TagResult
from semiont_jobs.knowledge.annotations import textual_body
from semiont_jobs.processors.marking import mark
from semiont_jobs.processors.passages import QUOTING
from semiont_jobs.processors.planning import Marking, marking_of
from semiont_jobs.processors.wording import explain, source_sentence
from semiont_jobs.processors.work import Work
from semiont_jobs.wire import JsonObject


async def process_tags(params: TagParams, work: Work) -> TagResult:
    done = await mark(params.resource_id, tag_marking(params, work.checkpoint), work)
    return TagResult(
        tags_found=done.total.found,
        tags_created=done.total.emitted,
        by_category={unit: done.tallies.get(unit, Tally()).emitted for unit in params.units},
    )


@marking_of.register
def tag_marking(params: TagParams, begun: Checkpoint) -> Marking:
    schema = params.tag_schema

    def instructions(categories: Units) -> str:
        sentences = [
            f"Analyse the structure of the user's text by the schema {schema.name or schema.id}.",
            schema.description,
            schema.domain and f"Its domain: {schema.domain}.",
            params.instructions,
            source_sentence(params.source_language),
            QUOTING,
            "For each category, list the passages that play that part; there may be none. The categories:",
        ]
        return " ".join(filter(None, sentences)) + explain(schema.tags, categories)

    def body(mark: Mark) -> list[JsonObject]:
        category = textual_body(mark.unit, "tagging", params.language or "en")
        return [category, textual_body(schema.id, "classifying", None)]

    def progress(checkpoint: Checkpoint) -> JsonObject:
        left = [unit for unit in params.units if checkpoint.gaps(unit)]
        return {
            "stage": "analyzing",
            "processedCategories": len(params.units) - len(left),
            "totalCategories": len(params.units),
            **({"currentCategory": left[0]} if left else {}),
        }

    return Marking(Question(params.units, instructions), "tagging", body, progress)
