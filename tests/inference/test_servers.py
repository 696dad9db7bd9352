"""Whole jobs on scripted models that think, and on servers with each provider's quirks."""

import asyncio
import time
from dataclasses import replace

import pytest

from semiont_jobs.coordination.store import InProcess
from semiont_jobs.inference import bounded
from semiont_jobs.inference.client import SHAPE, Request
from semiont_jobs.inference.errors import RejectedError, UnauthorizedError
from semiont_jobs.inference.refusals import LAPSE_SECONDS, Refusals
from semiont_jobs.inference.registry import open_client
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import catalogued_window, price_of
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.settings import Settings
from semiont_jobs.testing import Answer, Status, Thinking, mentions
from semiont_jobs.testing.quirks import SERVERS, refuse
from semiont_jobs.workflows.estimate import Estimator
from tests.texts import chatty, diary, right_spans

PROVIDERS = ["anthropic", "openai", "ollama"]
PLACES = [
    ("ollama", None),
    ("anthropic", "anthropic"),
    *(("openai", name) for name in SERVERS if name not in ("anthropic", "openai-priority")),
]
REQUEST = Request("Find people.", "Ada Lovelace", 1000, {"properties": {"Person": {"type": "array"}}}, 0)


@pytest.fixture(autouse=True)
def _new_process(monkeypatch):
    """A process keeps profiles by address, and another test's server may have had this port."""
    monkeypatch.setattr(bounded, "_profiles", {})


def estimate(site, job):
    return Estimator(site.app.runtime).estimate(read_submission(job))


def ask(provider, request=REQUEST, name="scripted", **options):
    """The reply of a new client, and its profile afterwards."""

    async def run():
        client = open_client(ModelName(provider, name), **options)
        try:
            reply = await client.complete(replace(request, profile=await client.profile()))
            return reply, await client.profile()
        finally:
            await client.close()

    return asyncio.run(run())


@pytest.mark.parametrize("thinking", [None, "by-default", "always"])
@pytest.mark.parametrize(("provider", "server"), PLACES)
def test_the_bill_is_the_jobs_cost_and_within_the_estimate(site, model, provider, server, thinking):
    site.configure(model=f"{provider}:scripted", price="1,5,0.1")
    model.server, model.thinking = server, thinking
    job = site.job(text := diary(6))
    planned = estimate(site, job)
    # A self-hosted model is shown smaller pieces.
    calls = planned.likely.calls if server in (None, "vllm", "llama.cpp", "lm-studio") else 2
    job = site.run(job)
    assert (job.status, site.spans(job)) == ("complete", right_spans(text))
    assert (job.usage.estimated_calls, job.usage.calls, len(model.calls)) == (0, calls, calls)
    assert job.usage.cost == pytest.approx(model.bill)
    assert 0 < model.bill <= planned.most.cost
    assert "warnings" not in job.wire()["result"]
    assert any(call.tokens.reasoning for call in model.calls) == (thinking == "always")


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("thinking", "reasoning", "level"),
    [
        ("by-default", "least", "none"),
        ("always", "least", "low"),
        ("by-default", "default", None),
        ("by-default", "high", "high"),
    ],
)
def test_the_level_that_is_sent(model, provider, thinking, reasoning, level):
    model.thinking = thinking
    _, profile = ask(provider, replace(REQUEST, max_output_tokens=5000), reasoning=reasoning)
    assert ([call.level for call in model.calls], profile.reasoning_level) == ([level], level)
    assert profile.usual_thinking_tokens == model.calls[0].tokens.reasoning <= profile.thinking_tokens


def test_a_level_that_the_model_lacks_is_a_clear_error(site, model, provider):
    site.configure(reasoning="xhigh")
    model.thinking = "by-default"
    job = site.run(site.job(diary(2)))
    assert (job.status, job.attempts, model.calls) == ("failed", 1, [])
    assert "'xhigh'" in job.error
    assert "SEMIONT_JOBS_REASONING" in job.error


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize(("provider", "server"), [*PLACES[:3], ("openai", "gemini"), ("openai", "mistral")])
def test_running_out_of_room_in_thought_is_told_from_a_long_answer(model, provider, server, inline):
    model.server, model.thinking = server, Thinking({"medium": 500}, inline=inline)
    model.script = lambda call: "x" * 400
    replies = [ask(provider, replace(REQUEST, max_output_tokens=limit))[0] for limit in (400, 550, 600)]
    assert [(one.stop, len(one.text)) for one in replies] == [("thinking", 0), ("length", 200), ("end", 400)]


