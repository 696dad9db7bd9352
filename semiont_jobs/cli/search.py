"""The commands `ingest`, `reindex` and `search`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, complain_once, counted, one_line, print_fields
from semiont_jobs.workflows.documents import open_library

if TYPE_CHECKING:
    from semiont_jobs.cli.running import Runner
    from semiont_jobs.library import Library
    from semiont_jobs.search.searcher import Found
    from semiont_jobs.workflows.account import Account

JOB_TYPE = "parse-document"


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.as_json
@options.project
@options.reading
@options.source_language
@options.work_options()
def ingest(paths: tuple[str, ...], as_json: bool, project: str, **given: Any) -> int:
    """Make files and folders searchable. Unchanged files cost nothing."""
    from semiont_jobs.cli.files import add_files, close_account
    from semiont_jobs.cli.running import Runner

    runner = Runner.taken_from(given)
    params = runner.prepare(JOB_TYPE, {})
    if not runner.preview or runner.preview.has_library:
        runner.library.index.check(project, params["model"])
    account = add_files(paths, project, options.take_reading(given), runner.preview)
    return max(_index(runner, params, account, as_json), close_account(account))


@click.command()
@options.as_json
@options.project
@options.work_options()
def reindex(as_json: bool, project: str, **given: Any) -> int:
    """Index a project again, with the embedder that is now set. Search fills up as it goes."""
    from semiont_jobs.cli.running import Runner
    from semiont_jobs.workflows.account import Account
    from semiont_jobs.workflows.ingest import begin_reindex

    runner = Runner.taken_from(given)
    library = runner.library
    params = runner.prepare(JOB_TYPE, {})
    names = begin_reindex(runner, library, project, params["model"])
    is_undropped = library.projects.get(project).embedder != params["model"]
    return _index(runner, params, Account(names), as_json, everything=runner.estimate and is_undropped)


def _index(
    runner: "Runner", params: dict[str, Any], account: "Account", as_json: bool, *, everything: bool = False
) -> int:
    from semiont_jobs.workflows.ingest import index_job

    library, names = runner.library, account.names
    new = names if everything or runner.fresh else runner.preview.unstored if runner.preview else ()
    left = [one for one in names if one in new or library.resource(one).status != "Ready"]
    for unchanged in sorted(names.keys() - left, key=names.__getitem__):
        account.note_warnings(unchanged, warnings := library.content(unchanged).warnings)
        for warning in warnings:
            complain_once(f"{names[unchanged]}: {warning.message}", "warning")
    ended = runner.run(((index_job(runner, library, params, one), names[one]) for one in left), as_json)
    if ended is None:
        return 0
    account.note_outcomes(ended)
    indexed = [one for one in ended if not one.problem]
    if as_json:
        print_fields(map(library.resource, names))
    else:
        chunks = counted(sum(one.result["chunks"] for one in indexed), "chunk")
        skipped = len(ended) - len(indexed) + sum(bool(one.error) for one in account.unread)
        click.echo(
            f"Indexed {counted(len(indexed), 'document')} in {chunks}; {len(names) - len(left):,} "
            f"unchanged, {skipped:,} skipped."
        )
    runner.summarise(ended)
    return int(any(job.has_failed for job in ended))


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--limit", type=int, default=5, show_default=True)
@click.option("--offset", type=int, default=0, help="Skip so many hits.")
@click.option("--exact", is_flag=True, help="Only passages that have these words, in this order.")
@options.as_json
@options.project
def search(words: tuple[str, ...], limit: int, offset: int, exact: bool, as_json: bool, project: str) -> None:
    """Find passages, by their words and by their meaning."""
    from semiont_jobs.search import in_pieces

    library, query = open_library(), " ".join(words)
    found = library.searcher.page(project, query, offset, limit, exact=exact)
    for note in _notes(library, project, found, offset, exact=exact):
        complain(note, "note")
    if as_json:
        print_fields(found.hits)
        return
    for hit in found.hits:
        place = library.content(hit.resource_id).place_at(hit.start)
        page = f", {place[0]} {place[1]}" if place else ""
        found_by = "with the query's words" if hit.has_words else "by meaning only"
        how = "exact" if exact else f"score {hit.score:.2f}, {found_by}"
        click.secho(one_line(f"{hit.name}{page}, {hit.start}-{hit.end} ({how})"), bold=True)
        pieces = in_pieces(one_line(hit.text), query, exact=exact) if hit.has_words else [one_line(hit.text)]
        text = "".join(click.style(one, underline=True) if at % 2 else one for at, one in enumerate(pieces))
        click.echo(click.wrap_text(text, 100, "    ", "    ") + "\n")


def _notes(library: "Library", project: str, found: "Found", offset: int, *, exact: bool) -> Iterator[str]:
    from semiont_jobs.search.coverage import REASONS
    from semiont_jobs.workflows.account import some
    from semiont_jobs.workflows.searching import extent, lack_of_words, not_searched

    if not found.is_anything_indexed:
        yield f"nothing is searchable in the project {project!r}; run `semiont-jobs ingest` first"
    if lack := lack_of_words(found, exact=exact):
        yield lack
    for key, left in not_searched(library, project).items():
        yield f"not searched: {len(left):,} {REASONS[key]}: {some([one.name for one in left])}"
    if len(found.hits) < found.total:
        end = offset + len(found.hits)
        more = f"; --offset {end} or a higher --limit shows more" if end < found.total else ""
        yield extent(found, offset) + more
