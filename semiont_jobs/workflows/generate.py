"""Gathering a generation's context from the library."""

from pathlib import Path

from semiont_jobs.errors import InputError
from semiont_jobs.library import Library
from semiont_jobs.processors.generation_prompt import PASSAGES
from semiont_jobs.wire import JsonObject


def gather_context(library: Library, prompt: str, source: str | None, project: str | None) -> JsonObject:
    """Return the source file as the focus, and the passages that a search of the project finds."""
    context: JsonObject = {}
    if source:
        resource = {"@id": library.add_file(source, project=project or "default"), "name": Path(source).name}
        context["focus"] = {"kind": "resource", "resource": resource}
    if project and (hits := library.search(prompt, project=project, limit=PASSAGES)):
        similar = [
            {
                "text": hit.text,
                "resourceId": hit.resource_id,
                "resourceName": Path(hit.name).name,
                "score": hit.score,
            }
            for hit in hits
        ]
        context["semanticContext"] = {"similar": similar}
    elif project and not source:
        raise InputError(
            f"nothing is searchable in the project {project!r}. Run `semiont-jobs ingest` first, or "
            "name a file with --from"
        )
    return context
