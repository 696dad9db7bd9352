"""Files and folders for their owner alone, whatever the umask.

A folder that is setgid and writable by its group is shared on purpose: what is made in it is the group's too.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

HOME_ENTRIES = {"broker", "jobs", "library.db", "library.db-shm", "library.db-wal"}
_SHARED = stat.S_ISGID | stat.S_IWGRP


def make_folder(folder: Path) -> None:
    """Make the folder, and those above it that are missing."""
    if folder.is_dir():
        return
    if not folder.parent.exists():
        make_folder(folder.parent)
    try:
        folder.mkdir(0o700)
    except FileExistsError:
        if not folder.is_dir():
            raise
    else:
        with suppress(PermissionError):  # some file systems have no modes
            folder.chmod(0o2770 if _is_shared(folder.parent) else 0o700)


def opener(path: str | Path, flags: int) -> int:
    """Open a file as `open` would, and make it private if it is new."""
    if not flags & os.O_EXCL:
        with suppress(FileNotFoundError):
            return os.open(path, flags & ~os.O_CREAT)
    descriptor = os.open(path, flags, 0o600)
    with suppress(OSError):
        os.fchmod(descriptor, 0o660 if _is_shared(Path(path).parent) else 0o600)
    return descriptor


def make_file(path: Path) -> None:
    """Make an empty file, unless there is one."""
    with suppress(FileExistsError):
        os.close(opener(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL))


def close_home(home: Path) -> None:
    """Shut others out of a home that is not shared. One that also holds other things keeps its own mode."""
    with suppress(OSError):
        if _is_shared(home):
            return
        names = {entry.name for entry in home.iterdir()}
        for path in [*(home / name for name in names & HOME_ENTRIES), *[home] * (names <= HOME_ENTRIES)]:
            with suppress(OSError):
                if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
                    path.chmod(mode & 0o700)


def _is_shared(folder: Path) -> bool:
    return folder.stat().st_mode & _SHARED == _SHARED
