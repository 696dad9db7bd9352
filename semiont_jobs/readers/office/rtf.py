"""Reading RTF files."""

import re
from contextlib import suppress
from datetime import date, datetime, time

from semiont_jobs.readers.declines import over_limit
from semiont_jobs.readers.office.conversion import add_converted
from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.omissions import check_rtf
from semiont_jobs.readers.office.scans import check_pages, rtf_size

MAX_DEPTH = 1000
MAX_CONTROL_WORDS = 2_000_000

_TOKEN = re.compile(rb"\\([a-z]+)(-?\d{1,10})? ?|\\'..|\\.|[{}]|[\r\n]+|[^\\{}]+", re.S)
_MARK = re.compile(rb"(?:\\[a-z]++-?\d*+ ?+|[\r\n]){0,40}+(?=\d)")
_ASIDE = re.compile(rb"\{\s*(?:\\\*\s*)?\\(?:(?:header|footer)[lrf]?|annotation)(?![a-z])")
_CREATED = re.compile(rb"\\creatim ?\\yr(\d{4}) ?\\mo(\d\d?) ?\\dy(\d\d?) ?\\hr(\d\d?) ?\\min(\d\d?)")


def read_rtf(data: bytes, draft: Draft) -> None:
    if data.count(b"\\") - data.count(b"\\'") // 2 + data.count(b"{") > MAX_CONTROL_WORDS:
        raise over_limit(f"{MAX_CONTROL_WORDS:,} control words and groups")
    if b"\\objdata" in data:
        draft.leave_out("embedded objects")
    draft.has_pictures = b"\\pict" in data
    add_converted(shown := _as_shown(data, draft), "rtf", draft)
    check_rtf(shown, draft)
    if created := _CREATED.search(data, 0, 200_000):
        year, month, day, hour, minute = map(int, created.groups())
        with suppress(ValueError):
            draft.date = datetime.combine(date(year, month, day), time(hour, minute)).isoformat()


def _as_shown(data: bytes, draft: Draft) -> bytes:
    """The RTF without hidden and deleted text, and with headers, footers and comments at its end."""
    out = body = bytearray()
    marks: set[int] = set()
    picture: dict[bytes, int] = {}
    asides: list[bytearray] = []
    stack: list[tuple[bytearray, frozenset[bytes]]] = []
    hidden, at = frozenset[bytes](), data.index(b"{")
    while token := _TOKEN.match(data, at):
        text, word, at = token[0], token[1], token.end()
        if text == b"{":
            stack.append((out, hidden))
            if len(stack) > MAX_DEPTH:
                raise over_limit(f"{MAX_DEPTH:,} levels of groups")
            if aside := _ASIDE.match(data, token.start()):
                asides.append(out := bytearray())
                text, at = b"{\\pard\\plain ", aside.end()
        elif text == b"}":
            if len(stack) == 1:
                break
            if b"picw" in picture or b"picwgoal" in picture:
                check_pages([rtf_size(picture)] if out is body else [], draft)
                picture = {}
            out += text
            out, hidden = stack.pop()
            continue
        elif word and word.startswith(b"pic") and token[2]:
            picture[word] = int(token[2])
        elif word == b"bin":
            at += max(0, int(token[2] or 0))
            text = data[token.start() : at]
        elif word in (b"v", b"deleted"):
            hidden = hidden - {word} if token[2] == b"0" else hidden | {word}
        elif word == b"plain":
            hidden = frozenset()
        elif hidden and word in (None, b"u") and text != b"\\*":
            continue
        elif word == b"super" and (mark := _MARK.match(data, at)):
            marks.add(mark.end())
        elif token.start() in marks:
            text = b"{ }" + text
        out += text
    else:
        draft.leave_out("last pages, which are cut off,")
    return bytes(body) + b"\\par ".join([b"", *dict.fromkeys(map(bytes, asides)), b"}"])
