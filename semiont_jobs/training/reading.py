"""Lessons: labelled texts, the encoder that suits them, and reading them with it."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from semiont_jobs.checkpoint import hash_of
from semiont_jobs.detection.finder_asker import PIECE_TOKENS
from semiont_jobs.detection.pieces import cut
from semiont_jobs.language import detect_language, language_code
from semiont_jobs.local_models.encoder import encoder
from semiont_jobs.local_models.labels import known_types, type_of
from semiont_jobs.local_models.recogniser import Entity
from semiont_jobs.local_models.sessions import usable_cores
from semiont_jobs.local_models.trained import ENGLISH, LAYERS, MULTILINGUAL, Words, default_entities
from semiont_jobs.training.heads import Part, allowed_tags
from semiont_jobs.training.states import States

MOST_CHARACTERS = 3_000_000
"""The most text that is learned from. Its states take about 3 GB of disk."""
ENGLISH_SHARE = 0.9
"""Of the text, for the English encoder. The other reads English too, but that one reads nothing else."""
SAMPLE_CHARACTERS = 20_000

T = TypeVar("T")
R = TypeVar("R")


class Lesson(NamedTuple):
    text: str
    mentions: Sequence[tuple[int, int, str]]
    types: Collection[str]
    """Those for which the text is labelled in full."""
    language: str | None = None


@dataclass
class Taught:
    """One lesson, as the encoder has read it. Types are spelled as `type_of` does."""

    kinds: set[str]
    mentions: set[tuple[int, int, str]]
    parts: list[Part] = field(default_factory=list)
    default: list[Entity] = field(default_factory=list)
    """What the default model finds."""


class Survey(NamedTuple):
    chosen: dict[int, int]
    """The lessons to learn from, with how many characters of each. A copy would be scored by a fit that has
    seen it, so each text is there once."""
    language: str | None
    encoder: str
    left_out: int
    """The lessons past `MOST_CHARACTERS`, wholly or in part."""


def survey(lessons: Sequence[Lesson], kinds: Collection[str], most: int = MOST_CHARACTERS) -> Survey:
    chosen, seen, languages, short = dict[int, int](), dict[str, int](), Counter[str](), ""
    room, unjudged, left_out = most, 0, 0
    for at in range(len(lessons)):
        if not room:
            left_out += len(lessons) - at
            break
        text, _, types, declared = lessons[at]
        is_of_use = text.strip() and any(type_of(one) in kinds for one in types)
        if is_of_use and seen.setdefault(hash_of(text), at) == at:
            left_out += len(text) > room
            chosen[at] = len(text := text[:room])
            room -= len(text)
            if language := (declared and language_code(declared)) or detect_language(text):
                languages[language] += len(text)
            else:
                unjudged, short = unjudged + len(text), f"{short}\n{text}"[:SAMPLE_CHARACTERS]
    # Texts that are each too short to tell may be enough together.
    if language := detect_language(short):
        languages[language] += unjudged
    is_english = languages["en"] >= ENGLISH_SHARE * languages.total() if languages else _is_plain_latin(short)
    main = max(languages, key=languages.__getitem__, default=None)
    return Survey(chosen, main, ENGLISH if is_english else MULTILINGUAL, left_out)


def _is_plain_latin(text: str) -> bool:
    letters = [*filter(str.isalpha, text)]
    return sum(map(str.isascii, letters)) >= ENGLISH_SHARE * len(letters)


def read_lessons(
    lessons: Sequence[Lesson],
    found: Survey,
    kinds: Sequence[str],
    states: States,
    report: Callable[[int], None],
) -> list[Taught]:
    """Run the encoder on the chosen lessons. `report` is given the characters that are done."""
    taught: list[Taught] = []
    has_default = not {*kinds}.isdisjoint(known_types(ENGLISH))

    def pieces() -> Iterator[tuple[Taught, int, str]]:
        for at, length in found.chosen.items():
            text, mentions, types, _ = lessons[at]
            own = {*map(type_of, types)} & {*kinds}
            labels = {
                (start, end, type_of(name))
                for start, end, name in mentions
                if type_of(name) in own and end <= length
            }
            taught.append(one := Taught(own, labels))
            for piece in cut(text, 0, length, PIECE_TOKENS):
                yield one, piece.start, text[piece.start : piece.end]

    def read(piece: tuple[Taught, int, str]) -> tuple[Words | None, list[Entity]]:
        text = piece[2]
        windows = [*encoder(found.encoder).read(text, LAYERS)]
        default = default_entities(text, found.encoder, windows) if has_default else []
        return Words.of(windows, kinds) if windows else None, default

    done = 0
    for (one, start, text), (words, default) in _side_by_side(read, pieces()):
        one.default += [own._replace(start=start + own.start, end=start + own.end) for own in default]
        if words:
            words = words._replace(spans=words.spans + start)
            inside = [
                (low, high, kinds.index(kind))
                for low, high, kind in sorted(one.mentions)
                if start < high and low < start + len(text)
            ]
            allowed = allowed_tags(words, inside, [kind in one.kinds for kind in kinds])
            one.parts.append(Part(states.add(words), allowed))
        report(done := done + len(text))
    return [one for one in taught if one.parts]


def _side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Yield each item with its result, in order. Only a few are worked on ahead, which bounds the memory."""
    waiting = deque[tuple[T, Future[R]]]()
    with ThreadPoolExecutor(cores := usable_cores()) as pool:
        for item in items:
            waiting.append((item, pool.submit(work, item)))
            if len(waiting) > cores:
                yield waiting[0][0], waiting.popleft()[1].result()
        yield from ((item, future.result()) for item, future in waiting)
