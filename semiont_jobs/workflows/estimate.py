"""What jobs would use: the requests of their plans, priced. No model is called."""

import asyncio
import functools
import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.detection.budget import ANSWER_SHARE
from semiont_jobs.errors import DeclinedError, JobError, SkippedError
from semiont_jobs.inference.bounded import overridden
from semiont_jobs.inference.client import Profile, Request, most_tokens, with_room
from semiont_jobs.inference.families import family_of
from semiont_jobs.inference.registry import open_client
from semiont_jobs.inference.thinking import OFF, with_thinking
from semiont_jobs.jobs.states import CompleteJob, EndedJob
from semiont_jobs.jobs.stored_lists import store_lists, with_long_lists
from semiont_jobs.jobs.submission import Submission
from semiont_jobs.jobs.types.annotation import AnnotationParams, PassageParams, ReferenceParams
from semiont_jobs.jobs.types.common import Params, params_class
from semiont_jobs.jobs.types.generation import GenerationParams
from semiont_jobs.jobs.types.ingest import ParseParams
from semiont_jobs.jobs.types.tags import TagParams
from semiont_jobs.knowledge.port import Memory, text_to_work_on
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import Price, price_of
from semiont_jobs.money.tokens import BATCH_TIER, Tokens, estimate_tokens
from semiont_jobs.money.usage import NOTHING, Usage
from semiont_jobs.money.worst_case import FACTOR
from semiont_jobs.processors.generation_prompt import gathered_source, plan_generation
from semiont_jobs.processors.ingest import chunks_of, embedding_request, in_batches
from semiont_jobs.processors.passages import passage_marking
from semiont_jobs.processors.planning import Marking, Plan
from semiont_jobs.processors.references import reference_marking
from semiont_jobs.processors.tags import tag_marking
from semiont_jobs.settings import LEAST, Settings
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import Runtime

ASSUMED_PROFILE = Profile(128_000, 16_384, 8)
"""For a model whose server cannot be asked, perhaps because there is no key yet."""

PROFILE_SECONDS = 10


@dataclass(frozen=True)
class Estimate:
    likely: Usage = NOTHING
    most: Usage = NOTHING
    """The worst case, which the jobs stop short of. Calls that a fault cuts off are not in it."""

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.likely + other.likely, self.most + other.most)

    def rounds(self, cap: float) -> tuple[int, bool]:
        """About how many batches in a row the cap would force, and whether they would finish the work.

        A batch reserves its calls' ceilings, and gives back what they did not use.
        """
        if not (self.likely.calls and self.likely.cost and self.most.cost):
            return int(self.likely.calls > 0), True
        left = self.likely.calls
        ceiling, likely, rounds = self.most.cost / FACTOR / left, self.likely.cost / left, 0
        while left and (calls := min(left, int(cap / ceiling + 1e-9))):
            left, cap, rounds = left - calls, cap - calls * likely, rounds + 1
        return rounds, not left

    def wire(self) -> JsonObject:
        return {**self.likely.wire(), "cost": self.likely.cost, "worstCost": self.most.cost}


