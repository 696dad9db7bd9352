"""The ledger: what the jobs used whose records are deleted. With the records, it counts each call once.

A job's expenses are noted on a page, then its record is deleted, and then the note joins the page's sums.
A note counts only once its record is gone, so any step may be cut short or repeated.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC

from pydantic import ValidationError

from semiont_jobs.coordination.store import Editable, Shared
from semiont_jobs.jobs.states import Job, is_personal
from semiont_jobs.jobs.stores.contract import JobStore, every_job, read_jobs
from semiont_jobs.money.usage import NOTHING, Expense
from semiont_jobs.wire import Time, WireModel

PAGES_A_DAY = 16
"""Tenants are spread over so many pages, which keeps each small. It names the pages, so it never changes."""


Payer = Callable[[Job], str | None]
"""Gives the name under which a deleted job's expenses are kept."""


class Line(Expense):
    tenant: str | None = None
    """None once it is erased."""


class _Note(WireModel):
    created: Time
    """Tells the job from a later one with its id."""
    lines: tuple[Line, ...]


class _Page(Editable):
    ledger_page: str = ""
    """Its name, which a store on files does not keep."""
    sums: tuple[Line, ...] = ()
    notes: dict[str, _Note] = {}


def stand_in(tenant: str) -> str:
    """Return what a tenant that is a person is called in the ledger, which outlasts any purge."""
    return f"sha256:{hashlib.sha256(tenant.encode(errors='replace')).hexdigest()[:16]}"


def impersonal_tenant(job: Job) -> str:
    tenant = job.metadata.share
    return stand_in(tenant) if is_personal(tenant, job.metadata.user_name) else tenant


class Ledger:
    def __init__(self, store: JobStore) -> None:
        self._store = store

    def delete(self, job: Job, stored: bytes, payer: Payer = impersonal_tenant) -> bool:
        """Delete a record if it is still `stored`, keep what it used, and return whether it was deleted."""
        if not job.expenses:
            return self._store.swap(job.id, stored, None) is not None
        shared = Shared(self._store, _page_of(job), _Page)
        for page, _ in shared.editing():
            self._sum_notes(page)
            # Only now, so that no note is written for a record that is in the sums already.
            if self._store.read(job.id)[0] != stored:
                return False
            page.ledger_page, page.notes[job.id] = shared.name, _note(job, payer(job))
        is_deleted = self._store.swap(job.id, stored, None) is not None
        for page, _ in shared.editing():
            self._sum_notes(page)
        return is_deleted

    def lines(self) -> Iterator[Line]:
        """Yield all that was used, by the jobs on record and by the deleted ones."""
        pages, on_record = self._pages(), defaultdict[str, dict[str, _Note]](dict)
        job_ids = [*self._store.job_ids()]
        while True:
            for job in every_job(self._store, job_ids):
                on_record[_page_of(job)][job.id] = _note(job, job.metadata.share)
            # A job that was deleted meanwhile has changed its page, whose jobs are then read again.
            before, pages = pages, self._pages()
            changed = [name for name, page in pages.items() if page != before.get(name)]
            if not (job_ids := [job_id for name in changed for job_id in on_record.pop(name, ())]):
                break
        for name, page in pages.items():
            yield from page.sums
            for job_id, note in page.notes.items():
                if not (own := on_record[name].get(job_id)) or own.created != note.created:
                    yield from note.lines
        yield from (line for notes in on_record.values() for note in notes.values() for line in note.lines)

    def forget_names(self, tenants: Collection[str]) -> None:
        """Keep these tenants' sums without their names."""
        names = {*tenants, *map(stand_in, tenants)}

        def nameless(lines: Iterable[Line]) -> tuple[Line, ...]:
            return _summed(
                one.model_copy(update={"tenant": None}) if one.tenant in names else one for one in lines
            )

        for name in self._pages():
            for page, _ in Shared(self._store, name, _Page).editing():
                page.sums = nameless(page.sums)
                for job_id, note in page.notes.items():
                    page.notes[job_id] = _Note(created=note.created, lines=nameless(note.lines))

    def _sum_notes(self, page: _Page) -> None:
        for job_id, note in [*page.notes.items()]:
            job = next(read_jobs(self._store, [job_id]), None)
            if not job or (job.metadata.created, _page_of(job)) != (note.created, page.ledger_page):
                page.sums = _summed([*page.sums, *page.notes.pop(job_id).lines])

    def _pages(self) -> dict[str, _Page]:
        pages = {}
        for _, stored in self._store.stored_shared("usage:"):
            with suppress(ValidationError):
                if stored.startswith(b'{"ledgerPage"'):
                    page = _Page.model_validate_json(stored)
                    pages[page.ledger_page] = page
        return pages


def _page_of(job: Job) -> str:
    number = zlib.crc32(job.metadata.share.encode(errors="replace")) % PAGES_A_DAY
    return f"usage:{job.metadata.created.astimezone(UTC):%F}:{number}:1"


def _note(job: Job, tenant: str | None) -> _Note:
    lines = tuple(Line(**dict(one), tenant=tenant) for one in job.expenses if one.usage != NOTHING)
    return _Note(created=job.metadata.created, lines=lines)


def _summed(lines: Iterable[Line]) -> tuple[Line, ...]:
    """Join the lines that are alike. Calls with no price stay apart, or they would hide the others' cost."""
    sums: dict[object, Line] = {}
    for one in lines:
        key = one.tenant, one.day, one.model, one.usage.cost is None
        sums[key] = one.model_copy(update={"usage": sums[key].usage + one.usage}) if key in sums else one
    return (*sums.values(),)
