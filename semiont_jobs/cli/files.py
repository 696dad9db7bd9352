"""Adding the files that a command names, and saying which were left out."""

from collections.abc import Sequence

from semiont_jobs.cli.output import complain, counted
from semiont_jobs.errors import InputError
from semiont_jobs.formats.reading import MEDIA_TYPES
from semiont_jobs.workflows.documents import add_files, open_library


class Files:
    def __init__(self, paths: Sequence[str], project: str) -> None:
        self.library = open_library()
        files = add_files(self.library, paths, project)
        self.added, self.refused = files.added, [*map(str, files.refused)]
        self.status = max((2 if isinstance(error, InputError) else 1 for error in files.refused), default=0)
        for problem in self.refused:
            complain(problem)
        if passed_over := files.passed_over:
            some, formats = (
                ", ".join(passed_over[:5]) + ", …" * (len(passed_over) > 5),
                ", ".join(MEDIA_TYPES),
            )
            complain(
                f"skipped {counted(len(passed_over), 'file')} ({some}): unsupported; "
                f"the formats are {formats}",
                "note",
            )
