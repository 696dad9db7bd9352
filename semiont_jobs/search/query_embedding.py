"""Embedding a query: one call outside any job, under the same bounds and shared limits."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from semiont_jobs.coordination.store import InProcess, open_shared_store
from semiont_jobs.errors import TransientError, WaitError
from semiont_jobs.inference.bounded import Model
from semiont_jobs.inference.keys import with_key
from semiont_jobs.model_name import ModelName
from semiont_jobs.settings import Settings

EMBEDDED_CHARACTERS = 1000
"""How much of a query is embedded. The rest counts as keywords only."""


def embed_query(query: str, embedder: ModelName, project: str, settings: Settings) -> Sequence[float]:
    embedder = with_key(embedder, project, settings)
    store = InProcess() if embedder.is_local else open_shared_store(settings)

    async def embed() -> Sequence[float]:
        model = Model(embedder, settings, store, embeds=True)
        try:
            await model.open()
            return (await model.embed([query[:EMBEDDED_CHARACTERS]]))[0]
        except WaitError as wait:
            raise TransientError(f"the embedder cannot be used for now: {wait.reason}") from None
        finally:
            await model.close()

    # In a thread, since the caller's may have a loop of its own.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, embed()).result()
