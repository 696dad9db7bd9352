"""Writing the files that a user names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from semiont_jobs.atomic import write_atomically
from semiont_jobs.errors import InputError
from semiont_jobs.formats.annotated import Annotated, FileEntry
from semiont_jobs.formats.html_page import index_page, page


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
            write_atomically(out, data)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}.") from None


def write_pages(
    out: Path,
    documents: Iterable[Annotated],
    *,
    several: bool,
    files: Callable[[], Iterable[FileEntry]] = tuple,
) -> Path:
    """Write a page, or a folder of pages with an index, and return the one to open.

    If `out` is named like a page although there are several, it is the index, with the folder beside it.
    """
    if not several and not out.is_dir():
        for annotated in documents:
            write_file(out, page(annotated).encode())
        return out
    is_named = out.suffix.lower() in (".html", ".htm") and not out.is_dir()
    index, folder = (out, out.with_name(f"{out.stem}-pages")) if is_named else (out / "index.html", out)
    listed = {}
    for annotated in documents:
        stem = re.sub(r"[^\w-]+", "-", annotated.name.rpartition("/")[2])[:40].strip("-")
        file = folder / f"{stem}-{annotated.resource_id[-8:]}.html"
        write_file(file, page(annotated).encode())
        counts = Counter(marked.label for marked in annotated.spans)
        listed[annotated.resource_id] = str(file.relative_to(index.parent)), annotated.name, counts
    write_file(index, index_page(listed, [*files()]).encode())
    return index