def test_a_model_that_thinks_to_its_limit_fails_cheaply(site, model, provider):
    site.configure(price="1,5")
    model.thinking = "to-the-limit"
    job = site.job(diary(110), maxRetries=3)
    worst = estimate(site, job).most.cost
    job = site.run(job)
    assert (job.status, job.attempts, "SEMIONT_JOBS_REASONING" in job.error) == ("failed", 1, True)
    assert 0 < model.bill < worst / 2


def test_an_edit_costs_little_with_a_model_that_thinks(site, model):
    site.configure(model="openai:scripted", price="1,5", output_tokens_per_second=2)
    model.thinking = "always"
    text = diary(500)
    site.run(site.job(text))
    first = model.bill
    job = site.run(site.job(edited := text.replace("Entry 250. Ada", "Entry 250. Then Ada")))
    assert site.spans(job) == right_spans(edited)
    assert 0 < model.bill - first <= 0.03 * first


def test_an_estimate_does_not_change_a_later_runs_profile(site, model, monkeypatch):
    site.configure(model="anthropic:scripted", max_output_tokens=None)
    model.context_tokens, job = 2000, site.job(diary(30))
    with monkeypatch.context() as without_key:
        without_key.delenv("ANTHROPIC_API_KEY")
        assert estimate(site, job).likely.calls == 2
    planned = estimate(site, job).likely.calls
    assert site.run(job).usage.calls == planned > 2


@pytest.mark.parametrize(
    ("server", "support", "window"),
    [
        ("gemini", "schema", 8192),
        ("mistral", "schema", 50_000),
        ("deepseek", "json", 8192),
        ("groq", "schema", 50_000),
        ("openrouter", "schema", 50_000),
        ("llama.cpp", "schema", 50_000),
        ("lm-studio", "schema", 50_000),
        ("gateway", "prompt", 8192),
    ],
)
def test_a_refusal_teaches_every_client_of_the_store(model, server, support, window):
    model.server, model.thinking, model.context_tokens = server, "always", 50_000
    store, request = InProcess(), replace(REQUEST, max_output_tokens=9000)
    ask("openai", request, store=store)
    model.refused.clear()
    reply, profile = ask("openai", request, store=store)
    assert (model.refused, reply.text) == ([], '{"Person":["Ada Lovelace"]}')
    assert (profile.schema_support, profile.context_tokens) == (support, window)
    assert model.calls[-1].instructions.startswith(REQUEST.instructions + SHAPE) == (support != "schema")


def test_a_refusal_is_about_one_model_at_one_address_and_lapses():
    class Later(InProcess):
        ahead = 0

        def read_shared(self, name):
            return super().read_shared(name)[0], time.time() + self.ahead

    store = Later()

    async def refused(name, address, *learned):
        refusals = Refusals(ModelName("openai", name), address, store)
        refusals.learn(learned)
        await refusals.close()
        return await refusals.known()

    asyncio.run(refused("a", "http://me:secret@127.0.0.1/v1?key=secret", "store"))
    places = [("a", "http://127.0.0.1/v1/"), ("b", "http://127.0.0.1/v1"), ("a", "http://127.0.0.1:2/v1")]
    assert [asyncio.run(refused(*place)) for place in places] == [{"store"}, set(), set()]
    store.ahead = LAPSE_SECONDS + 1
    assert asyncio.run(refused(*places[0])) == set()


def test_an_error_that_only_mentions_an_option_teaches_nothing(model):
    store, perfect = InProcess(), model.script
    model.script = lambda call: refuse("The store has no such schema")
    with pytest.raises(RejectedError):
        ask("openai", store=store)
    model.script = perfect
    assert ask("openai", store=store)[1].schema_support == "schema"
    assert model.calls[-1].body["store"] is False


def test_one_schema_that_is_refused_does_not_turn_schemas_off(model):
    model.script = lambda call: "{}" if SHAPE in call.instructions else refuse("Invalid schema: too deep")
    reply, profile = ask("openai")
    assert (reply.text, profile.schema_support) == ("{}", "schema")


def test_an_error_in_a_list_keeps_its_reason(model):
    model.script = lambda call: Status(400, body=[{"error": {"message": "API key not valid."}}])
    with pytest.raises(UnauthorizedError) as raised:
        ask("openai")
    assert raised.value.detail == "API key not valid."


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("status", [400, 405, 500, 503])
def test_a_server_need_not_list_its_models(model, monkeypatch, provider, status):
    monkeypatch.setitem(SERVERS, "unlisted", replace(SERVERS["vllm"], listing=lambda window: Status(status)))
    model.server = "unlisted"
    reply, profile = ask(provider)
    assert (reply.stop, profile.thinking_tokens > 0) == ("end", True)


