"""Names and messages with nothing in them about the machine, since a page may be sent to someone."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

from semiont_jobs.readers.parts import SEPARATOR

_FOLDERS = re.compile(r"""(?:(?<![^\s('"`])|(?<=\w:)(?!//))~?/(?:[^\s/]+/)+""")


def title_of(name: str) -> str:
    """Return a file's name without its folder."""
    file, separator, part = name.partition(SEPARATOR)
    return PurePath(file).name + separator + part if PurePath(file).is_absolute() else name


def relative_names(names: Iterable[str]) -> dict[str, str]:
    """Map paths to their parts below the folder that they share. Other names stay as they are."""
    shown = {name: name for name in names}
    files = {
        name: Path(os.path.realpath(name.partition(SEPARATOR)[0])).parts
        for name in shown
        if PurePath(name).is_absolute() or name.startswith("../")
    }
    paths = {*files.values()}
    shared = PurePath(os.path.commonpath([Path(*parts).parent for parts in paths] or [Path("/")])).parts
    kept = slice(len(shared), None)
    home = PurePath(os.path.expanduser("~")).parts  # noqa: PTH111 (Path raises if there is no home)
    if len(shared) < 2 or (len(shared) < len(home) and home[: len(shared)] == shared):
        # They share next to nothing, so each keeps only enough to tell it from the others.
        kept = slice(-1, None)
        while len({parts[kept] for parts in paths}) < len(paths):
            kept = slice(kept.start - 1, None)
    others = shown.keys() - files.keys()
    while kept.start > 2 and any("/".join(parts[kept]) in others for parts in paths):
        kept = slice(kept.start - 1, None)
    for name, parts in files.items():
        shown[name] = "/".join(parts[kept]).lstrip("/") + "".join(name.partition(SEPARATOR)[1:])
    return shown


def without_paths(message: str, name: str, shown: str) -> str:
    """Remove the folders from a message about the document `name`, which is shown as `shown`."""
    if name != shown or os.path.lexists(name):
        spellings = sorted({name, os.path.realpath(name)}, key=len, reverse=True)
        message = re.sub("|".join(map(re.escape, spellings)), lambda _: shown, message)
    return _FOLDERS.sub("", message)


def model_name(models: str) -> str:
    """Shorten the name of a model that is loaded from a folder to the last part of its path."""
    return re.sub(r"(?<=:)(?:~|\.\.)?/(?:[^,]*/)?(?=[^,/])", "", models)
