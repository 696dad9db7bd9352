"""Exporting from a user's own knowledge base, which has neither projects, jobs nor reviews."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from semiont_jobs.errors import DeclinedError, InputError, JobError, UnknownError
from semiont_jobs.exports.formats import FORMATS
from semiont_jobs.exports.writers import Contents, export
from semiont_jobs.knowledge.annotated import Annotated, FileEntry, Marked, reading_order
from semiont_jobs.knowledge.annotations import selector_of, span_of
from semiont_jobs.knowledge.custom import Bounded
from semiont_jobs.knowledge.port import Catalogue, Exportable, text_to_work_on
from semiont_jobs.readers.document import Document
from semiont_jobs.settings import Settings
from semiont_jobs.worker.knowledge_base import open_knowledge_base
from semiont_jobs.workflows.citations import cited_by
from semiont_jobs.workflows.export import with_types

T = TypeVar("T")


class OwnExport:
    def __init__(
        self, settings: Settings, resource_ids: Sequence[str], types: Mapping[str, str] | None
    ) -> None:
        """Prepare to export these resources, or else all."""
        own = open_knowledge_base(settings)
        if not isinstance(own, Exportable):
            raise InputError("to export from your knowledge base, give it a method annotations(resource_id)")
        if not (resource_ids or isinstance(own, Catalogue)):
            raise InputError(
                "name the resources to export, or give your knowledge base a method resource_ids()"
            )
        self._own, self._types = Bounded(own, settings), types
        listed = resource_ids or _asking("its resources", lambda: [*map(str, self._own.resource_ids())])
        self.files = [FileEntry(one, resource_id=one) for one in dict.fromkeys(listed)]
        self.count = len(self.files)
        self.notes: list[str] = []
        """What was left out. Like `warnings`, it is complete once the documents have been read."""
        self.warnings: list[str] = []

    def documents(self) -> Iterator[Annotated]:
        self.notes, self.warnings, seen, bare = [], [], set[str](), 0
        for resource_id, *_ in self.files:
            if annotated := _asking(f"the resource {resource_id!r}", self._gather, resource_id):
                seen |= {one.label.casefold() for one in annotated.marks}
                yield with_types(annotated, self._types)
            else:
                bare += 1
        if bare:
            self.notes.append(f"left out {bare:,} document{'s' * (bare > 1)} with no annotation")
        if unknown := [name for key, name in (self._types or {}).items() if key not in seen]:
            self.warnings.append(f"these documents have no {', '.join(unknown)}")

    def parts(self, form: str) -> Iterator[str]:
        """Yield the file, a part at a time."""
        names, has_notes, has_citations = dict[str, None](), False, False
        for annotated in self.documents() if FORMATS[form].has_columns else ():
            names |= dict.fromkeys(name for marked in annotated.marks for name in marked.attributes)
            has_notes |= any(marked.note for marked in annotated.spans)
            has_citations |= bool(annotated.citations)
        return export(form, Contents(self.documents(), (), [*names], has_notes, has_citations=has_citations))

    def data(self, form: str) -> Iterator[bytes]:
        return (part.encode(errors="replace") for part in self.parts(form))

    def _gather(self, resource_id: str) -> Annotated | None:
        try:
            content = self._own.content(resource_id)
        except DeclinedError:
            content = ""
        document = Document(content) if isinstance(content, str) else content
        if not (marks := [Marked(*span_of(one), one) for one in self._own.annotations(resource_id)]):
            return None
        placed = [one for one in marks if _is_on_its_words(one, document.text)]
        if moved := len(marks) - len(placed):
            self.warnings.append(
                f"{resource_id}: the text has changed under {moved:,} of its annotations, which are left out"
            )
        if document.layout:
            self.warnings.append(f"{resource_id}: without its file, the export has no pictures or rectangles")
        cited = cited_by(placed, self._source)
        return Annotated(resource_id, resource_id, document, reading_order(placed), (), None, citations=cited)

    def _source(self, resource_id: str) -> tuple[str, Document] | None:
        # Only what the user named or the knowledge base lists: nothing else says who may read a resource.
        is_exported = any(one.resource_id == resource_id for one in self.files)
        return (resource_id, text_to_work_on(self._own, resource_id)) if is_exported else None


def _is_on_its_words(marked: Marked, text: str) -> bool:
    quote = selector_of(marked.annotation, "TextQuoteSelector")
    return marked.end <= len(text) and (quote is None or quote["exact"] == text[marked.start : marked.end])


def _asking(what: str, ask: Callable[..., T], *arguments: str) -> T:
    try:
        return ask(*arguments)
    except JobError:
        raise
    except Exception as error:
        message = f"your knowledge base could not give {what} ({type(error).__name__})"
        raise UnknownError(message, detail=str(error)) from None
