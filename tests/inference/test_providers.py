"""Each provider's real client, against the scripted model on a loopback socket."""

import asyncio
import pickle

import pytest

from semiont_jobs.errors import InputError, WithheldError
from semiont_jobs.inference import errors
from semiont_jobs.inference.client import Request
from semiont_jobs.inference.registry import open_client
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.testing import Answer, Fault, Status
from tests.servers import free_port

SCHEMA = {"type": "object", "properties": {"Person": {"type": "array"}}}
REQUEST = Request("Find people.", "Ada\0 Lovelace 🔭", 100, SCHEMA, temperature=0, context_tokens=2048)

everywhere = pytest.mark.parametrize("provider", ["anthropic", "openai", "ollama"])


def using(provider, action=lambda client: client.complete(REQUEST), name="scripted"):
    async def run():
        client = open_client(ModelName(provider, name))
        try:
            return await action(client)
        finally:
            await client.close()

    return asyncio.run(run())


@everywhere
def test_a_call_carries_the_prompt_the_schema_and_the_limit(model, provider):
    model.script = lambda call: Answer("é" * 1200, reasoning="Hm.", tokens=Tokens(70, 30))
    reply = using(provider)
    assert (reply.text, reply.stop, reply.tokens) == ("é" * 1200, "end", Tokens(70, 30))
    [call] = model.calls
    assert (call.instructions, call.text, call.schema) == (REQUEST.instructions, REQUEST.text, SCHEMA)
    assert call.max_output_tokens == 100


@everywhere
def test_the_profile_comes_from_the_server(model, provider):
    model.context_tokens = 5000
    profile = using(provider, lambda client: client.profile())
    assert (profile.context_tokens, profile.verify_detection_yield) == (5000, True)


def test_openais_own_models_get_their_window_from_the_catalogue(model):
    assert using("openai", lambda client: client.profile(), "gpt-4o-mini").context_tokens == 128_000


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_cached_and_reasoning_tokens_are_read(model, provider):
    tokens = Tokens(100, 50, cache_read=60, cache_write=10, reasoning=20)
    model.script = lambda call: Answer("{}", tokens=tokens)
    assert using(provider).tokens == tokens


@pytest.mark.parametrize(
    ("provider", "said", "stop"),
    [
        ("anthropic", "end_turn", "end"),
        ("anthropic", "stop_sequence", "end"),
        ("anthropic", "max_tokens", "length"),
        ("anthropic", "model_context_window_exceeded", "length"),
        ("anthropic", "refusal", "refusal"),
        ("anthropic", "pause_turn", "unknown"),
        ("anthropic", "tool_use", "unknown"),
        ("anthropic", "schema_enforcement_failed", "unknown"),
        ("openai", "stop", "end"),
        ("openai", "eos", "end"),
        ("openai", "STOP", "end"),
        ("openai", "MAX_TOKENS", "length"),
        ("openai", "length", "length"),
        ("openai", "refusal", "refusal"),
        ("openai", "content_filter", "filter"),
        ("openai", "tool_calls", "unknown"),
        ("ollama", "stop", "end"),
        ("ollama", "length", "length"),
        ("ollama", "unload", "unknown"),
    ],
)
def test_stop_reasons(model, provider, said, stop):
    model.script = lambda call: Answer("{}", stop=said)
    assert using(provider).stop == stop


