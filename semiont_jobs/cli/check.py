"""The `check` command, which tries a model."""

import click

from semiont_jobs.cli import options
from semiont_jobs.cli.output import print_facts, print_json

SCHEMA_SUPPORT = {"schema": "sent with each call", "json": "JSON mode only", "prompt": "in the prompt only"}
VERDICTS = {True: "right: ", False: "wrong: ", None: ""}
UNKNOWN_PRICE = "unknown; for costs and caps, set SEMIONT_JOBS_PRICE, or [prices] for another model"


@click.command()
@click.option(
    "--model", help="anthropic:NAME, openai:NAME, ollama:NAME, local:NAME, spacy:NAME or trained:NAME."
)
@options.as_json
def check(model: str | None, as_json: bool) -> int:
    """Try a model with a few small calls. Exits 1 if it is not usable."""
    from semiont_jobs.settings import load_settings
    from semiont_jobs.workflows.check import check_model

    settings = load_settings()
    found = check_model(name := settings.model_for("reference-annotation", model), settings)
    if as_json:
        print_json(found.wire())
        return int(not found.usable)
    facts: list[tuple[str, object]] = [("Model", found.model), ("Version", found.version)]
    if found.context_tokens:
        facts += [("Window", f"{found.context_tokens:,} tokens, {found.max_output_tokens:,} for an answer")]
    if found.usage and found.schema_support:
        level = f"level {found.reasoning_level}" if found.reasoning_level else "no level is sent"
        facts += [
            ("Schema", SCHEMA_SUPPORT[found.schema_support]),
            ("Shape", found.answer_shape),
            ("Thinking", f"{level}; {found.usage.reasoning_tokens:,} tokens of it were reported"),
            ("Speed", f"{found.output_tokens_per_second:,.0f} tokens a second, waiting included"),
        ]
    if price := found.price:
        facts += [("Price", f"${price.input:g} in, ${price.output:g} out, for a million tokens")]
    else:
        facts += [("Price", "none: it runs here" if name.finds_spans else UNKNOWN_PRICE)]
    for trial in found.trials:
        said = f"failed: {trial.error}" if trial.error else f"{VERDICTS[trial.right]}{trial.answer}"
        facts += [(trial.kind.capitalize(), f"{said} ({trial.seconds:.2f} s)")]
    if score := found.accuracy:
        said = f"F1 {score.f1:.0f} (precision {score.precision:.0f}, recall {score.recall:.0f})"
        default = f"the default model's is {found.default_accuracy.f1:.0f}"
        facts += [("Accuracy", f"{said} on a few easy texts; {default}")]
    if found.advice:
        facts += [("Advice", found.advice)]
    if found.shutdown_date:
        facts += [("Warning", f"the provider shuts this model down on {found.shutdown_date}. Choose another")]
    yes = "yes, for entities only" if name.finds_spans else "yes"
    print_facts([*facts, ("Used", found.usage), ("Usable", yes if found.usable else "no")])
    return int(not found.usable)
