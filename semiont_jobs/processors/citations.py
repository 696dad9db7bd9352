"""From a generated text with `[[id "words"]]` markers to a clean text and the claims that cite."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

LONGEST_CLAIM = 2000
LONGEST_QUOTE = 4000

_BLANK = "\x01"
"""Overwrites a marker that quotes, so that nothing in its words is taken for code or for another marker."""
_NAME = rf"(?:{_BLANK}++|[^\s\[\]/]{{1,300}}(?:/[^\s\[\]/]{{1,300}})?)"
_QUOTES = "\"'“”„‘’«»「」"
_OPENING = re.compile(rf"\[\[([\w-]{{1,300}}+(?:/[\w-]{{1,300}}+)?+)(?=[\s:,|{_QUOTES}])([\s:,|]*+)")
_CLOSING = re.compile(rf"\[\[?|(?P<quote>[{_QUOTES}][.,]? ?)?\]")
_UNCLOSED = re.compile(rf"[{_QUOTES}].*?[\"”»」]|.*?(?=\[\[|$)", re.MULTILINE)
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
    name: str
    """The id of a resource, or that and the id of one of its passages with a slash between them."""
    words: str = ""
    """What the model quotes from it."""

    @property
    def resource_id(self) -> str:
        return self.name.partition("/")[0]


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


def read_citations(marked: str, citable: Collection[str], *, is_cut: bool = False) -> Cited:
    """Take the markers out of a text. `is_cut` says that it may break off inside one."""
    if is_cut:
        marked = marked.removesuffix("[") if marked.endswith(" [") else marked
    blanked, quoting = [*marked], {}
    for start, end, name, words in _quoting(marked, citable, is_cut=is_cut):
        blanked[start:end] = f"[[{_BLANK * (end - start - 4)}]]"
        quoting[end] = name, words
    prose = _CUT_MARKER.sub("", _without_code("".join(blanked), citable)).rstrip()
    markers = [*_MARKER.finditer(prose)]
    starts, ends = [0, *(one.end() for one in markers)], [*(one.start() for one in markers), len(prose)]
    kept = [*map(slice, starts, ends)]
    text, prose = ("".join(whole[part] for part in kept) for whole in (marked, prose))
    citations, dropped, at = [], 0, 0
    for before, marker in zip(kept, markers, strict=False):
        at += before.stop - before.start
        start, end = _claim(prose, at)
        name, words = quoting.get(marker.end(), (marker[1], ""))
        if name in citable and start < end:
            citations.append(Citation(start, end, name, words))
        else:
            dropped += 1
    return Cited(text, [*dict.fromkeys(citations)], dropped)


def _quoting(marked: str, citable: Collection[str], *, is_cut: bool) -> Iterator[tuple[int, int, str, str]]:
    """Yield the start, end, id and words of each marker that has more in it than an id."""
    at = 0
    while opening := _OPENING.search(marked, at):
        name, at = opening[1], opening.end()
        # Without a known id, only the form that was asked for tells a marker from other brackets.
        if name not in citable and not (opening[2] in (" ", ": ") and marked[at : at + 1] in ('"', "“")):
            continue
        if end := _end_of_words(marked, at):
            words = marked[at:end].removesuffix("]").removesuffix("]").strip()
        elif is_cut and len(marked) - at < LONGEST_QUOTE and not _is_followed_by_prose(marked[at:]):
            end, words = len(marked), ""
        else:
            words = unclosed[0] if (unclosed := _UNCLOSED.match(marked, at)) else ""
            end = at + len(words)
        if end - opening.start() > len("[[]]"):
            yield opening.start(), end, name, re.sub(rf"\A[{_QUOTES}]|[{_QUOTES}][.,]?\Z", "", words).strip()
        at = end


def _end_of_words(marked: str, start: int) -> int | None:
    """Where a marker ends: after the quotation mark that closes its words, whatever brackets they hold."""
    depth, likely = 0, None
    for one in _CLOSING.finditer(marked, start, start + LONGEST_QUOTE):
        if one[0].startswith("["):
            if likely and not depth and one[0] == "[[":
                break
            depth += len(one[0])
            continue
        is_double = marked.startswith("]", one.end())
        if not depth and (one["quote"] or (is_double and marked[start] not in _QUOTES)):
            return one.end() + is_double
        if is_double and (one["quote"] or not depth):
            likely = likely or one.end() + 1
        depth = max(0, depth - 1)
    # A marker that was left open must not take the claims up to the next one with it.
    return None if likely and _OPENING.search(marked, start, likely) else likely


def _is_followed_by_prose(rest: str) -> bool:
    """Whether a text goes on after a marker's words, although the marker has no closing brackets."""
    marks = [one.end() for one in re.finditer('["“”„«»「」]', rest)]
    is_closed = marks and len(marks) % 2 == 0 and rest[marks[-1] :].strip(" .,]")
    return bool(is_closed or _OPENING.search(rest))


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
            token.type == "code_block"
            and not any(name in citable or _BLANK in name for name in _MARKER.findall(token.content))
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
