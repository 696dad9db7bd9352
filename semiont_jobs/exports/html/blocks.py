"""The headings, list items and paragraphs of a text, and the way that each runs."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

RIGHT_TO_LEFT_SHARE = 0.4
"""The share of words that turns a block: under half, as Arabic has more Latin names than the reverse."""

_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(?=\S)")
_ITEM = re.compile(r"([ \t]*)(?:[-*+•]|(\d{1,3})[.)])[ \t]+(?=[^\s*-]|[*-]+[^\s*-])")
_FIELD = re.compile(r"\s*\**\w[\w /-]{,30}\**:\** ")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U0001e800-\U0001efff]")
_WORD = re.compile(r"[^\W\d_]\S*")


class Block(NamedTuple):
    start: int
    body: int
    """Where its words start, after a heading's or an item's marker."""
    end: int
    style: str
    """One of heading, bulleted, numbered, code, prose and lines."""
    level: int = 0
    """The depth of a heading, or of an item in a nested list."""


def paragraphs(text: str, start: int = 0) -> Iterator[Block]:
    """Yield the paragraphs of a plain text from `start` on, which keep their signs and their lines."""
    for is_blank, run in itertools.groupby(_LINE.finditer(text, start), lambda line: line[0].isspace()):
        if not is_blank:
            lines = [*run]
            at = lines[0].start()
            yield Block(at, at, lines[-1].start() + len(lines[-1][0].rstrip()), "lines")


def blocks(text: str, start: int = 0) -> Iterator[Block]:
    """Yield the blocks of Markdown from `start` on. Only white space lies between them."""
    block, fence = None, ""
    for match in _LINE.finditer(text, start):
        line, at = match[0].rstrip(), match.start()
        end = at + len(line)
        if block and fence:
            block = block._replace(end=end) if line else block
            fence = "" if line.lstrip().startswith(fence) else fence
            continue
        opened = _opened(line, at, block, follows_colon=block is not None and text[block.end - 1] == ":")
        if block and (opened or not line or block.style in ("heading", "code")):
            yield _styled(text, block)
            block = None
        if line:
            block = opened or (block._replace(end=end) if block else Block(at, at, end, "prose"))
        if opened and (marks := _FENCE.match(line)):
            fence = marks[1]
    if block:
        yield _styled(text, block)


def direction(text: str) -> str:
    """Return a text's direction by its words, where a browser would go by the first letter alone."""
    if not _RIGHT_TO_LEFT.search(text):
        return "ltr"
    words = _WORD.findall(text)
    leftward = sum(1 for word in words if _RIGHT_TO_LEFT.search(word))
    return "rtl" if leftward >= RIGHT_TO_LEFT_SHARE * len(words) else "ltr"


def _opened(line: str, at: int, before: Block | None, *, follows_colon: bool) -> Block | None:
    end = at + len(line)
    if _FENCE.match(line):
        return Block(at, at, end, "code")
    if heading := _HEADING.match(line):
        return Block(at, at + heading.end(), end, "heading", len(heading[1]))
    if item := _ITEM.match(line):
        # Wrapped prose may have a number and a full stop at the start of a line.
        if before and before.style == "prose" and item[2] not in (None, "1") and not follows_colon:
            return None
        level = min(len(item[1].expandtabs(4)) // 2, 4)
        return Block(at, at + item.end(), end, "numbered" if item[2] else "bulleted", level)
    return None


def _styled(text: str, block: Block) -> Block:
    """Let prose that was wrapped to a width flow again. Verse, tables and forms keep their lines."""
    if block.style != "prose":
        return block
    lines = text[block.start : block.end].splitlines()
    is_wrapped = all(40 <= len(line) <= 120 for line in lines[:-1])
    is_table = any(line.startswith("|") or "\t" in line.strip() for line in lines)
    is_form = sum(1 for line in lines if _FIELD.match(line)) > max(1, len(lines) / 2)
    return block if is_wrapped and not (is_table or is_form) else block._replace(style="lines")
