"""Finding dates, and writing each in ISO 8601 as exactly as the text does."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

import regex

from semiont_jobs.detection.values.conventions import Conventions
from semiont_jobs.detection.values.number_words import ordinal
from semiont_jobs.detection.values.reading import GAP, WORD, Reading, claim

PIVOT = 50
"""A year of two digits is in the 2000s below this, and otherwise in the 1900s."""

_START = rf"(?<!{WORD}|\d[.,:/]|\p{{Sc}})"
_END = rf"(?!{WORD}|[.,:]\d|%)"
_DAY = r"(?P<day>\d{1,2})(?: ?(?:st|nd|rd|th)\b|er|\.?[º°]|-?го|-?е|ste|de|e)?"
_ENCLOSED_DAY = rf"(?:[(\[«]{_DAY}[)\]»]|{_DAY})"
_MONTH = r"(?P<month>\p{L}[\p{L}\p{M}]{1,19}+)"
_YEAR = rf"(?P<year>\d{{4}})(?:(?=г\b)|{_END})"
_OF = rf"(?:day{GAP}of|day|of|de)\s{GAP}"
_IN_YEAR = rf"[.॰]?{GAP}(?:,{GAP})?(?:(?:of|del?|in\sthe\syear|A\.D\.,?)\s{GAP})?{_YEAR}"
_SAME_PARAGRAPH = r"[^\S\n]{0,80}+\n?[^\S\n]{0,80}+"

_SPELLED = [
    regex.compile(pattern, regex.IGNORECASE)
    for pattern in (
        r"(?<!\d)(?P<year>\d{4}) ?[年년]\s?(?P<month>\d{1,2}) ?[月월](?:\s?(?P<day>\d{1,2}) ?[日일号])?",
        rf"(?:(?<=\d{{4}}-\d\d-\d\d[-/])|(?<!{WORD}[-./]?))"
        rf"(?P<year>\d{{4}})(?P<by>[-/.‑]|\. )(?P<month>\d\d?)(?P=by)"
        rf"(?P<day>\d\d?)(?:(?=T\d)|(?!{WORD}|(?P=by)\d(?!\d{{3}}-)))",
        rf"{_START}{_ENCLOSED_DAY}(?:{GAP}{_OF}|\.?{_SAME_PARAGRAPH}(?:d[’'])?){_MONTH}{_IN_YEAR}",
        rf"{_START}{_DAY}(?P<by>[-/]|){_MONTH}(?:(?P=by)| ['’])(?P<year>\d{{4}}|\d\d){_END}",
        rf"{_START}{_DAY} {_MONTH}\.? ['’](?P<year>\d\d){_END}",
        rf"\b{_MONTH}\.?{GAP}(?:the\s|-)?{_DAY}(?!\d)(?:-{_YEAR}|{_IN_YEAR})",
        rf"{_START}(?P<year>\d{{4}})(?:\.? |-){_MONTH}\.?[ -]{_DAY}{_END}",
        rf"\b{_MONTH}(?:-{_YEAR}|{_IN_YEAR})",
        # These have no year, and so no value. Their figures are still no numbers.
        rf"{_START}{_DAY}\.? (?:{_OF})?{_MONTH}",
        rf"\b{_MONTH}\.? {_DAY}{_END}",
    )
]
"""The forms that say which part is the month. Of two that overlap, the earlier in this list wins."""
_NUMERIC = regex.compile(
    rf"(?<!{WORD})(?P<first>\d\d?)(?P<by>[-/.]|\. | / )(?P<second>\d\d?)(?P=by)(?P<year>\d{{4}}|\d\d)"
    rf"(?<!{WORD}(?P=by)\d+(?P=by)\d+(?P=by)\d+)(?:(?=г\b)|(?!{WORD}|(?P=by)\d|%| ?[mµ]?g\b))"
)
_PARTIAL = [
    regex.compile(rf"(?<!{WORD}|{WORD}[-–/.,:]|\p{{Sc}} ?){pattern}(?!{WORD}|[-–/.,:]\d|%| ?\p{{Sc}})")
    for pattern in (
        r"(?P<year>\d{4})-(?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>\d{4})",
        r"(?P<year>1[5-9]\d\d|20\d\d)",
    )
]
_WORDED_DAY = regex.compile(
    rf"(?i)(?<=\b(?:(\p{{L}}{{3,12}})[ -])?(\p{{L}}{{3,20}})\s{{1,80}}{_OF.replace('}+', '}')})"
)
_LABEL = regex.compile(
    r"(?i)(?<=(?:§|#|\b(?:v|ver|version|release|build|sections?|clause|article|abschnitt|ziffer|kapitel|no|nr"
    r"|tel|phone|fax|code|exhibit|page|table|figure))[.:]{0,2} {0,2})"
)
"""What comes before figures that only look like a date."""
_ALSO_WORDS = frozenset({"may", "march", "mar", "august", "set", "out", "ago", "sept", "mars"})


def find_dates(text: str, conventions: Conventions) -> tuple[list[Reading], list[Reading]]:
    """The dates, and the figures that are dates only where one is looked for, such as a bare year.

    A date that does not exist, or that has no year, is among the first with no value.
    """
    taken = bytearray(len(text))
    numeric = [one for one in _NUMERIC.finditer(text) if not _LABEL.match(text, one.start())]
    numeric = [one for one in numeric if _orders(one, conventions) and claim(taken, *one.span())]
    dates = [one for one in _spelled(text, conventions) if claim(taken, one.start, one.end)]
    possible: list[Reading] = []
    spelled = {value for one in dates for value in one.values}
    shown = defaultdict[str, set[str]](set)
    for match in numeric:
        if len(orders := _orders(match, conventions)) == 1 and _is_surely_a_date(match, conventions):
            shown[match["by"]] |= orders.keys()
    for match in numeric:
        values = _decide(_orders(match, conventions), shown[match["by"]], spelled, conventions)
        if _is_surely_a_date(match, conventions):
            dates.append(Reading(*match.span(), values))
        elif match["by"] != "." or len(match[0]) == 8 or conventions.has_dotted_dates:
            possible.append(Reading(*match.span(), values))
    for pattern in _PARTIAL:
        for match in pattern.finditer(text):
            year, month = match["year"], match.groupdict().get("month")
            is_iso = "-" in match[0]
            # 2003-05 may be three years.
            if _LABEL.match(text, match.start()) or (is_iso and int(month or 0) > int(year[2:])):
                continue
            if (value := _iso(year, month)) and claim(taken, *match.span()):
                (dates if is_iso and year[:2] in ("19", "20") else possible).append(
                    Reading(*match.span(), (value,))
                )
    return sorted(dates), sorted(possible)


def _spelled(text: str, conventions: Conventions) -> Iterator[Reading]:
    for pattern in _SPELLED:
        for match in pattern.finditer(text, overlapped=True):
            start, name = match.start(), match["month"]
            day, year = match.groupdict().get("day"), match.groupdict().get("year")
            if text[start].isdecimal() and _LABEL.match(text, start):
                continue
            if name.isdecimal():
                if value := _iso(year or "", name, day):
                    yield Reading(start, match.end(), (value,))
                continue
            month = conventions.months.get(name.lower())
            # "Mars 2020" is no date in English, but "3 mars 2020" is one anywhere.
            if not month and year and (day or not conventions.language):
                month = conventions.foreign_months.get(name.lower())
            if not month or (name in _ALSO_WORDS and conventions.language == "en" and not (day and year)):
                continue
            if not day and (words := _WORDED_DAY.match(text, start)):
                for first in (1, 2) if words[1] else (2,):
                    if day := ordinal(text[words.start(first) : words.end(2)], conventions.language):
                        start = words.start(first)
                        break
            value = year and _iso(year, month, day)
            yield Reading(start, match.end(), (value,) if value else ())


def _orders(match: regex.Match[str], conventions: Conventions) -> dict[str, str]:
    """The dates that three figures can be, by the part that comes first."""
    first, second, last = match.group("first", "second", "year")
    found = {"day": _iso(last, second, first), "month": _iso(last, first, second)}
    if conventions.is_year_first and len(first) == len(last) == 2:
        found["year"] = _iso(first, second, last)
    return {order: value for order, value in found.items() if value}


def _is_surely_a_date(match: regex.Match[str], conventions: Conventions) -> bool:
    """Whether three figures are not as likely a section, a version or a code, as 1.2.10 is."""
    if len(match["year"]) == 4 or match["by"] == "/":
        return True
    return match["by"] == "." and len(match[0]) == 8 and conventions.has_dotted_dates


def _decide(
    orders: dict[str, str], shown: set[str], spelled: set[str], conventions: Conventions
) -> tuple[str, ...]:
    """Choose by the document's dates of the same form, or else by its region, or else by its other dates."""
    if len(shown) == 1 and (order := min(shown)) in orders:
        return (orders[order],)
    values = set(orders.values())
    if len(values) > 1 and "year" not in orders and conventions.is_day_first is not None:
        return (orders["day" if conventions.is_day_first else "month"],)
    return tuple(sorted(values & spelled if len(values & spelled) == 1 else values))


def _iso(year: str, month: str | int | None, day: str | None = None) -> str | None:
    full = int(year) + (0 if len(year) > 2 else 2000 if int(year) < PIVOT else 1900)
    try:
        written = date(full, int(month or 1), int(day or 1)).isoformat()
    except ValueError:
        return None
    # A later year is a quantity, or of another calendar.
    return written[: 10 if day else 7 if month else 4] if 1000 <= full < 2200 else None
