"""From a generated text with `[[id]]` markers to a clean text and the claims that cite."""

import re
from collections.abc import Collection
from typing import NamedTuple

LONGEST_CLAIM = 2000

_NAME = r"[^\s\[\]/]{1,300}(?:/[^\s\[\]/]{1,300})?"
# Numbers with commas between them are a matrix, however tightly it is written.
_MARKER = re.compile(rf"(?<![ \t])[ \t]*+\[\[(?![\d.+-]+,[\d.,+-]+\])({_NAME})\]\]")
_CUT_MARKER = re.compile(r"\[\[[^\s\[\]]{0,300}\]?\Z")
_AFTER_FENCE = re.compile(rf"(?:(?<=```)|(?<=~~~))(?:[ \t]*+\[\[{_NAME}\]\])+(?=[ \t]*\r?$)", re.MULTILINE)
_CODE_SPAN = re.compile(r"(?<![`\\])(`++).+?(?<!`)\1(?!`)", re.DOTALL)
_FENCED = re.compile(
    r"(`{3,})(?:markdown|md|text|txt|plaintext)?[ \t]*\r?\n(.*?)(?:\n\1)?", re.DOTALL | re.IGNORECASE
)
_CLOSERS = ".!?。！？\"'”’»)]*_~`」』）"
_SENTENCE_END = re.compile(
    rf"\n|[。！？][”’」』）*_]*|[.!?][{re.escape(_CLOSERS)}]*+(?=\s)|[!?]|\.(?![\da-z])"
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Citation(NamedTuple):
    start: int
    end: int
    resource_id: str


class Cited(NamedTuple):
    text: str
    citations: list[Citation]
    dropped: int


def tidy(answer: str) -> str:
    """The document in a model's answer, without the thinking before it or a code fence round it."""
    text = _UNSTORABLE.sub("\ufffd", answer).strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    fenced = _FENCED.fullmatch(text)
    # A fence that closes halfway opened a code block, and not the whole document.
    is_whole = fenced and (text.endswith(fenced[1]) or fenced[1] not in fenced[2])
    return fenced[2].strip() if fenced and is_whole else text


def read_citations(marked: str, citable: Collection[str]) -> Cited:
    prose = _CUT_MARKER.sub("", _without_code(marked, citable)).rstrip()
    markers = [*_MARKER.finditer(prose)]
    starts, ends = [0, *(one.end() for one in markers)], [*(one.start() for one in markers), len(prose)]
    kept = [*map(slice, starts, ends)]
    text, prose = ("".join(whole[part] for part in kept) for whole in (marked, prose))
    citations, dropped, at = [], 0, 0
    for before, marker in zip(kept, markers, strict=False):
        at += before.stop - before.start
        start, end = _claim(prose, at)
        if marker[1] in citable and start < end:
            citations.append(Citation(start, end, marker[1].partition("/")[0]))
        else:
            dropped += 1
    return Cited(text, [*dict.fromkeys(citations)], dropped)


def _without_code(marked: str, citable: Collection[str]) -> str:
    """The text with its code overwritten by letters, so that it shows no marker and no sentence's end."""
    from markdown_it import MarkdownIt

    # A marker after a closing fence would keep the block open.
    source = _AFTER_FENCE.sub(lambda match: " " * len(match[0]), marked)
    lines = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", source)), len(source)]
    prose = [*marked]
    for token in MarkdownIt().disable("inline").parse(source):
        start, end = (lines[line] for line in token.map or (0, 0))
        spans = []
        if token.type == "inline":
            spans = [match.span() for match in _CODE_SPAN.finditer(source, start, end)]
        # An indented block that cites is an indented paragraph of plain text.
        elif token.type == "fence" or (
            token.type == "code_block" and not any(name in citable for name in _MARKER.findall(token.content))
        ):
            spans = [(start, start + len(source[start:end].rstrip()))]
        for low, high in spans:
            prose[low:high] = "x" * (high - low)
    return "".join(prose)


def _claim(text: str, marker: int) -> tuple[int, int]:
    """The sentence before the marker, with its own closing punctuation."""
    low = max(0, marker - LONGEST_CLAIM)
    end = low + len(text[low:marker].rstrip())
    words_end = low + len(text[low:end].rstrip(_CLOSERS))
    start = max((match.end() for match in _SENTENCE_END.finditer(text, low, words_end)), default=low)
    return end - len(text[start:end].lstrip()), end
