"""How a language and a region write dates, numbers and amounts, from Unicode's CLDR by way of Babel."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex
from babel import Locale, localedata

from semiont_jobs.language import language_code

_COMMON = (
    "de",
    "fr",
    "es",
    "it",
    "pt",
    "nl",
    "sv",
    "da",
    "pl",
    "cs",
    "hr",
    "ru",
    "uk",
    "tr",
    "zh",
    "ja",
    "ko",
)
"""The languages whose words are tried in a text that is too short to tell its own."""
_MORE_MONTHS = {"sept": 9, "jänner": 1, "feber": 2, "mrz": 3, "maerz": 3, "setiembre": 9}
_MORE_SCALES = {
    "hundred": 2, "thousands": 3, "millions": 6, "billions": 9, "lakh": 5, "lakhs": 5, "crore": 7,
    "mm": 6, "mn": 6, "mln": 6, "mio": 6, "bn": 9, "bln": 9, "tn": 12, "cr": 7, "百": 2, "千": 3, "천": 3,
    "crores": 7, "tsd": 3, "mds": 9, "mill": 6, "萬": 4, "億": 8,
}  # fmt: skip


@dataclass(frozen=True)
class Conventions:
    language: str | None
    region: str | None

    @cached_property
    def locale(self) -> Locale:
        """The nearest that CLDR has, or English."""
        return Locale(self.language or "en", self.region if self._is_regional else None)

    @cached_property
    def _is_regional(self) -> bool:
        return bool(self.language and self.region and localedata.exists(f"{self.language}_{self.region}"))

    @cached_property
    def is_day_first(self) -> bool | None:
        """Whether 03/04/2020 is in April. None unless every region that the text may be from agrees."""
        if not self.language:
            return None
        names = [str(self.locale)]
        if not self._is_regional:
            names += sorted(one for one in localedata.locale_identifiers() if one.startswith(f"{names[0]}_"))
        firsts = set[str]()
        for name in names:
            firsts |= {_first_part(Locale.parse(name))} - {"y"}
            if len(firsts) > 1:
                return None
        return firsts == {"d"} if firsts else None

    @cached_property
    def is_year_first(self) -> bool:
        return _first_part(self.locale) == "y"

    @cached_property
    def has_dotted_dates(self) -> bool:
        return "." in self.locale.date_formats["short"].pattern

    @cached_property
    def decimal_sign(self) -> str | None:
        # Half of those who write Spanish use a point, and half a comma.
        if not self.language or (self.language == "es" and not self._is_regional):
            return None
        return "," if self.locale.number_symbols["latn"]["decimal"] == "," else "."

    @cached_property
    def months(self) -> dict[str, int]:
        """The months by their names and abbreviations, in lower case, in the language and in English."""
        return _MORE_MONTHS | dict(_months(Locale("en"))) | dict(_months(self.locale))

    @cached_property
    def foreign_months(self) -> dict[str, int]:
        """The full names in common languages, less those that they disagree on, such as "listopad"."""
        found = defaultdict[str, set[int]](set)
        for code in _COMMON:
            for name, month in _months(Locale(code), ("wide",)):
                found[name].add(month)
        return {name: min(months) for name, months in found.items() if len(months) == 1}

    @cached_property
    def scales(self) -> dict[str, set[int]]:
        """The powers of ten that a word such as "million" may stand for."""
        found = defaultdict[str, set[int]](set)
        for code in () if self.language else _COMMON:
            for word, power in _scales(Locale(code)):
                if len(word) > 2 or not word.isascii():
                    found[word].add(power)
        known = _MORE_SCALES | dict(_scales(Locale("en")))
        if self.language == "en":
            known["mil"] = 6
        else:
            # In German, 5 T€ are thousands.
            del known["t"]
        known |= _scales(self.locale) if self.language else ()
        return found | {word: {power} for word, power in known.items()}

    @cached_property
    def locales(self) -> list[Locale]:
        """Those whose words for currencies the text may use, the likeliest last."""
        return [*(Locale(code) for code in (() if self.language else _COMMON)), Locale("en"), self.locale]


@lru_cache(maxsize=64)
def conventions_of(tag: str | None) -> Conventions:
    code = language_code(tag) if tag else None
    if not tag or not code or not code.isalpha() or not localedata.exists(code):
        return Conventions(None, None)
    region = regex.match(r"(?i)[a-z]+(?:[-_][a-z]{3,4})*[-_]([a-z]{2}|[0-9]{3})(?![a-z0-9])", tag)
    return Conventions(code, region[1].upper() if region else None)


def _first_part(locale: Locale) -> str:
    return next(letter for letter in str(locale.date_formats["short"].pattern) if letter in "dMy")


def _months(locale: Locale, widths: tuple[str, ...] = ("abbreviated", "wide")) -> Iterator[tuple[str, int]]:
    for width in widths:
        for context in ("stand-alone", "format"):
            for month, name in locale.months[context][width].items():
                yield regex.sub(r"^de |^d’|[.॰]$", "", name).lower(), month


def _scales(locale: Locale) -> Iterator[tuple[str, int]]:
    for width in ("short", "long"):
        for patterns in locale.compact_decimal_formats[width].values():
            for size, pattern in patterns.items():
                if found := regex.fullmatch(r"(0+)\s?([\p{L}\p{M}]+)\.?", pattern.pattern.replace("'", "")):
                    yield found[2].lower(), len(size) - len(found[1])
