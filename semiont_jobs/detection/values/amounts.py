"""Finding amounts of money: the numbers that have a currency beside them."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import NamedTuple

import regex

from semiont_jobs.detection.values.conventions import Conventions
from semiont_jobs.detection.values.currencies import SHARED, Currencies, currencies_of
from semiont_jobs.detection.values.numbers import MINUS, Number, plain
from semiont_jobs.detection.values.reading import GAP, WORD, Reading

NO_AMOUNT = regex.compile(r"(?i) ?(?:[%¢]|per ?cent|cents?\b|pence\b)")
"""What follows a number that is no amount in whole units."""

_ALSO_WORDS = regex.compile(
    "ALL|AMD|BAM|BMD|BOB|BSD|CDF|COP|CRC|CUP|CVE|DM|DOP|ERN|GEL|GIP|MAD|MDL|MOP|NAD|PEN|PHP|RSD|SCR|SDG|SOS|SSP"
    "|STN|SVC|TMT|TOP|TRY|ATS|IEP"
)
"""Codes that are as often words or acronyms. They count only beside a figure that is written as money is."""
_AS_MONEY = regex.compile(r"\d[.,\s]\d{3}|[1-9]\d*[.,]\d\d$|\d\s\p{L}")
_CENTS = regex.compile(rf"(?i){GAP}(?:cents?|centimes?|centavos?|céntimos?|pence)\b")
_AND = regex.compile(rf"(?i),?{GAP}(?:(?:and|und|et|con|y|e){GAP})?")
_RUNS_ON = regex.compile(rf"{WORD}|[/:]\d| \d{{3}}(?![\d%]|[.,]\d{{3}})| ?[¼-¾]| \d/\d\b")
_CENTS_FOLLOW = regex.compile(r"\d|(?<=\p{Ll}) \d\d(?![.,]?\d| ?[\p{L}%\p{Sc}])")
"""As in "5€50" and "5 Euro 50", which are not read."""
_RUNS_BACK = regex.compile(rf"(?<={WORD}|\d[/:]|(?<![\d.,])\d{{1,3}} (?=\d{{3}}\b))")
_MINUS_BEFORE = regex.compile(rf"(?<={MINUS})")
_CONVERSION = regex.compile(r"(?<=\d[\p{L} ]{0,12}\([\p{L} .~]{0,16})[^()]{0,20}\d")


class _Sign(NamedTuple):
    start: int
    end: int
    currency: str
    hundredths: int = 0


class _Signs:
    """Finds the currency on either side of a number."""

    def __init__(self, currencies: Currencies) -> None:
        self.currencies = currencies
        symbols = "|".join(map(regex.escape, sorted(currencies.symbols, key=len, reverse=True)))
        symbol = rf"(?P<symbol>{symbols}|\p{{Sc}}(?<!¢))"
        self._before = regex.compile(
            rf"(?r)(?<!{WORD})(?:(?P<code>[A-Z]{{3}}) ?(?=\p{{Sc}}))?{symbol}{GAP}(?P<bracket>\( ?)?"
        )
        self._after = regex.compile(
            rf"(?:[.,][-–]{{1,2}}|(?<=\p{{L}})\.)?{GAP}(?i:and\s(?P<part>\d\d|no|xx)/100(?:ths)?{GAP})?"
            rf"(?:de\s|di\s|d[’'])?+(?:{symbol}(?!(?=\p{{L}}){WORD})|(?=\p{{L}}))"
        )

    def before(self, text: str, low: int, number: Number) -> _Sign | None:
        match = self._before.match(text, max(low, number.start - 100), number.start)
        if not match or (match["bracket"] and not regex.match(r" ?\)", text, pos=number.end)):
            return None
        if not (currency := self._of(match["symbol"], text, number)):
            return None
        if match["code"] in SHARED.get(currency, ()):
            return _Sign(match.start(), number.start, match["code"])
        return _Sign(match.start("symbol"), number.start, currency)

    def after(self, text: str, number: Number) -> _Sign | None:
        if not (match := self._after.match(text, number.end)):
            return None
        part = int(match["part"]) if (match["part"] or "").isdecimal() else 0
        if match["symbol"]:
            currency = self._of(match["symbol"], text, number)
            end = match.end() - match["symbol"].endswith(".")
            return _Sign(match.start("symbol"), end, currency, part) if currency else None
        name = self.name_at(text, match.end())
        return name and name._replace(hundredths=part)

    def name_at(self, text: str, start: int) -> _Sign | None:
        """The longest name of a currency that starts at a place."""
        for end in reversed(_NAME.match(text, start).ends("word")):  # type: ignore[union-attr]
            if currency := self.currencies.names.get(" ".join(text[start:end].lower().split())):
                return _Sign(start, end, currency)
        return None

    def _of(self, symbol: str, text: str, number: Number) -> str | None:
        if _ALSO_WORDS.fullmatch(symbol) and not _AS_MONEY.search(text[number.start : number.end]):
            return None
        return self.currencies.symbols.get(symbol, symbol)


_NAME = regex.compile(
    rf"(?:(?P<word>[\p{{Han}}\p{{Katakana}}\p{{Hangul}}]|(?:(?!\d){WORD}){{1,30}}+)(?:\.?\s{{1,80}}+|[.-])?){{0,5}}"
)
_signs_of = lru_cache(maxsize=64)(_Signs)


def find_amounts(text: str, conventions: Conventions, numbers: Sequence[Number]) -> Iterator[Reading]:
    signs = _signs_of(currencies_of(conventions))
    meaning = cache(partial(_meaning, text, signs.currencies))
    reached = 0
    for at, (number, after) in enumerate(zip(numbers, _own_signs_after(text, signs, numbers), strict=True)):
        if number.start < reached:
            continue
        before = signs.before(text, reached, number)
        if before and after and after.currency not in (before.currency, *SHARED.get(before.currency, ())):
            after = None
        if not (sign := after or before):
            continue
        start, end = before.start if before else number.start, after.end if after else number.end
        if (_CENTS_FOLLOW if after else _RUNS_ON).match(text, end) or (
            not before and _RUNS_BACK.match(text, start)
        ):
            continue
        hundredths, is_negative = Decimal(sign.hundredths), number.values[0] < 0
        if after and at + 1 < len(numbers) and _AND.fullmatch(text, end, (rest := numbers[at + 1]).start):
            cents = _CENTS.match(text, rest.end)
            if cents and 0 < rest.values[0] < 100:
                hundredths, end = rest.values[0], cents.end()
        if before and _MINUS_BEFORE.match(text, start):
            start, is_negative = start - 1, True
        elif before and not after and "(" in text[start : number.start]:
            # Accounts write a loss as $(1,200).
            end, is_negative = text.index(")", end) + 1, True
        currency = meaning(sign.currency) if sign.currency in SHARED else sign.currency
        values = sorted((abs(one) + hundredths / 100) * (-1 if is_negative else 1) for one in number.values)
        yield Reading(start, reached := end, tuple(f"{plain(one)} {currency}" for one in values))


def _own_signs_after(text: str, signs: _Signs, numbers: Sequence[Number]) -> list[_Sign | None]:
    """The currency after each number, unless it is the next one's, as in "2020 $5" but not in "5 € 6 €"."""
    found: list[_Sign | None] = []
    following = None
    for number in reversed(numbers):
        sign = signs.after(text, number)
        rival = signs.before(text, sign.start, following) if sign and following else None
        if sign and following and rival and rival.start == sign.start:
            left, right = (
                _distance(text[number.end : sign.start]),
                _distance(text[sign.end : following.start]),
            )
            if right < left or (right == left and not found[-1]):
                sign = None
        found.append(sign)
        following = number
    return found[::-1]


