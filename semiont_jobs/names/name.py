"""A mention's words, with the title beside them, as a name that can be compared."""

import functools
import re
import sys
import unicodedata
from typing import Literal, NamedTuple

from semiont_jobs.names import vocabulary as known
from semiont_jobs.readers.mail_head import ADDRESS

Kind = Literal["person", "organization", "other"]

_UNSEEN = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
_POSSESSIVE = re.compile(r"(?<=[\w.])['’ʼ][sS]$|(?<=[sS])['’ʼ]$")
_ACCENTS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_DOTTED = re.compile(r"\b(?:[^\W\d_]\. ?)+[^\W\d_]\b\.?")
# Signs are kept, since C++ is not C#, nor -5% 5%. A hyphen after a letter is a space.
_BREAKS = re.compile(r"""[\s_"“”„«»*()\[\];!?·・]+|[,:.](?!\d)|(?<!\d)[,:]|(?<=[^\W\d])[-‐–—](?=\w)""")
_PERSON_BREAKS = re.compile(r"""[\s_"“”„«»*()\[\];!?·・,:.]+""")
_APOSTROPHES = dict.fromkeys(map(ord, "'’‘ʼ"))
_GAP = r"(?:[^\S\n]+\n?|\n)[^\S\n]*"
_WORD_BEFORE = re.compile(rf"(?<![^\W_])([^\W\d_]{{2,13}})(?:(\.)(?:{_GAP})?|{_GAP})\Z")
_COUPLE = re.compile(r"\b(?:Mr|Dr)\.?\s+(?:and|&)\s+\Z", re.IGNORECASE)
_GENERATION_AFTER = re.compile(r",? (?:[JS]r\b\.?|(?:II|III|IV|VI{1,3})\b)")
_LEGAL_FORM_AFTER = re.compile(r",? (?:(?:Inc|Corp|Ltd)\b\.?|(?:LLC|LLP|PLC|plc|GmbH|AG)\b)")


class Name(NamedTuple):
    """A name as it is compared. Mentions with equal names are always one entity within a document."""

    type: str
    words: tuple[str, ...]
    suffix: str = ""
    """A person's generation, or a firm's legal form."""
    sex: str = ""
    honorific: str = ""
    calling: str = ""

    @property
    def is_address(self) -> bool:
        return any("@" in word[1:] for word in self.words)

    @property
    def fullness(self) -> tuple[int, int, int]:
        details = bool(self.suffix) + bool(self.sex) + bool(self.honorific) + bool(self.calling)
        return len(self.words), sum(len(word) > 1 for word in self.words), details

    def agrees_with(self, other: "Name") -> bool:
        """Return whether nothing but their words could tell the two apart."""
        return all(not own or not its or own == its for own, its in zip(self[2:], other[2:], strict=True))

    def completed_by(self, other: "Name") -> "Name":
        details = (own or its for own, its in zip(self[2:], other[2:], strict=True))
        return Name(self.type, self.words, *details)


@functools.lru_cache(maxsize=1000)
def kind_of(entity_type: str) -> Kind:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", entity_type)]
    last = next((word for word in reversed(words) if word not in ("name", "names")), "")
    if last in known.PERSON_TYPES:
        return "person"
    return "organization" if last in known.ORGANIZATION_TYPES else "other"


def alias_at(text: str, start: int, end: int, entity_type: str) -> str:
    """Return the mention on one line, with any title or suffix that its span left out."""
    kind = kind_of(entity_type)
    if kind == "person":
        start = _start_of_titles(text, start)
    if kind != "other":
        after = (_GENERATION_AFTER if kind == "person" else _LEGAL_FORM_AFTER).match(text, end)
        end = after.end() if after else end
    return " ".join(text[start:end].split())


def _start_of_titles(text: str, start: int) -> int:
    for _ in range(3):
        match = _WORD_BEFORE.search(text, max(0, start - 24), start)
        if not match or not match[1][0].isupper() or (word := fold(match[1])) not in known.TITLES:
            break
        # "Baker St. Holmes was out" and "said the King. Holmes bowed" hold no title.
        if match[2] and (word not in known.ABBREVIATED_TITLES or (word == "st" and _follows_name(match))):
            break
        start = match.start()
        if couple := _COUPLE.search(text, max(0, start - 16), start):
            return couple.start()
    return start


