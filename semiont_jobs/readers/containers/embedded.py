"""The files that are embedded in an Office document or attached to a PDF."""

import ctypes
import io
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import declined_as_corrupt
from semiont_jobs.readers.media_types import COMPOUND_FILE, FORMATS, PDF
from semiont_jobs.text_files import MAX_DOCUMENT_BYTES, check_size

if TYPE_CHECKING:
    from semiont_jobs.readers.office.package import Package

File = tuple[str, bytes | None]
"""A name, and the content unless that is damaged or too large."""

_IN_PDF = re.compile(rb"/E(?:mbeddedFile\b|F\s*<<)")
_WRAPPED = ("Package", "package_stream", "CONTENTS")
"""The streams in which an OLE object keeps a whole OOXML, OpenDocument or PDF file."""
_PACKAGER = "\x01Ole10Native"
_PACKAGER_HEAD = re.compile(rb"(?s).{4}\x02\x00([^\0]*)\0[^\0]*\0\0\0\x03\0")


def may_hold_files(data: bytes, media_type: str) -> bool:
    """Tell without parsing: a ZIP's names are never compressed, nor is the dictionary of a PDF's stream."""
    if media_type == PDF:
        return bool(_IN_PDF.search(data))
    if not (FORMATS[media_type].reader.startswith("office") and data.startswith(b"PK")):
        return False
    # A manifest is an OpenDocument's, whatever the suffix says.
    names = (b"/content.xml", b"Object") if b"META-INF/manifest.xml" in data else (b"embeddings",)
    return any(name in data for name in names)


def files_in(data: bytes, media_type: str) -> Iterator[File]:
    """Yield none from a document that does not open: its reader says why. Runs in the parser's process."""
    with declined_as_corrupt():
        yield from _pdf_files(data) if media_type == PDF else _package_files(data)


def _pdf_files(data: bytes) -> Iterator[File]:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError:
        return
    with closing(pdf):
        listed = set[tuple[str, int]]()
        for index in range(pdf.count_attachments()):
            yield (file := _pdf_file(pdf.get_attachment(index)))
            listed.add((file[0], hash(file[1])))
        for pinned in _pinned(pdf):
            if ((file := _pdf_file(pinned))[0], hash(file[1])) not in listed:
                yield file


def _pinned(pdf: Any) -> Iterator[Any]:
    from pypdfium2 import PdfAttachment, PdfiumError, raw

    for index in range(len(pdf)):
        with suppress(PdfiumError), closing(pdf[index]) as page:
            for number in range(raw.FPDFPage_GetAnnotCount(page)):
                annotation = raw.FPDFPage_GetAnnot(page, number)
                if attachment := raw.FPDFAnnot_GetFileAttachment(annotation):
                    yield PdfAttachment(attachment, pdf)
                raw.FPDFPage_CloseAnnot(annotation)


def _pdf_file(attachment: Any) -> File:
    from pypdfium2 import PdfiumError, raw

    raw.FPDFAttachment_GetFile(attachment, None, 0, size := ctypes.c_ulong())
    # Only unpacking tells the size, so one bomb ends the search.
    check_size(size.value, "one of them")
    try:
        return attachment.get_name(), bytes(attachment.get_data())
    except PdfiumError:
        return attachment.get_name(), None


def _package_files(data: bytes) -> Iterator[File]:
    from semiont_jobs.readers.office.objects import ooxml_objects, opendocument_objects
    from semiont_jobs.readers.office.package import Package

    try:
        package = Package(data)
        objects = opendocument_objects(package) if "content.xml" in package else ooxml_objects(package)
        # LibreOffice keeps the original of an object that it converted, and shows it nowhere.
        originals = [name for name in objects if re.fullmatch(r"Obj\d+", name)]
        content = package.unpacked("content.xml") if originals else b""
    except DeclinedError:
        return
    for name, media_type in objects.items():
        if name in originals and name.encode() not in content:
            continue
        file: File = (PurePosixPath(name).name, None)
        try:
            if name.endswith("/"):
                suffix = FORMATS[media_type].suffixes.split()[0]
                file = (f"{file[0]}.{suffix}", _repacked(package, name, media_type))
            elif name in package and package.parts[name.lower()].file_size <= MAX_DOCUMENT_BYTES:
                file = _unwrapped(file[0], package.unpacked(name))
        except DeclinedError as error:
            if error.reason == "too-large":
                raise
        yield file


def _repacked(package: "Package", folder: str, media_type: str) -> bytes:
    """A folder as a file of its own. It has no dates and no compression, so its bytes never vary."""
    from lxml import etree

    manifest = package.xml("META-INF/manifest.xml")
    for entry in list(manifest):
        key = next((key for key in entry.attrib if key.endswith("full-path")), "")
        if key and entry.get(key).startswith(folder):
            entry.set(key, entry.get(key).removeprefix(folder) or "/")
        else:
            manifest.remove(entry)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("mimetype"), media_type)
        archive.writestr(zipfile.ZipInfo("META-INF/manifest.xml"), etree.tostring(manifest))
        for name, part in package.parts.items():
            if name.startswith(folder.lower()) and part.file_size:
                archive.writestr(zipfile.ZipInfo(part.filename[len(folder) :]), package.unpacked(name))
    return stream.getvalue()


def _unwrapped(name: str, data: bytes) -> File:
    """The file in an OLE wrapper. A DOC, XLS or PPT is its own wrapper."""
    if not data.startswith(COMPOUND_FILE):
        return name, data
    import olefile

    with declined_as_corrupt():
        name, wrapper = name.removesuffix(".bin"), olefile.OleFileIO(io.BytesIO(data))
        if stream := next(filter(wrapper.exists, _WRAPPED), None):
            return name, wrapper.openstream(stream).read()
        native = wrapper.openstream(_PACKAGER).read() if wrapper.exists(_PACKAGER) else b""
        if not (head := _PACKAGER_HEAD.match(native)):
            return name, data
        rest = io.BytesIO(native[head.end() :])

        def field(width: int = 1) -> bytes:
            return rest.read(width * struct.unpack("<I", rest.read(4))[0])

        # A temporary path and the content; newer files then repeat the path and the label in UTF-16.
        _, content, label = field(), field(), head[1].decode("cp1252", "replace")
        with suppress(struct.error, UnicodeError):
            _, label = field(2), field(2).decode("utf-16-le") or label
        return label or name, content
