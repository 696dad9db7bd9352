"""Scoring models on labelled documents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

from semiont_jobs.documents.adding import encode_text
from semiont_jobs.documents.preview import Preview
from semiont_jobs.fields.cells import cell_of
from semiont_jobs.fields.scoring import FieldScore
from semiont_jobs.jobs.types.annotation import ReferenceParams
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.knowledge.scoring import Score
from semiont_jobs.library import Library
from semiont_jobs.money.usage import NOTHING
from semiont_jobs.readers.field_labels import LabelledFields
from semiont_jobs.readers.labelled import Labelled
from semiont_jobs.readers.parts import Part
from semiont_jobs.training.store import text_digest
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.outcomes import Outcome

L = TypeVar("L", Labelled, LabelledFields)


def add_labelled(
    library: Library, documents: Sequence[L], project: str, preview: Preview | None = None
) -> dict[str, L]:
    """Add documents, and return them by resource id. Each is named by its id, a repeat by its number too."""
    seen, added = Counter[str](), {}
    for one in documents:
        seen[one.id] += 1
        name = one.id if seen[one.id] == 1 else f"{one.id} ({seen[one.id]})"
        if preview:
            part = Part(name, encode_text(one.text, name), "text/plain")
            added[preview.add(preview.adder(project), part, name)] = one
        else:
            added[library.add(one.text, name=name, project=project)] = one
    return added


def report_on(
    library: Library, documents: Mapping[str, Labelled], params: JsonObject, ended: Sequence[Outcome]
) -> JsonObject:
    """Return the scores of one model's jobs, of which those that failed are left out."""
    score = Score(ReferenceParams(resource_id="any", entity_types=params["entityTypes"]).units)
    for job in (scored := [job for job in ended if not job.problem]):
        score.add(documents[job.resource_id], library.marks(job.resource_id, job=job.id))
    usage, seconds = sum((job.usage for job in scored), NOTHING), sum(job.seconds for job in scored)
    way = {"model": params["model"]} | ({"economy": True} if params.get("economy") else {})
    if scored and (
        seen := library.trained.learned_from(params["model"], library.resource(scored[0].resource_id).project)
    ):
        way["trainedOn"] = sum(text_digest(documents[job.resource_id].text) in seen for job in scored)
    return {**way, "documents": len(scored), **score.report(usage, seconds)}


def report_on_fields(
    fields: Sequence[Field],
    library: Library,
    documents: Mapping[str, LabelledFields],
    params: JsonObject,
    ended: Sequence[Outcome],
) -> JsonObject:
    """Return the scores of one model's cells, before any review. Jobs that failed are left out."""
    score = FieldScore(fields)
    for job in (scored := [job for job in ended if not job.problem]):
        marks, if_empty = library.marks(job.resource_id, job=job.id), job.result["ifEmpty"]
        cells = (
            cell_of(one, [mark for mark in marks if mark.label == one.name], if_empty[one.name])
            for one in fields
        )
        score.add(documents[job.resource_id], cells)
    usage, seconds = sum((job.usage for job in scored), NOTHING), sum(job.seconds for job in scored)
    return {
        "model": params["model"],
        "documents": len(scored),
        **score.report(),
        "usage": usage.wire(),
        "seconds": seconds,
    }
