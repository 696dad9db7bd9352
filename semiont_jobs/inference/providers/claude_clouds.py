"""Claude at Amazon Bedrock and Google's Vertex AI. Anthropic's SDK finds the credentials."""

import asyncio
import re
from types import SimpleNamespace
from typing import Any

from anthropic import AsyncAnthropicBedrock, AsyncAnthropicBedrockMantle, AsyncAnthropicVertex

from semiont_jobs.inference.client import Request
from semiont_jobs.inference.providers import anthropic
from semiont_jobs.inference.providers.options import Choice
from semiont_jobs.inference.registry import variable
from semiont_jobs.money.prices import catalogued_window

OLDER_VERSION = {"anthropic_version": "bedrock-2023-05-31"}
"""Bedrock's models with a version in their id, such as `-v1:0`, refuse the API version that the SDK sends."""


class Client(anthropic.Client):
    def _connect(self, api_key: str, **options: Any) -> Any:
        if self._model.provider == "vertex":
            return AsyncAnthropicVertex(**options)
        is_mantle = variable("ANTHROPIC_BEDROCK_MANTLE_BASE_URL")
        bedrock = AsyncAnthropicBedrockMantle if is_mantle else AsyncAnthropicBedrock
        return bedrock(api_key=api_key or None, **options)

    def _choices(self, request: Request) -> list[Choice]:
        is_older = isinstance(self._sdk, AsyncAnthropicBedrock) and re.search(r"-v\d", self._model.underlying)
        version = Choice(
            "version", "api.version|anthropic_version", {"older": OLDER_VERSION} if is_older else {}
        )
        return [*super()._choices(request), version]

    async def _info(self) -> object:
        """Take the window from the catalogue, since neither cloud describes its models."""
        return SimpleNamespace(max_input_tokens=await asyncio.to_thread(catalogued_window, self._model))
