"""The command `eval`."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, percent, print_json, print_table, shortened


class _Test(NamedTuple):
    """The labelled documents, the job that is run on each, and how its results are scored and printed."""

    labelled: Sequence[Any]
    job_type: str
    params: dict[str, Any]
    report: Callable[..., dict[str, Any]]
    show: Callable[[list[dict[str, Any]], int], None]


@click.command("eval")
@click.argument("gold", type=Path, metavar="GOLD.jsonl")
@options.entities
@options.fields
@click.option(
    "--show",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="Missed and wrong mentions, or cells, to list.",
)
@options.as_json
@click.option("--project", default="eval", show_default=True, help="The library project that gets the texts.")
@options.work_options(several_models=True)
def evaluate(gold: Path, show: int, as_json: bool, project: str, **given: Any) -> int:
    """Score models on your own labels. Without --entities, the types are those in the file.

    With --economy, each model is scored both with it and without. With --fields, cells are scored.
    """
    from semiont_jobs.cli.running import Runner
    from semiont_jobs.workflows.evaluate import add_labelled

    models = given["model"] or (None,)
    # The command's cap is named for its options, in which one model is no list.
    click.get_current_context().params["model"] = models if len(models) > 1 else models[0]
    runner = Runner.taken_from(given)
    library = runner.library
    test = (_of_mentions if given["fields"] is None else _of_fields)(gold, given)
    prepared = (
        replace(runner, model=model).prepare(test.job_type, test.params | way)
        for model in models
        for way in ([{"economy": False}, {"economy": True}] if given["economy"] else [{}])
    )
    runs = [*{(params["model"], bool(params.get("economy"))): params for params in prepared}.values()]
    documents = add_labelled(
        library, [one for one in test.labelled if one.text.strip()], project, runner.preview
    )
    jobs = (
        (runner.job(test.job_type, params | {"resourceId": key}), one.id)
        for params in runs
        for key, one in documents.items()
    )
    if (ended := runner.run(jobs, as_json)) is None:
        return 0
    size = len(documents)
    reports = [
        test.report(library, documents, params, ended[at * size : (at + 1) * size])
        for at, params in enumerate(runs)
    ]
    if as_json:
        print_json({"models": reports} if len(reports) > 1 else reports[0])
    else:
        for report in reports:
            click.echo(f"{_name(report)} on {counted(report['documents'], 'document')}")
        test.show(reports, show)
    runner.summarise(ended)
    for run in reports:
        if run.get("trainedOn"):
            complain(
                f"{run['model']} was trained on {run['trainedOn']:,} of these {size:,} documents, so its "
                "scores are too high. Score it on documents that it has not seen",
                "warning",
            )
    short = [one for one in reports if one["documents"] < size]
    for run in short:
        complain(
            f"only {run['documents']:,} of the {size:,} documents are scored for {_name(run)}", "warning"
        )
    return int(bool(short))


def _of_mentions(gold: Path, given: dict[str, Any]) -> _Test:
    from semiont_jobs.cli.annotate_params import params_by_job_type
    from semiont_jobs.documents.results import REFERENCES
    from semiont_jobs.readers.labelled import read_gold
    from semiont_jobs.workflows.evaluate import report_on

    labelled = read_gold(gold)
    named = given.pop("entities")
    wanted = params_by_job_type(entities=named or "", **given)[REFERENCES]
    if named is None:
        types = {mention.type.casefold(): mention.type for one in labelled for mention in one.entities}
        wanted["entityTypes"] = [*types.values()]
    return _Test(labelled, REFERENCES, wanted, report_on, _print)


def _of_fields(gold: Path, given: dict[str, Any]) -> _Test:
    from semiont_jobs.cli.annotate_params import params_by_job_type
    from semiont_jobs.documents.results import FIELDS
    from semiont_jobs.jobs.types.fields import Field
    from semiont_jobs.readers.field_labels import read_field_labels
    from semiont_jobs.workflows.evaluate import report_on_fields

    if given["entities"] is not None:
        raise click.UsageError("score --entities and --fields one at a time")
    wanted = params_by_job_type(**given)[FIELDS]
    fields = [*map(Field.model_validate, wanted["fields"])]
    labelled = read_field_labels(gold, fields, given["source_language"])
    for field in fields:
        if count := sum(field.name not in one.labels for one in labelled):
            complain(
                f"{field.name} is not scored in {counted(count, 'document')} with no label for it. "
                "Write null where a document does not state it",
                "warning",
            )
    return _Test(labelled, FIELDS, wanted, partial(report_on_fields, fields), _print_fields)


def _print_fields(reports: list[dict[str, Any]], show: int) -> None:
    several = len(reports) > 1
    counts = {"labelled": "Labelled", "right": "Right", "wrong": "Wrong", "spurious": "Spurious"}
    counts |= {"missed": "Missed", "conflicts": "Conflicts", "notRead": "Not read"}
    fields = [(name, one, one["fields"][name]) for name in reports[0]["fields"] for one in reports]
    rows = (
        [
            name,
            *[_name(report)] * several,
            *(row[key] for key in counts),
            f"{row['evidenceOverlaps']:,} of {row['evidence']:,}",
            percent(row["accuracy"]),
        ]
        for name, report, row in [*fields, *(("All", one, one["overall"]) for one in reports)]
    )
    print_table(["Field", *["Model"] * several, *counts.values(), "Evidence", "Cells right"], rows)
    for report in reports:
        if listed := report["mistakes"][:show]:
            whose = f" by {_name(report)}" * several
            click.echo(f"\nMistakes{whose}: {len(listed):,} of {len(report['mistakes']):,}")
            cells = (
                [one["document"], one["field"], one["mistake"]]
                + [shortened("; ".join(one[key])) for key in ("label", "values", "quotes")]
                for one in listed
            )
            print_table(["Document", "Field", "Mistake", "Label", "Value", "Quote"], cells)


def _print(reports: list[dict[str, Any]], show: int) -> None:
    from semiont_jobs.money.usage import dollars

    several = len(reports) > 1

    def scores(name: str, report: dict[str, Any], row: dict[str, Any]) -> list[object]:
        shares = (percent(row[rate]) for rate in ("precision", "recall", "f1"))
        return [name, *[_name(report)] * several, row["labelled"], row["found"], *shares]

    headings = [*["Model"] * several, "Labelled", "Found", "Precision", "Recall", "F1"]
    types = [(name, one, one["types"][name]) for name in reports[0]["types"] for one in reports]
    rows = [
        [
            *scores(name, one, row),
            percent(row["overlap"]["f1"]),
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
