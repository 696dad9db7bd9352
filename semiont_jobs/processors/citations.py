"""From a generated text with `[[id]]` markers to a clean text and the claims that cite."""

import re
from collections.abc import Collection
from typing import NamedTuple

LONGEST_CLAIM = 2000

_MARKER = re.compile(r"(?<![ \t])[ \t]*+\[\[([^\[\]\n]{1,300})\]\]")
_CUT_MARKER = re.compile(r"\[\[[^\[\]\n]{0,300}\]?\Z")
_FENCED = re.compile(
    r"(`{3,})(?:markdown|md|text|txt|plaintext)?[ \t]*\r?\n(.*?)(?:\n\1)?", re.DOTALL | re.IGNORECASE
)
_SENTENCE_END = re.compile(r"\n|[!?。！？]|(?<!\d)\.|\.(?!\d)")
_CLOSERS = ".!?。！？\"'”’)*_"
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
    parts = _MARKER.split(_CUT_MARKER.sub("", marked).rstrip())
    text, citations, dropped, at = "".join(parts[::2]), [], 0, 0
    for before, name in zip(parts[::2], parts[1::2], strict=False):
        at += len(before)
        start, end = _claim(text, at)
        if name.strip() in citable and start < end:
            citations.append(Citation(start, end, name.strip().partition("/")[0]))
        else:
            dropped += 1
    return Cited(text, [*dict.fromkeys(citations)], dropped)


def _claim(text: str, marker: int) -> tuple[int, int]:
    """The sentence before the marker, with its own closing punctuation."""
    low = max(0, marker - LONGEST_CLAIM)
    end = low + len(text[low:marker].rstrip())
    words_end = low + len(text[low:end].rstrip(_CLOSERS))
    start = max((match.end() for match in _SENTENCE_END.finditer(text, low, words_end)), default=low)
    return end - len(text[start:end].lstrip()), end
