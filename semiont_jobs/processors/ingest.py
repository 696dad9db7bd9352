"""parse-document: extract, chunk, embed, index. The index itself is the checkpoint."""

from functools import partial

from semiont_jobs.jobs.states import Progress
from semiont_jobs.jobs.types.ingest import ParseParams, ParseResult
from semiont_jobs.knowledge.port import Chunk, Index, Searchable
from semiont_jobs.processors.work import Work
from semiont_jobs.search.indexing import chunks_of, embed_all, language_warning
from semiont_jobs.threads import abandonable


async def process_document(params: ParseParams, work: Work) -> ParseResult:
    base = work.knowledge_base(Searchable)
    index: Index = base.index
    resource_id, embedder = params.resource_id, str(work.model_name)
    done = await abandonable(partial(index.begin, resource_id, embedder))
    work.progress = Progress.of(0, 0, {"stage": "extracting"})
    document, model = await work.document(), await work.model()
    warning = await abandonable(partial(language_warning, document.text, work.model_name, base, resource_id))
    if warning:
        work.checkpoint = work.checkpoint.warn(warning)
    pieces = await abandonable(lambda: [*chunks_of(document.text, done, model.profile)])

    def report(embedded: int) -> None:
        work.checkpoint = work.checkpoint.model_copy(update={"pieces_done": embedded})
        work.progress = Progress.of(embedded, len(done) + len(pieces))

    async def store(chunks: list[Chunk], count: int) -> None:
        await abandonable(partial(index.add, resource_id, embedder, chunks))
        report(work.checkpoint.pieces_done + count)

    report(len(done))
    await embed_all(pieces, document, model, store)
    chunks = await abandonable(partial(index.publish, resource_id, embedder))
    return ParseResult(chunks=chunks, embedder=embedder)
