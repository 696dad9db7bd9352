"""What tokens cost, and a model's window, from the catalogue of genai-prices."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from semiont_jobs.errors import InputError
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.tokens import BATCH_TIER, Tokens
from semiont_jobs.settings import Settings
from semiont_jobs.wire import WireModel

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

Price = Callable[[Tokens], float]
"""Gives what tokens cost, in US dollars."""

CACHE_WRITE_FACTOR = 1.25
"""The price of a cache write over that of other input, at Anthropic and OpenAI."""
BATCH_FACTOR = 0.5
"""The share of every price that both ask in a batch, for models that have no batch price in the catalogue."""


class Rates(WireModel):
    """A model's prices, in US dollars for a million tokens."""

    input: float
    output: float

    @classmethod
    def of(cls, price: Price) -> Self:
        """Take them from a thousand tokens, since some models cost more for a very long prompt."""
        fresh, output = price(Tokens(1000, 0)), price(Tokens(0, 1000))
        return cls(input=round(1000 * fresh, 6), output=round(1000 * output, 6))


def price_of(model: ModelName, settings: Settings) -> Price | None:
    """The price, if known: the user's own for this model, or else the catalogue's."""
    if model.is_local:
        return lambda tokens: 0.0
    is_configured = str(model) == settings.model
    if per_million := (is_configured and settings.price) or settings.prices.get(str(model)):
        full = functools.partial(_at_own_price, model, per_million)
    elif entry := _entry(model, model.address):
        full = functools.partial(_listed, entry)
    else:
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


def _at_own_price(model: ModelName, per_million: tuple[float, ...], tokens: Tokens) -> float:
    fresh, output, *cached = per_million
    read = cached[0] if cached else fresh
    factor = 1 if model.provider == "ollama" else CACHE_WRITE_FACTOR
    write = cached[1] if len(cached) > 1 else fresh * factor
    uncached = tokens.input - tokens.cache_read - tokens.cache_write
    cost = uncached * fresh + tokens.output * output + tokens.cache_read * read + tokens.cache_write * write
    return cost / 1e6


def _listed(entry: "PriceCalculation", tokens: Tokens, **context: str) -> float:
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


def check_cap(model: ModelName, settings: Settings) -> Price:
    """Return the model's price, or raise, since a cap cannot be kept without one."""
    if price := price_of(model, settings):
        return price
    raise InputError(
        f"the price of {model} is unknown, so a cost cap cannot be kept. {_how_to_price(model, settings)}"
    )


def _how_to_price(model: ModelName, settings: Settings) -> str:
    if str(model) == settings.model:
        return "Set SEMIONT_JOBS_PRICE to INPUT,OUTPUT in dollars per million tokens"
    return (
        f'Put "{model}" = "INPUT,OUTPUT", in dollars per million tokens, under [prices] in the file that '
        "SEMIONT_JOBS_CONFIG names. SEMIONT_JOBS_PRICE is only for the model in SEMIONT_JOBS_MODEL"
    )


@functools.cache
def _provider_at(address: str) -> str | None:
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider(None, None, address).id
    return None


@functools.cache
def _entry(model: ModelName, address: str) -> "PriceCalculation | None":
    """The model at the provider that has this address. At any other address, the model at its maker."""
    if model.provider == "ollama":
        return None
    import genai_prices

    name = model.underlying if model.cloud else model.name.removeprefix("models/")
    seller = model.cloud.catalogue if model.cloud else _provider_at(address)
    sellers: list[str | None] = [seller or model.provider]
    # A name with a tag or a path, such as mistral:7b, is of a copy that someone runs themselves.
    if address and not seller and not {":", "/"} & set(name):
        sellers.append(None)
    for one in sellers:
        with suppress(LookupError):
            return genai_prices.calc_price(genai_prices.Usage(), name, provider_id=one)
    return None
