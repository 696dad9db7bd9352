"""Which of a message's senders and recipients are people, and whose each address is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from semiont_jobs.checkpoint import Range
from semiont_jobs.names import vocabulary as known
from semiont_jobs.names.name import fold
from semiont_jobs.readers.mail_head import Head

_NAME = re.compile(r"""(?:\[[^][]*\] *)?['"]?(.+?)['"]?(?: +(?:\([^()]*\)$|\[|via |[-–|@] |<)|/|$)""")
"""A display name, less what mail programs and firms put round it."""
_WORD = re.compile(r"[^\W\d_]+")


class Correspondent(NamedTuple):
    header: str
    span: Range
    """The person's name, or else their address."""
    own_address: Range | None
    """The address beside the name, unless others may use it too."""


def correspondents(head: Head) -> Iterator[Correspondent]:
    for header, span, address in head.parties():
        written = head.words(span)
        mailbox, _, domain = fold(head.words(address)).partition("@")
        is_shared = _is_shared(mailbox, domain) or " via " in written
        if span and (name := _NAME.match(written)):
            if _is_person(name[1], mailbox, domain):
                own = span[0] + name.start(1), span[0] + name.end(1)
                yield Correspondent(header, own, None if is_shared else address)
        elif address and not is_shared:
            yield Correspondent(header, address, None)


def _is_shared(mailbox: str, domain: str) -> bool:
    words = _WORD.findall(mailbox)
    is_list = domain.startswith(("list.", "lists.", "groups.", "googlegroups."))
    return is_list or (_names_a_body(words) and words[0] not in known.SEXES)


def _names_a_body(words: list[str]) -> bool:
    return not known.NOT_PEOPLE.isdisjoint(words)


def _is_person(name: str, mailbox: str, domain: str) -> bool:
    words = _WORD.findall(fold(name))
    if not words or re.search(r"[\d&@]|\w\.(?:com|org|net|io)\b", name):
        return False
    if len(words) > 1 and (words[-1] in known.UNMISTAKABLE_FORMS or name.endswith(known.CAPITAL_FORMS)):
        return False
    is_shared = _is_shared(mailbox, domain)
    if _names_a_body(words):
        # Maria Sales and "Bank, Tomas" are people.
        is_named = not known.SEXES.keys().isdisjoint(words) or ("," in name and not is_shared)
        return is_named and len(words) == 2 and words[1] not in ("team", "group")
    is_own = any(word in mailbox for word in words if len(word) > 2)
    site = domain.rpartition(".")[0].replace("-", "").split(".")
    if not is_own and known.SEXES.keys().isdisjoint(words) and "".join(words) in site:
        return False
    return not (is_shared and (len(words) == 1 or any(one.startswith(words[0]) for one in site[-2:])))
