"""OpenAI's models at Azure: its v1 API, or a dated version if `OPENAI_API_VERSION` names one."""

import functools
from collections.abc import Callable
from typing import Any

from openai import AsyncAzureOpenAI, AsyncOpenAI

from semiont_jobs.inference.providers import openai
from semiont_jobs.inference.registry import require_extra, variable
from semiont_jobs.threads import abandonable
from semiont_jobs.wire import JsonObject

SCOPE = "https://cognitiveservices.azure.com/.default"


class Client(openai.Client):
    def _connect(self, api_key: str, **options: Any) -> AsyncOpenAI:
        endpoint = self._model.address.rstrip("/").removesuffix("/v1").removesuffix("/openai")
        token = "" if self._model.key else variable("AZURE_OPENAI_AD_TOKEN")
        if not (token or api_key):
            require_extra(self._model, "azure.identity")
            fetch = _tokens(variable("AZURE_TOKEN_CREDENTIALS"))

        async def entra() -> str:
            return token or await abandonable(fetch)

        uses_key = api_key and not token
        if version := variable("OPENAI_API_VERSION"):
            options |= {"api_key": api_key} if uses_key else {"azure_ad_token_provider": entra}
            sdk = AsyncAzureOpenAI(azure_endpoint=endpoint, api_version=version, **options)
            if self._model.key:
                # openai 2 reads AZURE_OPENAI_AD_TOKEN itself, and prefers it to a key that it is given.
                sdk._azure_ad_token = None  # noqa: SLF001
            return sdk
        return AsyncOpenAI(
            base_url=f"{endpoint}/openai/v1", api_key=api_key if uses_key else entra, **options
        )

    async def _entry(self) -> JsonObject:
        """Ask nothing: Azure lists the models that could be deployed, and not the deployments."""
        return {}


@functools.cache
def _tokens(kinds: str) -> Callable[[], str]:
    """One source for the whole process, which renews its token. Azure's library reads `kinds` itself."""
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    return get_bearer_token_provider(DefaultAzureCredential(), SCOPE)
