"""A BERT entity recogniser, and its use as a finder of spans: text in, typed spans out."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from semiont_jobs.inference.client import Found
from semiont_jobs.local_models.confidence import RECOGNISER, log_odds, log_softmax
from semiont_jobs.local_models.encoder import Window, Word, encoder
from semiont_jobs.local_models.initials import is_numbering, start_with_initials
from semiont_jobs.local_models.labels import labels, type_of
from semiont_jobs.local_models.layout import edges
from semiont_jobs.local_models.legal_forms import end_with_legal_form
from semiont_jobs.local_models.sessions import usable_cores
from semiont_jobs.local_models.spelling import is_common
from semiont_jobs.model_name import ModelName

SURE = 0.99
"""The probability that the model must give to a common word, where its capital says nothing."""


class Entity(NamedTuple):
    start: int
    end: int
    kind: str
    odds: float
    """The model's own log odds that this is right, which are not calibrated."""


class Recogniser:
    def __init__(self, model: str) -> None:
        self._labels = labels(model)
        self._encoder = encoder(model)

    def entities(self, text: str, windows: Iterable[Window] | None = None) -> Iterator[Entity]:
        """The text's entities. Give its `windows` if this model has read it already."""
        ends, windows = edges(text), self._encoder.read(text) if windows is None else windows
        found = (_with_initials(text, self._decode(text, one.words, one.scores), ends) for one in windows)
        return _with_legal_forms(text, itertools.chain.from_iterable(found), ends)

    def _decode(self, text: str, window: list[Word], scores: Any) -> Iterator[Entity]:
        runs: list[tuple[str, list[int]]] = []
        previous = None
        for at, (word, label) in enumerate(zip(window, scores.argmax(axis=1), strict=True)):
            begins, kind = self._labels[label]
            kind = kind if word.markable else None
            goes_on = kind == previous and not word.first
            if kind == "Person" and goes_on and len(runs[-1][1]) == 1 and text[word.start - 1].isspace():
                # The model often labels a rare surname as the start of a second name.
                begins = False
            if kind and goes_on and not begins:
                runs[-1][1].append(at)
            elif kind and text[word.start].isalnum():
                runs.append((kind, [at]))
            else:
                kind = None
            previous = kind
        for kind, run in runs:
            first, last = window[run[0]], window[run[-1]]
            if len(run) > 1 or not self._is_ordinary(text, first, scores[run[0]]):
                yield Entity(first.start, last.end, kind, self._odds(scores, kind, run))

    def _odds(self, scores: Any, kind: str, run: list[int]) -> float:
        """The log odds that each word has the type, and that the next does not go on with it."""
        chances = np.exp(log_softmax(scores[run[0] : run[-1] + 2]))
        own = chances[: len(run), [one == kind for _, one in self._labels]].sum(axis=1)
        further = chances[len(run) :, [one == (False, kind) for one in self._labels]].sum()
        return log_odds(own.prod() * (1 - further))

    def _is_ordinary(self, text: str, word: Word, scores: Any) -> bool:
        """Whether a common word looks like a name only because it heads a list or is in capitals."""
        written = text[word.start : word.end]
        says_nothing = word.alone or (written.isupper() and len(written) > 3)
        if not says_nothing or not is_common(written, self._encoder.rank):
            return False
        return bool(1 / np.exp(scores - scores.max()).sum() < SURE)


def _with_initials(text: str, entities: Iterator[Entity], ends: list[int]) -> list[Entity]:
    """Join each person's name to its initials, and to a first name before them."""
    joined: list[Entity] = []
    for entity in entities:
        start = entity.start
        if entity.kind == "Person":
            edge = bisect.bisect_right(ends, start)
            start = start_with_initials(text, start, ends[edge - 1] if edge else 0)
        while joined and joined[-1].end > start:
            if joined[-1].start < start and joined[-1].kind != "Person":
                start = entity.start
                break
            start = min(start, joined.pop().start)
        joined.append(entity._replace(start=start))
    return [one for one in joined if not is_numbering(text, one.start, one.end)]


def _with_legal_forms(text: str, entities: Iterator[Entity], ends: list[int]) -> Iterator[Entity]:
    """Join each company's name to its legal form, in place of whatever the model made of that."""
    last = None
    for entity in entities:
        end = entity.end
        if entity.kind == "Organization":
            edge = bisect.bisect_left(ends, end)
            end = end_with_legal_form(text, entity.start, end, ends[edge] if edge < len(ends) else len(text))
        if last and entity.start < last.end:
            last = last._replace(end=max(last.end, end))
            continue
        if last:
            yield last
        last = entity._replace(end=end)
    if last:
        yield last


class Finder:
    max_concurrency = usable_cores()

    def __init__(self, model: ModelName) -> None:
        self._recogniser = Recogniser(model.name)

    def find(self, text: str, units: Sequence[str]) -> dict[str, list[Found]]:
        entities = [*self._recogniser.entities(text)]
        return {
            unit: [
                Found(one.start, one.end, RECOGNISER.confidence(one.odds))
                for one in entities
                if one.kind == type_of(unit)
            ]
            for unit in units
        }
