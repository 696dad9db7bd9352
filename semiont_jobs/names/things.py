"""Which names of organizations, places and other things are one thing's."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from semiont_jobs.names import vocabulary as known
from semiont_jobs.names.name import Name, kind_of

MAX_SHORT_WORDS = 4
_KINDRED_FORMS = {"inc", "corp", "co"}
"""The legal forms that writers use for one another."""


def group_things(
    names: Sequence[Name], acronyms: Collection[Name], defined: Mapping[Name, Name], *, in_document: bool
) -> list[list[Name]]:
    """Group names, the fullest first in each. In a document, `names` are in the order of first mention.

    `acronyms` are the names that are only written in capitals. `defined` has the name that a document says
    each short one stands for.
    """
    groups = {group[0]: group for group in _by_legal_form(names)}
    heads = {name: head for head, group in groups.items() for name in group}
    places = {name: at for at, name in reversed([*enumerate(heads[name] for name in names)])}
    longer: defaultdict[tuple[str, ...], list[Name]] = defaultdict(list)
    spelled: defaultdict[str, list[Name]] = defaultdict(list)
    for head in sorted(groups, key=lambda name: (name.fullness, name), reverse=True):
        target = None
        if head in defined:
            target = heads[defined[head]]
        elif head in acronyms and (
            fits := spelled.get(short := "".join(one for one in head.words if one != "and"))
        ):
            is_distinctive = in_document or len(short) > 2 or short in known.SHORT_ACRONYMS
            target = fits[0] if len(fits) == 1 and is_distinctive and head.agrees_with(fits[0]) else None
        elif len(fits := longer.get(head.words, [])) == 1:
            is_introduced = in_document and places[fits[0]] < places[head]
            target = fits[0] if _is_short_for(head, fits[0], is_introduced) else None
        if target and target != head and target in groups:
            groups[target] += groups.pop(head)
            continue
        for letters in _initials(head):
            spelled[letters].append(head)
        if kind_of(head.type) == "organization":
            for length in range(1, min(len(head.words), MAX_SHORT_WORDS + 1)):
                longer[head.words[:length]].append(head)
    return [*groups.values()]


def _by_legal_form(names: Sequence[Name]) -> Iterator[list[Name]]:
    """Group names that differ only in legal form: Acme is Acme Ltd, unless there is also an Acme GmbH."""
    alike = defaultdict(list)
    for name in sorted(names, reverse=True):
        alike[name.words].append(name)
    for same in alike.values():
        forms = {name.suffix for name in same} - {""}
        yield from [same] if len(forms) < 2 or forms <= _KINDRED_FORMS else ([name] for name in same)


def _initials(name: Name) -> set[str]:
    if len(name.words) < 2:
        return set()
    every = "".join(word[0] for word in name.words)
    main = "".join(word[0] for word in name.words if word not in known.LINKS)
    return {every, main, main + name.suffix[:1]}


def _is_short_for(short: Name, full: Name, is_introduced: bool) -> bool:
    rest = full.words[len(short.words) :]
    if short.suffix or short.words[-1] in known.LINKS or known.COMMON_OPENINGS.issuperset(short.words):
        return False
    return known.TRADES.issuperset(rest) or (is_introduced and known.BRANCHES.isdisjoint(rest))
