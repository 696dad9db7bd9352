"""Filling the templates, above all that of a document's self-contained page."""

import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from semiont_jobs.exports.html.blocks import direction
from semiont_jobs.exports.html.colours import Palette
from semiont_jobs.exports.html.names import model_name, title_of, without_paths
from semiont_jobs.exports.html.view import View, view_of
from semiont_jobs.exports.table import row_of
from semiont_jobs.knowledge.annotated import Annotated

if TYPE_CHECKING:
    import jinja2

_UNSHOWABLE = re.compile("[\0\ud800-\udfff]")


class Link(NamedTuple):
    text: str
    href: str


class Links(NamedTuple):
    """The links from a document's page to the rest of its folder."""

    home: str
    previous: Link | None
    following: Link | None
    entity: Callable[[str], str]
    """Gives the address of an entity's page, from its id."""


def page(annotated: Annotated, view: View | None = None, links: Links | None = None) -> str:
    title = title_of(annotated.name)
    warnings = [*annotated.shortfalls, *(warning for job in annotated.jobs for warning in job.warnings)]
    return render(
        "page.html",
        title=title,
        view=view or view_of(annotated, Palette()),
        links=links,
        annotations=len(annotated.spans),
        row=row_of(annotated),
        jobs=[(job.job_type, model_name(job.model), job.usage) for job in annotated.jobs],
        warnings=dict.fromkeys(without_paths(warning, annotated.name, title) for warning in warnings),
    )


def render(template: str, **values: object) -> str:
    return showable(environment().get_template(template).render(values))


def showable(page: str) -> str:
    """Put one character in place of each that HTML cannot hold, so that the offsets stay."""
    return _UNSHOWABLE.sub("\ufffd", page)


@functools.cache
def environment() -> "jinja2.Environment":
    import jinja2
    from markupsafe import Markup, escape

    made = jinja2.Environment(
        loader=jinja2.PackageLoader("semiont_jobs.exports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
    )
    made.filters |= {
        "direction": direction,
        "number": "{:,}".format,
        "counted": lambda count, one, many="": f"{count:,} {one if count == 1 else many or one + 's'}",
        # A browser drops a bare carriage return before a line feed, which would shift the offsets.
        "exact": lambda text: escape(text).replace("\r", Markup("&#13;")),
    }
    return made