def test_anthropics_schema_limits(site, model):
    site.configure(model="anthropic:scripted", types_per_call=20)
    types = ['12" single', *(f"Type{number}" for number in range(19))]
    model.server, model.script = "anthropic", mentions({types[0]: ["Blue Monday"]})
    job = site.run(site.job("She played Blue Monday.", types))
    assert (site.spans(job), sorted(len(call.units) for call in model.calls)) == ([(11, 22)], [4, 4, 16, 16])
    assert not any(SHAPE in call.instructions for call in model.calls)


def test_anthropics_comments_name_their_keys_and_do_not_end_in_free_text(site, model):
    site.configure(model="anthropic:scripted")
    model.script = chatty
    params = {"resourceId": site.library.add(diary(2), name="diary")}
    job = site.run({"metadata": {"type": "comment-annotation"}, "params": params})
    [call] = model.calls
    assert all(f'"{key}"' in call.instructions for key in ("commenting", "quote", "comment"))
    assert [*call.schema["properties"]["commenting"]["items"]["properties"].values()][-1]["type"] == "boolean"
    assert len(site.spans(job)) == 2


def test_an_answer_that_failed_its_schema_is_discarded(model):
    model.script = lambda call: Answer('{"Person": []}', stop="schema_enforcement_failed")
    assert ask("anthropic")[0].text == ""


@pytest.mark.parametrize(("server", "given"), [(None, 0.2), ("anthropic", 0.2), ("anthropic", None)])
def test_a_temperature_is_sent_or_is_a_warning(site, model, server, given):
    site.configure(model="anthropic:scripted")
    model.server, model.script = server, chatty
    params = {"title": "Notes", **({"temperature": given} if given else {})}
    job = site.run({"metadata": {"type": "generation"}, "params": params})
    codes = [one["code"] for one in job.wire()["result"].get("warnings", ())]
    assert model.calls[0].body.get("temperature") == (None if server else given)
    assert codes == (["temperature-ignored"] if server and given else [])


def test_cache_writes_and_the_newer_tokenizer_are_in_the_cost_and_the_estimate(site, model):
    site.configure(
        model="anthropic:claude-sonnet-5", price="1,5,0.1", max_concurrency=1, max_output_tokens=600
    )
    model.server, model.script = "anthropic", lambda call: dict.fromkeys(call.units, ())
    likely = estimate(site, job := long_highlights(site)).likely
    usage = site.run(job).usage
    assert (model.calls[0].tokens.cache_write > 0, usage.cost) == (True, pytest.approx(model.bill))
    assert likely.input_tokens == pytest.approx(usage.input_tokens, rel=0.1)
    assert likely.cached_tokens == pytest.approx(usage.cached_tokens, rel=0.1)


def long_highlights(site):
    params = {"resourceId": site.library.add(diary(30), name="diary"), "instructions": "Every date. " * 400}
    return {"metadata": {"type": "highlight-annotation"}, "params": params}


def test_openai_writes_only_shared_instructions_to_its_cache(site, model):
    site.configure(model="openai:gpt-6-luna", price="1,5,0.1", max_concurrency=1, max_output_tokens=600)
    model.server, model.script = "openai-cache", lambda call: dict.fromkeys(call.units, ())
    likely = estimate(site, job := long_highlights(site)).likely
    usage = site.run(job).usage
    first, *others = (call.tokens for call in model.calls)
    assert 0 < first.cache_write < first.input
    assert {(one.cache_read, one.cache_write) for one in others} == {(first.cache_write, 0)}
    assert usage.cost == pytest.approx(model.bill)
    assert likely.cached_tokens == pytest.approx(usage.cached_tokens, rel=0.1)


@pytest.mark.parametrize(("name", "options"), [("gpt-6-luna", {"mode": "explicit"}), ("gpt-5.4", None)])
def test_a_generation_marks_nothing_for_openais_cache(model, name, options):
    model.server, model.script = "openai-cache", lambda call: "Text."
    _, profile = ask("openai", Request("Write. " * 2000, "Notes", 100), name)
    [call] = model.calls
    assert (call.body.get("prompt_cache_options"), profile.caches_text) == (options, False)
    assert "prompt_cache_breakpoint" not in str(call.body)


@pytest.mark.parametrize("field", ["prompt_cache_options", "prompt_cache_breakpoint"])
def test_both_cache_fields_are_dropped_if_one_is_refused(model, field):
    model.script = lambda call: refuse(f"Unknown parameter: {field}") if field in str(call.body) else "{}"
    _, profile = ask("openai", name="gpt-6-luna")
    assert (["prompt_cache" in str(call.body) for call in model.calls], profile.caches_text) == (
        [True, False],
        True,
    )


