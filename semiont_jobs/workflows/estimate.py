"""What jobs would use: the requests of their plans, priced. No model is called, and nothing is written."""

import asyncio
import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import semiont_jobs.tasks  # noqa: F401 (its processors register their markings)
from semiont_jobs.checkpoint import Checkpoint
from semiont_jobs.coordination.store import InProcess
from semiont_jobs.documents.preview import Preview
from semiont_jobs.errors import DeclinedError, InputError, JobError, SkippedError
from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.inference.families import family_of
from semiont_jobs.inference.keys import with_key
from semiont_jobs.inference.registry import open_client
from semiont_jobs.inference.thinking import OFF, with_thinking
from semiont_jobs.jobs.recording import id_of
from semiont_jobs.jobs.states import CompleteJob, EndedJob, identity_of
from semiont_jobs.jobs.stored_lists import store_lists, with_long_lists
from semiont_jobs.jobs.stores.answers import Payer
from semiont_jobs.jobs.submission import Submission, derived_id
from semiont_jobs.jobs.types.common import Params, params_class
from semiont_jobs.jobs.types.generation import GenerationParams
from semiont_jobs.jobs.types.ingest import ParseParams
from semiont_jobs.knowledge.port import Memory, text_to_work_on
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.estimate import Estimate as Estimate
from semiont_jobs.money.estimate import Planned
from semiont_jobs.money.forecast import Forecast
from semiont_jobs.money.prices import price_of
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.processors.generation_prompt import gathered_source, plan_generation
from semiont_jobs.processors.planning import Plan, marking_of
from semiont_jobs.search.indexing import chunks_of, embedding_requests
from semiont_jobs.settings import LEAST, Settings
from semiont_jobs.threads import run_blocking
from semiont_jobs.worker.matching import Foresight, current_end
from semiont_jobs.worker.runtime import Runtime

ASSUMED_PROFILE = Profile(128_000, 16_384, 8)
"""The profile of a model whose server cannot be asked, perhaps because there is no key yet."""
PROFILE_SECONDS = 10


