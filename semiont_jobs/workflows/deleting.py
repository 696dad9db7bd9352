"""Deleting documents by the names that users give."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from semiont_jobs.documents.deletions import Doomed
from semiont_jobs.errors import InputError
from semiont_jobs.library import Library
from semiont_jobs.readers.parts import SEPARATOR
from semiont_jobs.transport.app import app
from semiont_jobs.worker.purging import finish_deletions
from semiont_jobs.workflows.documents import catch_up, named_resources


class Deleted(NamedTuple):
    resources: list[Doomed]
    unread: list[str]
    """The targets that gave no document, and of which only the note that says so was stored."""
    is_clean: bool = True
    """False while a reader of the library keeps deleted bytes in its files."""


def delete(
    library: Library,
    targets: Sequence[str],
    project: str,
    *,
    dry_run: bool = False,
    check: Callable[[list[Doomed]], None] | None = None,
) -> Deleted:
    """Delete the named documents and all that came of them. If one is unknown, none is deleted.

    `check` is given all that would go, while nobody can change it, and may raise to keep it.
    """
    unread, named, bare = [one.name for one in library.unread(project)], set[str](), []
    places = {target: (target, os.path.realpath(target)) for target in targets}
    for target, names in places.items():
        if not target.strip():
            raise InputError("a path or an id is blank")
        try:
            named |= {one.id for one in named_resources(library, [target], project, all_versions=True)}
        except InputError:
            within = tuple(name + end for name in names for end in ("/", SEPARATOR))
            if not any(one in names or one.startswith(within) for one in unread):
                catch_up(library)
                raise
            bare.append(target)
    if dry_run:
        return Deleted(library.deletions.doomed(named), bare)
    with library.transaction():
        doomed = library.deletions.begin(named)
        if check:
            check(doomed)
        library.deletions.forget_unread(project, {name for names in places.values() for name in names})
    return Deleted(doomed, bare, finish_deletions(app.runtime))
