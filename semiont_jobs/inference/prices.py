"""What tokens cost."""

import functools
from collections.abc import Callable

from semiont_jobs.errors import InputError
from semiont_jobs.inference.client import Tokens
from semiont_jobs.model_name import ModelName

Price = Callable[[Tokens], float]
"""In US dollars."""


@functools.cache
def price_of(model: ModelName, per_million: tuple[float, ...] | None) -> Price | None:
    """`per_million` is the user's own price of input, output and, optionally, cached input."""
    if model.is_local:
        return lambda tokens: 0.0
    if per_million:
        fresh, output, cached = (*per_million, per_million[0])[:3]
        return lambda tokens: (
            ((tokens.input - tokens.cache_read) * fresh + tokens.output * output + tokens.cache_read * cached)
            / 1e6
        )
    if model.provider == "ollama":
        return None
    import genai_prices

    def listed(tokens: Tokens) -> float:
        usage = genai_prices.Usage(
            input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        return float(genai_prices.calc_price(usage, model.name, provider_id=model.provider).total_price)

    try:
        listed(Tokens(0, 0))
    except LookupError:
        return None
    return listed


def check_cap(model: ModelName, per_million: tuple[float, ...] | None) -> None:
    if price_of(model, per_million) is None:
        raise InputError(
            f"the price of {model} is unknown, so a cost cap cannot be kept. "
            "Set SEMIONT_JOBS_PRICE to INPUT,OUTPUT in dollars per million tokens"
        )
