"""What the commands that run jobs share: reading their options, waiting, and the closing summary."""

import getpass
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import click

from semiont_jobs.cli.options import READING
from semiont_jobs.cli.output import complain, complain_once, print_json
from semiont_jobs.cli.progress import Submitted
from semiont_jobs.errors import InputError
from semiont_jobs.jobs.fresh_runs import FreshRun
from semiont_jobs.jobs.submission import derived_id
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.knowledge.annotations import user_id_of
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import check_cap
from semiont_jobs.money.usage import NOTHING, dollars
from semiont_jobs.tasks import app
from semiont_jobs.wire import JsonObject
from semiont_jobs.workflows.outcomes import Outcome
from semiont_jobs.workflows.submit import JobOptions, current_outcome, estimate_all

FEW = 5
"""With more jobs than this, their ids are left to `jobs list`."""


@dataclass(frozen=True)
class Runner(JobOptions):
    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        own = {field.name: options.pop(field.name) for field in fields(cls)[:-4]}
        context = click.get_current_context()
        said = {
            name: str(value)
            for name, value in context.params.items()
            if name not in {*own, *READING, "as_json", "html", "output", "economy", "keep_calls"} - {"model"}
            and not (name == "source_language" and context.info_name == "ingest")
            and not (name in ("examples", "fields") and value is None)
        }
        if "paths" in said:
            said["paths"] = str(sorted(map(os.path.realpath, context.params["paths"])))
        command, project = [context.info_name, _user_id(), said], context.params["project"] or "default"
        waiter = None if own["detach"] else derived_id(command)
        run = FreshRun.of(app.records, waiter) if own["fresh"] else None
        cap_name = derived_id([*command, run and run.id]).replace("job", "cap")
        return cls(**own, user_id=_user_id(), project=project, cap_name=cap_name, fresh_run=run)

    def prepare(self, job_type: str, params: JsonObject) -> JsonObject:
        params = super().prepare(job_type, params)
        model, types = ModelName.parse(params["model"]), params.get("entityTypes", ())
        defined = [
            one
            for one in types
            if isinstance(one, dict)
            and (one.get("description") or one.get("examples"))
            and not {"pattern", "terms"} & one.keys()
        ]
        if model.finds_spans and defined:
            complain(f"{model} goes by the names of the types, and cannot read their definitions", "warning")
        if model.finds_spans and params.get("economy"):
            complain(f"--economy changes nothing with {model}, which makes no calls", "warning")
        if self.estimate and self.max_cost is not None and not model.finds_spans:
            try:
                check_cap(model, app.settings)
            except InputError as error:
                complain_once(str(error), "warning")
        return params

    def run(
        self, requests: Iterable[tuple[JsonObject, str]], as_json: bool, *, skips_current: bool = False
    ) -> list[Outcome] | None:
        """Take jobs, each with its document's name, to their ends. None if the options say not to wait."""
        if self.estimate:
            total = estimate_all((job for job, _ in requests), self.preview)
            cap = self.max_cost if self.batch else None
            print_json(total.wire(cap)) if as_json else click.echo(total.described(cap))
            return None
        submitted = Submitted(app, run_here=self.runs_here)
        if self.fresh_run:
            self.fresh_run.begin(app.records)
        for job, name in self.counted_in(requests):
            if skips_current and not self.detach and (outcome := current_outcome(job, name)):
                submitted.take(outcome)
            else:
                submitted.names[submitted.with_room(partial(self.submit, job))] = name
        if self.detach:
            click.echo("".join(f"{job_id}\n" for job_id in submitted.names), nl=False)
            return None
        ended = submitted.finish()
        if self.fresh_run and not any(job.is_capped for job in ended):
            self.fresh_run.end(app.records)
        return ended

    def summarise(self, ended: Sequence[Outcome]) -> None:
        """Print the problems, warnings and totals. They go last, so that a long output does not hide them."""
        capped = [job for job in ended if job.is_capped]
        for job in ended:
            if not (job.is_capped and len(capped) > 1):
                report(job)
        if len(capped) > 1:
            complain(
                f"{len(capped):,} jobs stopped at the cost cap of {dollars(self.max_cost)}, from "
                f"{capped[0].name} on. A higher --max-cost resumes them"
            )
        if len(ended) > 1:
            counts = Counter(job.status for job in ended)
            click.echo(
                f"Jobs: {', '.join(f'{count:,} {status}' for status, count in counts.items())}", err=True
            )
        checked = sum(job.result.get("checkedPieces", 0) for job in ended)
        if pieces := checked + sum(
            job.result.get("uncheckedPieces", 0) + job.result.get("unverifiedPieces", 0)
            for job in ended
            if "checkedPieces" in job.result
        ):
            click.echo(f"Pieces checked for missing mentions: {checked:,} of {pieces:,}", err=True)
        if (usage := sum((job.usage for job in ended), NOTHING)).cost:
            click.echo(f"Used so far: {usage}", err=True)


def report(job: Outcome) -> bool:
    """Say what is wrong with an ended job, and return whether it has a result to show."""
    if job.problem:
        complain_once(job.problem, "error" if job.has_failed else "warning")
    for warning in () if job.problem else warnings_of(job.result):
        complain_once(f"{job.name}: {warning.message}", "warning")
    return not job.problem


def point_to_calls(ended: Sequence[Outcome]) -> None:
    for job_id in [job.id for job in ended] if len(ended) <= FEW else ["ID"]:
        complain(f"see the calls with `semiont-jobs jobs calls {job_id}`", "note")


def _user_id() -> str | None:
    with suppress(KeyError, OSError):
        return user_id_of(getpass.getuser())
    return None
