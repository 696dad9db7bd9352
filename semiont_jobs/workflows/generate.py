"""Gathering a generation's context from the library."""

from pathlib import Path

from semiont_jobs.detection.bcc import without_bcc
from semiont_jobs.documents.listing import stored_name
from semiont_jobs.documents.preview import Preview
from semiont_jobs.errors import InputError
from semiont_jobs.library import Library
from semiont_jobs.processors.generation_prompt import PASSAGES
from semiont_jobs.readers.parts import Part
from semiont_jobs.readers.reading import read_file
from semiont_jobs.wire import JsonObject


def gather_context(
    library: Library, prompt: str, source: str | None, project: str | None, preview: Preview | None = None
) -> JsonObject:
    """Return the source file as the focus, and the passages that a search of the project finds."""
    context: JsonObject = {}
    if source:
        if preview:
            part = Part(source, *read_file(source))
            resource_id = preview.add(preview.adder(project or "default"), part, stored_name(source))
        else:
            resource_id = library.add_file(source, project=project or "default")
        context["focus"] = {"kind": "resource", "resource": {"@id": resource_id, "name": Path(source).name}}
    hits = []
    if project and (not preview or preview.has_library):
        hits = library.searcher.find(project, prompt, PASSAGES, exact=False, is_activity=not preview)
    if hits:
        similar = [
            {
                # From the whole text, since a passage may start inside a Bcc line.
                "text": without_bcc(library.content(hit.resource_id).text)[hit.start : hit.end],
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
