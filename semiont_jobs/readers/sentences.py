"""The sentence around a span."""

import re

REACH = 500
"""Characters on each side of a mention within which its sentence's ends are looked for."""

_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]["'”’)\]]?(?=\s|\Z)|[。！？]|\n\s*\n"""
)


def sentence_span(text: str, start: int, end: int) -> tuple[int, int]:
    low, high = max(0, start - REACH), min(len(text), end + REACH)
    before = [match.end() for match in _SENTENCE_END.finditer(text, low, start + 1) if match.end() <= start]
    after = _SENTENCE_END.search(text, end - 1, high)
    return before[-1] if before else low, after.end() if after else high


def sentence_around(text: str, start: int, end: int) -> str:
    low, high = sentence_span(text, start, end)
    return " ".join(text[low:high].split())
