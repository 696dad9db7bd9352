"""generation: write, save, make the resource, then link it. Each step is safe to repeat."""

import logging
from collections.abc import Callable
from functools import partial

from semiont_jobs.checkpoint import Draft
from semiont_jobs.detection.anchoring import anchor
from semiont_jobs.errors import (
    DeclinedError,
    DeterministicError,
    JobError,
    OutageError,
    TransientError,
    UnknownError,
)
from semiont_jobs.exports.typesetting import check_typesetter, plain_text, typeset
from semiont_jobs.inference.kept_call import KeptCall
from semiont_jobs.jobs.states import Progress
from semiont_jobs.jobs.types.generation import AnnotationFocus, GenerationParams, GenerationResult
from semiont_jobs.knowledge.annotations import (
    annotate_resource,
    annotate_span,
    link_body,
    passage_body,
    software_agent,
)
from semiont_jobs.knowledge.port import (
    CommitRefusedError,
    KnowledgeBase,
    NewResource,
    ResourceStore,
    text_to_work_on,
)
from semiont_jobs.model_name import ModelName
from semiont_jobs.processors.citations import Citation, Cited, read_citations, tidy
from semiont_jobs.processors.cited_passages import Source
from semiont_jobs.processors.generation_prompt import gathered_source, plan_generation, shown_passages
from semiont_jobs.processors.work import Work, warn
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.media_types import PDF
from semiont_jobs.readers.reading import read_document
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JsonObject

log = logging.getLogger(__name__)


async def process_generation(params: GenerationParams, work: Work) -> GenerationResult:
    store = work.knowledge_base(ResourceStore)
    if params.output_media_type == PDF:
        check_typesetter()
    draft = work.checkpoint.draft or await _keep(await _write(params, work), work)
    cited = Cited(draft.text, [], 0)
    if params.cite:
        cited = read_citations(draft.text, draft.citable, is_cut=draft.truncated)
    if params.cite and draft.citable and not (cited.citations or cited.dropped):
        warn(work, "no-citations", f"{draft.model} cited nothing, so no claim is linked to a source")
    data, document, citations = await abandonable(partial(_render, cited, params))

    if draft.resource_id and citations and params.output_media_type != PDF:
        # The resource may be an earlier release's, which took other brackets for markers.
        base = work.knowledge_base(KnowledgeBase)
        stored = await abandonable(partial(text_to_work_on, base, draft.resource_id))
        if stored.text != document.text:
            document, citations = stored, _anchored(cited, stored, str)
    bodies = await abandonable(partial(_bodies, citations, document, draft, params, work))
    model, focus = ModelName.parse(draft.model), params.context.focus
    generator = software_agent(model.provider, model.name)
    if (made := draft.resource_id) is None:
        new = NewResource(
            name=params.title,
            data=data,
            media_type=params.output_media_type,
            job_id=work.job_id,
            generator=generator,
            source_id=params.resource_id,
            source_annotation_id=focus.annotation.get("id") if isinstance(focus, AnnotationFocus) else None,
            project=params.project,
            storage_uri=params.storage_uri,
            prompt=params.prompt,
            language=params.language,
            entity_types=params.entity_types,
            other_source_ids=tuple(sorted(params.other_sources())),
        )
        made = await abandonable(partial(store.create_resource, new))
        await _keep(draft.model_copy(update={"resource_id": made}), work)

    if params.resource_id and not (isinstance(focus, AnnotationFocus) and store.binds_source_annotations):
        link = annotate_resource(params.resource_id, "linking", link_body(made), work.creator, generator)
        await work.commit(params.resource_id, [link])
    placed = [
        annotate_span(
            document,
            one.start,
            one.end,
            resource_id=made,
            motivation="linking",
            body=body,
            creator=work.creator,
            generator=generator,
            with_context=False,
        )
        for one, body in zip(citations, bodies, strict=True)
    ]
    annotations = [*{one["id"]: one for one in placed}.values()]
    unlocated = sum("selector" not in one["body"] for one in annotations)
    refused = 0
    try:
        if annotations:
            await work.commit(made, annotations)
    except (CommitRefusedError, DeterministicError) as refusal:
        # The document exists by now, and failing the job would only hide it.
        refused = len(annotations)
        log.warning("Job %s made its document, without its citations: %s", work.job_id, refusal)
    return GenerationResult(
        resource_id=made,
        resource_name=params.title,
        truncated=draft.truncated,
        source_truncated=draft.source_truncated or None,
        citations_created=len(annotations) - refused if params.cite else None,
        citations_dropped=cited.dropped + len(cited.citations) - len(citations) if params.cite else None,
        citations_unlocated=unlocated if params.cite else None,
        citations_refused=refused or None,
    )


