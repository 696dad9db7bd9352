"""Putting the files that a command names into the library. One that is bad does not stop the others."""

import os
import re
from collections.abc import Sequence

from semiont_jobs.cli.output import complain, counted
from semiont_jobs.formats.reading import MEDIA_TYPES, files_under
from semiont_jobs.jobs.failures import DeclinedError, InputError
from semiont_jobs.knowledge.library import Library, Resource
from semiont_jobs.knowledge.port import ONLY_CLAIMED
from semiont_jobs.settings import load_settings


def open_library() -> Library:
    settings = load_settings()
    if settings.is_semiont:
        raise InputError(
            f"this command needs the library, and SEMIONT_JOBS_KB is a Semiont address. {ONLY_CLAIMED}"
        )
    if not settings.is_library:
        from semiont_jobs.worker.factories import make_knowledge_base

        if isinstance(own := make_knowledge_base(settings.library_url), Library):
            return own
        raise InputError(
            "this command needs the library, and SEMIONT_JOBS_KB is a knowledge base of your own. "
            "Submit its jobs with .delay()"
        )
    return Library(settings.library_url)


class Files:
    def __init__(self, paths: Sequence[str], project: str) -> None:
        self.library = open_library()
        self.added: dict[str, str] = {}
        """The paths, by resource id."""
        self.refused: list[str] = []
        self.status = 0
        passed_over: list[str] = []
        self.library.ping()
        for path in files_under(paths, passed_over.append):
            try:
                self.added.setdefault(self.library.add_file(path, project=project), path)
            except (InputError, DeclinedError) as error:
                complain(str(error))
                self.refused.append(str(error))
                self.status = max(self.status, 2 if isinstance(error, InputError) else 1)
        formats = f"the formats are {', '.join(MEDIA_TYPES)}"
        if not self.added and not self.refused:
            raise InputError(f"there is no document in {', '.join(paths)}; {formats}")
        if passed_over:
            some = ", ".join(passed_over[:5]) + ", …" * (len(passed_over) > 5)
            complain(f"skipped {counted(len(passed_over), 'file')} ({some}): unsupported; {formats}", "note")


def named_resources(
    library: Library, targets: Sequence[str], project: str, *, all_versions: bool = False
) -> list[Resource]:
    """By id, by name, or by the path of a file or a folder that was added. Nothing is read from the files."""
    known, found = library.resources(project), dict[str, Resource]()
    for target in targets:
        if re.fullmatch(r"res-[0-9a-f]{32}", target.strip()):
            matches = [library.resource(target.strip())]
        else:
            path = os.path.realpath(target)
            named = [
                one
                for one in known
                if one.name in (target, path) or one.name.startswith(path.rstrip("/") + "/")
            ]
            matches = [one for one in named if all_versions or not one.superseded_by]
        if not matches:
            raise InputError(
                f"the project {project!r} has no document {target!r}; `semiont-jobs resources list` "
                "shows them"
            )
        found |= {one.id: one for one in matches}
    return [*found.values()]
