"""What one reading of a folder or file found, and what that and the disk say of the documents it lacks."""

import functools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from semiont_jobs.documents.moves import places_of, unnumbered
from semiont_jobs.documents.rows import digest
from semiont_jobs.readers.containers.members import is_hidden
from semiont_jobs.readers.media_types import RECORDS, WORKBOOKS, media_type_of, suffix_of
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.readers.parts import SEPARATOR, Unread, is_within


@dataclass
class Listing:
    """All its names are stored ones. Ask it questions only once it is filled."""

    source: str
    options: OpenOptions
    is_on_disk: bool = True
    found: dict[str, str] = field(default_factory=dict)
    """The digest of each part by its name, in the order of reading."""
    settled: set[str] = field(default_factory=set)
    """The names of those that have been added."""
    unread: list[Unread] = field(default_factory=list)
    opened: set[str] = field(default_factory=set)
    """The files that gave a part."""
    linked: set[str] = field(default_factory=set)
    """The files outside the folder to which its links lead."""

    @property
    def opened_with(self) -> str:
        options = self.options
        return digest(options.encoding or "", options.text_field or "", options.id_field or "")[:8]

    @property
    def has_ids(self) -> bool:
        return bool(self.options.id_field)

    @functools.cached_property
    def is_whole(self) -> bool:
        """Whether it lists the whole folder. An empty one may be a disk that is not mounted."""
        return bool(self.found) and all(one.code != "unlisted-folder" for one in self.unread)

    def holds(self, name: str) -> bool:
        return is_within(name, self.source) or not self.linked.isdisjoint(containers_of(name))

    def is_deleted(self, name: str) -> bool:
        """Return whether the file that held a document is gone from the disk."""
        files = containers_of(name)
        is_path = self.is_on_disk and name.startswith("/")
        return is_path and self.opened.isdisjoint(files) and all(map(_is_no_file, files))

    def would_have_found(self, name: str) -> bool:
        """Return whether a part's container gave others, and has nothing unread that could be this one."""
        is_now_table = name + SEPARATOR in self._places and name not in self.found
        if is_now_table or self.opened.isdisjoint(containers_of(name)[1:]):
            return False
        return self._hidden.isdisjoint(containers_of(unnumbered(name, has_ids=self.has_ids)))

    def table_of(self, name: str) -> str | None:
        """Return the table of which a document was a row, if that is still there."""
        tables = (
            one
            for one in containers_of(name)[1:]
            if suffix_of(one) in RECORDS or media_type_of(one) in WORKBOOKS
        )
        return next((one for one in tables if one in self.found or one + SEPARATOR in self._places), None)

    def is_vacated(self, place: str) -> bool:
        """Return whether a folder or a container, named with its last slash, is gone or has been emptied."""
        if place in self._places:
            return False
        if self.would_have_found(place):
            return True
        try:
            return self.is_deleted(place) and all(map(is_hidden, os.listdir(place)))  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return True
        except OSError:
            return False

    @functools.cached_property
    def _places(self) -> set[str]:
        return {place for name in self.found for place in places_of(name)}

    @functools.cached_property
    def _hidden(self) -> set[str]:
        """The parts whose content is unknown. A broken row may be any of its table's, as may a position."""
        names = (
            one.name.rpartition(SEPARATOR)[0] if one.code == "broken-row" else one.name
            for one in self.unread
            if one.code != "blank-row" and one.name not in self.found
        )
        return {unnumbered(name, has_ids=self.has_ids) for name in names}


def containers_of(name: str) -> list[str]:
    """Return the name, then each that may be a container of it, innermost first. A folder may end in "!"."""
    return [name, *(name[: one.start()] for one in reversed([*re.finditer(SEPARATOR, name)]))]


def stored_name(path: str | os.PathLike[str]) -> str:
    """Return a resolved path. A pipe's differs in every process, so its job could never resume."""
    is_ordinary = os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (Path raises on a long name)
    return str(Path(path).resolve() if is_ordinary else Path(path).absolute())


def _is_no_file(name: str) -> bool:
    try:
        # What is reached through a link now has another stored name.
        return Path(name).resolve(strict=True) != Path(name) or Path(name).is_dir()
    except (OSError, RuntimeError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
