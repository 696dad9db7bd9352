"""A model as an attempt uses it. Every call of every job type goes through `Model.ask`."""

import asyncio
import dataclasses

from semiont_jobs.inference.client import ModelClient, Profile, Reply, Request
from semiont_jobs.inference.errors import InferenceTimeoutError
from semiont_jobs.inference.models import ModelName
from semiont_jobs.jobs.failures import WithheldError
from semiont_jobs.settings import Settings


class Model:
    def __init__(self, name: ModelName, client: ModelClient, profile: Profile, settings: Settings) -> None:
        overrides = {
            "context_tokens": settings.context_tokens,
            "max_output_tokens": settings.max_output_tokens,
            "max_concurrency": settings.max_concurrency,
            "output_tokens_per_second": settings.output_tokens_per_second,
            "verify_detection_yield": settings.verify_yield,
        }
        self.name = name
        self.profile = dataclasses.replace(profile, **{k: v for k, v in overrides.items() if v is not None})  # type: ignore[arg-type]
        self.bound_seconds = settings.inference_timeout
        self._client = client
        self._capacity = asyncio.Semaphore(self.profile.max_concurrency)

    async def ask(self, request: Request) -> Reply:
        request = dataclasses.replace(request, context_tokens=self.profile.context_tokens)
        try:
            async with self._capacity, asyncio.timeout(self.bound_seconds):
                reply = await self._client.complete(request)
        except TimeoutError:
            raise InferenceTimeoutError(
                f"{self.name} did not answer within {self.bound_seconds:g} s"
            ) from None
        if reply.stop == "refusal":
            raise WithheldError(f"{self.name} refused to answer")
        if reply.stop == "filter":
            raise WithheldError(f"the content filter of {self.name} stopped the answer")
        return reply
