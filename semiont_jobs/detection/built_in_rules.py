"""The types that rules find beside a finder of spans: Email, Phone, IBAN, URL, Date and Money."""

import sys
from collections.abc import Callable, Iterator

import regex

from semiont_jobs.checkpoint import Mark, Range, Value, merged, without
from semiont_jobs.detection.rules import without_overlaps
from semiont_jobs.detection.values import Kind, Reading, ValueReader

VALUE = "value"
"""The attribute that holds a date or an amount as it was worked out."""
READINGS = "readings"
"""The attribute that takes its place where the words can be read in several ways."""
_KINDS: dict[str, Kind] = {"date": "date", "money": "money"}

_EMAIL = (
    r"(?<![\w.%+-]|\w')"
    r"\w[\w.%+'-]{0,63}@(?:[\p{L}\d](?:[\p{L}\d-]{0,61}[\p{L}\d])?\.){1,10}\p{L}{2,24}(?![\w-])"
)
_URL = (
    r"""(?i)(?<![\w@.])(?:(?:https?|ftp)://|www\.)[\p{L}\d\[](?:[^\s<>"“”«»()|`，。、]|\([^\s<>"()]*+\))*+"""
)
_IBAN = r"(?i)(?<![a-z0-9])[a-z]{2}[0-9]{2}(?=((?:(?:[ \u00a0-]|\r?\n)?[a-z0-9]){11,30}))"
_SPACES = str.maketrans(dict.fromkeys("\u00a0\u2007\u2009\u200a\u202f", " "))
_PHONE_LABEL = regex.compile(
    r"(?i)(?<=\b(?:(?:tele|cell)?phone|t[eé]l|t[eé]l[eé](?:phone|fono?|foon)|mobile?|mob|cell|fax|call)"
    r"(?: (?:no|nr|number|us|me|is|at|on)){0,2}[.:#\s]{1,6})"
)
_FIGURES = (
    r"(?<![\w.,/+-]|\d )(?=[+(0]|\d{3}[.-]\d{3}\b)[+(]{0,2}\d[\d().-]{0,16}+"
    r"(?:(?: | ?\r?\n[ >]{0,8})[\d(][\d().-]{0,16}+){1,8}"
)
"""Groups of figures that begin as a phone number does. They may be wrapped, and may run on past its end."""
_REGIONS = {"": ("US", "GB"), "en": ("US", "GB")}
"""Where a number without a country code may be, for a language tag that names no region."""

Rule = Callable[[str, str | None], Iterator[Range]]
"""Finds the spans of one type, given the text and its language tag."""


def is_built_in(type_name: str) -> bool:
    return bool(kind_of(type_name) or built_in_rule(type_name))


def built_in_marks(type_name: str, text: str, language: str | None) -> list[Mark]:
    if kind := kind_of(type_name):
        return [
            Mark(unit=type_name, start=one.start, end=one.end, attributes=attributes_of(one))
            for one in ValueReader(text, language).find(kind)
        ]
    rule = built_in_rule(type_name)
    assert rule
    return [Mark(unit=type_name, start=start, end=end) for start, end in rule(text, language)]


def kind_of(type_name: str) -> Kind | None:
    """The kind of value that a type's mentions have. `DATE` and `MONEY` are a model's own labels."""
    return None if type_name.isupper() else _KINDS.get(type_name.casefold())


def attributes_of(reading: Reading) -> tuple[Value]:
    return (Value(name=READINGS if len(reading.values) > 1 else VALUE, value=" or ".join(reading.values)),)


def built_in_rule(type_name: str) -> Rule | None:
    return _RULES.get(type_name.casefold().replace("-", ""))


def _emails(text: str, language: str | None) -> Iterator[Range]:
    return (match.span() for match in regex.finditer(_EMAIL, text))


def _urls(text: str, language: str | None) -> Iterator[Range]:
    for match in regex.finditer(_URL, text):
        # In Markdown, an address may be its own link's text.
        yield match.start(), match.start() + len(match[0].partition("](")[0].rstrip(".,;:!?'’*_]}"))


def _ibans(text: str, language: str | None) -> Iterator[Range]:
    """Find IBANs. The country fixes the length, so of the places where one could end only one is valid."""
    from stdnum import iban

    reached = 0
    for match in regex.finditer(_IBAN, text):
        for end in range(match.end() + 11, match.end(1) + 1) if match.start() >= reached else ():
            number = regex.sub(r"[\s-]", "", text[match.start() : end])
            if (
                text[end - 1].isalnum()
                and not text[end : end + 1].isalnum()
                and iban.is_valid(number, check_country=False)
            ):
                yield match.start(), (reached := end)
                break


def _phones(text: str, language: str | None) -> Iterator[Range]:
    """Find the phone numbers that are valid in their country."""
    from phonenumbers import Leniency, PhoneNumberMatcher

    ibans, spans = merged(_ibans(text, language)), set[Range]()
    text, regions = text.translate(_SPACES), _regions(language or "")
    for region in regions:
        for match in PhoneNumberMatcher(text, region, Leniency.VALID, sys.maxsize):
            # A bare run of figures is more often an order's number.
            is_bare = match.raw_string.isdigit() and not match.raw_string.startswith("0")
            if not is_bare or _PHONE_LABEL.match(text, match.start):
                spans.add((match.start, match.end))
    starts = {start for start, _ in spans}
    for figures in regex.finditer(_FIGURES, text, overlapped=True):
        if figures.start() not in starts and (length := _phone_length(figures[0], regions)):
            spans.add((figures.start(), figures.start() + length))
    return (span for span in without_overlaps(spans) if without([span], ibans) == [span])


def _phone_length(figures: str, regions: tuple[str, ...]) -> int:
    """Return the length of the number with which the figures begin, if it is grouped as in its country."""
    from phonenumbers import Leniency, PhoneNumberMatcher

    for end in reversed([group.end() for group in regex.finditer(r"\d(?=[.)]*(?:\s|$))", figures)]):
        number = regex.sub(r"[\s>]+", " ", written := figures[:end])
        # A column of figures has no number that is wrapped.
        if written.count("\n") > 1 or not 7 <= sum(map(str.isdigit, number)) <= 15:
            continue
        for region in regions:
            if any(
                one.raw_string == number
                for one in PhoneNumberMatcher(number, region, Leniency.STRICT_GROUPING)
            ):
                return end
    return 0


def _regions(language: str) -> tuple[str, ...]:
    from semiont_jobs.language import likely_region

    first, *rest = language.lower().split("-")
    if named := [part.upper() for part in rest if len(part) == 2]:
        return (named[0],)
    return _REGIONS.get(first) or (likely_region(first),)


_RULES: dict[str, Rule] = {"email": _emails, "phone": _phones, "iban": _ibans, "url": _urls}
