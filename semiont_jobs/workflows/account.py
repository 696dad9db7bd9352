"""One account of the files that a command was given: each is read, read in part, or not read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from semiont_jobs.documents.adding import Added
from semiont_jobs.documents.moves import unnumbered
from semiont_jobs.documents.relocating import Change
from semiont_jobs.jobs.types.common import LEFT_OUT, warnings_of
from semiont_jobs.knowledge.annotated import IN_PART, NOT_READ, READ, FileEntry
from semiont_jobs.readers.parts import Unread
from semiont_jobs.wire import JobWarning
from semiont_jobs.workflows.outcomes import Outcome

NEWS = {
    "moved": "moved, with all results and reviews: {}",
    "joined": "joined as earlier versions, with their reviews, since their folder is gone: {}",
    "missing": "missing, and so left out of all results: {}. Nothing is erased; see `export --missing`",
    "back": "no longer missing: {}",
    "withheld": "withheld until `resources release`, as a copy or a version of a withheld document: {}",
}


@dataclass
class Account:
    names: dict[str, str] = field(default_factory=dict)
    """The names of the documents that were added, by resource id."""
    unread: list[Unread] = field(default_factory=list)
    stale: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The names of those whose stored text might differ if they were read again, by the cause."""
    warnings: list[str] = field(default_factory=list)
    """The warnings from opening the files, for a command that waits for no job to repeat them."""
    _encodings: dict[str, str] = field(default_factory=dict)
    _changes: dict[str, Change] = field(default_factory=dict)
    _read_badly: dict[str, tuple[str, str]] = field(default_factory=dict)

    @classmethod
    def taking(cls, found: Iterable[Added | Unread | Change]) -> Self:
        account = cls()
        for one in found:
            account.note(one)
        return account

    def note_outcomes(self, ended: Iterable[Outcome]) -> None:
        for job in ended:
            if job.status in ("declined", "skipped"):
                self._read_badly[job.resource_id] = NOT_READ, job.problem or ""
            else:
                self.note_warnings(job.resource_id, warnings_of(job.result))
            if job.problem and job.resource_id not in self._read_badly:
                self._read_badly[job.resource_id] = READ if job.has_text else NOT_READ, job.problem

    def note_warnings(self, resource_id: str, warnings: Iterable[JobWarning]) -> None:
        if left_out := [one.message for one in warnings if one.code in LEFT_OUT]:
            self._read_badly[resource_id] = IN_PART, "; ".join(left_out)

    def entries(self) -> Iterator[FileEntry]:
        for resource_id, name in self.names.items():
            how = f"Read as {self._encodings[resource_id]}" if resource_id in self._encodings else ""
            yield FileEntry(name, *self._read_badly.get(resource_id, (READ, how)), resource_id=resource_id)
        for one in self.unread:
            yield FileEntry(one.name, NOT_READ, one.reason, is_hidden=one.code == "hidden")

    def news(self) -> Iterator[str]:
        """Say which documents have moved, are missing, are back or are withheld, and name their encodings."""
        for kind, sentence in NEWS.items():
            found = [one for one in self._changes.values() if one.kind == kind]
            names = [f"what was {one.name}" if one.is_replaced else one.name for one in found]
            if names := _renames(found) if kind in ("moved", "joined") else names:
                yield sentence.format(some(names))
        for encoding in dict.fromkeys(self._encodings.values()):
            names = [self.names[one] for one, own in self._encodings.items() if own == encoding]
            yield f"read as {encoding}: {some(names)}. If letters look wrong, add --encoding NAME --reread"

    def note(self, one: Added | Unread | Change) -> None:
        if isinstance(one, Change):
            # What one folder lacks may turn up in the next.
            self._changes[one.id] = one
        elif isinstance(one, Unread):
            self.unread.append(one)
        elif one.id not in self.names:
            self.names[one.id] = one.name
            self.note_warnings(one.id, one.warnings)
            self.warnings += [f"{one.name}: {warning.message}" for warning in one.warnings]
            if one.encoding:
                self._encodings[one.id] = one.encoding
            if one.staleness:
                self.stale[one.staleness].append(one.name)


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _renames(changes: Iterable[Change]) -> list[str]:
    """Describe the moves, with those that went from one folder or container to another as one."""
    groups = defaultdict[tuple[str, str], list[Change]](list)
    for one in changes:
        old, new = one.former_name, one.name
        if unnumbered(old) != unnumbered(new):
            old, new = unnumbered(old), unnumbered(new)
            while min(old.rfind("/"), new.rfind("/")) > 0 and old.split("/")[-1] == new.split("/")[-1]:
                old, new = old.rpartition("/")[0], new.rpartition("/")[0]
        groups[old, new].append(one)
    return [
        " to ".join(re.sub(r"(\.\w+)!$", r"\1", place) for place in places) + f" ({len(moved):,} documents)"
        if len(moved) > 1
        else f"{moved[0].former_name} to {moved[0].name}"
        for places, moved in groups.items()
    ]
