"""Adding all that a folder or file holds. What may be a moved document waits until all has been seen."""

import itertools
import os
import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.adding import MAX_NAME_CHARACTERS, Added, Adder, content_digest
from semiont_jobs.documents.listing import Listing, stored_name
from semiont_jobs.documents.moves import POSITION, unnumbered
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.relocating import Change, Relocation
from semiont_jobs.documents.rows import IS_CURRENT, check_name, check_project_name, digest, rows_within
from semiont_jobs.documents.unread import replace_unread
from semiont_jobs.errors import DeclinedError, InputError, OutageError, SkippedError
from semiont_jobs.readers.opening import files_under, open_file, open_stream
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.readers.parts import Part, Unread, is_within
from semiont_jobs.readers.reading import UnreadableError
from semiont_jobs.text_files import OversizeError, printable

MAX_WAITING_BYTES = 16 * 2**20
"""Past this, the parts that wait do so in a temporary file that has no name."""

Heard = Added | Unread | Change

_resources = tables.resources.c
_IN_PROJECT = sa.select(_resources.digest).where(_resources.project == sa.bindparam("project")).limit(1)
_SEEN = sa.select(
    _IN_PROJECT.with_only_columns(sa.case((_resources.is_missing, ""), else_=_resources.digest))
    .where(_resources.name_digest == sa.bindparam("name"), _resources.superseded_by.is_(None))
    .scalar_subquery(),
    _IN_PROJECT.where(_resources.digest == sa.bindparam("digest")).exists(),
)
"""The content that has a name, if any, and whether some content is anywhere in the project."""
_WITHHELD = sa.select(_resources.id, _resources.name).where(
    _resources.withheld_for > "", IS_CURRENT, sa.case((_resources.project == sa.bindparam("project"), 1)) == 1
)
"""Written so that SQLite takes the index of the few that are withheld, and not that of the project."""


class _Opened(NamedTuple):
    one: Part | Unread
    name: str
    """The name under which it is stored."""


def add_path(adder: Adder, path: str, options: OpenOptions) -> Iterator[Heard]:
    """Add a file, a container or a folder. A document that is bad does not stop the others."""
    check_project_name(adder.project)
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path raises on a name that is too long)
    listing = Listing(source := stored_name(path), options)

    def opened() -> Iterator[_Opened]:
        for file in files_under(path) if is_folder else [path]:
            if isinstance(file, Unread):
                yield _Opened(file, os.path.normpath(f"{source}/{os.path.relpath(file.name, path)}"))
                continue
            if not is_within(stored := stored_name(file), source):
                listing.linked.add(stored)
            for one in open_file(file, options, is_named=not is_folder):
                if isinstance(one, Part):
                    listing.opened.add(stored)
                yield _Opened(one, stored + one.name.removeprefix(file))

    for one in _Intake(adder, listing).take(opened()):
        if isinstance(one, Change):
            name, former = (_as_given(name, source, path) for name in (one.name, one.former_name))
            one = one._replace(name=name, former_name=former)
        yield one


def add_stream(
    adder: Adder, stream: IO[bytes], name: str, options: OpenOptions, fallback: str
) -> Iterator[Heard]:
    """Add a file that has no path. `fallback` is its media type if nothing else tells."""
    check_name("a resource's name", name, MAX_NAME_CHARACTERS)
    opened = (_Opened(one, one.name) for one in open_stream(name, stream, options, fallback))
    return _Intake(adder, Listing(name, options, is_on_disk=False, opened={name})).take(opened)


def replaced_by(adder: Adder, stream: IO[bytes], name: str, options: OpenOptions, fallback: str) -> list[str]:
    """Return the names of the documents that `add_stream` would supersede, or leave missing."""
    query = sa.select(_resources.name, _resources.name_digest, _resources.digest).where(IS_CURRENT)
    with adder.database.reading() as connection:
        rows = rows_within(connection, query, tables.resources, adder.project, name)
    # A generated document may share a name, and is never superseded.
    if not (rows := [row for row in rows if row.name_digest == digest(row.name)]):
        return []
    parts = (one for one in open_stream(name, stream, options, fallback) if isinstance(one, Part))
    found = {one.name: content_digest(one) for one in parts}
    return [row.name for row in rows if found and found.get(row.name) != row.digest]


def free_name(adder: Adder, stream: IO[bytes], name: str, options: OpenOptions, fallback: str) -> str:
    """Return the first of `a.txt`, `a (2).txt` and so on under which the file replaces no document."""
    suffix = re.search(r"(?i)(\.\w+)?(\.(gz|bz2|xz|zst))?$", name)
    at = suffix.start() if suffix else len(name)
    names = itertools.chain([name], (f"{name[:at]} ({number}){name[at:]}" for number in itertools.count(2)))
    return next(one for one in names if not replaced_by(adder, stream, one, options, fallback))


