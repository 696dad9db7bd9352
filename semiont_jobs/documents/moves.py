"""Which known document each part of a folder or container is. Nothing here reads a disk or a database."""

import functools
import itertools
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

POSITION = "#"
LEAST_SHARE = 0.25
"""How much of a folder must turn up in another, for the rest to be taken as gone from that one."""

_NUMBERS = re.compile(r"(?<=!/)(row-|message-|)([0-9]{1,12})(?=!/|\Z)")


def unnumbered(name: str, *, has_ids: bool = False) -> str:
    """Return the name with a mark in place of each position. With `has_ids`, a bare number is a row's id."""
    return _NUMBERS.sub(lambda one: one[0] if has_ids and not one[1] else one[1] + POSITION, name)


def places_of(name: str) -> Iterator[str]:
    """Yield the folders and containers that hold the name, innermost first, each with its last slash."""
    end = len(name)
    while (end := name.rfind("/", 0, end)) >= 0:
        yield name[: end + 1]


class Known(NamedTuple):
    """A document of the library, with all its versions."""

    key: str
    name: str
    digest: str
    earlier: Collection[str] = ()
    """The digests of its other versions."""
    holds_name: bool = True
    """False once another document has taken its name."""
    is_missing: bool = False
    has_left: bool = False
    """Whether it is surely gone from its place, if it is not found there."""
    is_new: bool = False
    """Whether no job has been asked of it, so that it may be the next version of one that moved."""
    is_renumbered: bool = False
    """Whether it is a row of a table that has been read whole, with options that may give it another name."""


@dataclass
class Plan:
    names: dict[str, str] = field(default_factory=dict)
    """The name under which each document was found, by its key. Of two with one name, the mover is older."""
    lost: dict[str, str] = field(default_factory=dict)
    """The name that each other document of a renamed folder or container would have now."""


def plan_moves(
    known: Iterable[Known],
    found: Mapping[str, str],
    *,
    settled: Collection[str] = (),
    has_ids: bool = False,
    is_vacated: Callable[[str], bool],
) -> Plan:
    """Match documents with `found`, the digest of each part by its name, in the order of reading.

    The `settled` names stay with their documents. `is_vacated` says that a folder or container is no more.
    """
    return _Planner(known, found, has_ids).plan(settled, is_vacated)


