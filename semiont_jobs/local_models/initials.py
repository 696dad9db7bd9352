"""Initials, which the model often leaves out of a name or takes for a name of their own."""

import re

_INITIALS = re.compile(r"(?<![\w.'’&/-])(?:[^\W\d_]\.(?:-|\s{0,2})){1,4}\Z")
_LETTERED = re.compile(
    r"\b(?:annex|appendix|article|block|building|category|chapter|class|exhibit|figure|gate|grade|group|"
    r"hepatitis|option|part|phase|plan|room|schedule|section|series|table|type|vitamin|war)\s\Z",
    re.IGNORECASE,
)
_ITEM = re.compile(r"^([A-Z])\. +\w{2,} \w{2}", re.MULTILINE)
"""A letter before a full name. Before a surname alone it is more likely an initial."""
_NOT_NAMES = frozenset({"I.", "U.S.", "U.K.", "U.N.", "U.S.A.", "D.C.", "P.S.", "N.B.", "A.M.", "P.M."})


def start_with_initials(text: str, start: int, limit: int) -> int:
    """Where the name at `start` begins if its initials are counted, and no earlier than `limit`."""
    initials = _INITIALS.search(text, max(limit, start - 16), start)
    if not initials or not initials[0].isupper() or initials[0].strip() in _NOT_NAMES:
        return start
    first = initials.start()
    return start if is_numbering(text, first, first + 1) else first


def is_numbering(text: str, start: int, end: int) -> bool:
    """Whether a span is a letter that numbers something, as in "plan B" or a lettered list."""
    if end - start > 1:
        return False
    if _LETTERED.search(text, max(0, start - 12), start):
        return True
    item = _ITEM.match(text, start)
    near = _ITEM.finditer(text, max(0, start - 200), start + 200) if item else ()
    return any(abs(ord(other[1]) - ord(text[start])) == 1 for other in near)
