"""7z and RAR through libarchive, and Deflate64. This runs in the parser's process."""

import ctypes
import io
import locale
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.containers.members import CHUNK_BYTES, check_unpacked
from semiont_jobs.readers.declines import declined_as_corrupt, encrypted

FORMAT_NAMES = {b"7z\xbc\xaf\x27\x1c": "7zip", b"Rar!\x1a\x07\x00": "rar", b"Rar!\x1a\x07\x01": "rar5"}
"""libarchive's name for each signature. Left to choose, it may take a RAR for a ZIP stored in it."""

_NO_PASSWORD = ", and --password opens no 7z or RAR archive. Unpack it, and name the folder"
_DEFLATE64_STEP = 512
"""The library unpacks all that it is given, and this many bytes can hold 15 MB."""


class Header(NamedTuple):
    name: str
    size: int | None
    is_file: bool


def entries(source: str | bytes, format_name: str, limit: int) -> Iterator[Header | bytes | None]:
    """Each member's header, its chunks, and then an empty chunk, or None if it is damaged."""
    libarchive = _libarchive()
    with ExitStack() as stack:
        # libarchive drops a name that the locale cannot spell.
        stack.callback(locale.setlocale, locale.LC_CTYPE, locale.setlocale(locale.LC_CTYPE))
        for name in ("en_US.UTF-8", "C.UTF-8"):
            with suppress(locale.Error):
                locale.setlocale(locale.LC_CTYPE, name)
        try:
            stream = (
                io.BytesIO(source)
                if isinstance(source, bytes)
                else stack.enter_context(Path(source).open("rb"))
            )
            reader = libarchive.stream_reader(stream, format_name, "none", block_size=2**16)
            yield from _entries(libarchive, stack.enter_context(reader), limit)
        except libarchive.ArchiveError as error:
            raise _refusal(error) from None
        except OSError as error:
            raise InputError(str(error.strerror)) from None


def _entries(libarchive: Any, archive: Any, limit: int) -> Iterator[Header | bytes | None]:
    handle = archive._pointer  # noqa: SLF001 (its `get_blocks` takes the code of a wrong checksum for a length)
    buffer, total = ctypes.create_string_buffer(CHUNK_BYTES), 0
    for entry in archive:
        if entry.isdir:
            continue
        # It would hand over a RAR's cipher text as the content.
        if libarchive.ffi.entry_is_encrypted(entry._entry_p):  # noqa: SLF001 (the binding does not ask)
            raise encrypted(_NO_PASSWORD)
        name = entry.pathname or ""
        name = name.decode(errors="surrogateescape") if isinstance(name, bytes) else name
        yield Header(name, entry.size, entry.isreg and not entry.islnk)
        try:
            while (size := libarchive.ffi.read_data(handle, buffer, CHUNK_BYTES)) > 0:
                check_unpacked(total := total + size, limit)
                yield ctypes.string_at(buffer, size)
        except libarchive.ArchiveError as error:
            if error.retcode == libarchive.ffi.ARCHIVE_FATAL or _refusal(error).reason == "encrypted":
                raise
            size = -1
        yield None if size else b""


def _refusal(error: Any) -> DeclinedError:
    # It has no code for this.
    if "ncrypt" in str(error.msg):
        return encrypted(_NO_PASSWORD)
    return DeclinedError(
        "corrupt",
        "it is damaged, encrypted, one of several volumes, or packed in a way that libarchive does not read. "
        "Unpack it, and name the folder",
    )


def _libarchive() -> Any:
    try:
        import libarchive

        ffi = libarchive.ffi
        ffi.ffi("read_support_format_rar5", [ffi.c_archive_p], ctypes.c_int, ffi.check_int)
        ffi.ffi("entry_is_encrypted", [ffi.c_archive_entry_p], ctypes.c_int)
    except (OSError, AttributeError, TypeError):
        raise InputError(
            "7z and RAR need libarchive 3.4 or later, which was not found. Install it, as with "
            "`apt install libarchive13` or `brew install libarchive`, or set LIBARCHIVE to its path."
        ) from None
    return libarchive


def inflated64(packed: bytes, checksum: int) -> Iterator[bytes]:
    import inflate64

    inflater, found, held = inflate64.Inflater(), 0, bytearray()
    with declined_as_corrupt():
        for start in range(0, len(packed), _DEFLATE64_STEP):
            held += inflater.inflate(packed[start : start + _DEFLATE64_STEP])
            if len(held) >= CHUNK_BYTES or start + _DEFLATE64_STEP >= len(packed):
                found = zlib.crc32(held, found)
                yield bytes(held)
                held.clear()
        if found != checksum:
            raise ValueError
