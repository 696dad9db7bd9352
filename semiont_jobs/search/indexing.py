"""Cutting a document into chunks, and embedding them into the index."""

import asyncio
import bisect
import shlex
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from semiont_jobs.checkpoint import Range, merged
from semiont_jobs.detection.bcc import without_bcc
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
from semiont_jobs.knowledge.port import Chunk
from semiont_jobs.language import detect_language, language_name
from semiont_jobs.model_name import ModelName
from semiont_jobs.readers.document import Document
from semiont_jobs.wire import JobWarning

if TYPE_CHECKING:
    from semiont_jobs.documents.rows import Resource

CHUNK_TOKENS = 200
"""The size of a chunk, about a paragraph. A longer one blurs what each of its sentences is about."""
BATCH = 32
SHORTEST_CHUNK = 16

Store = Callable[[list[Chunk], int], Awaitable[None]]
"""Takes the chunks of a batch, and the number of pieces that they were made of."""


@runtime_checkable
class _HasProjects(Protocol):
    def resource(self, resource_id: str) -> "Resource": ...


async def embed_all(pieces: Sequence[Piece], document: Document, model: Model, store: Store) -> None:
    """Embed the pieces in batches, side by side, and store each batch when it is ready."""
    batches, failures = in_batches(pieces), list[Exception]()
    shown = without_bcc(document.text)

    async def drain() -> None:
        # After a failure no batch starts, but those in flight are paid for, so they are kept.
        try:
            while not failures and (batch := next(batches, None)):
                await store(await _embedded(batch, document, shown, model), len(batch))
        except Exception as failure:
            failures.append(failure)
            model.stop()

    model.expect(embedding_requests(document.text, pieces))
    await asyncio.gather(*(drain() for _ in range(model.profile.max_concurrency)))
    if failures:
        raise failures[0]


def language_warning(text: str, embedder: ModelName, base: object, resource_id: str) -> JobWarning | None:
    """Warn if the embedder does not know the language of a resource in `base`, and offer one that does."""
    if not embedder.is_local and not is_english_only(str(embedder)):
        return None
    language = detect_language(text)
    if language is None or knows_language(str(embedder), language):
        return None
    better = MULTILINGUAL_EMBEDDER if knows_language(MULTILINGUAL_EMBEDDER, language) else HOSTED_EMBEDDER
    project = base.resource(resource_id).project if isinstance(base, _HasProjects) else None
    option = f" --project {shlex.quote(project)}" if project else ""
    return JobWarning(
        code="language-unknown-to-model",
        message=f"the text is in {language_name(language)}, which {embedder} does not know, so search "
        "finds it by its words alone. To search by meaning too, run: "
        f"export SEMIONT_JOBS_EMBEDDER={better}; semiont-jobs reindex{option}",
    )


def in_batches(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    return (pieces[at : at + BATCH] for at in range(0, len(pieces), BATCH))


def embedding_requests(text: str, pieces: Sequence[Piece]) -> Iterator[Request]:
    shown = without_bcc(text)
    return (Request("", "", 0, texts=_to_embed(shown, batch)) for batch in in_batches(pieces))


def _to_embed(shown: str, pieces: Sequence[Piece]) -> list[str]:
    # A provider may refuse a blank text, which a long Bcc line leaves.
    return [text if (text := piece.shown(shown)).strip() else "-" for piece in pieces]


def chunks_of(text: str, done: Sequence[Range], profile: Profile) -> Iterator[Piece]:
    """Yield the chunks that are left. The whole text is cut anew, so a retry cuts where a first run would."""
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


async def _embedded(pieces: Sequence[Piece], document: Document, shown: str, model: Model) -> list[Chunk]:
    texts, page_at = [piece.shown(document.text) for piece in pieces], document.page_at
    try:
        vectors = await model.embed(_to_embed(shown, pieces))
    except PromptTooLongError:
        if len(pieces) == 1 and pieces[0].end - pieces[0].start < SHORTEST_CHUNK:
            raise
        parts = halves(document.text, pieces[0]) if len(pieces) == 1 else pieces
        middle = len(parts) // 2
        first = await _embedded(parts[:middle], document, shown, model)
        return first + await _embedded(parts[middle:], document, shown, model)
    return [
        Chunk(one.start, one.end, one.shown_start, one.shown_end, page_at(one.shown_start), text, vector)
        for one, text, vector in zip(pieces, texts, vectors, strict=True)
    ]
