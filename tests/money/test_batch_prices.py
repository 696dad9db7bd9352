"""The catalogue is a file. Nothing is sent."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import price_of
from semiont_jobs.money.tokens import BATCH_TIER, Tokens
from semiont_jobs.settings import Settings

PLAIN, CACHED = Tokens(10_000, 1000), Tokens(10_000, 0, cache_read=10_000)
GATEWAY, GROQ = "http://127.0.0.1:1/v1", "https://api.groq.com/openai/v1"


@pytest.mark.parametrize(
    ("address", "name", "own_price", "tokens", "share"),
    [
        ("", "openai:gpt-6-luna", None, PLAIN, 0.5),
        ("", "anthropic:claude-haiku-4-5", None, CACHED, 0.5),
        ("", "anthropic:claude-3-haiku", None, PLAIN, 0.5),
        ("", "openai:unlisted", (1, 5), PLAIN, 0.5),
        (GATEWAY, "openai:gpt-6-luna", None, PLAIN, 0.5),
        (GATEWAY, "openai:grok-4.3", None, PLAIN, 0.8),
        (GATEWAY, "openai:someone/unlisted", (1, 5), PLAIN, 1),
        ("https://api.x.ai/v1", "openai:grok-4.3", None, PLAIN, 0.8),
        ("https://api.x.ai/v1", "openai:grok-4.3", (1, 5), PLAIN, 0.8),
        ("https://api.x.ai/v1", "openai:unlisted", (1, 5), PLAIN, 1),
        (GROQ, "openai:openai/gpt-oss-120b", None, PLAIN, 0.5),
        (
            GROQ,
            "openai:openai/gpt-oss-120b",
            None,
            CACHED,
            pytest.approx(1, abs=0.05),
        ),  # Listed in whole cents.
        ("https://api.deepseek.com", "openai:deepseek-v4-pro", None, PLAIN, 1),
    ],
)
def test_a_batch_costs_what_its_seller_asks(monkeypatch, address, name, own_price, tokens, share):
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    price = price_of(ModelName.parse(name), Settings(model=name, price=own_price))
    assert round(price(replace(tokens, tier=BATCH_TIER)) / price(tokens), 6) == share


@pytest.mark.parametrize("page", ["costs.md", "operating.md"])
def test_the_examples_name_a_model_that_is_on_sale(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    assert {*re.findall(r"--model (openai:\S+)", text)} == {"openai:gpt-6-luna"}