def in_one_batch(site, model, name, file="a.txt"):
    """The direct calls of a job whose only batch is taken whole."""
    site.configure(model=f"openai:{name}", price="1,5", batch_seconds=0.1)
    calls, batches = len(model.calls), len(model.batches.made)
    site.file(file, f"Ada Lovelace wrote {file}.")
    site.cli("annotate", file, "--entities", "Person", "--batch")
    assert (len(model.batches.made) - batches, [call for call in model.refused if call.batch]) == (1, [])
    assert sum(job.usage.cost for job in site.queue.list()) == pytest.approx(model.bill)
    assert not any(job.result.get("warnings") for job in site.queue.list())
    return [call for call in model.calls[calls:] if not call.batch]


@pytest.mark.parametrize(
    ("name", "thinking", "level"),
    [
        ("gpt-6-astra", "always", "low"),
        ("gpt-6.1-sol", "always", "low"),
        ("gpt-6-sol", "by-default", "none"),
        ("gpt-6.1-terra", "by-default", "none"),
    ],
)
def test_a_listed_models_first_batch_has_options_that_it_takes(site, model, name, thinking, level):
    model.thinking = thinking
    assert (in_one_batch(site, model, name), {call.level for call in model.calls}) == ([], {level})
    assert {"temperature" in call.body for call in model.calls} == {level == "none"}


def test_a_newer_models_options_are_settled_once_before_its_first_batch(site, model):
    model.server, model.thinking = "openai", "always"
    [trial] = in_one_batch(site, model, "gpt-7-nova")
    assert ("Ada" in str(trial.body), trial.max_output_tokens) == (False, 16)
    assert in_one_batch(site, model, "gpt-7-nova", "b.txt") == []


@pytest.mark.parametrize("date", ["2027-03-01", None])
def test_the_shutdown_date_is_read(model, monkeypatch, date):
    monkeypatch.setitem(SERVERS, "old", replace(SERVERS["openai"], listing=lambda _: {"shutdown_date": date}))
    model.server = "old"
    assert ask("openai")[1].shutdown_date == date


@pytest.mark.parametrize(
    ("listed", "window"),
    [
        (
            {
                "key": "scripted",
                "loaded_instances": [{"config": {"context_length": n}} for n in (9000, 6000)],
            },
            6000,
        ),
        (
            {"key": "other", "loaded_instances": [{"id": "scripted", "config": {"context_length": 5000}}]},
            5000,
        ),
        ({"key": "other", "loaded_instances": [{"id": "other", "config": {"context_length": 5000}}]}, 4096),
        ({"key": "scripted", "max_context_length": 131_072, "loaded_instances": []}, 4096),
        ("nonsense", 4096),
    ],
)
def test_lm_studios_window_is_the_one_that_is_loaded(model, monkeypatch, listed, window):
    monkeypatch.setitem(
        SERVERS, "own", replace(SERVERS["lm-studio"], own_listing=lambda _: {"models": [listed]})
    )
    model.server = "own"
    _, profile = ask("openai")
    assert (profile.context_tokens, profile.answer_shape) == (window, "guided")


def test_the_service_tier_changes_the_price(site, model):
    site.configure(model="openai:gpt-5.4")
    model.server, model.price = "openai-priority", (2.5, 15, 0.25, 2.5)
    assert site.run(site.job(diary(2))).usage.cost == pytest.approx(model.bill)


@pytest.mark.parametrize(
    ("address", "name", "is_known"),
    [
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "gemini-2.5-flash", True),
        ("https://api.mistral.ai/v1", "mistral-large-latest", True),
        ("https://api.deepseek.com", "deepseek-v4-pro", True),
        ("https://api.groq.com/openai/v1", "llama-3.3-70b-versatile", True),
        ("https://openrouter.ai/api/v1", "openai/gpt-4o-mini", True),
        ("https://api.groq.com/openai/v1", "gpt-4o", False),
        ("http://127.0.0.1:1/v1", "gemini-2.5-flash", True),
        ("http://127.0.0.1:1/v1", "mistral-small:24b", False),
    ],
)
def test_prices_come_from_the_catalogue_by_address(monkeypatch, address, name, is_known):
    """The catalogue is a file. Nothing is sent."""
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    price = price_of(ModelName("openai", name), Settings())
    assert bool(price and price(Tokens(1000, 1000)) > 0) == is_known


def test_windows_come_from_the_catalogue_by_address(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.deepseek.com")
    assert catalogued_window(ModelName("openai", "deepseek-v4-pro")) == 1_000_000


@pytest.mark.parametrize(("given", "cost"), [((2, 10), 2.5), ((2, 10, 0.2, 4), 4)])
def test_the_users_price_of_cache_writes(given, cost):
    settings = Settings(model="anthropic:any", price=given)
    assert price_of(ModelName("anthropic", "any"), settings)(Tokens(10**6, 0, cache_write=10**6)) == cost
