"""The headers that open a message's text, and what of them a model may see.

They are parsed from the text, so that a text from any release or knowledge base has them at its own offsets.
"""

import email.utils
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from semiont_jobs.checkpoint import Range
from semiont_jobs.detection.bcc import without_bcc

HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
ADDRESS = re.compile(r"""(?<![\w.%+=-])\w[\w.%+'=&-]{0,99}@[\w-]+(?:\.[\w-]+)*""")

_HEAD = re.compile("".join(rf"(?:{name}: (?P<{name}>[^\r\n]*+)(?:\r?\n|\Z))?" for name in HEADERS))
_MAIL_DATE = re.compile(r"(?:\w{3}, *)?\d\d? \w{3} \d{2,4} \d\d?:\d\d")
_TOKEN = re.compile(
    r"""(?P<separator>[,;]|:(?!//)|\ on\ behalf\ of\ )
    |(?P<angle><[^<>]*+(?:<[^<>]*+>)?>|\[(?:mailto|smtp):[^][]*+\])
    |(?P<comment>\([^()]*+\)|\[[^][]*+\])
    |(?P<quoted>"(?:[^"\\]|\\.){0,300}+"|(?<!\S)'[^'<>@;]{1,99}+(?:'\w[^'<>@;]{0,99}+)?'(?!\w))
    |(?P<word>[^\s,;:<(\["]+)""",
    re.VERBOSE | re.IGNORECASE,
)
_SURNAME = re.compile(r"(?:(?:[a-z]{1,3}|Van|Von|De[rnl]?|D[aiu]|L[ae]|Al|El|St\.) )*\S+")
_GIVEN = re.compile(r"(?:(?:Dr|Prof)\. )*\S+(?: \w\.?| [a-z]{1,3})*")
_SUFFIX = re.compile(r"(?:[JS]r|II|III|IV|Ph\.?D|M\.?D|MBA|CPA|Esq|Inc|Ltd|LLC)\.?")


class Party(NamedTuple):
    """A sender or a recipient. One of its name and its address may be missing."""

    header: str
    name: Range | None
    address: Range | None


@dataclass(frozen=True)
class Head:
    text: str
    values: Mapping[str, Range]
    end: int

    @property
    def read_from(self) -> int:
        """Where the subject starts, or else the body."""
        return self.values.get("Subject", (self.end,))[0]

    @property
    def date(self) -> str | None:
        with suppress(ValueError, OverflowError):
            return email.utils.parsedate_to_datetime(self.value("Date")).isoformat()
        return None

    def value(self, header: str) -> str:
        return self.words(self.values.get(header))

    def words(self, span: Range | None) -> str:
        return self.text[span[0] : span[1]] if span else ""

    def parties(self, headers: Sequence[str] = HEADERS[:4]) -> list[Party]:
        return [one for header in headers if header in self.values for one in self._parties(header)]

    def written(self, *headers: str) -> list[str]:
        """The parties of these headers, each as `Name <address>` or as the one of the two that it has."""
        pairs = ((self.words(one.name), self.words(one.address)) for one in self.parties(headers))
        return [f"{name} <{address}>" if name and address else name or address for name, address in pairs]

    def _parties(self, header: str) -> list[Party]:
        """Split a header. Decoding and Outlook both leave "Last, First" bare, which no mail library takes."""
        items = [*self._items(header)]
        # Outlook puts semicolons between people, and then a comma is always inside a name.
        is_one = header == "From" or any(separator == ";" for _, separator in items[:-1])
        is_one &= all(separator != ":" for _, separator in items)
        parties: list[Party] = []
        is_open = False
        for party, separator in items:
            if is_open and party.name and self._continues(last := parties[-1], party, is_one=is_one):
                assert last.name
                parties[-1] = party._replace(name=(last.name[0], party.name[1]))
            elif party.address or (party.name and separator != ":"):
                parties.append(party)
            is_open = bool(party.name) and not party.address and separator == ","
        return parties

    def _continues(self, last: Party, party: Party, *, is_one: bool) -> bool:
        """Return whether a name after a comma is the rest of the name before it."""
        assert last.name
        assert party.name
        before, name = self.words(last.name), self.words(party.name)
        if self.text[last.name[1] : party.name[0]].strip() != ",":
            return False
        if _SUFFIX.fullmatch(name) or "," in before:
            return bool(_SUFFIX.fullmatch(name))
        mailbox = self.words(party.address).partition("@")[0].lower()
        plain = unicodedata.normalize("NFKD", before.lower()).encode("ascii", "ignore").decode()
        is_in_address = any(len(word) > 2 and word in mailbox for word in plain.split())
        return is_one or is_in_address or bool(_SURNAME.fullmatch(before) or _GIVEN.fullmatch(name))

    def _items(self, header: str) -> Iterator[tuple[Party, str]]:
        """Yield what stands between the separators, each with the separator after it."""
        tokens: list[re.Match[str]] = []
        for token in _TOKEN.finditer(self.text, *self.values[header]):
            if token.lastgroup == "separator":
                yield self._party(header, tokens), token[0]
                tokens = []
            else:
                tokens.append(token)
        if tokens:
            yield self._party(header, tokens), ""

    def _party(self, header: str, tokens: Sequence[re.Match[str]]) -> Party:
        found = {one: ADDRESS.search(self.text, *one.span()) for one in tokens}
        address = next(filter(None, (found[one] for one in tokens if one.lastgroup == "angle")), None)
        address = address or next(filter(None, found.values()), None)
        words = [
            one
            for one in tokens
            if one.lastgroup in ("word", "quoted") and not ADDRESS.fullmatch(one[0].strip("\"'"))
        ]
        span = (words[0].start(), words[-1].end()) if words else None
        if not span and address and tokens[-1].lastgroup == "comment" and not found[tokens[-1]]:
            span = tokens[-1].start() + 1, tokens[-1].end() - 1
        while span and span[1] - span[0] > 1 and (name := self.words(span))[0] == name[-1] in "\"'":
            span = span[0] + 1, span[1] - 1
        return Party(header, span if self.words(span).strip() else None, address.span() if address else None)


def head_of(text: str) -> Head | None:
    """The headers, if the text opens as a message does. A memo's have no address, nor a mail's date."""
    found = _HEAD.match(text)
    if not (found and found.end()) or text[found.end() : found.end() + 1].strip("\r\n"):
        return None
    head = Head(text, {name: found.span(name) for name in HEADERS if found[name]}, found.end())
    has_address = any("@" in head.value(name) for name in HEADERS[:4])
    return head if has_address or (head.value("From") and _MAIL_DATE.match(head.value("Date"))) else None


def without_head(text: str) -> str:
    """The text as a model sees it to mark it: of the headers, only the subject's words are not blank."""
    start = head.read_from if (head := head_of(text)) else 0
    return without_bcc(" " * start + text[start:])
