"""Finding numbers, in figures or in words, with their signs and scales."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

import regex

from semiont_jobs.detection.values.conventions import Conventions
from semiont_jobs.detection.values.number_words import cardinals
from semiont_jobs.detection.values.reading import GAP, WORD, Reading, claim

MAX_FIGURE = 27
"""The characters of the longest figure. A longer one is a code, and arithmetic would round it."""
MINUS = rf"(?<!{WORD}|[-–)%]|[\d%] )[-−–]"

_SPACED = r"[1-9]\d{0,2}(?:[%s]\d{3}(?!\d)){1,8}+(?:[.,]\d++)?"
_FIGURE = r"\d++(?:[.,·'’٫٬]\d++)*+|(?<![\w.)\]])\.\d++"
_PAIR = r"(?<![\d\p{Sc}] ?)[1-9]\d{0,2} (?P<tail>\d{3})(?= \p{Ll})"
"""In English, "2 150 patients" may be one number, or follow the word "Table"."""
_NARROW = "\u00a0\u2009\u202f"
_FIGURES = {
    has_spaces: regex.compile(rf"{_SPACED % (_NARROW + ' ' * has_spaces)}|{_PAIR}|{_FIGURE}")
    for has_spaces in (False, True)
}
_GROUPED_BY_SPACES = regex.compile(r"\d 0\d\d(?![\d-])(?<=(?<![\d.,-])[1-9]\d{0,2} \d{3})")
_SIGNS = str.maketrans({"·": ".", "٫": "."} | dict.fromkeys(f"’٬ {_NARROW}", "'"))
_NOTATIONS = {
    point: regex.compile(
        rf"(?P<whole>0|(?!0)(?:\d*|\d{{1,3}}(?P<by>[{group}'])(?:\d{{3}}(?P=by))*\d{{3}}|\d\d?(?:,\d\d)+,\d{{3}}))"
        rf"(?:[{point}](?P<part>\d+))?"
    )
    for point, group in (".,", ",.")
}
_SHOWS_SIGN = {
    point: regex.compile(rf"\d[{group}']\d{{3}}[{point}]\d\d?(?![.,]?\d)") for point, group in (".,", ",.")
}
_ADDRESS = regex.compile(r"(?:(?:1\d\d|2[0-5]\d|[1-9]\d?)(?:\.|$)){4}")
_SCALE = regex.compile(
    r"(?:[^\S\n]{0,80}+\n?[^\S\n]{0,80}+|-)(?P<word>[百千万萬亿億兆천만억조]|[\p{L}\p{M}]{1,15}+)"
)
_MINUS_BEFORE = regex.compile(rf"(?<={MINUS})|(?<=\b[A-Z]{{3}}-)(?=[\d'’]+\.\d\d)")
_JOINED_BEFORE = regex.compile(
    rf"(?<={WORD}|\p{{L}}[-‑]|{WORD}[/_]|\d[:⁄]|\^-?|\d-\d+-|\d-(?=\d+-\d)|[#§] ?|\d ?[×x] ?(?=10))"
)
_JOINED_AFTER = regex.compile(
    rf"(?!(?:[mkµμ]?g|[kcmnµμ]m|m[lLs]|[kMG](?:B|Hz|Wh?)|min|h|x)\b){WORD}"
    r"|[/:⁄]\d|-\d+-\d|-\p{Lu}\b|\^|[⁰¹²³⁴-⁹⁻]| ?[¼-¾⅐-⅞]| \d/\d\b| ?[×x] ?10(?:\b|[⁰¹²³⁴-⁹])"
    r"| (?:[MKB]|dozen)\b"
)
_MILS = ("mil", "mill")
"""In English these are millions only beside a currency."""
_PHONE = regex.compile(r"\+\d{1,3}(?:[ -]\(?\d{2,4}\)?){3,5}|\(\d{3}\) ?\d{3}-\d{4}")
_UP_TO = regex.compile(r"(?i) ?(?:[-–—]|to|and|or|bis|und|à|et|a|y) ?(?:\p{Lu}{0,3}\p{Sc}|\p{Lu}{3} )?")
_OPENS, _CLOSES = regex.compile(rf"{GAP}\({GAP}"), regex.compile(rf"{GAP}\)")


class Number(NamedTuple):
    start: int
    end: int
    values: tuple[Decimal, ...]
    stands_alone: bool = True
    """False if it is a number only beside a currency, as in "£5m" and "EUR5"."""
    power: int = 0
    """That of its scale: 6 for "million"."""


def find_numbers(text: str, conventions: Conventions, dates: Iterable[Reading]) -> list[Number]:
    taken = bytearray(len(text))
    for date in dates:
        claim(taken, date.start, date.end)
    for phone in _PHONE.finditer(text):
        claim(taken, *phone.span())
    found = [one for one in _figures(text, conventions) if claim(taken, one.start, one.end)]
    for start, end, value in cardinals(text, conventions.language):
        # In most languages the word for 1 is also the article.
        is_article = value == 1 and conventions.language not in (None, "en")
        one = _scaled(text, Number(start, end, (value,)), conventions)
        if claim(taken, one.start, one.end):
            found.append(one._replace(stands_alone=False) if is_article and not one.power else one)
    return _joined(text, sorted(found))


def plain(value: Decimal) -> str:
    """A number with no grouping, exponent or trailing zeros."""
    return f"{value.normalize():f}" if value else "0"


def without_repeats(text: str, readings: Iterable[Reading]) -> list[Reading]:
    """Make one reading of a value and its repetition in brackets, as in "thirty (30)"."""
    found: list[Reading] = []
    for one in readings:
        if (
            found
            and (shared := tuple(value for value in one.values if value in found[-1].values))
            and _OPENS.fullmatch(text, found[-1].end, one.start)
            and (closed := _CLOSES.match(text, one.end))
        ):
            one = Reading(found.pop().start, closed.end(), shared)
        found.append(one)
    return found


def _figures(text: str, conventions: Conventions) -> Iterator[Number]:
    shown = {sign for sign, pattern in _SHOWS_SIGN.items() if pattern.search(text)}
    signs = shown | {conventions.decimal_sign} if conventions.decimal_sign else shown or {".", ","}
    has_spaces = conventions.decimal_sign == "," or bool(_GROUPED_BY_SPACES.search(text))
    for match in _FIGURES[has_spaces].finditer(text):
        (start, end), figure = match.span(), match[0].translate(_SIGNS)
        if len(figure) > MAX_FIGURE:
            continue
        read = {
            sign: Decimal(f"0{''.join(filter(str.isdecimal, parts['whole']))}.{parts['part'] or 0}")
            for sign, notation in _NOTATIONS.items()
            if (parts := notation.fullmatch(figure))
        }
        usual = {value for sign, value in read.items() if sign in signs}
        if not (values := usual or set(read.values())):
            continue
        if match["tail"]:
            values.add(Decimal(match["tail"]))
        # A page may be numbered -2-.
        if _MINUS_BEFORE.match(text, start) and not text.startswith("-", end):
            start, values = start - 1, {-value for value in values}
        one = _scaled(text, Number(start, end, tuple(sorted(values))), conventions)
        # In English, "1,5" is two references.
        is_odd = (not usual and not one.power and signs == {"."}) or _ADDRESS.fullmatch(figure)
        is_joined = _JOINED_BEFORE.match(text, start) or _JOINED_AFTER.match(text, one.end)
        yield one._replace(stands_alone=False) if is_odd or is_joined else one


def _scaled(text: str, one: Number, conventions: Conventions) -> Number:
    """Take in the words that multiply a number, as in "5 hundred thousand"."""
    last = 0
    while (match := _SCALE.match(text, one.end)) and (
        powers := conventions.scales.get(match["word"].lower())
    ):
        word, touches = match["word"], match.start("word") == one.end
        is_short = (len(word) <= 2 and word.isascii()) or (conventions.language == "en" and word in _MILS)
        # "5 m" is a length, and the T of "$5 T-shirt" is no scale.
        if min(powers) <= last or (is_short and not touches and not _is_scale_apart(text, match)):
            break
        is_clear = not is_short or word == "bn" or (word == "k" and touches and one.values[0] != 401)
        values = tuple(sorted(value.scaleb(power) for value in one.values for power in powers))
        one = Number(
            one.start, match.end(), values, one.stands_alone and is_clear, one.power + (last := min(powers))
        )
    return one


def _is_scale_apart(text: str, match: regex.Match[str]) -> bool:
    if "\n" in match[0] or regex.match(r"[-/&.]\p{L}|(?<=[a-z])(?<!\([^()]{0,40})\)", text, pos=match.end()):
        return False
    is_amount = regex.match(r"(?<=(?:\p{Sc}|\b\p{Lu}{3}|Rs\.?) ?[\d.,]{1,27})", text, pos=match.start())
    return bool(
        is_amount or match["word"] == "bn" or regex.match(r" ?(?:\p{Sc}|\p{Lu}{3}\b)", text, pos=match.end())
    )


def _joined(text: str, numbers: list[Number]) -> list[Number]:
    """Add up "2 million 500 thousand", and drop the 2 of "2 to 3 million", which may be either."""
    found: list[Number] = []
    for one in numbers:
        if found and one.start - (last := found[-1]).end < 12:
            between = text[last.end : one.start]
            is_part = one.power or (last.power == 3 and one.values[0] >= 100 and text[last.end - 2].isalpha())
            is_rest = last.power > one.power and 0 < one.values[-1] < 10**last.power
            if (
                is_rest
                and (not between or (between == " " and is_part))
                and len(last.values + one.values) == 2
            ):
                total = last.values[0] + one.values[0].copy_sign(last.values[0])
                one = Number(found.pop().start, one.end, (total,), one.stands_alone, one.power)
            elif _UP_TO.fullmatch(between) and _may_share_scale(last, one):
                found.pop()
        found.append(one)
    return found


def _may_share_scale(low: Number, high: Number) -> bool:
    return high.power > low.power == 0 and low.values[0].scaleb(high.power) < high.values[-1]