def _follows_name(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 24) : match.start()].split()
    return bool(before) and before[-1].isalnum() and not before[-1].islower()


def fold(text: str) -> str:
    """Return the text without case, and without accents on Latin letters."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.translate(_UNSEEN)).casefold())


def without_possessive(alias: str) -> str:
    return _POSSESSIVE.sub("", alias)


def is_acronym(alias: str) -> bool:
    letters = re.sub(r"^[Tt]he |[. &]", "", without_possessive(alias))
    return 2 <= len(letters) <= 8 and letters.isalpha() and letters.isupper()


@functools.lru_cache(maxsize=200_000)
def read_name(alias: str, entity_type: str) -> Name:
    bare = without_possessive(alias.strip('_*"“”,;:!? '))
    if kind_of(entity_type) == "person" and ADDRESS.fullmatch(bare):
        return Name(entity_type, (fold(bare),))
    name = (_person if kind_of(entity_type) == "person" else _thing)(bare, sys.intern(entity_type))
    return name if name.words else Name(entity_type, (fold(alias),))


def _thing(alias: str, entity_type: str) -> Name:
    text = _DOTTED.sub(lambda match: re.sub(r"[. ]", "", match[0]) + " ", fold(alias))
    words = _BREAKS.sub(" ", text.translate(_APOSTROPHES).replace("&", " and ")).split()
    if len(words) > 1 and words[0] == "the":
        del words[0]
    forms: list[str] = []
    while len(words) > 1 and words[-1] in known.LEGAL_FORMS and _takes_form(words[-1], entity_type):
        forms.insert(0, known.LEGAL_FORMS[words.pop()])
        if len(words) > 1 and words[-1] == "and":
            words.pop()
    if len(forms) > 1 and forms[0] == "co":
        del forms[0]
    return Name(entity_type, tuple(words), " ".join(forms))


def _takes_form(word: str, entity_type: str) -> bool:
    """Return whether a legal form counts. Under a type such as Party, only an unmistakable one does."""
    return kind_of(entity_type) == "organization" or word in known.UNMISTAKABLE_FORMS


def _person(alias: str, entity_type: str) -> Name:
    written = _PERSON_BREAKS.sub(" ", _in_order(alias).replace("Ph.D", "PhD").replace(", M.D", " MD")).split()
    first = next((at for at, word in enumerate(written) if not word.islower()), 0)
    words = [fold(word).translate(_APOSTROPHES) or word for word in written]
    if known.NOT_EPITHETS.isdisjoint(words[:first]) and not any(map(_POSSESSIVE.search, written[:first])):
        kept = (at for at in range(first) if words[at] in known.PARTICLES or words[at] in known.TITLES)
        del words[: next(kept, first)]
    if len(words) > 1 and words[0] == "the":
        del words[0]
    name = Name(entity_type, ())
    while len(words) > 1 and words[0] in known.TITLES and words[1] not in ("and", "&", "of"):
        name = name.completed_by(Name(entity_type, (), "", *known.TITLES[words.pop(0)]))
    while len(words) > 2 and words[-1] in known.DEGREES:
        words.pop()
    suffix = known.GENERATIONS[words.pop()] if len(words) > 1 and words[-1] in known.GENERATIONS else ""
    return name._replace(words=tuple(words), suffix=suffix)


def _in_order(alias: str) -> str:
    """Turn "Holmes, Sherlock" into "Sherlock Holmes"."""
    surname, comma, given = alias.partition(",")
    is_one_word = known.PARTICLES.issuperset(fold(surname).split()[:-1])
    if not comma or "," in given or not is_one_word or not given.strip()[:1].isupper():
        return alias
    rest = fold(given).replace(".", "").strip()
    return alias if rest in known.GENERATIONS or rest in known.DEGREES else f"{given} {surname}"