@everywhere
@pytest.mark.parametrize(
    ("fault", "error", "cut_off"),
    [
        (Status(400), errors.RejectedError, False),
        (Status(401), errors.UnauthorizedError, False),
        (Status(403), errors.UnauthorizedError, False),
        (Status(404), errors.RejectedError, False),
        (Status(408), errors.UnavailableError, False),
        (Status(413), errors.PromptTooLongError, False),
        (Status(422), errors.RejectedError, False),
        (Status(429), errors.ThrottledError, False),
        (Status(500), errors.UnavailableError, False),
        (Status(503), errors.UnavailableError, False),
        (Status(504), errors.UnavailableError, False),
        (Fault.OVERLOADED, errors.ThrottledError, False),
        (Fault.OUT_OF_QUOTA, errors.QuotaError, False),
        (Fault.PROMPT_TOO_LONG, errors.PromptTooLongError, False),
        (Fault.ERROR_IN_STREAM, errors.UnavailableError, True),
        (Fault.OVERLOADED_IN_STREAM, errors.ThrottledError, True),
        (Fault.DROPPED, errors.UnavailableError, True),
        (Answer('{"Person": []}', stop=None), errors.UnavailableError, True),
    ],
    ids=str,
)
def test_a_failure_is_one_request_and_one_of_our_errors(model, provider, fault, error, cut_off):
    model.script = lambda call: fault
    with pytest.raises(error) as raised:
        using(provider)
    assert (raised.type, raised.value.cut_off, len(model.calls)) == (error, cut_off, 1)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.parametrize(
    ("provider", "status", "fields", "error"),
    [
        ("anthropic", 400, {"message": "Your credit balance is too low"}, errors.QuotaError),
        (
            "anthropic",
            400,
            {"message": "You have reached your specified API usage limits"},
            errors.QuotaError,
        ),
        ("anthropic", 429, {"details": {"error_code": "enforced_spend_limit_reached"}}, errors.QuotaError),
        ("anthropic", 429, {"details": {"error_code": "ramp_limit_exceeded"}}, errors.ThrottledError),
        ("anthropic", 400, {"message": "Output blocked by content filtering policy"}, WithheldError),
        ("openai", 429, {"code": "credit_balance_exhausted"}, errors.QuotaError),
        ("openai", 429, {"code": "project_spend_limit_exceeded"}, errors.QuotaError),
        ("openai", 429, {"message": "Request too large for the tokens per min"}, errors.PromptTooLongError),
        ("openai", 400, {"type": "exceed_context_size_error"}, errors.PromptTooLongError),
        ("openai", 400, {"code": "content_filter"}, WithheldError),
        ("openai", 403, {"code": "content_policy_violation"}, WithheldError),
        ("openai", 400, {"code": "blocked_api_access"}, errors.QuotaError),
        ("openai", 403, {"message": "Your team has used all available credits"}, errors.QuotaError),
        ("openai", 429, {"message": "Your team reached its monthly spending limit"}, errors.QuotaError),
        ("openai", 403, {"message": "Key limit exceeded (total limit)"}, errors.QuotaError),
        ("openai", 403, {"message": "Budget limit exceeded"}, errors.QuotaError),
        ("openai", 429, {"message": "Your prepayment credits are depleted."}, errors.QuotaError),
        ("openai", 429, {"status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded"}, errors.ThrottledError),
        ("openai", 429, {"message": "Rate limit exceeded: free-models-per-min"}, errors.ThrottledError),
    ],
)
def test_the_providers_own_codes(model, provider, status, fields, error):
    model.script = lambda call: Status(status, body={"error": fields})
    with pytest.raises(error):
        using(provider)


@everywhere
@pytest.mark.parametrize(("header", "seconds"), [(7, 7), ("Sun, 06 Nov 1994 08:49:37 GMT", 0), ("nan", None)])
def test_retry_after(model, provider, header, seconds):
    model.script = lambda call: Status(429, retry_after=header)
    with pytest.raises(errors.ThrottledError) as raised:
        using(provider)
    assert raised.value.retry_after == seconds


@everywhere
def test_no_connection_is_not_billed(model, monkeypatch, provider):
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    with pytest.raises(errors.UnavailableError, match="cannot connect") as raised:
        using(provider)
    assert not raised.value.cut_off


@everywhere
def test_a_server_that_ignores_the_output_limit_is_cut_short(model, provider):
    model.script = lambda call: "x" * 100_000
    reply = using(provider)
    assert (reply.stop, len(reply.text) < 10_000) == ("length", True)


@pytest.mark.parametrize("message", ["This model requires moderation. Your input was flagged", "No"])
def test_flagged_input_is_withheld_with_its_reasons_and_without_its_text(model, message):
    metadata = {"reasons": ["harassment"], "flagged_input": "Ada is past her spending limit"}
    model.script = lambda call: Status(403, body={"error": {"message": message, "metadata": metadata}})
    with pytest.raises(WithheldError) as raised:
        using("openai")
    assert raised.value.detail == f"{message} harassment"


def test_an_echoed_key_is_not_kept(model):
    key = model.environ["OPENAI_API_KEY"]
    model.script = lambda call: Status(401, body={"error": {"message": f"Wrong key: {key}."}})
    with pytest.raises(errors.UnauthorizedError) as raised:
        using("openai")
    assert raised.value.detail == "Wrong key: [key]."


def test_a_model_that_refuses_a_temperature_is_called_without(model):
    refusal = Status(400, body={"error": {"message": "Unsupported", "param": "temperature"}})
    model.script = lambda call: refusal if "temperature" in call.body else "{}"

    async def twice(client):
        return [await client.complete(REQUEST) for _ in range(2)]

    assert [(one.text, one.dropped_temperature) for one in using("openai", twice)] == [("{}", True)] * 2
    assert len(model.calls) == 3


def test_ollama_is_told_the_window_and_not_to_cut_the_prompt(model):
    using("ollama")
    [body] = [call.body for call in model.calls]
    assert (body["options"]["num_ctx"], body["truncate"], body["shift"]) == (2048, False, False)


@pytest.mark.parametrize("text", ["gpt", "openai:", "acme:model", "openai:a\nb", ""])
def test_a_wrong_model_name_lists_the_forms(text):
    with pytest.raises(InputError, match="openai:NAME"):
        ModelName.parse(text)


def test_a_model_name_may_be_typed_loosely():
    assert str(ModelName.parse(" Ollama : gemma3:4b ")) == "ollama:gemma3:4b"
