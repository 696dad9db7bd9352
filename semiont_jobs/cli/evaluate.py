"""`eval`."""

from pathlib import Path
from typing import Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, print_json, print_table

JOB_TYPE = "reference-annotation"


@click.command("eval")
@click.argument("gold", type=Path, metavar="GOLD.jsonl")
@options.entities
@click.option(
    "--show", type=click.IntRange(0), default=20, show_default=True, help="Missed and wrong mentions to list."
)
@options.as_json
@click.option("--project", default="eval", show_default=True, help="The library project that gets the texts.")
@options.work_options
def evaluate(gold: Path, show: int, as_json: bool, project: str, **given: Any) -> int:
    """Score a model on your own labels. Without --entities, the types are those in the file."""
    from semiont_jobs.cli.annotate_params import params_by_job_type
    from semiont_jobs.cli.running import Runner
    from semiont_jobs.formats.labelled import read_gold
    from semiont_jobs.inference.usage import NOTHING
    from semiont_jobs.jobs.types.annotation import ReferenceParams
    from semiont_jobs.knowledge.scoring import Score
    from semiont_jobs.workflows.documents import open_library

    runner, library = Runner.taken_from(given), open_library()
    documents = [one for one in read_gold(gold) if one.text.strip()]
    named = given.pop("entities")
    params = params_by_job_type(entities=named or "", **given)[JOB_TYPE]
    if named is None:
        params["entityTypes"] = [
            *{mention.type.casefold(): mention.type for one in documents for mention in one.entities}.values()
        ]
    params = runner.prepare(JOB_TYPE, params)
    by_resource = {
        library.add(one.text, name=f"{gold.name} {number}", project=project): one
        for number, one in enumerate(documents, 1)
    }
    ended = runner.run(
        ((runner.job(JOB_TYPE, params | {"resourceId": key}), one.id) for key, one in by_resource.items()),
        as_json,
    )
    if ended is None:
        return 0
    score = Score(ReferenceParams(resource_id="any", entity_types=params["entityTypes"]).units)
    for job in (scored := [job for job in ended if not job.problem]):
        score.add(by_resource[job.resource_id], library.marks(job.resource_id, job=job.id))
    report = {"model": params["model"], "documents": len(scored)}
    report |= score.report(sum((job.usage for job in scored), NOTHING), sum(job.seconds for job in scored))
    print_json(report) if as_json else _print(report, show)
    runner.summarise(ended)
    if len(scored) < len(ended):
        complain(f"only {len(scored):,} of the {len(ended):,} documents are scored", "warning")
    return int(len(scored) < len(ended))


def _print(report: dict[str, Any], show: int) -> None:
    from semiont_jobs.inference.usage import dollars

    def cells(row: dict[str, Any]) -> list[object]:
        shares = ("-" if row[name] is None else f"{row[name]:.1%}" for name in ("precision", "recall", "f1"))
        return [row["labelled"], row["found"], *shares, dollars(row["cost"]), f"{row['seconds']:.1f} s"]

    click.echo(f"{report['model']} on {report['documents']:,} documents")
    rows = [[name, *cells(row)] for name, row in [*report["types"].items(), ("All", report["overall"])]]
    print_table(["Type", "Labelled", "Found", "Precision", "Recall", "F1", "Cost", "Time"], rows)
    for name in ("missed", "wrong"):
        if listed := report[name][:show]:
            click.echo(f"\n{name.capitalize()}: {len(listed):,} of {len(report[name]):,}")
            print_table(["Document", "Type", "Start", "End", "Text"], [[*one.values()] for one in listed])
