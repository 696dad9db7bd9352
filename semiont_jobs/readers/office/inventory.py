"""The account of a package's parts and elements. Text that no list names gives a warning."""

import copy
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from lxml import etree

from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.package import Element, Package, name_of

MAX_NAMED = 5
PICTURES = (
    "*.png *.jpg *.jpeg *.jfif *.gif *.bmp *.tif *.tiff *.webp *.wdp *.emf *.wmf *.emz *.wmz *.svg *.svm"
)


@dataclass(frozen=True)
class Inventory:
    """A format's lists, each with white space between its entries."""

    read: str
    """The local names of the elements that are read, with all that is in them."""
    textless: str
    """The local names of the elements that hold no text for a person, with all that is in them."""
    textless_parts: str
    """Patterns in lower case, such as `*/theme/*`, for the parts that hold no text for a person."""

    def check_elements(self, root: Element, draft: Draft) -> None:
        """Warn of text, in a part that is read, that stands in no listed element."""
        for name in _holders(copy.deepcopy(root), f"{self.read} {self.textless}")[:MAX_NAMED]:
            draft.leave_out(f"<{_short(name)}> elements")

    def check_parts(self, package: Package, draft: Draft, settled: Iterable[str] = ()) -> None:
        """Warn of each part that may hold text, unless the reader opened it or it is among the `settled`."""
        known, patterns = package.opened | set(map(str.lower, settled)), self.textless_parts.split()
        unread = [
            name
            for name, part in package.parts.items()
            if name not in known and part.file_size and not any(fnmatchcase(name, it) for it in patterns)
            if not name.endswith(".xml") or _holders(package.optional(name, draft), self.textless)
        ]
        if unread:
            names = ", ".join(map(_short, unread[:MAX_NAMED])) + ", …" * (len(unread) > MAX_NAMED)
            draft.leave_out(f"other parts ({names})")


def _holders(root: Element, listed: str) -> list[str]:
    """The names of the elements that hold text, once the listed ones have been taken out of `root`."""
    if name_of(root) in listed.split():
        return []
    etree.strip_elements(root, *(f"{{*}}{name}" for name in listed.split()), with_tail=False)
    return list(dict.fromkeys(map(name_of, root.xpath("descendant-or-self::*[text()[normalize-space()]]"))))


def _short(name: str) -> str:
    return re.sub(r"[^\w ./-]", "_", name[-60:])
