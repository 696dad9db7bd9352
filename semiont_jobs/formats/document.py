"""A document as the jobs see it."""

from dataclasses import dataclass

from semiont_jobs.formats.layout import Layout


@dataclass(frozen=True)
class Document:
    text: str
    """Every offset in an annotation counts code points of this text."""
    media_type: str = "text/plain"
    layout: Layout | None = None
    """Of a PDF."""

    def page_at(self, offset: int) -> int | None:
        return self.layout.page_at(offset) if self.layout else None
