"""`annotate` and `add`."""

from typing import Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, counted, print_json, print_table
from semiont_jobs.jobs.failures import DeclinedError, InputError


@click.command()
@click.argument("file")
@options.project
def add(file: str, project: str) -> None:
    """Add a file to the library, and print its resource id."""
    from semiont_jobs.knowledge.library import Library

    click.echo(Library().add_file(file, project=project))


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--entities", required=True, metavar="A,B", help="Mark the mentions of these entity types.")
@click.option("--descriptive", is_flag=True, help="Also mark descriptions of an entity, such as a role.")
@click.option("--language", metavar="TAG", help="The language of the annotations, such as de.")
@click.option("--source-language", metavar="TAG", help="The language of the documents.")
@options.as_json
@options.project
@options.work_options
def annotate(
    paths: tuple[str, ...],
    entities: str,
    descriptive: bool,
    language: str | None,
    source_language: str | None,
    as_json: bool,
    project: str,
    **work: Any,
) -> int:
    """Annotate documents. Run again, it resumes unfinished work and repeats none."""
    from semiont_jobs.cli.running import Runner, report
    from semiont_jobs.knowledge.library import Library

    runner, library, job_type = Runner(**work), Library(), "reference-annotation"
    params = runner.prepare(
        job_type,
        {
            "entityTypes": [name for name in entities.split(",") if name.strip()],
            "includeDescriptiveReferences": descriptive,
            "language": language,
            "sourceLanguage": source_language,
        },
    )
    status, requests = 0, []
    for path in paths:
        try:
            resource_id = library.add_file(path, project=project)
            requests.append((runner.job(job_type, {**params, "resourceId": resource_id}), path))
        except (InputError, DeclinedError) as error:
            complain(str(error))
            status = max(status, 2 if isinstance(error, InputError) else 1)
    if runner.estimate:
        runner.print_estimate((job for job, _ in requests), as_json)
        return status
    names = {runner.submit(job): path for job, path in requests}
    if runner.detach or not names:
        click.echo("".join(f"{job_id}\n" for job_id in names), nl=False)
        return status

    jobs, everything = runner.finish(names), []
    for job_id, name in names.items():
        if not report(jobs[job_id], name):
            status = max(status, 1)
            continue
        annotations = library.annotations(jobs[job_id].params["resourceId"], job=job_id)
        everything += annotations
        if not as_json:
            click.echo(f"{name}: {counted(len(annotations), 'annotation')}")
            spans = [(*one["target"]["selector"], one["body"][0]["value"]) for one in annotations]
            print_table(
                ["Start", "End", "Type", "Text"], [(p["start"], p["end"], t, q["exact"]) for p, q, t in spans]
            )
    if as_json:
        print_json(everything)
    return status
