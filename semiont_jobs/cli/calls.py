"""`jobs calls`."""

import json
import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import complain, harmless, one_line, print_table

if TYPE_CHECKING:
    from semiont_jobs.workflows.outcomes import Outcome

FEW = 5
"""With more jobs than this, their ids are left to `jobs list`."""


@click.command()
@click.argument("job_id", metavar="ID")
@options.as_json
def calls(job_id: str, as_json: bool) -> None:
    """Show what a job with --keep-calls sent, what came back, and what became of each quote."""
    from semiont_jobs.inference.kept_call import KeptCall
    from semiont_jobs.workflows.calls import kept_calls

    kept, note = kept_calls(job_id.strip())
    if as_json:
        # In ASCII, so that no character of a document or a model can steer the terminal.
        click.echo(json.dumps(kept, indent=2))
    first_in: dict[tuple[str, str], int] = {}
    for number, call in enumerate(map(KeptCall.model_validate, () if as_json else kept), 1):
        stop = f" (stop: {call.stop})" if call.stop else ""
        click.secho(one_line(f"Call {number}: {call.purpose}, {call.model}: {call.outcome}{stop}"), bold=True)
        shared = {
            "Instructions": call.instructions,
            "Examples": "\n\n".join(f"{text}\n→ {answer}" for text, answer in call.examples),
            "Schema": json.dumps(call.answer_schema, ensure_ascii=False) if call.answer_schema else "",
        }
        for label, text in shared.items():
            if text and (first := first_in.setdefault((label, text), number)) < number:
                click.echo(f"{label}: as in call {first}")
            elif text:
                _print_block(label, text)
        _print_block("Text", call.text)
        if call.answer is not None:
            _print_block("Answer", call.answer)
        if rows := [
            (one.unit, one.quote, one.fate, " ".join(f"{start}-{end}" for start, end in one.spans))
            for one in call.quotes
        ]:
            print_table(["Type", "Quote", "Fate", "Spans"], rows)
        click.echo()
    if note:
        complain(note, "note")


def point_to_calls(ended: Sequence["Outcome"]) -> None:
    for job_id in [job.id for job in ended] if len(ended) <= FEW else ["ID"]:
        complain(f"see the calls with `semiont-jobs jobs calls {job_id}`", "note")


def _print_block(label: str, text: str) -> None:
    """Print a text behind a margin, so that no line of it can pass for one of ours."""
    lines = re.sub(r"\r\n?", "\n", harmless(text))
    click.echo(f"{label}:\n{textwrap.indent(lines, '  | ', lambda line: True)}")
