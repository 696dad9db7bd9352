"""A project's entities, named and counted from its documents' mentions."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from semiont_jobs.documents.rows import digest
from semiont_jobs.entities.corrections import corrected
from semiont_jobs.names.grouping import Usage, group_project
from semiont_jobs.names.name import Name, fold, kind_of, read_name, without_possessive
from semiont_jobs.reviews import Review


class Entity(NamedTuple):
    id: str
    """Derived from its type and fullest name, so it lasts until a fuller name is found."""
    name: str
    type: str
    aliases: tuple[str, ...]
    """Every way in which it is written, the commonest first. Its name is one of them."""
    mentions: int
    documents: int

    @property
    def state(self) -> str:
        """A digest of its name, type and aliases, by which a change says what the person saw."""
        return digest(self.name, self.type, *sorted(self.aliases))

    @property
    def other_names(self) -> list[list[str]]:
        """Its aliases that are more than a spelling of its name. Those that read as one name are together."""
        spellings = defaultdict(list)
        for alias in self.name, *self.aliases:
            spellings[read_name(alias, self.type)].append(alias)
        return [*spellings.values()][1:]

    def has_words(self, words: str) -> bool:
        """Return whether these words are part of an alias, in any case and with any accents."""
        wanted = fold(words)
        return not wanted or any(wanted in fold(alias) for alias in self.aliases)


class Register:
    """Takes each document's aliases, and then gives the entities."""

    def __init__(self) -> None:
        self._aliases: dict[Usage, dict[str, int]] = {}
        self._documents: dict[Usage, list[int]] = {}
        self._added = 0

    def add(self, counts: Iterable[tuple[Usage, str, int]]) -> None:
        """Count one document's mentions of each usage and alias."""
        for usage, alias, count in counts:
            aliases = self._aliases.setdefault(usage, {})
            aliases[alias] = aliases.get(alias, 0) + count
            self._documents.setdefault(usage, []).append(self._added)
        self._added += 1

    def documents_of(self, usages: Iterable[Usage]) -> set[int]:
        """Return the documents that have these usages, by their numbers from 0 in the order of adding."""
        return {number for usage in usages for number in self._documents[usage]}

    def entities(self, corrections: Sequence[Review] = ()) -> list[tuple[Entity, list[Usage]]]:
        """Return each entity with its usages, the most mentioned first."""
        groups = corrected(group_project(self._aliases), corrections)
        # Where two would get one id, this order says which keeps it.
        headed = sorted((self._head(group), sorted(group)) for group in groups)
        taken = Counter[str]()
        found = []
        for head, group in headed:
            taken[identity := _identity(head)] += 1
            hashed = hashlib.sha256(f"{identity} {taken[identity]}".encode()).hexdigest()
            found.append((self._entity(f"e{hashed[:11]}", head, group), group))
        return sorted(found, key=lambda one: (-one[0].mentions, one[0].name, one[0].type, one[0].id))

    def _head(self, group: list[Usage]) -> Name:
        if len(group) == 1:
            return group[0].name
        counts = Counter[Name]()
        for usage in group:
            counts[usage.name] += sum(self._aliases[usage].values())

        def merit(name: Name) -> tuple[object, ...]:
            words, spelled, details = name.fullness
            is_plain = kind_of(name.type) == "person" and words > 1 and not details
            return not name.is_address, spelled, words, is_plain, bool(details), counts[name], name

        return max(counts, key=merit)

    def _entity(self, entity_id: str, head: Name, group: list[Usage]) -> Entity:
        counts: dict[str, int] = {}
        own = set[str]()
        for usage in group:
            for alias, count in self._aliases[usage].items():
                counts[alias] = counts.get(alias, 0) + count
            if usage.name == head:
                own.update(self._aliases[usage])
        name = min(own, key=lambda one: (*_flaws(one), -counts[one], len(one), one))
        aliases = sorted(counts, key=lambda one: (-counts[one], one))
        documents = self.documents_of(group)
        return Entity(entity_id, name, head.type, tuple(aliases), sum(counts.values()), len(documents))


def _flaws(alias: str) -> tuple[bool, ...]:
    return alias != without_possessive(alias), alias[:1].islower(), alias.isupper()


def _identity(name: Name) -> str:
    """Return what an id is made of, without the titles that a full name may gain from one more document."""
    if kind_of(name.type) != "person":
        return ascii(name[:2])
    return ascii((*name[:3], name.honorific == "mrs") if len(name.words) > 1 else tuple(name))
