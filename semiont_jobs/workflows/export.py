"""Choosing what to export from the library's results, and gathering it."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from semiont_jobs.documents.results import FIELDS, GAPS, REFERENCES, Choice, Result, current, entity_types
from semiont_jobs.documents.rows import Resource
from semiont_jobs.errors import InputError
from semiont_jobs.exports.formats import FORMATS
from semiont_jobs.exports.html.names import relative_names, without_paths
from semiont_jobs.exports.table import columns, row_of, rows_for
from semiont_jobs.exports.workbook import workbook
from semiont_jobs.exports.writers import Contents, export, table_csv
from semiont_jobs.fields.cells import cell_of, cells_of, field_of, field_results
from semiont_jobs.jobs.types.common import warnings_of
from semiont_jobs.jobs.types.fields import Status, clashing
from semiont_jobs.knowledge.annotated import NOT_READ, Annotated, Cell, EntityName, FileEntry, JobNote
from semiont_jobs.library import Library
from semiont_jobs.money.usage import Usage
from semiont_jobs.readers.parts import Unread
from semiont_jobs.reviews import Progress
from semiont_jobs.reviews.comparing import recorded
from semiont_jobs.reviews.listing import disputes_warning
from semiont_jobs.reviews.review import OTHER_TYPES, Definitions
from semiont_jobs.reviews.store import definitions_of
from semiont_jobs.workflows.citations import cited_in
from semiont_jobs.workflows.results import edited_since, entry_of, results_in, shortfalls, unread_files

NOTED = ("comment-annotation", "assessment-annotation", FIELDS)


def gather(
    library: Library, resource_id: str, job_ids: Iterable[str], *, with_entities: bool = True
) -> Annotated:
    """Gather a document with the marks of these jobs, or of this `Choice`, as reviewed."""
    choice: Choice = job_ids if isinstance(job_ids, dict) else dict.fromkeys(job_ids)
    reviewed, notes = library.reviews.apply(resource_id, choice), []
    for job_id in choice:
        own = (one for one in reviewed.marks if reviewed.makers[one.id] == job_id)
        if (event := library.results.end_of(job_id)) and not event["result"].get("declined"):
            models = ", ".join(dict.fromkeys(marked.model for marked in own)) or event.get("model", "")
            usage = str(Usage.model_validate(event.get("usage", {})))
            warnings = [one.message for one in warnings_of(event["result"])]
            notes.append(JobNote(event["jobType"], models, usage, warnings))
    has_mentions = with_entities and any(one.is_entity for one in reviewed.marks)
    entities = library.entities.of_mentions(resource_id) if has_mentions else {}
    names = {one.id: EntityName(*one[:4]) for one in entities.values()}
    name = (resource := library.resource(resource_id)).name
    # A field whose current result is not among the chosen marks would look as if it had no value.
    asked = (one for one in library.results.of(resource_id) if one.current_job in (None, *choice))
    return Annotated(
        resource_id,
        name,
        library.content(resource_id),
        reviewed.marks,
        notes,
        lambda: library.data(resource_id),
        makers=reviewed.makers,
        entities={place: names[one.id] for place, one in entities.items()},
        unmoved_warning=reviewed.unmoved_warning(name),
        cells=cells_of(reviewed.marks, asked),
        citations=cited_in(library, resource.project, reviewed.marks),
    )


def type_names(given: str | None) -> dict[str, str] | None:
    """Read a list of entity types with commas. Each is returned under its case-folded name."""
    if given is None:
        return None
    if not (names := [name.strip() for name in given.split(",") if name.strip()]):
        raise InputError("name at least one entity type, as in Person,Location")
    return {name.casefold(): name for name in names}


def with_types(annotated: Annotated, types: Collection[str] | None) -> Annotated:
    """Drop the mentions of other entity types than these, which are case-folded."""
    if types is None:
        return annotated
    marks = [one for one in annotated.marks if not one.is_entity or one.label.casefold() in types]
    return replace(annotated, marks=marks)


class Export:
    """Some documents of one project, with the jobs that are taken from each."""

    def __init__(
        self,
        library: Library,
        resources: Sequence[Resource],
        unread: Sequence[Unread] = (),
        *,
        every: bool = False,
        types: Mapping[str, str] | None = None,
        only_reviewed: bool = False,
        as_table: bool = False,
    ) -> None:
        """Choose the current results, or with `every` all complete jobs. A table leaves out no file."""
        self._every, self._has_all_rows = every, as_table and not only_reviewed
        self._fields: dict[str, str] = {}
        self._library, self._types, self._only_reviewed = library, types, only_reviewed
        self._has_notes = False
        self._unreviewed: dict[str, int] = {}
        self._names = [one.name for one in resources]
        self._asked: dict[str, str] = {}
        self.files: list[FileEntry] = []
        """The account of all the documents and files, also of those that are left out."""
        self.choices: dict[str, Choice] = {}
        self.notes: list[str] = []
        """What was left out. Like `warnings`, it is complete once the documents have been read."""
        self.warnings: list[str] = []
        self._results: dict[str, Sequence[Result]] = {}
        self._progress: dict[str, Progress] = {}
        known, outdated = dict[str, list[Result]](), dict[str, list[str]]()
        for project in {one.project for one in resources}:
            self._progress |= library.reviews.progress(project)
            known |= results_in(library, project)
            outdated |= library.results.only_in_earlier_versions(project)
        left, shown = Counter[str](), relative_names(self._names)
        for one in resources:
            results = [row for row in known.get(one.id, ()) if self._is_wanted(row)]
            self._fields |= {row.key: row.type for row in field_results(results)}
            entry, progress = entry_of(one, results), self._progress.get(one.id, Progress())
            undone = [name for name in progress.types_left if types is None or name.casefold() in types]
            is_done = progress.was_finished and not undone
            if one.is_withheld or not (current(known.get(one.id, ())) or one.id in self._progress):
                left["in quarantine" if one.is_withheld else "with no complete job"] += 1
                unasked = edited_since(outdated[one.id]) if one.id in outdated else "nothing was asked of it"
                entry = entry._replace(reason=entry.reason or unasked)
            elif only_reviewed and not is_done and progress.was_finished:
                why = "has a conflict, is new" if {*undone} & {*progress.open_fields} else "is new"
                reason = (
                    f"it is not done for {', '.join(undone)}, which {why} or has changed since its review"
                )
                self.warnings.append(f"{shown[one.name]} is left out: {reason}. Finish it again")
                entry = entry._replace(reason=reason)
            elif only_reviewed and not is_done:
                left["that nobody has imported or marked as done"] += 1
                entry = entry._replace(reason="nobody has imported it or marked it as done")
            else:
                self._take(one.id, results, every=every)
            self.files.append(entry)
            if not one.is_withheld and (is_done or not only_reviewed):
                # Whoever has been through the edited text has seen what it lacks.
                gaps, name = self._gaps(results, () if is_done else outdated.get(one.id, ())), shown[one.name]
                self.warnings += [f"{name}: {without_paths(gap, one.name, name)}" for gap in gaps]
        self.files += [
            FileEntry(one.name, NOT_READ, one.reason, is_hidden=one.code == "hidden") for one in unread
        ]
        self.count = len(self.choices)
        for why, count in left.items():
            fate = "every cell says not-read for" if self._has_all_rows else "left out"
            self.notes.append(f"{fate} {count:,} document{'s' * (count > 1)} {why}")
        if count := len(unread_files(resources, unread)):
            self.notes.append(f"files that were not read, which `results list` shows: {count:,}")

    def check_any(self, where: str) -> None:
        if not (self.choices or (self._has_all_rows and self._fields)):
            has = (
                "was imported or marked as done, with nothing left to review"
                if self._only_reviewed
                else "has a complete annotation job to export"
            )
            raise InputError(". ".join([f"no document {where} {has}", *self.warnings[:3]]))

    def documents(self, *, with_entities: bool = True) -> Iterator[Annotated]:
        outdated, seen = Counter[str](), {*self._asked}
        for annotated in self._gathered(with_entities=with_entities):
            seen |= {one.label.casefold() for one in annotated.marks}
            outdated.update(one.label for one in annotated.marks if "outdated" in one.review_flags)
            self.warnings += filter(None, [annotated.unmoved_warning])
            yield annotated
        if unknown := [name for key, name in (self._types or {}).items() if key not in seen]:
            self.warnings.append(
                f"no job has looked for {', '.join(unknown)} in these documents, or it was dropped"
            )
        if outdated:
            self.warnings.append(
                f"marks that were reviewed under an earlier definition of {', '.join(outdated):.200}: "
                f"{outdated.total():,}. Finish their documents again to renew them"
            )
        if count := sum(self._progress.get(one, Progress()).disputed for one in self.choices):
            self.warnings.append(disputes_warning(count))
        if count := sum(self._unreviewed.values()):
            self.notes.append(f"left out marks that nobody has reviewed: {count:,}")

    def data(self, form: str) -> Iterator[bytes]:
        """Yield the bytes of the file, a part at a time."""
        if form == "table-xlsx":
            return workbook(*self._table(), self.warnings.append)
        return (part.encode(errors="replace") for part in self.parts(form))

    def parts(self, form: str) -> Iterator[str]:
        """Yield a file that is text, a part at a time."""
        if FORMATS[form].is_table:
            return table_csv(*self._table())
        if self._fields and form == "label-studio":
            self.notes.append("left out the fields, whose values Label Studio has no place for")
        attributes: dict[str, None] = {}
        for annotated in self._gathered(with_entities=False) if FORMATS[form].has_columns else ():
            attributes |= dict.fromkeys(name for marked in annotated.marks for name in marked.attributes)
        documents = self.documents(with_entities=FORMATS[form].names_entities)
        if imports := FORMATS[form].imports:
            database = self._library.reviews.database
            only_mentions = imports == "mentions"
            about = functools.partial(self._about, only_mentions=only_mentions)
            documents = recorded(database, documents, form, about, only_mentions=only_mentions)
        types = [name for key, name in self._asked.items() if self._types is None or key in self._types]
        return export(
            form, Contents(documents, types, [*attributes], self._has_notes, self._names, bool(self._cited))
        )

    def _table(self) -> tuple[list[str], Iterator[list[str]]]:
        """Return the headings and the rows of the table of fields."""
        fields = [*self._fields.values()]
        if clash := clashing(fields):
            raise InputError(
                f"the table has another column {clash!r}. Drop that field with `results drop --fields`"
            )
        if not fields:
            self.warnings.append("no field was asked of these documents; see `annotate --fields`")

        def rows() -> Iterator[list[str]]:
            # The documents come in the order of the files.
            found = map(row_of, self.documents(with_entities=False))
            shown = relative_names(one.name for one in self.files)
            kept = (one for one in self.files if self._has_all_rows or one.resource_id in self.choices)
            files = (one._replace(name=shown[one.name]) for one in kept)
            for row in rows_for(files, lambda key: next(found) if key in self.choices else None):
                yield row.texts(fields)
            # The notes and warnings are made after the last document.
            next(found, None)

        return columns(fields), rows()

    def _about(self, resource_id: str, *, only_mentions: bool) -> tuple[Definitions, bool]:
        """Return the types that a reviewer of this export goes through, and whether it shows any review."""
        results = [
            one
            for one in self._results[resource_id]
            if one.job_type == REFERENCES or not (only_mentions or one.job_type == FIELDS)
        ]
        asked = dict.fromkeys([OTHER_TYPES] if self._types is None else self._types, "")
        return {**asked, **definitions_of(results)}, resource_id in self._progress

    def _take(self, resource_id: str, results: Sequence[Result], *, every: bool) -> None:
        choice = current(results)
        if every:
            choice = self._library.results.complete_jobs(resource_id) | dict.fromkeys(choice)
        self.choices[resource_id], self._results[resource_id] = choice, results
        self._asked |= entity_types(results)
        self._has_notes |= any(one.job_type in NOTED and one.current_job for one in results)

    def _gaps(self, results: Sequence[Result], outdated: Sequence[str]) -> list[str]:
        """Say in what ways a document's results are not all that was asked for."""
        gaps = [warning.message for one in results for warning in one.said if warning.code in GAPS]
        gaps += shortfalls(results)
        if names := [name for name in outdated if not self._types or name.casefold() in self._types]:
            gaps.append(edited_since(names))
        return [*dict.fromkeys(gaps)]

    def _is_wanted(self, result: Result) -> bool:
        return self._types is None or result.job_type != REFERENCES or result.key in (*self._types, "")

    @functools.cached_property
    def _cited(self) -> dict[str, list[tuple[int, int]]]:
        """The resources that the documents cite, each with the spans of its cited passages."""
        found = dict[str, set[tuple[int, int]]]()
        for resource_id, choice in self.choices.items():
            if any(one.job_type == "generation" for one in self._results[resource_id]):
                for marked in self._library.reviews.apply(resource_id, choice).marks:
                    if (cites := marked.cites) and (marked.decision or not self._only_reviewed):
                        found.setdefault(cites[0], set()).update(filter(None, [cites[1]]))
        return {resource_id: sorted(spans) for resource_id, spans in found.items()}

    def _with_cited(self, annotated: Annotated) -> Annotated:
        """Tie the document's citations to the passages of the export's other documents, and the reverse."""
        citations = {**annotated.citations}
        for key, one in citations.items():
            spans = self._cited.get(one.resource_id, [])
            if one.words and one.resource_id in self.choices and one.span in spans:
                citations[key] = one._replace(number=spans.index(one.span))
        return replace(annotated, citations=citations, cited_spans=self._cited.get(annotated.resource_id, ()))

    def _reviewed(self, annotated: Annotated) -> Iterator[Cell]:
        """Yield the cells without their unreviewed values. One that has no other is never `not-stated`."""
        fields = {one.key: field_of(one) for one in field_results(self._results[annotated.resource_id])}
        for cell in annotated.cells:
            decided = [one for one in cell.candidates if one.decision]
            field = fields.get(cell.field.casefold())
            if_empty: Status = "conflict" if cell.status == "conflict" else "not-read"
            yield cell_of(field, decided, if_empty) if field and cell.candidates else cell

    def _gathered(self, *, with_entities: bool = True) -> Iterator[Annotated]:
        for resource_id, choice in self.choices.items():
            annotated = gather(self._library, resource_id, choice, with_entities=with_entities)
            annotated = self._with_cited(with_types(annotated, self._types))
            annotated = replace(annotated, shortfalls=shortfalls(self._results[resource_id]))
            if self._every and annotated.cells:
                # An earlier job's value is no conflict with the current one.
                latest = gather(
                    self._library, resource_id, current(self._results[resource_id]), with_entities=False
                )
                annotated = replace(annotated, cells=latest.cells)
            if self._only_reviewed:
                marks = [one for one in annotated.marks if one.decision or one.start == one.end]
                self._unreviewed[resource_id] = len(annotated.marks) - len(marks)
                annotated = replace(annotated, marks=marks, cells=[*self._reviewed(annotated)])
            yield annotated
