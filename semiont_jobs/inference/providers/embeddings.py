"""Embeddings from OpenAI, or from any server that answers as it does."""

from semiont_jobs.inference.client import Profile, Reply, Request
from semiont_jobs.inference.providers import openai
from semiont_jobs.inference.providers.compatible import window_in
from semiont_jobs.money.tokens import Tokens

ASSUMED_TOKENS = 512
"""The limit of most open embedders. A chunk that a server refuses as too long is halved."""


class Client(openai.Client):
    async def profile(self) -> Profile:
        return Profile(window_in(await self._entry()) or ASSUMED_TOKENS, 0, 8)

    async def complete(self, request: Request) -> Reply:
        with self._translating():
            answer = await self._sdk.embeddings.create(
                model=self._model.name, input=list(request.texts), encoding_format="float"
            )
        used = answer.usage and answer.usage.prompt_tokens
        vectors = [one.embedding for one in sorted(answer.data, key=lambda one: one.index or 0)]
        return Reply("", "end", Tokens(used, 0) if used else None, vectors)
