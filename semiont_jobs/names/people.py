"""Which names of people are one person's."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import reduce
from itertools import combinations, groupby

from semiont_jobs.names import vocabulary as known
from semiont_jobs.names.name import Name

_NOT_IN_NAMES = known.NOT_EPITHETS | {"the", "&", "family"}


class _Person:
    def __init__(self, names: list[Name]) -> None:
        self.names = names
        self.name = reduce(Name.completed_by, names)
        """The fullest words, with all that any of the names tells."""


def group_people(names: Collection[Name], familiar: Collection[tuple[str, ...]] | None) -> list[list[Name]]:
    """Group the names of people. Each group has its fullest name first.

    Names are placed from the fullest down. One joins the only person whom it fits, unless a name that is as
    full, and is someone else's, fits that person too.

    `familiar` is None within a document. Across documents, it has the words of those whom one of them calls
    by the first word alone.
    """
    people: list[_Person] = []
    index: defaultdict[tuple[str, str], list[_Person]] = defaultdict(list)
    waiting = sorted(_namesakes(names), key=_precedence, reverse=True)
    for _, equals in groupby(waiting, _precedence):
        claims: defaultdict[_Person | None, list[_Person]] = defaultdict(list)
        for one in equals:
            claims[_only_fit(one.name, index, familiar)].append(one)
        alone = claims.pop(None, [])
        for person, claimants in claims.items():
            assert person
            if all(_may_share(one.name, other.name) for one, other in combinations(claimants, 2)):
                person.names += [name for one in claimants for name in one.names]
                person.name = reduce(Name.completed_by, [one.name for one in claimants], person.name)
            else:
                alone += claimants
        people += alone
        for person in alone:
            for key in _keys(person.name.words):
                index[key].append(person)
    return [person.names for person in people]


def _precedence(person: _Person) -> tuple[int, int, bool]:
    """Rank a person. All titles rank alike, so that neither Mr. nor Ms. Lee is first to claim Kim Lee."""
    words, spelled, details = person.name.fullness
    return words, spelled, bool(details)


def _namesakes(names: Collection[Name]) -> Iterator[_Person]:
    """Make one person of the same given name and surname, unless titles say that they are several."""
    alike = defaultdict(list)
    for name in sorted(names):
        alike[name.words, name.suffix].append(name)
    for (words, _), same in alike.items():
        if len(words) > 1 and all(_titles_fit(*pair) for pair in combinations(same, 2)):
            yield _Person(same)
        else:
            yield from (_Person([name]) for name in same)


def _titles_fit(one: Name, other: Name) -> bool:
    return one._replace(calling="").agrees_with(other) and _is_wife(one) == _is_wife(other)


def _is_wife(name: Name) -> bool:
    """Return whether she goes by her husband's name, as Mrs. John Dashwood does."""
    return name.sex == "f" and len(name.words) > 1 and known.SEXES.get(name.words[0]) == "m"


def _keys(words: tuple[str, ...]) -> set[tuple[str, str]]:
    """Return what a shorter name can be looked up by: the first word or initial, and the last word."""
    if not _NOT_IN_NAMES.isdisjoint(word for word in words if len(word) > 1 or word == "&"):
        return set()
    first, last = words[0], words[-1]
    keys = {("", first), ("", last)}
    if len(words) > 1:
        keys |= {(first[0], last), (first, words[1]), *((word, last) for word in words[:-1])}
    return keys


def _only_fit(
    name: Name, index: dict[tuple[str, str], list[_Person]], familiar: Collection[tuple[str, ...]] | None
) -> _Person | None:
    found = None
    for person in index.get((name.words[0] if len(name.words) > 1 else "", name.words[-1]), ()):
        if _fits(name, person.name):
            if found:
                return None
            found = person
    if found and _is_convincing(name, found.name, familiar is None or found.name.words in familiar):
        return found
    return None


def _fits(short: Name, full: Name) -> bool:
    """Return whether the short name could be that person's."""
    if not short.agrees_with(full) or (short.suffix and not full.suffix):
        return False
    if short.sex and not full.sex and known.SEXES.get(full.words[0], short.sex) != short.sex:
        return len(full.words) == 1
    if len(short.words) > 1:
        return _is_wife(short) == _is_wife(full) and _shortens(short.words, full.words)
    word, is_surname = short.words[0], short.words[0] == full.words[-1]
    if short.honorific in known.BEFORE_GIVEN_NAMES:
        return word == full.words[0]
    if is_surname or _is_wife(full):
        return is_surname
    return word == full.words[0] and short.honorific not in ("mr", "mrs") and short.calling in ("", "family")


def _shortens(short: tuple[str, ...], full: tuple[str, ...]) -> bool:
    if short in (full[-len(short) :], full[: len(short)]):
        return True
    given = zip(short[:-1], full[:-1], strict=False)
    return short[-1] == full[-1] and all(own in (its, its[0]) for own, its in given)


def _is_convincing(short: Name, full: Name, is_familiar: bool) -> bool:
    """Return whether the only person whom a name fits is likely to be the one meant."""
    is_single = len(short.words) == 1
    if short.suffix != full.suffix and (not is_single or len(full.words) == 1):
        return False
    if short.honorific in known.WITHOUT_SURNAMES:
        return short.honorific == full.honorific
    if len(full.words) == 1:
        if not short.sex and full.sex == "f" and full.honorific and short.words[0] not in known.SEXES:
            # Where women are Miss or Mrs. Bingley, a bare Bingley is a man.
            return False
        # In another document, a bare John need not be the Sir John whom we know.
        is_surname = full.honorific == "mr" or full.calling not in ("", "family")
        return is_familiar or (is_surname and short.words[0] not in known.SEXES)
    if not is_familiar and (
        short.words[-1] != full.words[-1] or (is_single and short.words[0] in known.SEXES)
    ):
        return short.honorific in ("sir", "dame", "lady", "lord") and short.honorific == full.honorific
    if short.sex == "f" and short.honorific and is_single and short.words[0] == full.words[-1]:
        # Mrs. Bennet is as likely the mother of Jane Bennet as Jane herself.
        is_woman = "f" in (full.sex, known.SEXES.get(full.words[0]))
        return short.honorific == full.honorific or (short.honorific == "miss" and is_woman)
    return True


def _may_share(one: Name, other: Name) -> bool:
    if not one.agrees_with(other):
        return False
    # Of "J. R. Smith" and "J. T. Smith" only one can fit, but "Dr. Lee" and "Mrs. Lee" are often a couple.
    return {one.honorific, other.honorific} != {"", "mrs"} or bool(one.sex and other.sex)
