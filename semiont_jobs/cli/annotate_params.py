"""From the options of `annotate` to each job type's params."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click
from pydantic import ValidationError

from semiont_jobs.cli.output import complain_once
from semiont_jobs.documents.results import FIELDS
from semiont_jobs.jobs.types.annotation import AssessmentTone, CommentTone, ReferenceParams
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.readers.definitions import read_definitions, read_examples, read_fields, read_schema
from semiont_jobs.wire import JsonObject


def params_by_job_type(
    *,
    entities: str | None,
    descriptive: bool,
    instructions: str | None,
    language: str | None,
    source_language: str | None,
    fields: str | None = None,
    examples: Path | None = None,
    economy: bool = False,
    keep_calls: bool = False,
    highlights: bool = False,
    comments: bool = False,
    assessments: bool = False,
    tags: str | None = None,
    categories: str | None = None,
    density: float | None = None,
    tone: tuple[str, ...] = (),
) -> dict[str, JsonObject]:
    tones = [word.strip().lower() for word in tone]
    comment_tones, assessment_tones = get_args(CommentTone) * comments, get_args(AssessmentTone) * assessments
    jobs: dict[str, JsonObject] = {}
    if entities is not None:
        types, from_file = _entity_types(entities)
        jobs["reference-annotation"] = {
            "entityTypes": types,
            "instructions": " ".join(filter(None, [from_file, instructions])) or None,
            "includeDescriptiveReferences": descriptive,
            "economy": economy,
        } | ({"examples": _examples(examples, types)} if examples else {})
    if fields is not None:
        defined, from_file = fields_in(fields)
        jobs[FIELDS] = {
            "fields": [one.wire() for one in defined],
            "instructions": " ".join(filter(None, [from_file, instructions])) or None,
        }
    if highlights:
        jobs["highlight-annotation"] = {"density": density}
    for job_type, known in ("comment-annotation", comment_tones), ("assessment-annotation", assessment_tones):
        if known:
            own_tone = next((word for word in tones if word in known), None)
            jobs[job_type] = {"density": density, "tone": own_tone}
    if tags is not None:
        jobs["tag-annotation"] = {
            "schema": read_schema(tags).wire(),
            "categories": categories and _listed(categories),
        }

    if not jobs:
        raise click.UsageError(
            "say what to mark: --entities, --fields, --highlights, --comments, --assessments or --tags"
        )
    known_tones, has_density = comment_tones + assessment_tones, highlights or comments or assessments
    if unknown := [word for word in tones if word not in known_tones]:
        offered = ", ".join(known_tones) or "none without --comments or --assessments"
        raise click.UsageError(f"--tone {unknown[0]!r} does not apply; the tones are {offered}")
    for option, is_idle, needed in (
        ("--density", density is not None and not has_density, "--highlights, --comments or --assessments"),
        ("--categories", categories is not None and tags is None, "--tags"),
        ("--examples", examples is not None and entities is None, "--entities"),
        ("--economy", economy and entities is None, "--entities"),
        ("--descriptive", descriptive and entities is None, "--entities"),
    ):
        if is_idle:
            raise click.UsageError(f"{option} needs {needed}")
    shared = {"instructions": instructions, "language": language, "sourceLanguage": source_language}
    kept = {"keepCalls": True} if keep_calls else {}
    return {job_type: shared | kept | params for job_type, params in jobs.items()}


def fields_in(given: str) -> tuple[list[Field], str | None]:
    """Read the fields and the instructions in the file that `--fields` names."""
    if not (given.strip().startswith("@") or given.strip().lower().endswith(".toml")):
        raise click.UsageError(
            "write --fields @FILE, a TOML file with a table for each field; see docs/fields.md"
        )
    return read_fields(Path(given.strip().removeprefix("@")).expanduser())


def _entity_types(given: str) -> tuple[Sequence[object], str | None]:
    if given.strip().startswith("@"):
        definitions, instructions = read_definitions(Path(given.strip()[1:]).expanduser())
        return [one.wire() for one in definitions], instructions
    if given.strip().lower().endswith(".toml"):
        raise click.UsageError(f"to read the types from a file, write --entities @{given.strip()}")
    return _listed(given), None


def _examples(path: Path, types: Sequence[object]) -> list[JsonObject]:
    try:
        definitions = ReferenceParams(resource_id="any", entity_types=types).definitions
    except ValidationError:
        # `eval` takes its types from the gold later, and a wrong type is named when the job is checked.
        definitions = []
    examples, warnings = read_examples(path.expanduser(), definitions)
    for warning in warnings:
        complain_once(warning, "warning")
    return examples


def _listed(names: str) -> list[str]:
    return [name for name in names.split(",") if name.strip()]