async def _write(params: GenerationParams, work: Work) -> Draft:
    work.progress = Progress.of(0, 1, {"stage": "generating"})
    if (source := gathered_source(params)) is None:
        source = (await work.document()).text
    model = await work.model()
    request, context = plan_generation(params, source, model.name, model.profile)
    earlier = plan_generation(params, source, model.name, model.profile, by_id=True) if params.batch else None
    if earlier and model.has_answer(earlier[0]):
        request, context = earlier
    model.expect([request])
    kept = partial(KeptCall.of, "generation", model.name, request)
    try:
        reply = await model.ask(request)
    except JobError as error:
        await work.keep_call(kept(None, str(error)))
        raise
    await work.keep_call(kept(reply, "answered" if reply.stop == "end" else "cut off"))
    if reply.dropped_temperature and "temperature" in params.model_fields_set:
        message = f"{model.name} does not take a temperature of {params.temperature:g}, so it used its own"
        warn(work, "temperature-ignored", message)
    text = tidy(reply.text)
    if not (
        read_citations(text, context.citable, is_cut=reply.stop != "end").text if params.cite else text
    ).strip():
        if reply.stop == "length":
            raise DeterministicError(
                f"{model.name} used its {request.max_output_tokens} tokens before it wrote anything. "
                "Raise maxTokens"
            )
        raise UnknownError(f"the answer of {model.name} is empty")
    if reply.stop == "unknown":
        message = f"{model.name} stopped for a reason that is not known, so the text is not taken as whole"
        warn(work, "unknown-stop", message)
    return Draft(
        text=text,
        model=str(model.name),
        truncated=reply.stop != "end",
        source_truncated=context.source_truncated,
        citable=context.citable,
    )


async def _keep(draft: Draft, work: Work) -> Draft:
    work.checkpoint = work.checkpoint.model_copy(update={"draft": draft, "pieces_done": 1})
    work.progress = Progress.of(1, 1, {"stage": "creating"})
    await work.save()
    return draft


def _bodies(
    citations: list[Citation], made: Document, draft: Draft, params: GenerationParams, work: Work
) -> list[JsonObject]:
    """Each citation's body, which has the place of its passage if that is found."""
    bodies, shown = [link_body(one.resource_id) for one in citations], shown_passages(params)
    wanted = {one.resource_id for one in citations if one.words or one.name in shown}
    # Of any other resource the model saw only the name.
    for resource_id in wanted & {params.resource_id, *params.other_sources()}:
        try:
            document = text_to_work_on(work.knowledge_base(KnowledgeBase), resource_id)
        except (OutageError, TransientError):
            raise
        except Exception as error:
            # A context may name what the knowledge base lacks or withholds, and no retry would mend that.
            log.warning("Job %s cannot read a resource that it cites: %s", work.job_id, type(error).__name__)
            continue
        own = (name for name in draft.citable if name in shown and name.startswith(f"{resource_id}/"))
        source = Source(document.text, {name: shown[name] for name in own})
        for at, one in enumerate(citations):
            if one.resource_id == resource_id and (span := source.find(one, made.text[one.start : one.end])):
                bodies[at] = passage_body(resource_id, document, *span)
    return bodies


def _render(cited: Cited, params: GenerationParams) -> tuple[bytes, Document, list[Citation]]:
    """The resource's bytes, its text, and the citations as spans of that text."""
    if params.output_media_type != PDF:
        return cited.text.encode(), Document(cited.text), cited.citations
    data = typeset(cited.text, params.title)
    try:
        document = read_document(data, PDF)
    except DeclinedError:
        return data, Document(""), []
    return data, document, _anchored(cited, document, plain_text)


def _anchored(cited: Cited, document: Document, wording: Callable[[str], str]) -> list[Citation]:
    """The citations whose claims, worded so, are found in another form of the text."""
    claims = [*dict.fromkeys((one.start, one.end) for one in cited.citations)]
    found = anchor(document.text, [wording(cited.text[start:end]) for start, end in claims])
    spans = dict(zip(claims, found, strict=True))
    return [
        one._replace(start=span.start, end=span.end)
        for one in cited.citations
        if (span := spans[one.start, one.end])
    ]