class _Planner:
    def __init__(self, known: Iterable[Known], found: Mapping[str, str], has_ids: bool) -> None:
        self._series = functools.cache(functools.partial(unnumbered, has_ids=has_ids))
        self._known, self._found = {one.key: one for one in sorted(known, key=_in_order)}, found
        self._holders = {one.name: one for one in self._known.values() if one.holds_name}
        self._open, self._names, self._at = dict.fromkeys(found), dict[str, str](), dict[str, str]()

    def plan(self, settled: Collection[str], is_vacated: Callable[[str], bool]) -> Plan:
        contents, is_vacated = {one.digest for one in self._known.values()}, functools.cache(is_vacated)
        homes = {one.key: one.name for one in self._holders.values()}
        self._by_name(homes, lambda one, name: name in settled or self._is_own(one, name))
        self._within_series()
        self._pair(
            [one for one in self._free() if one.is_renumbered],
            lambda one: [(one.name.rpartition("!/")[0], one.digest)],
            lambda name: (name.rpartition("!/")[0], self._found[name]),
        )
        # Before other tables are served, so that a table that was copied and then edited keeps its rows.
        self._by_neighbour(homes, lambda name: self._found[name] not in contents)
        self._from_donors([one for one in self._free() if self._has_left(one, contents)], is_vacated)
        renamed = self._renamed(is_vacated)
        carried = dict(self._carried(renamed))
        self._open |= {
            name: None for name, one in self._holders.items() if one.is_new and self._at.get(name) == one.key
        }
        for places in carried, homes:
            self._by_neighbour(places, lambda _: True)
            self._by_name(
                places, lambda one, name: not (self._is_position(name) and (one.has_left or one.is_missing))
            )
            self._open = {name: None for name in self._open if name not in self._at}
        return Plan(self._names, self._lost(renamed, carried))

    def _free(self) -> list[Known]:
        return [one for key, one in self._known.items() if key not in self._names]

    def _place(self, one: Known, name: str) -> None:
        self._names[one.key], self._at[name] = name, one.key
        del self._open[name]

    def _is_position(self, name: str) -> bool:
        return self._series(name).endswith(POSITION) and not name.endswith(POSITION)

    def _is_own(self, one: Known, name: str) -> bool:
        """Return whether the part is some version of the document of its name. A position proves nothing."""
        return self._series(name) == name and self._found[name] in (one.digest, *one.earlier)

    def _has_left(self, one: Known, contents: Collection[str]) -> bool:
        if one.is_missing:
            return True
        if one.holds_name and one.name in self._found and self._series(one.name) == one.name:
            # In a swap, its name has another document's content. New content there is an edit.
            return self._found[one.name] in contents
        return one.has_left

    def _by_name(self, places: Mapping[str, str], fits: Callable[[Known, str], bool]) -> None:
        for one in self._free():
            if (name := places.get(one.key, "")) in self._open and fits(one, name):
                self._place(one, name)

    def _within_series(self) -> None:
        """Match numbered parts by their content. An attachment goes with its message."""
        series, found = self._series, self._found
        numbered = [one for one in self._free() if series(one.name) != one.name]
        was = {name: one.digest for name, one in self._holders.items()}
        self._pair(
            numbered,
            lambda one: [(series(one.name), one.digest, was.get(_carrier(one.name)))],
            lambda name: (series(name), found[name], found.get(_carrier(name))),
        )

        def content(name: str) -> Hashable:
            return series(name), found[name]

        self._pair(numbered, lambda one: [(series(one.name), one.digest)], content)
        self._pair(numbered, lambda one: [(series(one.name), each) for each in one.earlier], content)

    def _from_donors(self, donors: Collection[Known], is_vacated: Callable[[str], bool]) -> None:
        """Match by content. Of equal donors, take the one that went with its siblings, or the most alike."""
        if not (donors and self._open):
            return
        series, found = self._series, self._found
        offered, wanted = Counter(one.digest for one in donors), Counter(found[name] for name in self._open)
        sole = [one for one in donors if offered[one.digest] == wanted[one.digest] == 1]
        self._pair(sole, lambda one: [one.digest], lambda name: found[name])
        carried = dict(self._carried(self._renamed(is_vacated)))
        self._pair(
            [one for one in donors if one.key in carried],
            lambda one: [(series(carried[one.key]), one.digest)],
            lambda name: (series(name), found[name]),
        )
        for is_as_deep, steps in itertools.product((True, False), (4, 3, 2, 1, 0)):
            self._pair_by_ending(donors, steps, is_as_deep=is_as_deep)

    def _pair_by_ending(self, donors: Collection[Known], steps: int, *, is_as_deep: bool) -> None:
        """Match names whose last steps are the same. `is_as_deep` takes a file only for a file, and so on."""

        def shape(name: str) -> Hashable:
            return is_as_deep and name.count("!/"), *self._series(name).split("/")[::-1][:steps]

        self._pair(
            donors, lambda one: [(one.digest, shape(one.name))], lambda name: (self._found[name], shape(name))
        )

    def _pair(
        self,
        candidates: Iterable[Known],
        marks_of: Callable[[Known], Iterable[Hashable]],
        mark_of: Callable[[str], Hashable],
    ) -> None:
        """Give each open name the first free candidate that has its mark."""
        waiting = defaultdict[Hashable, deque[Known]](deque)
        for one in candidates:
            for mark in marks_of(one) if one.key not in self._names else ():
                waiting[mark].append(one)
        for name in [*self._open] if waiting else ():
            queue = waiting[mark_of(name)]
            while queue and name in self._open:
                if (one := queue.popleft()).key not in self._names:
                    self._place(one, name)

    def _by_neighbour(self, places: Mapping[str, str], fits: Callable[[str], bool]) -> None:
        """Take a numbered part for an edit of the unmatched one that followed the same neighbour."""
        last, after, series_of = dict[str, str](), dict[tuple[str, str], Known](), dict[str, str]()
        for key, one in self._known.items() if self._open else ():
            if not one.is_missing and self._is_position(places.get(key, "")):
                series = self._series(places[key])
                after[series, last.get(series, "")], last[series], series_of[key] = one, key, series
        last.clear()
        for name in self._found if after else ():
            series = self._series(name)
            edited = after.get((series, last.get(series, "")))
            if (
                name in self._open
                and edited
                and edited.has_left
                and edited.key not in self._names
                and fits(name)
            ):
                self._place(edited, name)
            if series_of.get(self._at.get(name, "")) == series:
                last[series] = self._at[name]

    def _renamed(self, is_vacated: Callable[[str], bool]) -> dict[str, str]:
        """Infer from the documents that moved the new name of each folder and container that they left."""
        votes = defaultdict[str, Counter[str]](Counter)
        for key, name in self._names.items():
            for old, new in zip(places_of(self._known[key].name), places_of(name), strict=False):
                if old == new or not is_vacated(old):
                    break
                votes[old][new] += 1
                if old.split("/")[-2] != new.split("/")[-2]:
                    break
        return {old: new.most_common(1)[0][0] for old, new in votes.items()}

    def _carried(self, renamed: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Yield the key of each document in a renamed place, and the name that it would have now."""
        for one in self._holders.values() if renamed else ():
            old = next((place for place in places_of(one.name) if place in renamed), "")
            if old and (one.has_left or one.is_missing):
                yield one.key, renamed[old] + one.name.removeprefix(old)

    def _lost(self, renamed: Collection[str], carried: Mapping[str, str]) -> dict[str, str]:
        held = {
            key: [*places_of(self._known[key].name)] for key in carried if not self._known[key].is_missing
        }
        sizes = Counter(place for places in held.values() for place in places)
        moved = Counter(place for key in held if key in self._names for place in held[key])
        sure = {place for place in renamed if moved[place] >= LEAST_SHARE * sizes[place]}
        return {
            key: carried[key] for key in held if key not in self._names and not sure.isdisjoint(held[key])
        }


def _in_order(one: Known) -> tuple[object, ...]:
    numbers = [int(number) for _, number in _NUMBERS.findall(one.name)]
    return one.is_missing, not one.holds_name, unnumbered(one.name), numbers, one.key


def _carrier(name: str) -> str:
    """Return the name of the numbered part that this is, or is attached to."""
    return name[: max((one.end() for one in _NUMBERS.finditer(name)), default=0)]
