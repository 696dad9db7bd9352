"""The command `generate`."""

from pathlib import Path
from typing import Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, harmless, print_json

FORMATS = {
    "md": "text/markdown",
    "markdown": "text/markdown",
    "txt": "text/plain",
    "text": "text/plain",
    "pdf": "application/pdf",
}


@click.command()
@click.argument("prompt")
@click.option("--from", "source", metavar="FILE", help="The document to write from.")
@click.option(
    "--output", type=Path, metavar="OUT", help="A .md, .txt or .pdf file.  [default: standard output]"
)
@click.option(
    "--format",
    "form",
    type=click.Choice([*FORMATS], case_sensitive=False),
    help="Instead of the one that OUT's name implies.",
)
@click.option("--title", help="The new resource's name.  [default: the prompt]")
@click.option("--task", help="resource, answer, summary, or your own words.")
@click.option("--structure", help="prose, sections, chat, or your own words.")
@click.option(
    "--cite/--no-cite", default=None, help="Link claims to their sources.  [default: with a source]"
)
@click.option("--max-tokens", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--temperature", type=float)
@click.option("--language", metavar="TAG", help="The language to write in, such as de.")
@options.as_json
@click.option(
    "--project", help="Take the context from a search of this project, which also gets the document."
)
@options.work_options()
@options.keep_calls
def generate(
    prompt: str,
    source: str | None,
    output: Path | None,
    form: str | None,
    as_json: bool,
    project: str | None,
    **given: Any,
) -> int:
    """Write a document, and keep it in the library."""
    from semiont_jobs.cli.running import Runner, point_to_calls
    from semiont_jobs.exports.typesetting import check_typesetter
    from semiont_jobs.exports.writing import check_output, write_file
    from semiont_jobs.workflows.citations import cited_in
    from semiont_jobs.workflows.generate import gather_context

    runner = Runner.taken_from(given)
    library = runner.library
    media_type = FORMATS.get(form or (output.suffix[1:].lower() or "md" if output else "md"))
    if media_type is None:
        raise click.UsageError("--output must end in .md, .txt or .pdf; or name the --format")
    if not prompt.strip():
        raise click.UsageError("the prompt is empty")
    if output:
        check_output(output, [source] if source else [])
    if media_type == "application/pdf":
        if not (output or runner.detach or runner.estimate):
            raise click.UsageError("a PDF needs --output")
        if runner.runs_here:
            check_typesetter()
    cite = given.pop("cite")
    own = {
        "title": given.pop("title") or " ".join(prompt.split())[:200],
        "task": given.pop("task") or "Do as asked below.",
    }
    params = runner.prepare(
        "generation", given | own | {"prompt": prompt, "outputMediaType": media_type, "project": project}
    )
    context = gather_context(library, prompt, source, project, runner.preview)
    params |= {"context": context, "cite": bool(context) if cite is None else cite}

    ended = runner.run([(runner.job("generation", params), source or "the document")], as_json)
    if ended is None:
        return 0
    [job] = ended
    if given["keep_calls"]:
        point_to_calls(ended)
    if job.problem:
        runner.summarise(ended)
        return 1
    made = job.result["resourceId"]
    if output:
        write_file(output, library.data(made))
    if as_json:
        print_json({**job.result, "annotations": library.annotations(made, job=job.id)})
    elif not output:
        click.echo(harmless(library.content(made).text))
    marks = [] if as_json else library.marks(made, job=job.id)
    passages = cited_in(library, library.resource(made).project, marks)
    for marked in marks:
        claim, cited = marked.annotation["target"]["selector"][-1]["exact"], passages[marked.id]
        words = f": “{' '.join(cited.words.split()):.100}”" if cited.words else ""
        complain(f"“{claim[:60]}” from {cited.where}{words}", "cited")
    complain(f"kept as {made}", "note")
    runner.summarise(ended)
    return 0
