"""The members of ZIP, TAR, 7z and RAR archives, and of single compressed files, one at a time."""

import bz2
import copy
import functools
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.containers import unpackers
from semiont_jobs.readers.containers.members import CHUNK_BYTES, MAX_RATIO, Member, check_unpacked
from semiont_jobs.readers.declines import declined_as_corrupt, locked, too_large
from semiont_jobs.readers.isolation import isolated_each
from semiont_jobs.readers.media_types import RAR, SEVEN_ZIP, ZIP
from semiont_jobs.readers.options import OpenOptions

MAX_DIRECTORY_BYTES = 32_000_000
"""A ZIP's list of members is held in memory, at some ten times this. It has room for about 300,000."""
MAX_TAR_HEADER_BYTES = 2_000_000
MAX_SENT_BYTES = 200_000_000
"""The most packed bytes that go to the parser's process, which reads a file of the disk by itself."""
PASSABLE_BYTES = 500_000_000
"""How many bytes of a 7z or RAR can be unpacked in some seconds to get past a member."""
SECONDS = 60

_DEFLATE64, _AES = 9, 99
_NAME_ENCODINGS = "cp437 cp720 cp737 cp775 cp850 cp852 cp857 cp862 cp866 cp874 cp932 cp949 big5 gb18030"
"""Those in which Windows writes a ZIP's names. Among all encodings, a few letters are too little to go by."""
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
    stream: IO[bytes], media_type: str, name: str, size: int, options: OpenOptions
) -> Iterator[Member]:
    head = stream.read(8)
    stream.seek(0)
    # One kind of archive often has the suffix of another.
    for signature, format_name in unpackers.FORMAT_NAMES.items():
        if head.startswith(signature):
            return _libarchive_members(stream, format_name, size)
    if media_type == ZIP or (media_type in (SEVEN_ZIP, RAR) and head.startswith(b"PK")):
        return _zip_members(stream, options)
    return _tar_or_single(stream, name, size)


def _libarchive_members(stream: IO[bytes], format_name: str, size: int) -> Iterator[Member]:
    source: str | bytes
    if isinstance(stream, io.BufferedReader) and isinstance(stream.name, str):
        source = str(Path(stream.name).resolve())
    else:
        _check_sent(size)
        source = stream.read()
    limit, failures = PASSABLE_BYTES + MAX_RATIO * size, list[Exception]()
    entries = isolated_each(f"{unpackers.__name__}:entries", source, format_name, limit, seconds=SECONDS)

    def chunks() -> Iterator[bytes]:
        try:
            while chunk := next(entries):
                yield chunk
        except (DeclinedError, InputError) as error:
            # It ends the archive, and not this member alone.
            failures.append(error)
            raise
        if chunk is None:
            raise DeclinedError("corrupt", "it is damaged or cut short")

    with closing(entries):
        for one in entries:
            if isinstance(one, unpackers.Header):
                yield Member(one.name, chunks if one.is_file else None, one.size)
    if failures:
        raise failures[0]


def _check_sent(size: int) -> None:
    if size > MAX_SENT_BYTES:
        raise too_large(
            f"packed, it is over the limit of {MAX_SENT_BYTES // 10**6} MB. Unpack it and name the folder."
        )


def open_zip(stream: IO[bytes], opener: Any = zipfile.ZipFile) -> zipfile.ZipFile:
    with declined_as_corrupt("it is not a ZIP archive, or is damaged or cut short"):
        archive: zipfile.ZipFile = opener(_Bounded(stream, MAX_DIRECTORY_BYTES, "its list of members"))
    return archive


def _zip_members(stream: IO[bytes], options: OpenOptions) -> Iterator[Member]:
    archive = open_zip(stream)
    names = _zip_names(archive.infolist(), options.encoding)

    @functools.cache
    def with_aes() -> zipfile.ZipFile:
        import pyzipper

        return open_zip(stream, pyzipper.AESZipFile)

    def chunks(index: int) -> Iterator[bytes]:
        source = with_aes() if archive.infolist()[index].compress_type == _AES else archive
        return _zip_chunks(source, source.infolist()[index], options.password)

    for index, info in enumerate(archive.infolist()):
        if info.file_size or not names[index].endswith(("/", "\\")):
            content = None if stat.S_ISLNK(info.external_attr >> 16) else functools.partial(chunks, index)
            yield Member(names[index], content, info.file_size, info.compress_size + len(info.filename))


def _zip_names(infos: list[zipfile.ZipInfo], encoding: str | None) -> list[str]:
    """The names. Those that are not in UTF-8 share one encoding, which the archive does not state."""
    names, older = [info.orig_filename for info in infos], dict[int, bytes]()
    for index, info in enumerate(infos):
        if not (info.flag_bits & _UTF8_FLAG or names[index].isascii()):
            raw = names[index].encode("cp437")
            try:
                # macOS and Linux write UTF-8 and do not say so.
                names[index] = raw.decode()
            except UnicodeError:
                older[index] = raw
    for candidate in _encodings(b"\n".join(older.values()), encoding) if older else ():
        with suppress(UnicodeError):
            decoded = {index: raw.decode(candidate) for index, raw in older.items()}
            return [decoded.get(index, name) for index, name in enumerate(names)]
    return names


def _encodings(names: bytes, named: str | None) -> Iterator[str]:
    # No name is in UTF-16, though any even number of bytes passes for it.
    if named and not named.startswith("utf"):
        yield named
    import chardet

    yield chardet.detect(names, include_encodings=_NAME_ENCODINGS.split())["encoding"] or "cp437"


def _zip_chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo, password: str | None) -> Iterator[bytes]:
    is_encrypted = info.flag_bits & _ENCRYPTED_FLAG
    if is_encrypted and not password:
        raise locked(password)
    is_deflate64 = info.compress_type == _DEFLATE64 and type(archive) is zipfile.ZipFile
    if info.compress_type not in _METHODS and not is_deflate64:
        raise DeclinedError(
            "corrupt", f"its compression (method {info.compress_type}) is not supported. Unpack it first."
        )
    key = (password or "").encode(errors="surrogateescape")
    if is_deflate64:
        _check_sent(info.compress_size)
    try:
        if is_deflate64:
            yield from _deflate64_chunks(archive, info, key)
            return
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


def _deflate64_chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo, key: bytes) -> Iterator[bytes]:
    stored = copy.copy(info)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, info.compress_size
    with declined_as_corrupt(), archive.open(stored, pwd=key) as member:
        setattr(member, "_expected_crc", None)  # noqa: B010 (the checksum is that of the unpacked bytes)
        packed = member.read(info.compress_size)
    with closing(
        isolated_each(f"{unpackers.__name__}:inflated64", packed, info.CRC, seconds=SECONDS)
    ) as chunks:
        yield from chunks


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
            if limit:
                check_unpacked(archive.offset, limit)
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
