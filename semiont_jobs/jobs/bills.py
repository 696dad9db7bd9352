"""Summing what was spent, by tenant and by model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.ledger import Line, stand_in
from semiont_jobs.money.usage import NOTHING, Usage

_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m", "%Y"),
    *(form.replace("M", month) for form in ("%d M %Y", "M %d %Y", "M %Y") for month in ("%b", "%B")),
)


class Spent(Usage):
    unpriced_calls: int = 0
    """Calls whose price is not known. With any, `cost` is None."""
    known_cost: float = 0
    """What the other calls cost."""


class ModelBill(Spent):
    model: str | None


class TenantBill(Spent):
    tenant: str | None
    """It is "" for the jobs that have none, and None for all that were erased."""
    models: tuple[ModelBill, ...]


class Bill(Spent):
    tenants: tuple[TenantBill, ...]


def bill_of(
    lines: Iterable[Line], tenant: str | None, since: date | str | None, before: date | str | None
) -> Bill:
    first, end = (None if one is None else day_of(one) for one in (since, before))
    if first and end and end <= first:
        raise InputError(f"no day is both since {first} and before {end}")
    lines = [*lines]
    names = {stand_in(name): name for name in {tenant, *(one.tenant for one in lines)} if name}
    dated = [one for one in lines if (first or date.min) <= one.day < (end or date.max)]
    tenants = [
        (name, own)
        for name, own in _grouped(dated, lambda one: names.get(one.tenant or "", one.tenant))
        if tenant is None or name == tenant
    ]
    return Bill(
        **_total([one for _, own in tenants for one in own]),
        tenants=tuple(TenantBill(**_total(own), tenant=name, models=_by_model(own)) for name, own in tenants),
    )


def day_of(given: date | str) -> date:
    """Read a day in UTC. A time of day is refused, since what was spent is kept by the day."""
    moment = _parsed(given) if isinstance(given, str) else given
    if not isinstance(moment, datetime):
        return moment
    if moment.time() != time() or moment.utcoffset():
        raise InputError(
            f"usage is kept by the day, in UTC, so give a date with no time, such as {moment:%F}"
        )
    return moment.date()


def _parsed(text: str) -> date:
    words = " ".join(text.replace(",", " ").split()).lower()
    if ago := re.fullmatch(
        r"(\d{1,5}) ?d(?:ays?)?(?: ago)?", {"today": "0d", "yesterday": "1d"}.get(words, words)
    ):
        return datetime.now(UTC).date() - timedelta(days=int(ago[1]))
    with suppress(ValueError):
        return datetime.fromisoformat(words.upper())
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(words, form).replace(tzinfo=UTC)
    raise InputError(f"{text!r} is not a date such as 2027-01-31, 2027-01, 31 Jan 2027, yesterday or 30d")


def _by_model(lines: Sequence[Line]) -> tuple[ModelBill, ...]:
    return tuple(ModelBill(**_total(own), model=name) for name, own in _grouped(lines, lambda one: one.model))


def _grouped(lines: Iterable[Line], key: Callable[[Line], str | None]) -> list[tuple[str | None, list[Line]]]:
    groups = defaultdict[str | None, list[Line]](list)
    for one in lines:
        groups[key(one)].append(one)
    return sorted(groups.items(), key=lambda group: (not group[0], group[0] is None, group[0]))


def _total(lines: Sequence[Line]) -> dict[str, Any]:
    used = [one.usage for one in lines]
    return dict(sum(used, NOTHING)) | {
        "unpriced_calls": sum(one.calls for one in used if one.cost is None),
        "known_cost": round(sum(one.cost or 0 for one in used), 10),
    }
