"""Where a name cannot go: into a web or e-mail address, or across the edge of a list item or a cell."""

import re
from collections.abc import Iterator

from semiont_jobs.local_models.spelling import FUNCTION_WORDS, GRAMMAR, PARTICLES

WIDE = 40
"""A line of this many characters may have ended because it was full."""

# The bounds keep the search linear in a text without spaces.
_ADDRESS = re.compile(
    r"""
    (?: \b(?:[a-z]{2,12}://|www\.|mailto:)
      | (?<![\w.-])[\w.-]{1,80}\.(?:com|org|net|edu|gov|int|info|io|eu|co\.\w\w|ac\.\w\w)/
      | (?<![\w.-])(?-i:[a-z0-9.-]{2,80}\.[a-z]{2,6})/
    ) (?:[^\s<>"|()\[\],;] | [,;](?![^\s/?=&\#%_]{0,80}(?:\s|$)) | ,_ | \([^\s()]{0,200}\))*
    | (?<![\w.+%-])\w[\w.+%'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63})+
    | (?<=\]\()[^\s()]{1,500}(?=\)|\ ")
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LINE = re.compile(r"[^\n\r\f\v\x85\u2028\u2029]+")
_CELL_EDGE = re.compile(r'(?<=\S)(?: *\t\s*| {3,})(?=\S)|[|│•·]|"[,;]"|[,;](?=[^\s\d])|(?<!\d)[,;](?=\d)')
_GAP = re.compile(r"(?<=\S) +(?=\S)")
_TWO_SPACES = re.compile(r"(?<=\w)  (?=\w)")
_COLUMNS = re.compile(r"\S *\t\s*\S|[|│]")
_BULLET = re.compile(r"\s*(?:[-*+–—]\s|[•◦▪‣●○■☐]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]\s|\(?[A-Z]\)\s)")
_HEADING = re.compile(r"\s*#{1,6}\s")
_LABEL = re.compile(r"\s*[\w-]{1,20}:\s")
_FULL_STOP = re.compile(
    r"""(?<!\b\w)(?<!\b(?:Inc|Ltd|Mrs))(?<!\b(?:Co|Dr|Mr|Ms|St|Jr))[.!?]["'”’)*_]*(?:\s|$)"""
)
_WORD = re.compile(r"[^\W\d_]+")


def addresses(text: str) -> list[tuple[int, int]]:
    """The spans of URLs, e-mail addresses and the targets of Markdown links."""
    return [(one.start(), one.start() + len(one[0].rstrip(".!?:'"))) for one in _ADDRESS.finditer(text)]


def edges(text: str) -> list[int]:
    """The offsets at which a paragraph, a list item or a cell ends, in order."""
    found: list[int] = []
    for block in _blocks(text):
        lines = [_unjustified(line[0]) for line in block]
        is_prose = len(lines) < 3 or any(_FULL_STOP.search(line) for line in lines)
        for at, line in enumerate(block):
            for edge in _CELL_EDGE.finditer(line[0]):
                if lines[at] == line[0] or edge[0].strip(" "):
                    found += range(line.start() + edge.start(), line.start() + edge.end() + 1)
            if "  " in line[0].strip() and not _has_grammar(line[0]):
                found += [line.start() + edge.start() for edge in _TWO_SPACES.finditer(line[0])]
            if at + 1 == len(lines) or not _is_wrapped(*lines[at : at + 3], in_prose=is_prose):
                found.append(line.end())
    return sorted(found)


def _blocks(text: str) -> Iterator[list[re.Match[str]]]:
    """The runs of lines between empty ones."""
    block: list[re.Match[str]] = []
    for line in _LINE.finditer(text):
        if line[0].isspace():
            continue
        if block and text[block[-1].end() : line.start()] not in ("\n", "\r\n", "\r", "\u2028"):
            yield block
            block = []
        block.append(line)
    yield block


def _unjustified(line: str) -> str:
    """The line with single spaces, if it is prose whose words were spread evenly to fill it."""
    gaps = [len(gap) for gap in _GAP.findall(line)] if "   " in line else []
    if len(gaps) < 4 or max(gaps) - min(gaps) > 1 or GRAMMAR.isdisjoint(line.split()):
        return line
    return _GAP.sub(" ", line)


def _is_wrapped(line: str, following: str, third: str = "", *, in_prose: bool) -> bool:
    """Whether the following line goes on with this one, and is no item of its own."""
    if _BULLET.match(following) or _HEADING.match(line) or _COLUMNS.search(line):
        return False
    if _LABEL.match(following) and (_LABEL.match(line) or len(line) < WIDE):
        return False
    if all(_CELL_EDGE.search(one) for one in (line, following)) and not _FULL_STOP.search(line + following):
        is_row = not any(re.search(r"[,;] \w", one) and _has_grammar(one) for one in (line, following))
        if is_row:
            return False
    if following.lstrip()[0].islower():
        return True
    if _BULLET.match(line):
        return (following[0].isspace() and _has_grammar(line)) or len(line) >= WIDE
    if len(line.strip()) >= WIDE:
        if _cuts_a_name(line, following):
            return True
        return in_prose and any(_has_grammar(one) or _FULL_STOP.search(one) for one in (line, following))
    goes_on = (
        _FULL_STOP.search(following)
        or third[:1].islower()
        or len(following) >= WIDE
        or (in_prose and third and _is_clause(following))
    )
    is_full = len(line) + 1 + len(following.split()[0]) >= max(len(following), len(third))
    may_be_prose = _has_grammar(line) or (is_full and " " in line.strip() and _is_clause(following))
    return bool(goes_on) and may_be_prose


def _cuts_a_name(line: str, following: str) -> bool:
    """Whether full names in a series go on over the line's end, as authors do. Rows have equal commas."""
    names = [part.split() for part in line.split(", ")]
    return (
        len(names) > 2
        and [len(name) > 1 for name in names[-3:]] == [True, True, False]
        and len(re.split(r",| and ", following)[0].split()) == 1
        and line.count(",") != following.count(",")
    )


def _is_clause(line: str) -> bool:
    return _has_grammar(line) or (line.isupper() and len(line.split()) > 2)


def _has_grammar(line: str) -> bool:
    """Whether a line has words that are no part of a name."""
    words = _WORD.findall(line)
    if words and words[-1].lower() in PARTICLES and len(words[-1]) > 1:
        return True
    return any(
        len(word) > 1 and word.lower() not in PARTICLES and (word.islower() or word.lower() in FUNCTION_WORDS)
        for word in words
    )
