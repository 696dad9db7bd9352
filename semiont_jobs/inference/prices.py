"""What tokens cost, and a model's window, from the catalogue of genai-prices."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from semiont_jobs.errors import InputError
from semiont_jobs.inference.batches import TIER
from semiont_jobs.inference.client import Tokens
from semiont_jobs.inference.registry import address_of
from semiont_jobs.model_name import ModelName

Price = Callable[[Tokens], float]
"""In US dollars."""

CACHE_WRITE_FACTOR = 1.25
"""A cache write over other input, at Anthropic and OpenAI."""
BATCH_FACTOR = 0.5
"""At both, of every kind of token. The catalogue has only the full prices."""


def price_of(model: ModelName, per_million: tuple[float, ...] | None) -> Price | None:
    """`per_million` is the user's own price of input, output and, optionally, cached input and writes."""
    if (full := _full_price(model, per_million)) is None:
        return None
    return lambda tokens: (
        BATCH_FACTOR * full(replace(tokens, tier=None)) if tokens.tier == TIER else full(tokens)
    )


def _full_price(model: ModelName, per_million: tuple[float, ...] | None) -> Price | None:
    if model.is_local:
        return lambda tokens: 0.0
    if per_million:
        fresh, output, *cached = per_million
        read = cached[0] if cached else fresh
        factor = 1 if model.provider == "ollama" else CACHE_WRITE_FACTOR
        write = cached[1] if len(cached) > 1 else fresh * factor
        return lambda tokens: (
            (
                (tokens.input - tokens.cache_read - tokens.cache_write) * fresh
                + tokens.output * output
                + tokens.cache_read * read
                + tokens.cache_write * write
            )
            / 1e6
        )
    if not (entry := _entry(model, address_of(model))):
        return None
    import genai_prices

    def listed(tokens: Tokens) -> float:
        usage = genai_prices.Usage(
            input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        context: Any = {"service_tier": tokens.tier} if tokens.tier else None
        return float(entry.model.calc_price(usage, entry.provider, price_context=context).total_price)

    return listed


def catalogued_window(model: ModelName) -> int | None:
    entry = _entry(model, address_of(model))
    return entry.model.context_window if entry else None


def check_cap(model: ModelName, per_million: tuple[float, ...] | None) -> None:
    if price_of(model, per_million) is None:
        raise InputError(
            f"the price of {model} is unknown, so a cost cap cannot be kept. "
            "Set SEMIONT_JOBS_PRICE to INPUT,OUTPUT in dollars per million tokens"
        )


@functools.cache
def _entry(model: ModelName, address: str) -> Any:
    """The model at the provider that has this address. At any other address, the model at its maker."""
    if model.provider == "ollama":
        return None
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    providers: list[str | None] = [model.provider]
    try:
        providers = [get_snapshot().find_provider(None, None, address).id]
    except LookupError:
        # A name with a tag or a path, such as mistral:7b, is of a copy that someone runs themselves.
        if address and not {":", "/"} & set(model.name.removeprefix("models/")):
            providers.append(None)
    for provider in providers:
        with suppress(LookupError):
            name = model.name.removeprefix("models/")
            return genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider)
    return None