class Estimator:
    def __init__(self, runtime: Runtime, preview: Preview | None = None) -> None:
        """`preview` has the documents that the jobs name, and that have not been added."""
        self._runtime = runtime
        self._preview = preview or (runtime.library.preview() if runtime.library else None)
        self._store = InProcess(over=runtime.records.store)
        self._profiles: dict[tuple[ModelName, str], Profile] = {}
        self._uses: Counter[tuple[ModelName, str]] = Counter()
        self._asked: set[str] = set()

    def estimate(self, submission: Submission) -> Estimate:
        """Estimate one job: only what is left of it, if it is already on record."""
        runtime, settings, is_fresh = self._runtime, self._runtime.settings, submission.metadata.fresh
        store_lists(self._store, submission.lists)
        job = None if submission.is_always_new else runtime.records.get(id_of(runtime.records, submission))
        params = params_class(submission.job_type).model_validate(
            with_long_lists(submission.params, self._store)
        )
        model = settings.model_for(submission.job_type, params.model)
        makes_calls = (params.embeds or not model.finds_spans) and params.needs_model(finds_spans=False)
        if job and job.used_model not in (None, str(model)) and not submission.metadata.id:
            job = runtime.records.get(derived_id([job.id, str(model)]))
        if isinstance(job, CompleteJob) or not makes_calls or self._has_result(submission, model):
            return Estimate()
        memory = (self._preview or runtime.memory) if settings.answer_cache_mb else None
        payer = Payer.of(submission.metadata)
        setup = _Setup(settings, model, params.reasoning or settings.reasoning, memory, payer, is_fresh)
        price = price_of(model, settings)
        profile = self._profile(model, submission.metadata.share, params.embeds, setup.reasoning)
        checkpoint = job.checkpoint if job else Checkpoint()
        calls = (
            Planned(self._forecast(model, request, profile, is_likely), is_likely, request.about[0])
            for request, is_likely in self._requests(submission, params, checkpoint, setup, profile)
        )
        try:
            total = Estimate.of_job(calls, price, in_batches=params.batch)
        except (DeclinedError, SkippedError):
            return Estimate()
        begun = None if isinstance(job, EndedJob) else checkpoint.worst_case
        return total.bounded_by(begun.left) if begun and begun.model == str(model) else total

    def _has_result(self, submission: Submission, model: ModelName) -> bool:
        """Whether the library has the job's result, which outlasts its record."""
        library = self._runtime.library
        if not (library and self._preview and self._preview.has_library):
            return False
        job_id = id_of(self._runtime.records, submission, Foresight(self._runtime))
        end = {} if submission.metadata.fresh else library.results.end_of(job_id) or {}
        is_same = end.get("identity") == identity_of(submission.job_type, submission.params)
        is_same &= end.get("model") in (None, str(model)) and not end.get("result", {}).get("declined")
        is_kept = is_same and not params_class(submission.job_type).embeds
        return is_kept or bool(current_end(self._runtime, submission))

    def _forecast(self, model: ModelName, request: Request, profile: Profile, is_likely: bool) -> Forecast:
        forecast = request.forecast(profile, profile.thinking_tokens)
        asked = forecast.usual.input
        shared = asked - int(profile.token_ratio * estimate_tokens(request.text))
        # Calls that start together all miss the prompt cache.
        self._uses[model, request.instructions] += is_likely
        served = shared if self._uses[model, request.instructions] > profile.max_concurrency else 0
        cacheable = asked if profile.caches_text else shared if request.schema else 0
        return forecast.with_prompt_cache(served, cacheable, profile.cache_minimum_tokens)

    def _requests(
        self,
        submission: Submission,
        params: Params,
        checkpoint: Checkpoint,
        setup: "_Setup",
        profile: Profile,
    ) -> Iterator[tuple[Request, bool]]:
        """The job's requests, each with whether it is likely, or belongs only to the worst case."""
        text = functools.partial(self._text, params.resource_id)
        if isinstance(params, GenerationParams):
            if not checkpoint.draft:
                source = gathered_source(params)
                source = text() if source is None else source
                yield plan_generation(params, source, setup.model_name, profile)[0], True
        elif isinstance(params, ParseParams):
            whole = text()
            for request in embedding_requests(whole, [*chunks_of(whole, (), profile)]):
                yield request, True
        elif params.resource_id and (marking := marking_of(params, checkpoint)):
            plan = Plan(params.resource_id, whole := text(), marking, setup, checkpoint)
            # In the library, a tenant's copies of one text are paid for once.
            asked = derived_id(
                [submission.job_type, setup.payer.tenant, submission.params | {"resourceId": whole}]
            )
            if setup.memory and self._preview and asked in self._asked:
                return
            self._asked.add(asked)
            checkpoint = functools.reduce(Checkpoint.finish, checkpoint.saved, checkpoint.begin(whole, ()))
            checkpoint = functools.reduce(Checkpoint.finish, plan.recall(checkpoint), checkpoint)
            _, calls = plan.calls(plan.with_usable_open(checkpoint), profile)
            yield from plan.requests(calls, profile, plan.sample(checkpoint, calls, profile))
        else:
            raise not_estimable(submission.job_type)

    def _text(self, resource_id: str | None) -> str:
        if not (self._preview and resource_id):
            return text_to_work_on(self._runtime.bounded, resource_id).text
        if not (text := self._preview.text(resource_id)).strip():
            raise DeclinedError("empty", "the document is empty")
        return text

    def _profile(self, name: ModelName, tenant: str, embeds: bool, reasoning: str) -> Profile:
        async def read() -> Profile:
            own = with_key(name, tenant, self._runtime.settings)
            client = open_client(own, embeds=embeds, reasoning=reasoning, store=self._store)
            try:
                return await asyncio.wait_for(client.profile(), PROFILE_SECONDS)
            finally:
                await client.close()

        if (name, reasoning) not in self._profiles:
            try:
                self._profiles[name, reasoning] = run_blocking(read())
            except (JobError, TimeoutError):
                self._profiles[name, reasoning] = ASSUMED_PROFILE if embeds else _assumed(name, reasoning)
        return self._profiles[name, reasoning].overridden(self._runtime.settings)


def not_estimable(job_type: str) -> InputError:
    return InputError(
        f"a job of the type {job_type[:60]!r} cannot be estimated: no marking is registered for it here"
    )


@dataclass
class _Setup:
    settings: Settings
    model_name: ModelName
    reasoning: str
    memory: Memory | None
    payer: Payer
    is_fresh: bool


def _assumed(model: ModelName, reasoning: str) -> Profile:
    family = family_of(model.underlying)
    least = "low" if f"reasoning:{OFF}" in family.refused else OFF
    profile = replace(
        family.applied(ASSUMED_PROFILE), reasoning_level=least if reasoning == LEAST else reasoning
    )
    return with_thinking(profile, reasoning) if family.thinks else profile
