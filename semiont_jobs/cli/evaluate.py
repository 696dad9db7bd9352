"""The command `eval`."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, print_json, print_table

JOB_TYPE = "reference-annotation"


@click.command("eval")
@click.argument("gold", type=Path, metavar="GOLD.jsonl")
@options.entities
@click.option(
    "--show", type=click.IntRange(0), default=20, show_default=True, help="Missed and wrong mentions to list."
)
@options.as_json
@click.option("--project", default="eval", show_default=True, help="The library project that gets the texts.")
@options.work_options(several_models=True)
def evaluate(gold: Path, show: int, as_json: bool, project: str, **given: Any) -> int:
    """Score models on your own labels. Without --entities, the types are those in the file.

    With --economy, each model is scored both with it and without.
    """
    from semiont_jobs.cli.annotate_params import params_by_job_type
    from semiont_jobs.cli.running import Runner
    from semiont_jobs.readers.labelled import read_gold
    from semiont_jobs.workflows.evaluate import add_labelled, report_on

    models = given["model"] or (None,)
    # The command's cap is named for its options, in which one model is no list.
    click.get_current_context().params["model"] = models if len(models) > 1 else models[0]
    runner = Runner.taken_from(given)
    library = runner.library
    labelled = [one for one in read_gold(gold) if one.text.strip()]
    named = given.pop("entities")
    wanted = params_by_job_type(entities=named or "", **given)[JOB_TYPE]
    if named is None:
        types = {mention.type.casefold(): mention.type for one in labelled for mention in one.entities}
        wanted["entityTypes"] = [*types.values()]
    prepared = (
        replace(runner, model=model).prepare(JOB_TYPE, wanted | {"economy": economy})
        for model in models
        for economy in sorted({False, given["economy"]})
    )
    runs = [*{(params["model"], bool(params.get("economy"))): params for params in prepared}.values()]
    documents = add_labelled(library, labelled, project, runner.preview)
    jobs = (
        (runner.job(JOB_TYPE, params | {"resourceId": key}), one.id)
        for params in runs
        for key, one in documents.items()
    )
    if (ended := runner.run(jobs, as_json)) is None:
        return 0
    size = len(documents)
    reports = [
        report_on(library, documents, params, ended[at * size : (at + 1) * size])
        for at, params in enumerate(runs)
    ]
    if as_json:
        print_json({"models": reports} if len(reports) > 1 else reports[0])
    else:
        _print(reports, show)
    runner.summarise(ended)
    short = [one for one in reports if one["documents"] < size]
    for run in short:
        complain(
            f"only {run['documents']:,} of the {size:,} documents are scored for {_name(run)}", "warning"
        )
    return int(bool(short))


def _print(reports: list[dict[str, Any]], show: int) -> None:
    from semiont_jobs.money.usage import dollars

    several = len(reports) > 1

    def scores(name: str, report: dict[str, Any], row: dict[str, Any]) -> list[object]:
        shares = (_share(row[rate]) for rate in ("precision", "recall", "f1"))
        return [name, *[_name(report)] * several, row["labelled"], row["found"], *shares]

    for report in reports:
        click.echo(f"{_name(report)} on {counted(report['documents'], 'document')}")
    headings = [*["Model"] * several, "Labelled", "Found", "Precision", "Recall", "F1"]
    types = [(name, one, one["types"][name]) for name in reports[0]["types"] for one in reports]
    rows = [
        [
            *scores(name, one, row),
            _share(row["overlap"]["f1"]),
            dollars(row["cost"]),
            f"{row['seconds']:.1f} s",
        ]
        for name, one, row in [*types, *(("All", one, one["overall"]) for one in reports)]
    ]
    print_table(["Type", *headings, "Overlap F1", "Cost", "Time"], rows)
    if rows := [scores(name, one, row) for one in reports for name, row in one["attributes"].items()]:
        click.echo()
        print_table(["Attribute", *headings], sorted(rows, key=lambda row: str(row[0])))
    for report, name in itertools.product(reports, ("missed", "wrong")):
        if listed := report[name][:show]:
            whose = f" by {_name(report)}" * several
            click.echo(f"\n{name.capitalize()}{whose}: {len(listed):,} of {len(report[name]):,}")
            cells = [[cell if cell is not None else "" for cell in one.values()] for one in listed]
            print_table(["Document", "Type", "Start", "End", "Text", "Overlaps", "Sentence"], cells)


def _name(report: dict[str, Any]) -> str:
    return f"{report['model']}{' --economy' * report.get('economy', False)}"


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
