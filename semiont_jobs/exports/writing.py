"""Writing the files that a user names."""

import os
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from semiont_jobs.atomic import write_atomically
from semiont_jobs.errors import InputError
from semiont_jobs.exports.html.folder import ENTITIES, PAGE_NAME, Folder
from semiont_jobs.exports.html.page import page
from semiont_jobs.knowledge.annotated import Annotated, FileEntry
from semiont_jobs.readers.own_pages import is_own_page


def check_output(out: Path, inputs: Iterable[str] = ()) -> None:
    """Raise if the output cannot be written or is an input, before any work is paid for."""
    try:
        if out.exists() and any(Path(path).exists() and out.samefile(path) for path in inputs):
            raise InputError(f"{out} is also an input. Name another place for the output.")
        if not next(folder for folder in out.absolute().parents if folder.exists()).is_dir():
            raise InputError(f"cannot write {out}: a part of the path is a file, not a folder.")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {out}: {getattr(error, 'strerror', error)}.") from None


def write_file(out: Path, data: bytes | Iterable[bytes]) -> None:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        if out.is_symlink() or (out.exists() and not out.is_file()):
            with out.open("wb") as stream:  # such as /dev/stdout, which must not be replaced
                stream.writelines([data] if isinstance(data, bytes) else data)
        else:
            write_atomically(out, data, private=False)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}.") from None


class WrittenPages(NamedTuple):
    first: Path
    """The page to open."""
    removed: int = 0

    def __str__(self) -> str:
        pages = "page" if self.removed == 1 else "pages"
        return f"{self.first}" + (f", and removed {self.removed:,} earlier {pages}" if self.removed else "")


def check_pages(out: Path, inputs: Sequence[str] = (), *, several: bool = False) -> None:
    """Raise as `check_output` does, and also if the page or the index would replace someone else's file."""
    check_output(out / "index.html" if os.path.isdir(out) else out, inputs)  # noqa: PTH112 (Path may raise)
    _check_own(out / "index.html" if out.is_dir() else out)
    if several and out.is_file() and not _is_named_as_page(out):
        raise InputError(f"{out} is a file, and the pages need a folder. Move it, or name another place.")


def has_pages(out: Path) -> bool:
    """Return whether an earlier page or index is in this place."""
    return (out / "index.html" if out.is_dir() else out).is_file()


def write_pages(
    out: Path,
    documents: Iterable[Annotated],
    *,
    several: bool,
    files: Callable[[], Iterable[FileEntry]] = tuple,
) -> WrittenPages:
    """Write a page, or a folder of pages with an index, from which our earlier pages are removed.

    If `out` is named like a page although there are several, it is the index, with the folder beside it.
    """
    check_pages(out, several=several)
    if not several and not out.is_dir():
        for annotated in documents:
            write_file(out, page(annotated).encode())
        return WrittenPages(out)
    is_named = _is_named_as_page(out) and not out.is_dir()
    index, place = (out, out.with_name(f"{out.stem}-pages")) if is_named else (out / "index.html", out)
    folder = Folder(f"../{index.name}", f"{place.name}/") if is_named else Folder(index.name, "")
    written = []
    for name, html in folder.pages(documents, files):
        _check_own(place / name)
        write_file(place / name, html.encode())
        written.append(place / name)
    write_file(index, folder.index().encode())
    inputs = [Path(entry.name) for entry in files() if entry.resource_id and entry.name.endswith(".html")]
    return WrittenPages(index, _remove_earlier(place, [*written, *inputs]))


def write_zip(file: IO[bytes], documents: Iterable[Annotated], files: Iterable[FileEntry] = ()) -> None:
    """Write a folder of pages, with its index, as an archive."""
    folder = Folder("index.html", "")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, html in folder.pages(documents, lambda: files):
            archive.writestr(name, html)
        archive.writestr("index.html", folder.index())


def _is_named_as_page(out: Path) -> bool:
    return out.suffix.lower() in (".html", ".htm")


def _check_own(file: Path) -> None:
    is_device = file.absolute().is_relative_to("/dev") and file.is_symlink()
    if file.is_file() and file.stat().st_size and not is_device and not is_own_page(file):
        raise InputError(
            f"{file} is not a page that semiont-jobs wrote, and would be replaced. "
            "Move it, or name another place for the output."
        )


def _remove_earlier(place: Path, kept: Iterable[Path]) -> int:
    """Remove the folder's earlier pages, and count them. A page that was written alone or renamed stays."""
    try:
        # By inode, since a file system may spell a name otherwise than it was given.
        current = {(stat.st_dev, stat.st_ino) for stat in (one.stat() for one in kept if os.path.exists(one))}  # noqa: PTH110
        earlier = [
            file
            for file in (*place.glob("*.html"), *place.glob(f"{ENTITIES}/*.html"))
            if PAGE_NAME.fullmatch(file.name)
            and not file.is_symlink()
            and ((stat := file.stat()).st_dev, stat.st_ino) not in current
            and is_own_page(file)
        ]
        for file in earlier:
            file.unlink()
    except OSError as error:
        raise InputError(f"cannot remove the earlier page {error.filename}: {error.strerror}.") from None
    return len(earlier)
