"""The two steps of grouping: a document's mentions, and then what all the documents made of theirs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

from semiont_jobs.names.correspondents import correspondents
from semiont_jobs.names.name import Name, alias_at, fold, is_acronym, kind_of, read_name
from semiont_jobs.names.people import group_people
from semiont_jobs.names.things import group_things
from semiont_jobs.readers.mail_head import head_of

VERSION = 2
"""The version of the rules. Raise it with any change to them, so that stored groups are made again."""

Span = tuple[int, int, str]
"""A mention's start, end and entity type."""

_DEFINING = re.compile(r"""[.,]?\s*\((?:hereinafter,?\s+)?(?:the\s+)?(["“])?(?:the\s+)?""")


class Usage(NamedTuple):
    """A name as one document uses it."""

    name: Name
    meant: Name
    """The fullest name that the document has for the same entity."""


def usage_of(stored: Any) -> Usage:
    """Read a usage from its JSON."""
    return Usage(*(Name(one[0], tuple(one[1]), *one[2:]) for one in stored))


class Mention(NamedTuple):
    span: Span
    alias: str
    usage: Usage


def group_document(text: str, spans: Iterable[Span]) -> list[Mention]:
    """Group a document's mentions, in reading order. Those of one entity have the same `usage.meant`."""
    ordered = sorted(set(spans))
    aliases = [alias_at(text, *span) for span in ordered]
    names = [read_name(alias, span[2]) for alias, span in zip(aliases, ordered, strict=True)]
    in_words = {name for name, alias in zip(names, aliases, strict=True) if not is_acronym(alias)}
    defined = _definitions(text, zip(ordered, names, strict=True))
    usages: dict[Name, Usage] = {}
    for group in _groups([*dict.fromkeys(names)], {*names} - in_words, defined, None):
        meant = reduce(Name.completed_by, group)
        usages |= {name: Usage(name, meant) for name in group}
    mentions = [*map(Mention, ordered, aliases, (usages[name] for name in names))]
    if not (owned := addresses_in(text, mentions)):
        return mentions
    return [
        one._replace(usage=Usage(one.usage.name, own.meant)) if (own := owned.get(one.alias.lower())) else one
        for one in mentions
    ]


def addresses_in(text: str, mentions: Iterable[Mention]) -> dict[str, Usage]:
    """Return the addresses that a message's headers give to the people among its mentions, in lower case."""
    if not (head := head_of(text)):
        return {}
    people = {one.span[:2]: one.usage.meant for one in mentions if kind_of(one.span[2]) == "person"}
    owners = defaultdict(set)
    for _, span, address in correspondents(head):
        if address and span in people:
            owners[head.words(address).lower()].add(people[span])
    return {
        address: Usage(read_name(address, owner.type), owner)
        for address, (owner, *others) in owners.items()
        if not others
    }


def group_project(aliases: Mapping[Usage, Collection[str]]) -> list[list[Usage]]:
    """Group usages into entities, by how each is written. Their order makes no difference."""
    by_meaning = defaultdict(list)
    in_words = set()
    for usage, written in aliases.items():
        by_meaning[usage.meant].append(usage)
        if not all(map(is_acronym, written)):
            in_words.add(usage.meant)
    familiar = {meant.words for name, meant in aliases if name != meant and name.words == meant.words[:1]}
    groups = _groups([*by_meaning], by_meaning.keys() - in_words, {}, familiar)
    return _with_addresses([[one for name in group for one in by_meaning[name]] for group in groups], aliases)


def _with_addresses(groups: list[list[Usage]], aliases: Mapping[Usage, Collection[str]]) -> list[list[Usage]]:
    """Join each address that stands alone to the only person whom other messages give it to."""
    owners, alone = defaultdict(set), []
    for at, group in enumerate(groups):
        addresses = {alias.lower() for one in group if one.name.is_address for alias in aliases[one]}
        if addresses and all(one.meant.is_address for one in group):
            alone.append((at, addresses))
        else:
            for address in addresses:
                owners[address].add(at)
    for at, addresses in alone:
        if len(found := {owner for address in addresses for owner in owners[address]}) == 1:
            groups[found.pop()] += groups[at]
            groups[at] = []
    return [group for group in groups if group]


def _groups(
    names: Sequence[Name],
    acronyms: Collection[Name],
    defined: Mapping[Name, Name],
    familiar: Collection[tuple[str, ...]] | None,
) -> Iterator[list[Name]]:
    by_type = defaultdict(list)
    for name in names:
        by_type[name.type].append(name)
    for entity_type, own in by_type.items():
        if kind_of(entity_type) == "person":
            yield from group_people(own, familiar)
        else:
            yield from group_things(own, acronyms, defined, in_document=familiar is None)


def _definitions(text: str, mentions: Iterable[tuple[Span, Name]]) -> dict[Name, Name]:
    """Find short names that brackets give to one name only: Acme Holdings ("Acme"), hypertension (HTN)."""
    meanings = defaultdict(set)
    for ((_, gap, _), full), ((start, end, _), short) in pairwise(mentions):
        if start - gap < 30 and full.type == short.type and (match := _DEFINING.fullmatch(text, gap, start)):
            is_closed = text[end : end + 2].lstrip('"”').startswith(")")
            if is_closed and (match[1] or _abbreviates(text[start:end], full)):
                meanings[short].add(full)
    return {short: fulls.pop() for short, fulls in meanings.items() if len(fulls) == 1}


def _abbreviates(alias: str, full: Name) -> bool:
    short, letters = fold(alias).replace(".", ""), iter("".join(full.words))
    return is_acronym(alias) and short[0] == full.words[0][0] and all(one in letters for one in short)
