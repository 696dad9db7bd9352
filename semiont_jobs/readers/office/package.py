"""A ZIP file of XML parts, opened within limits."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from lxml import etree

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.declines import damaged, declined_as_corrupt, encrypted, over_limit
from semiont_jobs.readers.office.draft import Draft

MAX_PARTS = 20_000
MAX_XML_BYTES = 100_000_000
MAX_TAGS = 2_000_000
"""The most XML elements in a file. A novel has about 200,000."""

Element = Any
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str, default: str = "") -> str:
    """An attribute by its local name, since strict and transitional files differ in their namespaces."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), default)


def each(element: Element, *names: str) -> list[Element]:
    return list(element.iter(*(f"{{*}}{name}" for name in names)))


def resolve(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(target))).lstrip("/")


def parse_xml(data: bytes) -> Element:
    """Parse an XML file that is in no package, within the same limits."""
    _check_tags(_tags(data))
    return _parsed(data)


def _tags(data: bytes) -> int:
    return data.count(b"<") - data.count(b"</")


def _check_tags(count: int) -> None:
    if count > MAX_TAGS:
        raise over_limit(f"{MAX_TAGS:,} XML elements")


def _parsed(data: bytes) -> Element:
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise over_limit("0 declared XML entities")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):
            raise over_limit("256 levels of XML") from None
        if "XML_PARSE_HUGE" in str(error):
            raise over_limit("10 MB in one XML node") from None
        raise damaged("a part is not valid XML") from None


class Package:
    def __init__(self, data: bytes) -> None:
        with declined_as_corrupt("it is damaged: its ZIP directory cannot be read", _ZIP_ERRORS):
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        if len(self._zip.infolist()) > MAX_PARTS:
            raise over_limit(f"{MAX_PARTS:,} parts")
        self.parts = {part.filename.replace("\\", "/").lower(): part for part in self._zip.infolist()}
        self.opened: set[str] = set()
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self._bytes = self._tags = 0

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.parts

    def read(self, name: str) -> bytes:
        return self._counted(self.unpacked(name))

    def _counted(self, data: bytes) -> bytes:
        self._tags += _tags(data)
        _check_tags(self._tags)
        return data

    def unpacked(self, name: str, most: int = MAX_XML_BYTES + 1) -> bytes:
        """A part, or its start, whose elements the caller limits."""
        if not (part := self.parts.get(name.lower())):
            raise damaged("a part is missing")
        self.opened.add(name.lower())
        if part.flag_bits & 1:
            raise encrypted()
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged("a part is packed in a way that the format does not allow")
        self._bytes += (size := min(part.file_size, most))
        if self._bytes > MAX_XML_BYTES:
            raise over_limit(f"{MAX_XML_BYTES // 1_000_000} MB of unpacked XML")
        try:
            with self._zip.open(part) as stream:
                return stream.read(size)
        except _ZIP_ERRORS:
            raise damaged("a part cannot be unpacked") from None

    def xml(self, name: str) -> Element:
        return _parsed(self.read(name))

    def optional(self, name: str, draft: Draft, data: bytes | None = None) -> Element:
        """Parse a part whose damage must not cost the rest. A damaged one is noted, and is empty."""
        try:
            return self.xml(name) if data is None else _parsed(self._counted(data))
        except DeclinedError as error:
            if error.reason != "corrupt":
                raise
            draft.leave_out("damaged or missing parts")
            return etree.Element("missing")

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and name of each part that this one refers to, by id."""
        if part not in self._links:
            self._links[part] = self._read_links(part)
        return self._links[part]

    def _read_links(self, part: str) -> dict[str, tuple[str, str]]:
        folder, file = posixpath.split(part)
        name = posixpath.join(folder, "_rels", f"{file}.rels")
        return {
            link.get("Id"): (link.get("Type", "").rpartition("/")[2], resolve(part, link.get("Target", "")))
            for link in (self.xml(name) if name in self else ())
            if link.get("TargetMode") != "External"
        }

    def linked(self, part: str, *kinds: str) -> Iterator[str]:
        links = dict.fromkeys(self.links(part).values())
        return (name for kind in kinds for found, name in links if found == kind)

    def repacked(self, parts: dict[str, bytes | Element]) -> bytes:
        """A package of these parts and the relationships, so that a converter meets nothing unchecked."""
        names = [name for name in self.parts if name.endswith((".rels", "[content_types].xml", "mimetype"))]
        kept = {self.parts[name].filename: self.read(name) for name in names}
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            for name, part in (kept | parts).items():
                data = part if isinstance(part, bytes) else etree.tostring(part, encoding="utf-8")
                archive.writestr(name, data)
        return stream.getvalue()
