"""Filling the templates."""

import functools
import re
from typing import Any

from semiont_jobs.exports.html.blocks import direction

_UNSHOWABLE = re.compile("[\0\ud800-\udfff]")


def render(template: str, **values: object) -> str:
    return showable(environment().get_template(template).render(values))


def showable(page: str) -> str:
    """With one character in place of each that HTML cannot hold, so that the offsets stay."""
    return _UNSHOWABLE.sub("\ufffd", page)


@functools.cache
def environment() -> Any:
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