def add_whole(adder: Adder, part: Part) -> Added:
    """Add a file of the disk as one document, or raise."""
    check_project_name(adder.project)
    listing = Listing(part.name, OpenOptions(), found={part.name: content_digest(part)})
    intake = _Intake(adder, listing)
    intake.relocate()
    return intake.adder.add(part)


class _Intake:
    def __init__(self, adder: Adder, listing: Listing) -> None:
        self.adder, self._listing = replace(adder, opened_with=listing.opened_with), listing
        self._new_contents, self._shifted, self._vacated = set[str](), set[str](), set[str]()

    def take(self, opened: Iterable[_Opened]) -> Iterator[Heard]:
        """Add the parts, and tell of each in their order. A rerun mends whatever a kill has left undone."""
        listing, waiting = self._listing, list[Added | Unread | None]()
        with tempfile.SpooledTemporaryFile(MAX_WAITING_BYTES) as spool:
            for one, name in opened:
                heard: Added | Unread | None = None
                if isinstance(one, Unread):
                    heard = self._unread(one, name)
                elif self._is_plain(one, name):
                    if isinstance(heard := self._add(one, name), Added):
                        listing.settled.add(name)
                else:
                    _hold(spool, _Opened(one, name))
                if heard and not waiting:
                    yield heard
                else:
                    waiting.append(heard)
            yield from self.relocate()
            spool.seek(0)
            yield from (heard or self._add(*pickle.load(spool)) for heard in waiting)
        yield from self._withheld()
        # A mistyped path is nothing to remember.
        is_added = listing.found.keys() - {one.name for one in listing.unread}
        if is_added or (listing.is_on_disk and os.path.lexists(listing.source)):
            sources = {listing.source, *listing.linked, *self._vacated}
            replace_unread(self.adder.database, self.adder.project, sources, listing.unread)
        elif not listing.is_on_disk:
            # The upload may have been refused because its project takes nothing.
            with suppress(InputError):
                replace_unread(self.adder.database, self.adder.project, [listing.source], listing.unread)

    def relocate(self) -> list[Change]:
        database, project = self.adder.database, self.adder.project
        with database.reading() as connection:
            if not Relocation(connection, project, self._listing).is_needed:
                return []
        with database.writing() as connection:
            open_project(connection, project, may_revive=True)
            (relocation := Relocation(connection, project, self._listing)).apply(self.adder.on_restore)
        self._vacated = relocation.vacated
        return relocation.changes

    def _withheld(self) -> Iterator[Change]:
        for row in self.adder.database.rows(_WITHHELD, project=self.adder.project):
            if row.name in self._listing.found:
                yield Change("withheld", row.id, row.name, row.name)

    def _is_plain(self, part: Part, name: str) -> bool:
        """List the part, and return whether it is unchanged, or else new both in name and in content."""
        content = self._listing.found[name] = content_digest(part)
        pattern = unnumbered(name, has_ids=self._listing.has_ids)
        series = pattern.partition(POSITION)[0] if pattern != name else None
        # After one numbered part has changed, an equal one at a later position may be another.
        if series in self._shifted:
            return False
        asked = {"project": self.adder.project, "name": digest(name), "digest": content}
        [(held, is_known)] = self.adder.database.rows(_SEEN, **asked)
        if held is None and (not is_known or content in self._new_contents):
            self._new_contents.add(content)
            return True
        if held != content and series:
            self._shifted.add(series)
        return bool(held == content)

    def _add(self, part: Part, name: str) -> Added | Unread:
        try:
            return self.adder.add(replace(part, name=name))._replace(name=part.name, warnings=part.warnings)
        except OutageError:
            raise
        except (UnreadableError, OversizeError) as error:
            unread = Unread(part.name, str(error).replace(printable(name), printable(part.name)), error)
        except (InputError, DeclinedError, SkippedError) as error:
            refusal = error if isinstance(error, InputError | DeclinedError) else None
            unread = Unread(part.name, f"cannot read {part.name}: {error}", refusal)
        return self._unread(unread, name)

    def _unread(self, one: Unread, name: str) -> Unread:
        start = f"^(cannot read (?:the rest of )?|){re.escape(one.name)}"
        reason = re.sub(start, lambda found: found[1] + name, one.reason)
        self._listing.unread.append(Unread(name, reason, code=one.code))
        return one


def _hold(spool: IO[bytes], opened: _Opened) -> None:
    try:
        pickle.dump(opened, spool)
        spool.flush()
    except OSError as error:
        raise InputError(f"{error.strerror} in the temporary folder. Set TMPDIR to another.") from None


def _as_given(name: str, source: str, path: str) -> str:
    """Return a stored name as one would write it who wrote `path` for the source."""
    if is_within(name, source):
        return str(Path(path)) + name.removeprefix(source.rstrip("/"))
    return name if Path(path).is_absolute() else name.removeprefix(f"{Path.cwd()}/")
