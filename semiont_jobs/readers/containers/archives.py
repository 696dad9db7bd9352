"""The members of ZIP and TAR archives, and of single compressed files, one at a time."""

import bz2
import functools
import gzip
import lzma
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO, Any

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.members import CHUNK_BYTES, MAX_RATIO, Member
from semiont_jobs.readers.declines import declined_as_corrupt, locked, too_large
from semiont_jobs.readers.media_types import ZIP

MAX_DIRECTORY_BYTES = 32_000_000
"""A ZIP's list of members is held in memory, at some ten times this. It has room for about 300,000."""
MAX_TAR_HEADER_BYTES = 2_000_000

_AES = 99
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_COMPRESSIONS: dict[bytes, tuple[Callable[..., Any], int]] = {
    b"\x1f\x8b": (gzip.open, 2_500_000_000),
    b"BZh": (bz2.open, 500_000_000),
    b"\xfd7zXZ": (lzma.open, 1_200_000_000),
}
"""By signature: how to open it, and how many bytes it can unpack in a few seconds to get past a member."""


class _Bounded:
    """A stream that refuses one long read, which is how both libraries take in a header of any size."""

    def __init__(self, stream: IO[bytes], limit: int, what: str) -> None:
        self._stream, self._limit, self._what = stream, limit, what
        self.last = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def read(self, size: int = -1) -> bytes:
        if size > self._limit:
            raise too_large(f"{self._what} is larger than the limit of {self._limit // 10**6} MB")
        self.last = self._stream.read(size)
        return self.last


def members(
    stream: IO[bytes], media_type: str, name: str, size: int, password: str | None
) -> Iterator[Member]:
    return _zip_members(stream, password) if media_type == ZIP else _tar_or_single(stream, name, size)


def open_zip(stream: IO[bytes], opener: Any = zipfile.ZipFile) -> zipfile.ZipFile:
    with declined_as_corrupt("it is not a ZIP archive, or is damaged or cut short"):
        archive: zipfile.ZipFile = opener(_Bounded(stream, MAX_DIRECTORY_BYTES, "its list of members"))
    return archive


def _zip_members(stream: IO[bytes], password: str | None) -> Iterator[Member]:
    archive = open_zip(stream)

    @functools.cache
    def with_aes() -> zipfile.ZipFile:
        import pyzipper

        return open_zip(stream, pyzipper.AESZipFile)

    def chunks(index: int) -> Iterator[bytes]:
        source = with_aes() if archive.infolist()[index].compress_type == _AES else archive
        return _zip_chunks(source, source.infolist()[index], password)

    for index, info in enumerate(archive.infolist()):
        if info.file_size or not info.orig_filename.endswith(("/", "\\")):
            content = None if stat.S_ISLNK(info.external_attr >> 16) else functools.partial(chunks, index)
            yield Member(_zip_name(info), content, info.file_size, info.compress_size + len(info.filename))


def _zip_name(info: zipfile.ZipInfo) -> str:
    if not info.flag_bits & _UTF8_FLAG:
        # macOS and Linux write UTF-8 and do not say so.
        with suppress(UnicodeError):
            return info.orig_filename.encode("cp437").decode()
    return info.orig_filename


def _zip_chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo, password: str | None) -> Iterator[bytes]:
    is_encrypted = info.flag_bits & _ENCRYPTED_FLAG
    if is_encrypted and not password:
        raise locked(password)
    if info.compress_type not in _METHODS:
        raise DeclinedError(
            "corrupt", f"its compression (method {info.compress_type}) is not supported. Unpack it first."
        )
    key = (password or "").encode(errors="surrogateescape")
    try:
        with declined_as_corrupt(), archive.open(info, pwd=key) as member:
            size = CHUNK_BYTES
            if info.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
                # Of these, zipfile unpacks all that it has read, and 4 kB of bzip2 can hold gigabytes.
                size = 128 if info.compress_type == zipfile.ZIP_BZIP2 else 4096
                setattr(member, "MIN_READ_SIZE", size)  # noqa: B010 (not in the type stubs)
            yield from iter(lambda: member.read(size), b"")
    except DeclinedError:
        # The older cipher lets one wrong password in 256 through, and the checksum then fails.
        if is_encrypted:
            raise locked(password) from None
        raise


def _tar_or_single(stream: IO[bytes], name: str, size: int) -> Iterator[Member]:
    """The members of a TAR archive, compressed or not. Any other compressed file is its own only member."""
    head, limit = stream.read(8), None
    stream.seek(0)
    for signature, (opener, passable) in _COMPRESSIONS.items():
        if head.startswith(signature):
            stream, limit = opener(stream), passable + MAX_RATIO * size
    with declined_as_corrupt():
        block = stream.read(tarfile.BLOCKSIZE)
        stream.seek(0)
    is_empty_tar = not any(block) and name.lower().removesuffix(".gz").endswith((".tar", ".tgz"))
    if limit and not (is_empty_tar or _is_tar_header(block)):
        yield Member(PurePosixPath(name).stem, functools.partial(_chunks, stream))
    else:
        with declined_as_corrupt():
            yield from _tar_members(stream, limit)


def _tar_members(stream: IO[bytes], limit: int | None) -> Iterator[Member]:
    bounded: Any = _Bounded(stream, MAX_TAR_HEADER_BYTES, "a member's header")
    archive: Any
    with tarfile.open(fileobj=bounded, mode="r:", encoding="utf-8") as archive:
        while info := archive.next():
            # tarfile would keep every header.
            archive.members.clear()
            if info.size < 0 or archive.offset <= info.offset:
                raise DeclinedError("corrupt", "it is damaged")
            if info.isreg():
                yield Member(info.name, functools.partial(_chunks, archive.extractfile(info)), info.size)
            elif not info.isdir():
                yield Member(info.name, None)
            if limit and archive.offset > limit:
                raise too_large(
                    f"it unpacks to more than the limit of {limit // 10**6:,} MB for its packed size. "
                    "If you trust it, unpack it and name the folder."
                )
            # A compressed stream's own `seek` goes in steps of 8 kB.
            while limit and archive.offset - stream.tell() > CHUNK_BYTES and stream.read(CHUNK_BYTES):
                pass
    # tarfile takes a damaged or missing header for the end. Reading on also tests the checksum.
    if bounded.last != bytes(tarfile.BLOCKSIZE) or stream.read(CHUNK_BYTES).strip(b"\0"):
        raise DeclinedError("corrupt", "it is damaged or cut short")


def _is_tar_header(block: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    with declined_as_corrupt():
        yield from iter(lambda: stream.read(CHUNK_BYTES), b"")
