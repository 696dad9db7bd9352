"""Which parts of a package are embedded files."""

import re
from contextlib import suppress

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.media_types import FORMATS
from semiont_jobs.readers.office.package import Package, attribute


def ooxml_objects(package: Package) -> dict[str, str]:
    """The embedded files but for the workbooks of charts, whose labels the document's reader gives."""
    names = {name for name, part in package.parts.items() if "/embeddings/" in name and part.file_size}
    for chart in (name for name in package.parts if "/charts/" in name and name.endswith(".xml")):
        with suppress(DeclinedError):
            names -= {name.lower() for name in package.linked(chart, "package", "oleObject")}
    return {package.parts[name].filename.replace("\\", "/"): "" for name in sorted(names)}


def opendocument_objects(package: Package) -> dict[str, str]:
    """The media type of each OLE object, and of each folder that is a document in a format that we read."""
    try:
        entries = package.xml("META-INF/manifest.xml")
    except DeclinedError:
        return {}
    kinds = {attribute(one, "full-path"): attribute(one, "media-type") for one in entries}
    return {
        name: kind
        for name, kind in kinds.items()
        if re.fullmatch("[^/]+/?", name)
        and (kind in FORMATS and f"{name}content.xml" in package if name[-1] == "/" else "oleobject" in kind)
    }