class Estimator:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._profiles: dict[tuple[ModelName, str], Profile] = {}
        self._uses: Counter[tuple[ModelName, str]] = Counter()

    def estimate(self, submission: Submission) -> Estimate:
        """Estimate one job: only what is left of it, if it is already on record."""
        runtime, settings, is_fresh = self._runtime, self._runtime.settings, submission.metadata.fresh
        store_lists(runtime.records.store, submission.lists)
        job = None if is_fresh else runtime.records.get(submission.job_id)
        params = params_class(submission.job_type).model_validate(
            with_long_lists(submission.params, runtime.records.store)
        )
        model = settings.model_for(submission.job_type, params.model)
        if (
            isinstance(job, CompleteJob)
            or (model.finds_spans and not params.embeds)
            or not params.needs_model(finds_spans=False)
        ):
            return Estimate()
        setup = _Setup(
            settings,
            model,
            params.reasoning or settings.reasoning,
            runtime.memory if settings.answer_cache_mb else None,
            is_fresh,
        )
        price, profile = price_of(model, settings.price), self._profile(model, params.embeds, setup.reasoning)
        if price and params.batch:
            price = functools.partial(_in_a_batch, price)
        try:
            requests = self._requests(params, job.checkpoint if job else Checkpoint(), setup, profile)
            calls = (
                _estimate_call(one, profile, price, self._is_cached(model, one, profile))
                if is_likely
                else Estimate(most=_estimate_call(one, profile, price, False).most)
                for one, is_likely in requests
            )
            total = sum(calls, Estimate())
        except (DeclinedError, SkippedError):
            return Estimate()
        # An interrupted job goes on under the worst case that it began with.
        begun = None if job is None or isinstance(job, EndedJob) else job.checkpoint.worst_case
        if begun and begun.model == str(model) and total.most.cost:
            return Estimate(total.likely, total.most.model_copy(update={"cost": begun.left}))
        return total

    def _is_cached(self, model: ModelName, request: Request, profile: Profile) -> bool:
        """Whether a prompt cache would have its instructions. Calls that start together all miss it."""
        self._uses[model, request.instructions] += 1
        return self._uses[model, request.instructions] > profile.max_concurrency

    def _requests(
        self, params: Params, checkpoint: Checkpoint, setup: "_Setup", profile: Profile
    ) -> Iterator[tuple[Request, bool]]:
        """Each with whether it is likely, or belongs only to the worst case."""

        def text() -> str:
            return text_to_work_on(self._runtime.bounded, params.resource_id).text

        if isinstance(params, GenerationParams):
            if not checkpoint.draft:
                source = gathered_source(params)
                source = text() if source is None else source
                yield plan_generation(params, source, setup.model_name, profile)[0], True
        elif isinstance(params, ParseParams):
            whole = text()
            for batch in in_batches([*chunks_of(whole, (), profile)]):
                yield embedding_request(whole, batch), True
        elif isinstance(params, AnnotationParams):
            plan = Plan(params.resource_id, whole := text(), _marking(params, checkpoint), setup)
            checkpoint = functools.reduce(Checkpoint.finish, checkpoint.saved, checkpoint.begin(whole, ()))
            checkpoint = functools.reduce(Checkpoint.finish, plan.recall(checkpoint), checkpoint)
            _, calls = plan.calls(plan.with_usable_open(checkpoint), profile)
            yield from plan.requests(calls, profile, plan.sample(checkpoint, calls, profile))

    def _profile(self, name: ModelName, embeds: bool, reasoning: str) -> Profile:
        async def read() -> Profile:
            client = open_client(name, embeds=embeds, reasoning=reasoning, store=self._runtime.records.store)
            try:
                return await asyncio.wait_for(client.profile(), PROFILE_SECONDS)
            finally:
                await client.close()

        if (name, reasoning) not in self._profiles:
            try:
                self._profiles[name, reasoning] = asyncio.run(read())
            except (JobError, TimeoutError):
                self._profiles[name, reasoning] = ASSUMED_PROFILE if embeds else _assumed(name, reasoning)
        return overridden(self._profiles[name, reasoning], self._runtime.settings)


@dataclass
class _Setup:
    settings: Settings
    model_name: ModelName
    reasoning: str
    memory: Memory | None
    is_fresh: bool


def _in_a_batch(price: Price, tokens: Tokens) -> float:
    return price(replace(tokens, tier=BATCH_TIER))


def _assumed(model: ModelName, reasoning: str) -> Profile:
    family = family_of(model.underlying)
    least = "low" if f"reasoning:{OFF}" in family.refused else OFF
    profile = replace(
        family.applied(ASSUMED_PROFILE), reasoning_level=least if reasoning == LEAST else reasoning
    )
    return with_thinking(profile, reasoning) if family.thinks else profile


def _marking(params: AnnotationParams, begun: Checkpoint) -> Marking:
    if isinstance(params, ReferenceParams):
        return reference_marking(params, begun)
    return (
        tag_marking(params) if isinstance(params, TagParams) else passage_marking(cast(PassageParams, params))
    )


def _estimate_call(request: Request, profile: Profile, price: Price | None, is_cached: bool) -> Estimate:
    shapes = (request.schema or {}).get("properties", {})
    empty = json.dumps({key: 0 if shape.get("type") == "integer" else [] for key, shape in shapes.items()})
    quoted = ANSWER_SHARE * estimate_tokens(request.text) if "[]" in empty else 0
    written = profile.token_ratio * (estimate_tokens(empty) + quoted) if shapes else request.max_output_tokens
    most = most_tokens(with_room(request, profile))
    asked = int(profile.token_ratio * estimate_tokens(request.prompt))
    shared = asked - int(profile.token_ratio * estimate_tokens(request.text))
    minimum = profile.cache_minimum_tokens or math.inf
    read = shared if is_cached and shared >= minimum else 0
    cacheable = asked if profile.caches_text else shared if request.schema else 0
    likely = Tokens(
        asked,
        min(int(written) + profile.usual_thinking_tokens, most.output),
        cache_read=read,
        cache_write=cacheable - read if cacheable >= minimum else 0,
        reasoning=profile.usual_thinking_tokens,
    )
    expected, worst = (Usage.of(tokens, price(tokens) if price else None) for tokens in (likely, most))
    return Estimate(expected, sum([worst] * FACTOR, NOTHING))
