"""Opening the library, and finding its resources by the names that users give.

`--help` loads this module, so its functions import what they need when they run.
"""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from semiont_jobs.errors import InputError, OutageError, StoreUnavailableError

if TYPE_CHECKING:
    from semiont_jobs.documents.rows import Resource
    from semiont_jobs.library import Library

log = logging.getLogger(__name__)


def open_library(*, catching_up: bool = True) -> "Library":
    """Open the library. `catching_up` first purges what has expired, and finishes deletions."""
    from semiont_jobs.knowledge.port import ONLY_CLAIMED
    from semiont_jobs.library import Library
    from semiont_jobs.settings import load_settings
    from semiont_jobs.worker.knowledge_base import names_job_source, open_knowledge_base

    settings = load_settings()
    if names_job_source(settings):
        raise InputError(
            f"this command needs the library, and SEMIONT_JOBS_KB is a Semiont address. {ONLY_CLAIMED}"
        )
    if isinstance(knowledge_base := open_knowledge_base(settings), Library):
        if catching_up and (settings.kb or os.path.lexists(settings.home / "library.db")):
            catch_up(knowledge_base)
        return knowledge_base
    raise InputError(
        "this command needs the library, and SEMIONT_JOBS_KB is a knowledge base of your own. "
        "Submit its jobs with .delay()"
    )


def catch_up(library: "Library") -> None:
    """Purge the expired projects and finish deletions, since no worker may ever run here."""
    with suppress(OutageError, StoreUnavailableError):
        if library.expired_projects() or library.deletions.pending():
            from semiont_jobs.transport.app import app
            from semiont_jobs.worker.purging import purge_expired

            for name in purge_expired(app.runtime):
                log.warning("the project %r was due to be purged, and now is. Its name is free again", name)


def named_resources(
    library: "Library",
    targets: Sequence[str],
    project: str,
    *,
    all_versions: bool = False,
    missing: bool = False,
) -> list["Resource"]:
    """Find resources by id, by name, or by the path of an added file or folder. No file is read."""
    from semiont_jobs.readers.parts import is_within

    known, found = library.resources(project), dict[str, "Resource"]()
    for target in targets:
        if re.fullmatch(r"res-[0-9a-f]{32}", target.strip()):
            matches = [library.resource(target.strip())]
        else:
            path = os.path.realpath(target)
            named = [one for one in known if one.name == target or is_within(one.name, path)]
            matches = [one for one in named if all_versions or one.is_listed(missing=missing)]
            if named and not matches:
                raise InputError(
                    f"{target!r} is missing: its folder or container was read again without it. "
                    "`export --missing` and `resources list --all` still show it"
                )
        if not matches:
            raise InputError(
                f"the project {project!r} has no document {target!r}; `semiont-jobs resources list` "
                "shows them"
            )
        found |= {one.id: one for one in matches}
    return [*found.values()]
