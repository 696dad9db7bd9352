"""Writing a file so that no reader, crash or full disk ever leaves half of it."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from semiont_jobs.private import opener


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
