"""Finding documents by a name that an export gave them, which they may since have left."""

from collections import defaultdict

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.moves import POSITION, places_of, unnumbered
from semiont_jobs.documents.rows import IS_CURRENT, digest
from semiont_jobs.readers.media_types import PLAIN

_resources = tables.resources.c


class Namesakes:
    """A project's resources by every name that they have had, with or without its leading folders."""

    def __init__(self, connection: sa.Connection, project: str) -> None:
        self._ids = defaultdict[tuple[str, str], list[str]](list)
        query = sa.select(*_resources["id", "name", "former_names", "digest"]).filter_by(project=project)
        rows = connection.execute(query.add_columns((~IS_CURRENT).label("is_past")))
        # Equal rows are given in the order of their positions.
        for row in sorted(rows, key=lambda row: (row.is_past, len(row.name), row.name)):
            for name in {unnumbered(row.name), *(row.former_names or ())}:
                for place in "", *(places_of(name) if name.startswith("/") else ()):
                    self._ids[_key(name.removeprefix(place), row.digest)].append(row.id)

    def of(self, name: str, data: bytes) -> list[str]:
        """Return the resources that may be the document of this name and text."""
        return self._ids.get(_key(unnumbered(name), digest(PLAIN, data)), [])


def _key(name: str, content: str) -> tuple[str, str]:
    return name, content if name.endswith(POSITION) else ""
