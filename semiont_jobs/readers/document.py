"""A document as the jobs see it."""

import bisect
from dataclasses import dataclass
from typing import Literal, NamedTuple

from semiont_jobs.readers.layout import Layout
from semiont_jobs.readers.mail_head import head_of
from semiont_jobs.wire import JobWarning


class Section(NamedTuple):
    """A slide or a sheet. It ends where the next one starts."""

    start: int
    kind: Literal["slide", "sheet"]
    label: int | str
    """A slide's number, from 1, or a sheet's name."""


@dataclass(frozen=True)
class Document:
    text: str
    """Every offset in an annotation counts code points of this text."""
    media_type: str = "text/plain"
    layout: Layout | None = None
    """Where the text stands on the pages of a PDF or a picture."""
    sections: tuple[Section, ...] = ()
    warnings: tuple[JobWarning, ...] = ()
    """What was not read, or may have been misread."""
    date: str | None = None
    """The file's own date in ISO 8601, with or without a time: when it was written, sent or is to start."""

    def __post_init__(self) -> None:
        if self.date is None and (head := head_of(self.text)):
            object.__setattr__(self, "date", head.date)

    def page_at(self, offset: int) -> int | None:
        """The number of the page or slide."""
        _, label = self.place_at(offset) or (None, None)
        return label if isinstance(label, int) else None

    def place_at(self, offset: int) -> tuple[str, int | str] | None:
        """Where the offset is, such as `("page", 3)`, `("slide", 2)` or `("sheet", "Costs")`."""
        if self.layout:
            return ("page", page) if (page := self.layout.page_at(offset)) else None
        at = bisect.bisect_right(self.sections, offset, key=lambda section: section.start)
        return self.sections[at - 1][1:] if at else None
