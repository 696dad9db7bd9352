"""Writing a file so that no reader, crash or full disk ever leaves half of it."""

import os
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from semiont_jobs.private import opener

ABANDONED_SECONDS = 10


def write_atomically(
    path: Path, data: bytes | Iterable[bytes], *, durable: bool = False, private: bool = True
) -> None:
    """Write to a temporary file, then rename it. Its name starts with a dot, so readers pass it over."""
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb", opener=opener if private else None) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def remove_drafts(folder: Path) -> None:
    """Remove the temporary files that killed writers have left, anywhere in the folder."""
    for draft in folder.rglob(".*.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()
