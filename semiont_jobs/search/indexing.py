"""parse-document: extract, chunk, embed, index. The index itself is the checkpoint."""

import asyncio
import bisect
import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Protocol, runtime_checkable

from semiont_jobs.checkpoint import Range, merged
from semiont_jobs.detection.pieces import Piece, cut, halves
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.inference.embedders import (
    HOSTED_EMBEDDER,
    MULTILINGUAL_EMBEDDER,
    is_english_only,
    knows_language,
)
from semiont_jobs.inference.errors import PromptTooLongError
from semiont_jobs.jobs.states import Progress
from semiont_jobs.jobs.types.ingest import ParseParams, ParseResult
from semiont_jobs.knowledge.port import Chunk, Index, Searchable
from semiont_jobs.language import detect_language
from semiont_jobs.processors.languages import language_name
from semiont_jobs.processors.work import Work
from semiont_jobs.readers.document import Document
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JobWarning

CHUNK_TOKENS = 200
"""About a paragraph. A longer chunk blurs what each of its sentences is about."""
BATCH = 32
SHORTEST_CHUNK = 16


@runtime_checkable
class _Filed(Protocol):
    """A knowledge base whose resources name their project."""

    def resource(self, resource_id: str) -> Any: ...


async def process_document(params: ParseParams, work: Work) -> ParseResult:
    index: Index = work.knowledge_base(Searchable).index
    resource_id, embedder = params.resource_id, str(work.model_name)
    done = await abandonable(partial(index.begin, resource_id, embedder))
    work.progress = Progress.of(0, 0, {"stage": "extracting"})
    document, model = await work.document(), await work.model()
    if warning := await abandonable(partial(_language_warning, document, resource_id, work)):
        work.checkpoint = work.checkpoint.warn(warning)
    pieces = await abandonable(lambda: [*chunks_of(document.text, done, model.profile)])
    batches = in_batches(pieces)
    failures: list[Exception] = []

    def count(more: int) -> None:
        embedded = work.checkpoint.pieces_done + more if more else len(done)
        work.checkpoint = work.checkpoint.model_copy(update={"pieces_done": embedded})
        work.progress = Progress.of(embedded, len(done) + len(pieces))

    async def drain() -> None:
        """After a failure no batch starts, but those in flight are paid for, so they are kept."""
        try:
            while not failures and (batch := next(batches, None)):
                chunks = await _embedded(batch, document, model)
                await abandonable(partial(index.add, resource_id, embedder, chunks))
                count(len(batch))
        except Exception as failure:
            failures.append(failure)
            model.stop()

    count(0)
    model.expect(map(partial(embedding_request, document.text), in_batches(pieces)))
    await asyncio.gather(*(drain() for _ in range(model.profile.max_concurrency)))
    if failures:
        raise failures[0]
    return ParseResult(
        chunks=await abandonable(partial(index.publish, resource_id, embedder)), embedder=embedder
    )


def _language_warning(document: Document, resource_id: str, work: Work) -> JobWarning | None:
    embedder = str(work.model_name)
    if not work.model_name.is_local and not is_english_only(embedder):
        return None
    language = detect_language(document.text)
    if language is None or knows_language(embedder, language):
        return None
    better = MULTILINGUAL_EMBEDDER if knows_language(MULTILINGUAL_EMBEDDER, language) else HOSTED_EMBEDDER
    base = work.knowledge_base(Searchable)
    project = (
        f" --project {shlex.quote(base.resource(resource_id).project)}" if isinstance(base, _Filed) else ""
    )
    return JobWarning(
        code="language-unknown-to-model",
        message=f"the text is in {language_name(language)}, which {embedder} does not know, so search "
        "finds it by its words alone. To search by meaning too, run: "
        f"export SEMIONT_JOBS_EMBEDDER={better}; semiont-jobs reindex{project}",
    )


def in_batches(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    return (pieces[at : at + BATCH] for at in range(0, len(pieces), BATCH))


def embedding_request(text: str, pieces: Sequence[Piece]) -> Request:
    return Request("", "", 0, texts=[piece.shown(text) for piece in pieces])


def chunks_of(text: str, done: Sequence[Range], profile: Profile) -> Iterator[Piece]:
    """The chunks that are left. The whole text is cut anew, so that a retry cuts where a calm run would."""
    finished = merged(done)

    def fitted(piece: Piece) -> Iterator[Piece]:
        at = bisect.bisect_right(finished, (piece.start, len(text))) - 1
        if (at >= 0 and piece.end <= finished[at][1]) or text[piece.start : piece.end].isspace():
            return
        if (
            piece.end - piece.start < SHORTEST_CHUNK
            or profile.count_tokens(piece.shown(text)) <= profile.context_tokens
        ):
            yield piece
        else:
            for half in halves(text, piece):
                yield from fitted(half)

    for piece in cut(text, 0, len(text), min(CHUNK_TOKENS, profile.context_tokens)):
        yield from fitted(piece)


async def _embedded(pieces: Sequence[Piece], document: Document, model: Model) -> list[Chunk]:
    texts, page_at = [piece.shown(document.text) for piece in pieces], document.page_at
    try:
        vectors = await model.embed(texts)
    except PromptTooLongError:
        if len(pieces) == 1 and pieces[0].end - pieces[0].start < SHORTEST_CHUNK:
            raise
        parts = halves(document.text, pieces[0]) if len(pieces) == 1 else pieces
        middle = len(parts) // 2
        return await _embedded(parts[:middle], document, model) + await _embedded(
            parts[middle:], document, model
        )
    return [
        Chunk(one.start, one.end, one.shown_start, one.shown_end, page_at(one.shown_start), text, vector)
        for one, text, vector in zip(pieces, texts, vectors, strict=True)
    ]
