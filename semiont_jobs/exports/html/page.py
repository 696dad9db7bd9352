"""One self-contained page for a document and its annotations."""

from collections.abc import Callable
from typing import NamedTuple

from semiont_jobs.exports.html.colours import Palette
from semiont_jobs.exports.html.names import model_name, title_of, without_paths
from semiont_jobs.exports.html.rendering import render
from semiont_jobs.exports.html.view import View, view_of
from semiont_jobs.knowledge.annotated import Annotated


class Link(NamedTuple):
    text: str
    href: str


class Links(NamedTuple):
    """From a document's page to the rest of its folder."""

    home: str
    previous: Link | None
    following: Link | None
    entity: Callable[[str], str]
    """Gives the address of an entity's page, from its id."""


def page(annotated: Annotated, view: View | None = None, links: Links | None = None) -> str:
    title = title_of(annotated.name)
    return render(
        "page.html",
        title=title,
        view=view or view_of(annotated, Palette()),
        links=links,
        jobs=[(job.job_type, model_name(job.model), job.usage) for job in annotated.jobs],
        warnings=dict.fromkeys(
            without_paths(warning, annotated.name, title)
            for job in annotated.jobs
            for warning in job.warnings
        ),
    )
