"""The commands `train` and `trained`."""

import shlex
from typing import Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, percent, print_json, print_table
from semiont_jobs.workflows.documents import open_library


@click.command()
@click.argument("name")
@options.project
@click.option(
    "--entities", metavar="A,B", help="The types to learn.  [default: those that the documents have]"
)
@click.option(
    "--from",
    "source",
    type=click.Choice(["reviewed", "all"], case_sensitive=False),
    default="reviewed",
    show_default=True,
    help="The documents that are done or imported, or also the current results of the others.",
)
@options.as_json
@options.detach
def train(name: str, project: str, entities: str | None, source: str, as_json: bool, detach: bool) -> int:
    """Learn the model trained:NAME from a project's documents. It needs no key."""
    from semiont_jobs.cli.running import Runner
    from semiont_jobs.model_name import check_trained_name

    check_trained_name(name := name.removeprefix("trained:").removesuffix("/"))
    unused = dict.fromkeys(["model", "max_retries", "max_cost"]) | dict.fromkeys(
        ["batch", "estimate", "fresh"], False
    )
    runner = Runner.taken_from(unused | {"detach": detach})
    if project != "default":
        runner.library.projects.get(project)
    types = None if entities is None else [one.strip() for one in entities.split(",") if one.strip()]
    if types == []:
        raise click.UsageError("--entities names no type")
    params = {"name": name, "project": project, "entityTypes": types, "from": source}
    if (ended := runner.run([(runner.job("train-model", params), f"trained:{name}")], as_json)) is None:
        return 0
    [job] = ended
    if not job.problem:
        print_json(job.result) if as_json else _print(job.result)
    runner.summarise(ended)
    if job.problem:
        return 1
    if not as_json:
        words = ["--entities", ",".join(job.result["types"]), "--model", f"trained:{name}"]
        words += ["--project", project] if project != "default" else []
        complain(f"semiont-jobs annotate PATH {shlex.join(words)}", "next")
    return 0


def _print(result: dict[str, Any]) -> None:
    click.echo(f"{result['model']} learned from {counted(result['documents'], 'document')}")
    score = "Agreement (F1)" if result["measure"] == "agreement" else "New F1"
    rows = (
        [
            name,
            f"{row['mentions']:,}",
            row["beforeModel"] or "-",
            percent(row["before"]),
            percent(row["f1"]),
            "" if row is result["overall"] else "the default's" if row["keepsDefault"] else "learned",
        ]
        for name, row in [*result["types"].items(), ("All", result["overall"])]
    )
    print_table(["Type", "Mentions", "Model in use", "Its F1", score, "Answers"], rows)


@click.group()
def trained() -> None:
    """List or delete trained models."""


@trained.command("list")
@click.option("--project", help="Only this project's.")
@options.as_json
def list_trained(project: str | None, as_json: bool) -> None:
    """List the newest version of each."""
    library = open_library()
    if project and project != "default":
        library.projects.get(project)
    models = [one.wire() for one in library.trained.list(project)]
    if as_json:
        print_json(models)
    elif not models:
        complain("there is no trained model; `semiont-jobs train NAME` makes one", "note")
    else:
        rows = (
            [
                one["model"],
                one["project"],
                one["created"][:19],
                one["documents"],
                f"{percent(one['overall']['f1'])} {one['measure']}",
                ", ".join(one["types"]),
            ]
            for one in models
        )
        print_table(["Model", "Project", "Trained", "Documents", "F1", "Types"], rows)


@trained.command("delete")
@click.argument("name")
@click.option(
    "--project", help="Whose it is.  [default: the project default's, or else the only one that has it]"
)
def delete_trained(name: str, project: str | None) -> None:
    """Delete every version of NAME, or only NAME@VERSION. The marks that it made stay."""
    gone = open_library().trained.delete(name, project or "default", anywhere=project is None)
    what = gone.result["model"] if "@" in name.partition("/")[0] else f"trained:{gone.name}"
    click.echo(f"Deleted {what} from the project {gone.project!r}")
