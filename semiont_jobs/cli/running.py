"""What the commands that do work share: their options, submitting, and the progress display."""

import functools
import getpass
import os
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Self
from urllib.parse import quote

import click

from semiont_jobs.celery import task_name
from semiont_jobs.cli.output import complain, print_json
from semiont_jobs.cli.watching import Outcome, watch
from semiont_jobs.inference.models import api_key, check_ability, check_embedder
from semiont_jobs.inference.prices import check_cap
from semiont_jobs.inference.usage import NOTHING, dollars
from semiont_jobs.jobs.caps import SharedCap
from semiont_jobs.jobs.submission import derived_id, read_submission
from semiont_jobs.jobs.types import params_class, warnings_of
from semiont_jobs.tasks import app
from semiont_jobs.wire import JsonObject
from semiont_jobs.worker.estimate import Estimate, Estimator
from semiont_jobs.worker.runtime import runtime_of
from semiont_jobs.worker.task import JobTask

LONG = 20
"""Jobs, after which what was said at the start has scrolled away."""


@dataclass(frozen=True)
class Runner:
    model: str | None
    max_retries: int | None
    max_cost: float | None
    estimate: bool
    fresh: bool
    detach: bool
    command: str
    """What the reruns of a command have in common, and so share a cap by."""

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        own = {field.name: options.pop(field.name) for field in fields(cls)[:-1]}
        context = click.get_current_context()
        said = {
            name: str(value)
            for name, value in context.params.items()
            if name not in {*own, "as_json", "html", "output"} - {"model"}
        }
        if "paths" in said:
            said["paths"] = str(sorted(map(os.path.realpath, context.params["paths"])))
        command = [context.info_name, _user_id(), said, uuid.uuid4().hex if own["fresh"] else None]
        return cls(**own, command=derived_id(command).replace("job", "cap"))

    @property
    def runs_here(self) -> bool:
        return app.settings.broker_url is None and not self.detach

    def prepare(self, job_type: str, params: JsonObject) -> JsonObject:
        """The params with their model, checked before anything is stored or queued."""
        model = app.settings.model_for(job_type, self.model)
        params = {**params, "model": str(model)}
        checked = read_submission({"params": {"resourceId": "unknown", **params}}, job_type).params
        if (wanted := params_class(job_type).model_validate(checked)).embeds:
            check_embedder(model)
        else:
            check_ability(model, wanted.entity_types_needed())
        if model.is_local and any(isinstance(one, dict) for one in checked.get("entityTypes", ())):
            complain(f"{model} goes by the names of the types, and cannot read their definitions", "warning")
        if self.runs_here and not self.estimate:
            api_key(model)
            if self.max_cost is not None:
                check_cap(model, app.settings.price)
        return params

    def job(self, job_type: str, params: JsonObject, *, fresh: bool = False) -> JsonObject:
        metadata = {
            "type": job_type,
            "userId": _user_id(),
            "maxRetries": self.max_retries,
            "maxCost": self.max_cost,
            "sharedCap": None if self.max_cost is None else self.command,
            "fresh": self.fresh or fresh,
        }
        return {"metadata": metadata, "params": params}

    def _print_estimate(self, jobs: Iterable[JsonObject], as_json: bool) -> None:
        estimator = Estimator(runtime_of(app))
        total = sum((_task(job).estimate(estimator, job) for job in jobs), Estimate())
        if as_json:
            return print_json(
                {**total.likely.wire(), "cost": total.likely.cost, "worstCost": total.most.cost}
            )
        worst = f" ({dollars(total.most.cost)} if every answer ran to its limit)" if total.most.cost else ""
        return click.echo(f"Estimate: {total.likely}{worst}")

    def run(self, requests: Iterable[tuple[JsonObject, str]], as_json: bool) -> list[Outcome] | None:
        """Take jobs, each with its document's name, to their ends. None if the options say not to wait."""
        if self.estimate:
            self._print_estimate((job for job, _ in requests), as_json)
            return None
        if self.max_cost is not None:
            requests = [*requests]
            earlier = (
                app.records.get(read_submission(job).job_id)
                for job, _ in requests
                if not job["metadata"]["fresh"]
            )
            SharedCap(app.records, self.command, self.max_cost).count_in(
                sum(job.usage.cost or 0 for job in earlier if job)
            )
        names = {self._submit(job): name for job, name in requests}
        if self.detach:
            click.echo("".join(f"{job_id}\n" for job_id in names), nl=False)
            return None
        return watch(app, names, run_here=self.runs_here)

    def summarise(self, ended: Sequence[Outcome], refused: Sequence[str] = ()) -> None:
        """Last of all, so that it is not lost above a long output."""
        is_long, capped = len(ended) > LONG, [job for job in ended if job.is_capped]
        for job in ended:
            if not (job.is_capped and len(capped) > 1):
                report(job)
        for problem in refused if is_long else ():
            complain(problem)
        if len(capped) > 1:
            complain(
                f"{len(capped):,} jobs stopped at the cost cap of {dollars(self.max_cost)}, from "
                f"{capped[0].name} on. A higher --max-cost resumes them"
            )
        if len(ended) + len(refused) > 1:
            counts = Counter(job.status for job in ended) + Counter(refused=len(refused))
            click.echo(
                f"Jobs: {', '.join(f'{count:,} {status}' for status, count in counts.items())}", err=True
            )
        if (usage := sum((job.usage for job in ended), NOTHING)).cost:
            click.echo(f"Used so far: {usage}", err=True)

    def _submit(self, job: JsonObject) -> str:
        if self.runs_here:
            return app.job_queue.create(job).id
        return str(_task(job).delay(job).id)


_complain_once = functools.cache(complain)
"""A document that is declined is so by each of its jobs."""


def report(job: Outcome) -> bool:
    """Say what is wrong with an ended job, and return whether it has a result to show."""
    if job.problem:
        _complain_once(job.problem)
    for warning in warnings_of(job.result):
        complain(f"{job.name}: {warning}", "warning")
    return not job.problem


def _task(job: JsonObject) -> JobTask:
    task: JobTask = app.tasks[task_name(job["metadata"]["type"])]
    return task


def _user_id() -> str | None:
    with suppress(KeyError, OSError):
        return f"did:semiont:users:{quote(getpass.getuser(), safe='')}"
    return None