def _distance(gap: str) -> int:
    return 2 if "\n" in gap else 1 if gap else 0


def _meaning(text: str, currencies: Currencies, sign: str) -> str:
    """The one currency that the region and the document give a shared sign, or else the sign."""
    local = currencies.local(sign)
    symbols = {word: code for word, code in currencies.symbols.items() if code in SHARED[sign]}
    names = {word: code for word, code in currencies.names.items() if code in SHARED[sign]}
    spelled = "|".join(r"\s+".join(map(regex.escape, name.split())) for name in sorted(names, key=len)[::-1])
    written = "|".join(regex.escape(symbol) for symbol in symbols if not _ALSO_WORDS.fullmatch(symbol))
    # Against the region's own currency, only a statement such as "in Canadian dollars" counts.
    lead = r"\b[ie]n\s+\K" if local else rf"(?<!{WORD})"
    found = {local} - {None}
    for match in regex.finditer(rf"{lead}(?:{written}|(?i:{spelled}))(?!(?=\p{{L}}){WORD})", text):
        # In "$5 (US$3)", the first is some other dollar.
        if not local and _CONVERSION.match(text, match.start()):
            return sign
        found.add(symbols.get(match[0]) or names.get(" ".join(match[0].lower().split())))
    return (found.pop() if len(found) == 1 else None) or sign
