"""What tokens cost, and a model's window, from the catalogue of genai-prices."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from semiont_jobs.errors import InputError
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.tokens import BATCH_TIER, Tokens

Price = Callable[[Tokens], float]
"""In US dollars."""

CACHE_WRITE_FACTOR = 1.25
"""A cache write over other input, at Anthropic and OpenAI."""
BATCH_FACTOR = 0.5
"""At both, of every kind of token. It is for models that have no batch price in the catalogue."""


def price_of(model: ModelName, per_million: tuple[float, ...] | None) -> Price | None:
    """`per_million` is the user's own price of input, output and, optionally, cached input and writes."""
    if (full := _full_price(model, per_million)) is None:
        return None

    def price(tokens: Tokens) -> float:
        if tokens.tier != BATCH_TIER:
            return full(tokens)
        return full(plain := replace(tokens, tier=None)) * _batch_share(model, plain)

    return price


def _batch_share(model: ModelName, tokens: Tokens) -> float:
    """The part of their full price that these tokens cost in a batch."""
    if entry := _entry(model, address := model.address):
        if (batch := _listed(entry, tokens, processing="batch")) < (full := _listed(entry, tokens)):
            return batch / full
        seller = entry.provider.id
    else:
        # Neither of the two has a path in a model's name.
        seller = _provider_at(address) or ("" if "/" in model.name else model.provider)
    return BATCH_FACTOR if seller in ("openai", "anthropic") else 1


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
    entry = _entry(model, model.address)
    return functools.partial(_listed, entry) if entry else None


def _listed(entry: Any, tokens: Tokens, **context: str) -> float:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    context |= {"service_tier": tokens.tier} if tokens.tier else {}
    return float(entry.model.calc_price(usage, entry.provider, price_context=context).total_price)


def catalogued_window(model: ModelName) -> int | None:
    entry = _entry(model, model.address)
    return entry.model.context_window if entry else None


def check_cap(model: ModelName, per_million: tuple[float, ...] | None) -> None:
    if price_of(model, per_million) is None:
        raise InputError(
            f"the price of {model} is unknown, so a cost cap cannot be kept. "
            "Set SEMIONT_JOBS_PRICE to INPUT,OUTPUT in dollars per million tokens"
        )


@functools.cache
def _provider_at(address: str) -> str | None:
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider(None, None, address).id
    return None


@functools.cache
def _entry(model: ModelName, address: str) -> Any:
    """The model at the provider that has this address. At any other address, the model at its maker."""
    if model.provider == "ollama":
        return None
    import genai_prices

    if model.cloud:
        with suppress(LookupError):
            return genai_prices.calc_price(
                genai_prices.Usage(), model.underlying, provider_id=model.cloud.catalogue
            )
        return None
    providers: list[str | None] = [_provider_at(address) or model.provider]
    # A name with a tag or a path, such as mistral:7b, is of a copy that someone runs themselves.
    if address and not _provider_at(address) and not {":", "/"} & set(model.name.removeprefix("models/")):
        providers.append(None)
    for provider in providers:
        with suppress(LookupError):
            name = model.name.removeprefix("models/")
            return genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider)
    return None
