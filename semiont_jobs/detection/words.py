"""Where characters and words begin and end, in scripts with and without spaces."""

from collections.abc import Iterator

import regex

MARK = r"[\p{M}\p{Emoji_Modifier}\p{GCB=V}\p{GCB=T}]"
INVISIBLE = r"\u00ad\u200c-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
# Korean has spaces, but writes its particles onto the name.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Tibetan}\p{Yi}\p{Line_Break=SA}\u30fc\uff70]"
LETTER = rf"[[\p{{L}}\p{{Nd}}]--{_UNSPACED}--[\u02bc]]"
"""A letter or digit of a script that puts spaces between its words."""

_WORD = rf"{LETTER}(?:[{INVISIBLE}]*[{LETTER}{MARK}])*|[[\p{{L}}\p{{N}}]--{LETTER}--{MARK}--[\u02bc]]{MARK}*"
_FORWARDS = regex.compile(_WORD, regex.V1)
_BACKWARDS = regex.compile(_WORD, regex.V1 | regex.REVERSE)
_INSIDE_CHARACTER = regex.compile(
    rf"(?<=[^\s])(?={MARK})|(?=\u200d\p{{ExtPict}})|(?<=\u200d)(?=\p{{ExtPict}})"
    r"|(?=\p{RI})(?<=(?<!\p{RI})(?:\p{RI}\p{RI})*\p{RI})",
    regex.V1,
)
_BREAK = r"[-\u2010\u00ad][ \t]*\r?\n[ \t]*"
_INSIDE_WORD = regex.compile(
    rf"(?<={LETTER}[{MARK}{INVISIBLE}]*)(?=[{INVISIBLE}]*{LETTER})"
    r"|(?<=\d)(?=[.,]\d)|(?<=\d[.,])(?=\d)"
    r"|(?<=[nN])(?=['’][tT]\b)"
    rf"|(?<=\p{{L}})(?={_BREAK}[\p{{Ll}}])|(?<=\p{{L}}{_BREAK})(?=\p{{Ll}})",
    regex.V1,
)
# Arabic and Hebrew write "and", "in", "to" and the like onto the front of the name.
_AFTER_PROCLITIC = regex.compile(r"(?<=(?<![\p{L}\p{M}])(?:[وف]?[بكل]|[وف]|ו?ש?[בכלמה]|ו?ש|ו))")
# How far a neighbouring word is looked for, so that a text of punctuation is not read again and again.
_REACH = 1000


def splits_character(text: str, offset: int) -> bool:
    return _INSIDE_CHARACTER.match(text, offset) is not None


def starts_inside_word(text: str, start: int) -> bool:
    return _INSIDE_WORD.match(text, start) is not None and not _AFTER_PROCLITIC.match(text, start)


def ends_inside_word(text: str, end: int) -> bool:
    return _INSIDE_WORD.match(text, end) is not None


def words_before(text: str, offset: int) -> Iterator[regex.Match[str]]:
    """The words before an offset, nearest first. In a script without spaces, each character is one."""
    return _BACKWARDS.finditer(text, max(0, offset - _REACH), offset)


def words_after(text: str, offset: int) -> Iterator[regex.Match[str]]:
    return _FORWARDS.finditer(text, offset, offset + _REACH)


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without white space at its ends. One that holds nothing else stays as it is."""
    quote = text[start:end]
    if not quote.strip():
        return start, end
    return end - len(quote.lstrip()), start + len(quote.rstrip())
