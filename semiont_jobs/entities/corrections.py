"""A person's merges, splits and retypes, laid over the groups that the rules made."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from semiont_jobs.names.grouping import Usage, group_project, usage_of
from semiont_jobs.names.name import read_name
from semiont_jobs.reviews import Review


def corrected(groups: list[list[Usage]], corrections: Sequence[Review]) -> list[list[Usage]]:
    """Apply each correction in its turn. It holds names and no spans, so it fits any later mentions."""
    if not corrections:
        return groups
    layout = _Layout(groups)
    for review in corrections:
        details = review.details or {}
        # The entities that were merged, or the parts that were each taken out of an entity.
        parts = [[*map(usage_of, part)] for part in details.get("parts", ())]
        found = [{now for old in part for now in layout.find(old)} for part in parts]
        if review.action == "merge":
            layout.merge(set[Usage]().union(*found))
        elif review.action == "split":
            for part in found:
                layout.split(part)
        elif new_type := details.get("newType"):
            # The new type's rules may not know its names for one thing's.
            words = {usage.name.words for part in parts for usage in part}
            words |= {read_name(alias, new_type).words for alias in details["names"]}
            layout.merge({usage for one in words for usage in layout.named(new_type, one)})
    return [[*group] for group in layout.groups.values() if group]


def parts_of(usages: Sequence[Usage], aliases: Sequence[str]) -> list[list[Usage]]:
    """Return an entity's parts: what the rules make of it if a person merged it, and else its names."""
    written = defaultdict(list)
    for entity_type in {usage.name.type for usage in usages}:
        for alias in aliases:
            written[read_name(alias, entity_type)].append(alias)
    parts = group_project({usage: written[usage.name] for usage in usages})
    if len(parts) == 1:
        names = sorted({usage.name for usage in usages})
        parts = [[usage for usage in usages if usage.name == name] for name in names]
    return parts


def written_as(usages: Iterable[Usage], alias: str) -> list[Usage]:
    """Return the usages whose name this alias is a spelling of."""
    return [usage for usage in usages if usage.name == read_name(alias, usage.name.type)]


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

    def named(self, entity_type: str, words: tuple[str, ...]) -> list[Usage]:
        """Return the usages of these words, unless they are several entities'."""
        alike = self._by_words.get((entity_type, words), [])
        return alike if len({self._places[one] for one in alike}) == 1 else []

    def merge(self, usages: set[Usage]) -> None:
        """Join the usages' groups, with any names that came later."""
        numbers = {self._places[usage] for usage in usages}
        self._set_apart({usage for number in numbers for usage in self.groups[number]})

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
