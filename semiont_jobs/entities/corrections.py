"""A person's merges and splits, laid over the groups that the rules made."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from semiont_jobs.entities.grouping import Usage, group_project
from semiont_jobs.entities.names import Name, read_name
from semiont_jobs.reviews import Review


def usage_of(stored: Any) -> Usage:
    """Read a usage from its JSON."""
    return Usage(*(Name(one[0], tuple(one[1]), *one[2:]) for one in stored))


def corrected(groups: list[list[Usage]], corrections: Sequence[Review]) -> list[list[Usage]]:
    """Apply each merge or split in its turn. It holds names and no spans, so it fits any later mentions."""
    if not corrections:
        return groups
    layout = _Layout(groups)
    for review in corrections:
        # The entities that were merged, or the parts that were each taken out of an entity.
        parts = (review.details or {}).get("parts", ())
        found = [{now for stored in part for now in layout.find(usage_of(stored))} for part in parts]
        if review.action == "merge":
            layout.merge(set[Usage]().union(*found))
        else:
            for part in found:
                layout.split(part)
    return [[*group] for group in layout.groups.values() if group]


def parts_to_split(usages: Sequence[Usage], aliases: Sequence[str], wanted: str | None) -> list[list[Usage]]:
    """Return what to take out of an entity: the part that has the wanted name, or else every part.

    The parts of what a person merged are the entities that the rules make. Those of any other are its names.
    """
    written = defaultdict(list)
    for entity_type in {usage.name.type for usage in usages}:
        for alias in aliases:
            written[read_name(alias, entity_type)].append(alias)
    parts = group_project({usage: written[usage.name] for usage in usages})
    if len(parts) == 1:
        names = sorted({usage.name for usage in usages})
        parts = [[usage for usage in usages if usage.name == name] for name in names]
    if len(parts) == 1:
        return []
    return [
        part
        for part in parts
        if wanted is None or any(one.name == read_name(wanted, one.name.type) for one in part)
    ]


class _Layout:
    def __init__(self, groups: list[list[Usage]]) -> None:
        self.groups = {number: set(group) for number, group in enumerate(groups)}
        self._numbers = count(len(groups))
        self._places = {usage: number for number, group in enumerate(groups) for usage in group}
        self._by_words = defaultdict(list)
        for usage in self._places:
            self._by_words[usage.name[:2]].append(usage)

    def find(self, old: Usage) -> list[Usage]:
        """Return what a usage has become, now that its document may have a fuller or shorter name for it."""
        if old in self._places:
            return [old]
        alike = [
            new
            for new in self._by_words.get(old.name[:2], ())
            if new.meant.agrees_with(old.meant)
            and (new.meant.words == old.meant.words or old.name.words in (old.meant.words, new.meant.words))
        ]
        alike = [new for new in alike if new.name == old.name] or alike
        return alike if len({self._places[new] for new in alike}) == 1 else []

    def merge(self, usages: set[Usage]) -> None:
        """Join the usages. Later names go along, unless they are fuller than any that the person saw."""
        moved = set(usages)
        for number in {self._places[usage] for usage in usages}:
            group = self.groups[number]
            if _fullest(group & usages) == _fullest(group):
                moved |= group
        self._set_apart(moved)

    def split(self, usages: set[Usage]) -> None:
        """Take the usages out of their groups. The same names in documents that came later go along."""
        names = {usage.name for usage in usages}
        for number in {self._places[usage] for usage in usages}:
            self._set_apart({usage for usage in self.groups[number] if usage.name in names})

    def _set_apart(self, usages: set[Usage]) -> None:
        self.groups[number := next(self._numbers)] = usages
        for usage in usages:
            self.groups[self._places[usage]].remove(usage)
            self._places[usage] = number


def _fullest(usages: Iterable[Usage]) -> tuple[int, int]:
    return max(usage.name.fullness[:2] for usage in usages)
