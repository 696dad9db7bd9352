"""A cell's date or time as its number format shows it."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

BUILT_IN = {
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
}
"""The formats that a workbook names by number. The others follow the region of whoever opens it."""

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]|am/pm|a/p|general|y+|m+|d+|h+|s+|\.0{1,3}|.', re.I | re.S)
_UNIT = re.compile(r"[ymdhs]+|\[(?:h+|m+|s+)]")
_UNKNOWN = re.compile(r"[abegnq0#?]|general|\[(?:[<>=]|dbnum|natnum).*|\[\$-0*[1-9a-f][0-9a-f]{4,}]")
"""Digits, conditions, and other calendars and numerals."""
_LANGUAGE = re.compile(r"\[\$-(?!en|x-|f[48]00|[0-9a-f]*09])")
"""A language other than English, whose names for months and days we do not have."""
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def is_date(code: str) -> bool:
    """Whether the number format is one for dates or times that `date_text` can apply."""
    return bool(_tokens(code))


@lru_cache(1000)
def _tokens(code: str) -> tuple[str, ...]:
    """The format's codes in lower case, with `n` for minutes, and its literal text after a quote."""
    tokens = [it if it[0] in '"\\' else it.lower() for it in _TOKEN.findall(code[:255])] + [";"]
    del tokens[tokens.index(";") :]
    has_names = any(it.startswith(("mmm", "ddd")) for it in tokens)
    if any(_UNKNOWN.fullmatch(it) or (has_names and _LANGUAGE.match(it)) for it in tokens):
        return ()
    places = [at for at, it in enumerate(tokens) if _UNIT.fullmatch(it)]
    units = ["", *(tokens[at].strip("[")[0] for at in places), ""]
    for number, at in enumerate(places):
        if tokens[at] in ("m", "mm") and (units[number] == "h" or units[number + 2] == "s"):
            tokens[at] = "n" * len(tokens[at])
    return tuple(tokens) if places else ()


@lru_cache(50_000)
def date_text(days: float, code: str, from_1904: bool = False) -> str | None:
    """The text for a cell's number, or None if the format cannot show it as a date."""
    if not (tokens := _tokens(code)) or not 0 <= days < 2_950_000:
        return None
    digits = max((len(it) - 1 for it in tokens if it.startswith(".0")), default=0)
    elapsed = timedelta(seconds=round(days * 86_400, digits))
    # Excel counts a 29 February 1900.
    start = "1904-01-01" if from_1904 else "1899-12-31" if days < 60 else "1899-12-30"
    moment, has_halves = datetime.fromisoformat(start) + elapsed, "am/pm" in tokens or "a/p" in tokens
    return "".join(_shown(token, moment, elapsed, has_halves) for token in tokens)


def _shown(token: str, moment: datetime, elapsed: timedelta, has_halves: bool) -> str:
    kind, size = token[0], len(token)
    if kind in "md" and size > 2:
        name = _MONTHS.split()[moment.month - 1] if kind == "m" else _DAYS.split()[moment.weekday()]
        return name[:3] if size == 3 else name[0] if token == "mmmmm" else name
    if kind == "y":
        return str(moment.year)[-2 if size < 3 else 0 :]
    if kind in "mdhns":
        hour = (moment.hour % 12 or 12) if has_halves else moment.hour
        number = (moment.month, moment.day, hour, moment.minute, moment.second)["mdhns".index(kind)]
        return str(number).zfill(min(size, 2))
    if _UNIT.fullmatch(token):
        return str(int(elapsed.total_seconds()) // {"h": 3600, "m": 60, "s": 1}[token[1]]).zfill(size - 2)
    if kind == "a":
        return token.upper().split("/")[moment.hour >= 12]
    if token.startswith(".0"):
        return f".{moment.microsecond:06}"[:size]
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}.get(kind, token)
