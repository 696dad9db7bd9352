"""Importing a file of corrected or labelled documents, as reviews."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from semiont_jobs.documents.adding import MAX_NAME_CHARACTERS, Adder, encode_text
from semiont_jobs.documents.annotations import in_reading_order
from semiont_jobs.documents.naming import Namesakes
from semiont_jobs.documents.results import entity_types
from semiont_jobs.documents.rows import Resource, check_name, check_project_name, list_resources
from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.labelled import MAX_LABELLED_BYTES, Labelled, at_line, json_items, labelled_lines
from semiont_jobs.readers.parts import Part
from semiont_jobs.readers.reading import read_document
from semiont_jobs.reviews.comparing import Imported, ImportOptions, exported_resource, import_document
from semiont_jobs.reviews.label_studio import Task, read_tasks
from semiont_jobs.reviews.listing import disputes_warning
from semiont_jobs.reviews.review import STATES, check_reviewer
from semiont_jobs.reviews.store import Reviews
from semiont_jobs.reviews.w3c import Source, read_annotations
from semiont_jobs.text_files import read_text_file


class ImportReport(NamedTuple):
    documents: int
    new_documents: int
    actions: Counter[str]
    notes: list[str]
    warnings: list[str]

    @property
    def outcome(self) -> str:
        counts = ", ".join(f"{self.actions[action]:,} {state}" for action, state in STATES.items())
        return counts if self.actions else "no change"


def import_file(
    reviews: Reviews,
    adder: Adder,
    path: Path,
    *,
    form: str | None,
    by: str | None,
    user: str,
    replace: bool = False,
) -> ImportReport:
    """Import a file into the adder's project. A bad file stores nothing.

    The reviewer is `by`, or else whom the file names, or else `user`. With `replace`, the file decides
    the marks on which other people differ.
    """
    check_project_name(adder.project)
    text = read_text_file(path, MAX_LABELLED_BYTES)
    form, finder = form or _form_of(text, path), _Finder(reviews, adder.project)
    if form == "jsonl":
        tasks = [Task(*one) for one in labelled_lines(text, path)]
    else:
        tasks = read_annotations(text, path, finder.source) if form == "w3c" else read_tasks(text, path, by)
    del text
    given = [(task, task.document) for task in tasks if task.document]
    if not given:
        raise InputError(
            f"no task in {path} has an annotation. Submit them in Label Studio, and export those"
        )
    found = []
    for task, document in given:
        with at_line(path, task.line):
            for one in task, *task.others:
                check_reviewer(by or one.reviewer or user)
            found.append(finder.resource_of(document, task.line))

    results = (result for one in filter(None, found) for result in reviews.results(one))
    asked, unasked = entity_types(results), set[str]()
    actions, overruled, unheld = Counter[str](), 0, 0
    versions = [one for task in tasks for one in (task, *task.others)]
    mentions = [one for task in versions if task.document for one in task.document.entities]
    options = ImportOptions(
        form,
        {one.type.casefold(): one.type for one in reversed(mentions)},
        any(one.attributes for one in mentions),
        replace,
    )
    resource_ids = set[str]()

    def import_all() -> Iterator[Imported]:
        for (task, document), known in zip(given, found, strict=True):
            resource_ids.add(resource_id := known or adder.add(_as_part(document)).id)
            for one in task, *task.others:
                assert one.document
                own = options._replace(replace=replace and one is task)
                yield import_document(reviews, resource_id, one.document, by or one.reviewer or user, own)

    for imported in import_all():
        actions.update(one.action for one in imported.reviews)
        made = (one.new.marked for one in imported.reviews if one.new and one.action != "accept")
        unasked |= {one.label for one in made if one.is_entity and one.label.casefold() not in asked}
        overruled, unheld = overruled + imported.overruled, unheld + imported.unheld
    counts = {
        "tasks that nobody has submitted, which are left out": len(tasks) - len(given),
        "tasks with several annotations by one reviewer, whose ground truth or latest is taken": sum(
            task.has_more for task in tasks
        ),
        "documents with fields, which an import leaves as they are": sum(
            bool(one.fields) for _, one in given
        ),
        "marks that were reviewed after the export, and stay as they were reviewed": overruled,
        "mentions that the file lacks, and that stay because no export held them": unheld,
    }
    notes = [f"{what}: {count:,}" for what, count in counts.items() if count]
    if asked and unasked:
        types = ", ".join(map(repr, sorted(unasked)))
        notes.append(f"types that no job looked for, so check their spelling: {types:.200}")
    if unread := sorted({kind for task in versions for kind in task.unread}):
        notes.append(
            f"results that are no mention, nor an attribute of one, are left out: {', '.join(unread):.200}"
        )
    progress = [one for at, one in reviews.progress(adder.project).items() if at in resource_ids]
    if left := [one for one in progress if not one.is_done]:
        types = ", ".join(sorted({name for one in left for name in one.types_left}))
        notes.append(f"documents that are not done yet, for {types:.200}: {len(left):,}")
    warnings = [disputes_warning(count)] if (count := sum(one.disputed for one in progress)) else []
    return ImportReport(len(given), found.count(None), actions, notes, warnings)


def _as_part(document: Labelled) -> Part:
    return Part(document.id, encode_text(document.text, document.id), "text/plain")


def _form_of(text: str, path: Path) -> str:
    if not text.lstrip().startswith("["):
        return "jsonl"
    _, first = next(json_items(text, path), (1, None))
    return "w3c" if isinstance(first, dict) and {"@context", "target"} <= first.keys() else "label-studio"


class _Finder:
    """Finds the resource that each document of a file is."""

    def __init__(self, reviews: Reviews, project: str) -> None:
        self._reviews = reviews
        with reviews.database.reading() as connection:
            self._by_id = {one.id: one for one in list_resources(connection, project)}
        self._project = project
        self._by_name = defaultdict(list)
        for one in sorted(self._by_id.values(), key=lambda one: not one.is_current):
            self._by_name[one.name].append(one)
        self._lines: dict[str, int] = {}

    def source(self, resource_id: str) -> Source:
        if resource_id not in self._by_id:
            raise InputError(f"the project has no document {resource_id!r:.200}, and a W3C file has no texts")
        with self._reviews.database.reading() as connection:
            marks = in_reading_order(connection, resource_id, None)
        marks += self._reviews.apply(resource_id).marks
        return Source(self._reviews.content(resource_id).text, {one.id: one for one in marks})

    def resource_of(self, document: Labelled, line: int) -> str | None:
        """Return the document's resource id, or None if the project does not have it and it can be added."""
        known = self._by_id.get(exported_resource(self._reviews.database, document.export) or document.id)
        named = [known] if known else self._by_name.get(document.id, [])
        # Equal rows have shifted together, so an earlier line may have taken the one at this position.
        free = (one for one in named if one.id not in self._lines)
        resource_id = self._version(chain(free, () if known else self._moved(document), named), document)
        if not resource_id and (named or any(self._moved(document))):
            raise InputError(
                f"the text is not that of the project's document {document.id!r:.200}, so its offsets would "
                "mark other words. Leave the text as it was exported, or give another id for a new document"
            )
        if not resource_id:
            check_name("a new document's id", document.id, MAX_NAME_CHARACTERS)
            try:
                read_document(_as_part(document).data, "text/plain", name=document.id)
            except DeclinedError as error:
                raise InputError(str(error)) from None
        if (first := self._lines.setdefault(resource_id or document.id, line)) != line:
            raise InputError(f"line {first} has the same document. Keep one of them")
        return resource_id

    @functools.cached_property
    def _namesakes(self) -> Namesakes:
        with self._reviews.database.reading() as connection:
            return Namesakes(connection, self._project)

    def _moved(self, document: Labelled) -> Iterator[Resource]:
        """Yield the resources that once had the document's name, those that no line has taken first."""
        found = self._namesakes.of(document.id, _as_part(document).data)
        yield from (
            self._by_id[one] for one in sorted(found, key=self._lines.__contains__) if one in self._by_id
        )

    def _version(self, versions: Iterable[Resource], document: Labelled) -> str | None:
        for one in versions:
            if one.is_withheld:
                raise InputError(f"the document is {one.status.lower()}. Release it, or remove this line")
            try:
                if self._reviews.content(one.id).text == document.text:
                    return one.id
            except DeclinedError:
                continue
        return None
