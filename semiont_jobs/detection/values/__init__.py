"""Dates, numbers and amounts, worked out from a document's words. The libraries are loaded on first use."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from semiont_jobs.detection.values.reading import Reading, overlapping
from semiont_jobs.language import detect_language

if TYPE_CHECKING:
    from semiont_jobs.detection.values.conventions import Conventions
    from semiont_jobs.detection.values.numbers import Number

__all__ = ["Kind", "Reading", "ValueReader", "finest"]

Kind = Literal["date", "number", "money"]


class ValueReader:
    """Reads the values of one document, each kind once. Threads may share it."""

    def __init__(self, text: str, language: str | None) -> None:
        self._text, self._language = text, language

    def find(self, kind: Kind, start: int = 0, end: int | None = None) -> list[Reading]:
        """The readings that overlap a range, whole and in order.

        A range with an `end` is a quote that is said to hold such a value. If it has no full one, a bare year
        counts as a date, and a bare number as an amount.
        """
        limit = len(self._text) if end is None else end
        if kind == "number":
            return overlapping(self._plain_numbers, start, limit)
        found = overlapping(self._dates[0] if kind == "date" else self._amounts, start, limit)
        found = [one for one in found if one.values]
        if not found and end is not None:
            found = overlapping(self._dates[1] if kind == "date" else self._bare_amounts, start, end)
        return found

    @cached_property
    def _conventions(self) -> "Conventions":
        from semiont_jobs.detection.values.conventions import conventions_of

        return conventions_of(self._language or detect_language(self._text))

    @cached_property
    def _dates(self) -> tuple[list[Reading], list[Reading]]:
        from semiont_jobs.detection.values.dates import find_dates

        return find_dates(self._text, self._conventions)

    @cached_property
    def _numbers(self) -> "list[Number]":
        from semiont_jobs.detection.values.numbers import find_numbers

        return find_numbers(self._text, self._conventions, self._dates[0])

    @cached_property
    def _plain_numbers(self) -> list[Reading]:
        from semiont_jobs.detection.values.numbers import plain, without_repeats

        return without_repeats(
            self._text,
            (
                Reading(one.start, one.end, tuple(map(plain, one.values)))
                for one in self._numbers
                if one.stands_alone or overlapping(self._amounts, one.start, one.end)
            ),
        )

    @cached_property
    def _amounts(self) -> list[Reading]:
        from semiont_jobs.detection.values.amounts import find_amounts
        from semiont_jobs.detection.values.numbers import without_repeats

        return without_repeats(self._text, find_amounts(self._text, self._conventions, self._numbers))

    @cached_property
    def _bare_amounts(self) -> list[Reading]:
        from semiont_jobs.detection.values.amounts import NO_AMOUNT

        return [one for one in self._plain_numbers if not NO_AMOUNT.match(self._text, one.end)]


def finest(kind: str, values: Iterable[str]) -> list[str]:
    """The distinct values, less any that another only makes more exact, as 2020-05-03 does 2020-05."""
    distinct = list(dict.fromkeys(values))
    coarser = set[str]()
    if kind == "date":
        coarser = {
            value[:length] for value in distinct for length in (4, 7) if value[length:].startswith("-")
        }
    elif kind == "money":
        from semiont_jobs.detection.values.currencies import SHARED

        for amount, _, currency in (value.partition(" ") for value in distinct if " " in value):
            coarser |= {amount, *(f"{amount} {sign}" for sign, codes in SHARED.items() if currency in codes)}
    return [value for value in distinct if value not in coarser]
