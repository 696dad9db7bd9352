"""What a job would use: its own processor, run against a model that is never called."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass

from semiont_jobs.formats.document import Document
from semiont_jobs.inference.client import Profile, Reply, Request, Tokens
from semiont_jobs.inference.limiter import Limiter
from semiont_jobs.inference.meter import Meter
from semiont_jobs.inference.model import Model
from semiont_jobs.inference.models import ModelName, open_client
from semiont_jobs.inference.prices import price_of
from semiont_jobs.inference.tokens import estimate_tokens
from semiont_jobs.inference.usage import NOTHING, Usage
from semiont_jobs.jobs.checkpoint import Checkpoint, Range
from semiont_jobs.jobs.failures import DeclinedError, JobError, SkippedError
from semiont_jobs.jobs.shared import InProcess
from semiont_jobs.jobs.states import CompleteJob, Progress
from semiont_jobs.jobs.submission import Submission
from semiont_jobs.jobs.types import params_class
from semiont_jobs.knowledge.port import KeptAnswer, NewResource, text_to_work_on
from semiont_jobs.processors.work import Processor
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.runtime import Runtime

ANSWER_SHARE = 0.1
"""An answer's tokens over its piece's. On the gold sets, perfect answers take 7 to 15%."""
ASSUMED_PROFILE = Profile(128_000, 16_384, 8)
"""For a model whose server cannot be asked, perhaps because there is no key yet."""
PROFILE_SECONDS = 10


@dataclass(frozen=True)
class Estimate:
    likely: Usage = NOTHING
    most: Usage = NOTHING
    """If every answer ran to its limit, and no call had to be made again."""

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.likely + other.likely, self.most + other.most)


class Estimator:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._profiles: dict[ModelName, Profile] = {}

    def estimate(self, submission: Submission, processor: Processor) -> Estimate:
        """Of what is left, if the job is already on record."""
        job = None if submission.metadata.fresh else self.runtime.app.records.get(submission.job_id)
        if isinstance(job, CompleteJob):
            return Estimate()
        rehearsal = _Rehearsal(self, submission, job.checkpoint if job else Checkpoint())
        try:
            asyncio.run(rehearsal.run(processor))
        except (DeclinedError, SkippedError):
            return Estimate()
        return rehearsal.estimate

    async def profile(self, name: ModelName, embeds: bool) -> Profile:
        if name not in self._profiles:
            try:
                client = open_client(name, embeds=embeds)
                try:
                    self._profiles[name] = await asyncio.wait_for(client.profile(), PROFILE_SECONDS)
                finally:
                    await client.close()
            except (JobError, TimeoutError):
                self._profiles[name] = ASSUMED_PROFILE
        return self._profiles[name]


class _Rehearsal:
    """The work, its knowledge base and the model's client. It keeps nothing."""

    job_id = "estimate"
    binds_source_annotations = True
    creator: JsonObject | None = None

    def __init__(self, estimator: Estimator, submission: Submission, checkpoint: Checkpoint) -> None:
        unlimited = {"requests_per_minute": None, "tokens_per_minute": None}
        self.settings = estimator.runtime.app.settings.model_copy(update=unlimited)
        self.checkpoint, self.progress, self.estimate = checkpoint, Progress(), Estimate()
        self._estimator = estimator
        self.is_fresh = submission.metadata.fresh
        self._memory = estimator.runtime.memory
        self.memory = self if self._memory and self.settings.answer_cache_mb else None
        self._params = params_class(submission.job_type).model_validate(submission.params)
        self.model_name = self.settings.model_for(submission.job_type, self._params.model)

    async def run(self, processor: Processor) -> None:
        await processor(self._params, self)

    async def document(self) -> Document:
        document = text_to_work_on(self._estimator.runtime.knowledge_base, self._params.resource_id)
        self.checkpoint = self.checkpoint.begin(document.text, ())
        return document

    def knowledge_base(self, port: object) -> "_Rehearsal":
        return self

    @property
    def index(self) -> "_Rehearsal":
        return self

    def begin(self, *_: object) -> list[Range]:
        return []

    def publish(self, *_: object) -> int:
        return 0

    add = publish

    def result_of(self, job_id: str, identity: str) -> None: ...

    def recall(
        self, resource_id: str, questions: Sequence[str], pieces: Sequence[str] | None
    ) -> list[KeptAnswer]:
        return self._memory.recall(resource_id, questions, pieces) if self._memory else []

    def keep(self, resource_id: str, answers: Sequence[KeptAnswer], limit_bytes: float) -> None: ...

    def create_resource(self, new: NewResource) -> str:
        return self.job_id

    async def model(self) -> Model:
        meter, limiter = Meter(NOTHING, None, self.save), Limiter(self.model_name, InProcess(), self.settings)
        model = Model(self.model_name, self, self.settings, None, meter, limiter)
        await model.open()
        return model

    async def save(self) -> None: ...

    async def commit(self, resource_id: str, annotations: Sequence[JsonObject]) -> None: ...

    async def close(self) -> None: ...

    async def profile(self) -> Profile:
        return await self._estimator.profile(self.model_name, self._params.embeds)

    async def complete(self, request: Request) -> Reply:
        shapes = (request.schema or {}).get("properties", {})
        answer = json.dumps(
            {key: 0 if shape.get("type") == "integer" else [] for key, shape in shapes.items()}
        )
        quoted = ANSWER_SHARE * estimate_tokens(request.text) if "[]" in answer else 0
        likely = estimate_tokens(answer) + int(quoted) if shapes else request.max_output_tokens
        asked, price = estimate_tokens(request.prompt), price_of(self.model_name, self.settings.price)
        bounds = (
            Tokens(asked, min(likely, request.max_output_tokens)),
            Tokens(asked, request.max_output_tokens),
        )
        self.estimate += Estimate(*(Usage.of(tokens, price(tokens) if price else None) for tokens in bounds))
        return Reply(answer, "end", vectors=[[0.0]] * len(request.texts))
