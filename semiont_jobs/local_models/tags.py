"""Tags: what a trained head says of each word, and the spans that they make.

Tag 0 is a word outside any mention. Each type then has four: a mention's first word, an inner one, its last,
and a word that is a whole mention.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from semiont_jobs.local_models.confidence import log_odds, log_softmax

FIRST, INNER, LAST, WHOLE = range(4)
LEAST_CHANCE = 0.5
"""A span is marked if its chance is above this, so no two overlap."""
_FLOOR = 1e-5


class Run(NamedTuple):
    first: int
    last: int
    """Its first word and its last."""
    kind: int
    odds: float


def tags_for(kinds: int) -> int:
    return 1 + 4 * kinds


def tagged(length: int, kind: int) -> list[int]:
    """The tags of a mention of so many words."""
    places = [WHOLE] if length == 1 else [FIRST, *[INNER] * (length - 2), LAST]
    return [1 + 4 * kind + place for place in places]


def known_tags(scores: Any, labels: Sequence[tuple[bool, str | None]], kinds: Sequence[str]) -> Any:
    """A recogniser's scores as each tag's log odds against tag 0. They are 0 for a type that it lacks."""
    chances, odds = np.exp(log_softmax(scores)), np.zeros((len(scores), tags_for(len(kinds))), np.float32)
    outside = chances[:, [kind not in kinds for _, kind in labels]].sum(axis=1)
    for at, kind in enumerate(kinds):
        begins, inside = (
            chances[:, [one == (first, kind) for one in labels]].sum(axis=1) for first in (True, False)
        )
        if any(one == kind for _, one in labels):
            follows = inside * np.pad(begins + inside, (1, 0))[:-1]
            starts, goes_on = begins + inside - follows, np.pad(inside, (0, 1))[1:]
            own = np.stack(
                [starts * goes_on, follows * goes_on, follows * (1 - goes_on), starts * (1 - goes_on)], 1
            )
            odds[:, 1 + 4 * at : 5 + 4 * at] = np.log(own + _FLOOR) - np.log(outside + _FLOOR)[:, None]
    return odds


def runs(scores: Any, markable: Any, first: Any) -> list[Run]:
    """The likely mentions, in reading order.

    None has a word that is not `markable`, or goes on into one that is the `first` of a stretch.
    """
    odds = (scores[:, 1:] - scores[:, :1]).astype(np.float64).reshape(len(scores), -1, 4)
    odds[~markable] = -np.inf
    odds[first, :, INNER : LAST + 1] = -np.inf
    return sorted(_likely(odds))


def _likely(odds: Any) -> Iterator[Run]:
    """Yield each span whose chance is enough, summed over all the legal ways to tag the words."""
    count, least = len(odds), np.log(LEAST_CHANCE)
    before = _forward(odds)[0]
    after, ending = (one[::-1] for one in _forward(odds[::-1][:, :, [LAST, INNER, FIRST, WHOLE]]))
    # `ending[at]` weighs the ways in which a mention that has reached word `at` can go on from there.
    starting = before[:-1, None] - before[-1]
    whole, longer = starting + odds[:, :, WHOLE] + after[1:, None], starting + odds[:, :, FIRST]
    for at, kind in np.argwhere(whole > least).tolist():
        yield Run(at, at, kind, log_odds(np.exp(whole[at, kind])))
    for first, kind in np.argwhere(longer + ending[1:] > least).tolist():
        so_far = longer[first, kind]
        for at in range(first + 1, count):
            if so_far + ending[at, kind] <= least:
                break
            if (chance := so_far + odds[at, kind, LAST] + after[at + 1]) > least:
                yield Run(first, at, kind, log_odds(np.exp(chance)))
            so_far += odds[at, kind, INNER]


def _forward(odds: Any) -> tuple[Any, Any]:
    """The log weight of the words before each place: with no mention open, and with one of each type."""
    count, kinds, _ = odds.shape
    closed, opened = np.zeros(count + 1), np.full((count + 1, kinds), -np.inf)
    alone = np.logaddexp(0, np.logaddexp.reduce(odds[:, :, WHOLE], axis=1))
    for at, own in enumerate(odds):
        closed[at + 1] = np.logaddexp.reduce(opened[at] + own[:, LAST], initial=closed[at] + alone[at])
        opened[at + 1] = np.logaddexp(closed[at] + own[:, FIRST], opened[at] + own[:, INNER])
    return closed, opened
