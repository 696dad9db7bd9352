"""A document's text while it is put together."""

import re
from collections.abc import Iterable
from typing import Literal

from semiont_jobs.readers.document import Document, Section
from semiont_jobs.readers.parts import EMBEDDED_NOT_READ
from semiont_jobs.text_files import check_size
from semiont_jobs.wire import JobWarning

_BREAK = re.compile(r"\r\n|[\r\n\t]")


def table_text(rows: Iterable[Iterable[str]]) -> str:
    """A line for each row that is not blank, in which each cell keeps its column."""
    lines, size = [], 0
    for row in rows:
        line = "\t".join(cells := list(map(str.strip, row)))
        if "\n" in line or "\r" in line or line.count("\t") >= len(cells):
            line = "\t".join(_BREAK.sub(" ", cell) for cell in cells)
        if line := line.rstrip("\t"):
            lines.append(line)
            check_size(size := size + len(line), "its text")
    margin = min((len(line) - len(line.lstrip("\t")) for line in lines), default=0)
    return "\n".join(line[margin:] for line in lines)


class Description(str):
    """A picture's alternative text. A document that has no other text still holds only pictures."""


class Draft:
    def __init__(self) -> None:
        self.has_pictures = False
        self.has_scans = False
        self.has_files = False
        """Whether it embeds files that `containers.embedded` makes parts of."""
        self.date: str | None = None
        self._has_words = False
        self._paragraphs: list[str] = []
        self._length = 0
        self._sections: list[Section] = []
        self._unread: dict[str, None] = {}

    def add(self, paragraphs: Iterable[str]) -> None:
        for whole in paragraphs:
            if not (paragraph := whole.strip()):
                continue
            if "\n" in paragraph:  # in a table, a tab at the start is a blank cell
                paragraph = "\t" * (len(whole) - len(whole.lstrip("\t"))) + paragraph
            self._has_words |= not isinstance(whole, Description)
            self._paragraphs.append(paragraph)
            self._length += len(paragraph) + 2
            check_size(self._length, "its text")

    @property
    def text(self) -> str:
        return "\n\n".join(self._paragraphs)

    def begin(self, kind: Literal["slide", "sheet"], label: int | str) -> None:
        self._sections.append(Section(self._length, kind, label))

    def leave_out(self, what: str) -> None:
        """Note content that was not read. `what` is a plural, such as "charts", and quotes no document."""
        self._unread[f"its {what} were not read"] = None

    def document(self, media_type: str) -> Document:
        text, unread = self.text, list(self._unread)
        if self.has_pictures and not self._has_words:
            unread.append("it holds only pictures, which were not read. Save it as a PDF to have them read")
        elif self.has_scans:
            unread.append("its page-sized pictures were not read. Save it as a PDF to have them read")
        return Document(
            text,
            media_type,
            date=self.date,
            sections=tuple(section for section in self._sections if section.start < len(text)),
            warnings=tuple(JobWarning(code="content-not-read", message=message) for message in unread)
            + (EMBEDDED_NOT_READ,) * self.has_files,
        )
