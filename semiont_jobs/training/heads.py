"""Fitting a head to tagged words."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from semiont_jobs.local_models.confidence import log_softmax
from semiont_jobs.local_models.tags import FIRST, LAST, WHOLE, tagged, tags_for
from semiont_jobs.local_models.trained import FEATURES, WIDTH, Words
from semiont_jobs.training.fitting import fit
from semiont_jobs.training.states import Shelved, States

PENALTY = np.array([*[400] * WIDTH, *[1600] * (FEATURES - WIDTH), 1], np.float32)[:, None]
"""On the squared weights of a word's standardised states, of its neighbours', and of the bias."""
OWN_SHARE = 0.5
"""The size of a tag's own weights, against those that it shares."""
BOLDNESS = 1.6
"""Added to each word's log odds of being in a mention. A head from few documents misses much in others."""
PLAIN_SHARE = 0.15
"""What the first fit takes of the words far from any mention. The second takes those that it doubted."""
DOUBT_WEIGHT = 30
MOST_ROWS = 15_000
"""The most words in one fit, which bounds its memory at about 230 MB."""
_BIAS_COLUMN = 10


class Part(NamedTuple):
    """A piece of a lesson."""

    shelved: Shelved
    allowed: Any
    """For each word, the tags that agree with the labels."""


def allowed_tags(words: Words, mentions: Sequence[tuple[int, int, int]], labelled: Sequence[bool]) -> Any:
    """Tag the words. One outside the mentions may still be of a type for which the text is not `labelled`.

    A word has one tag, so of mentions that overlap the longest stands.
    """
    allowed = np.tile([True, *np.repeat(np.logical_not(labelled), 4)], (len(words.spans), 1))
    for start, end, kind in sorted(mentions, key=lambda one: one[0] - one[1]):
        first, stop = (
            np.searchsorted(words.spans[:, 1], start, "right"),
            np.searchsorted(words.spans[:, 0], end),
        )
        if first < stop and allowed[first:stop, 0].all():
            allowed[first:stop] = False
            allowed[np.arange(first, stop), tagged(int(stop - first), kind)] = True
    return allowed


def scores_of(states: States, part: Part, head: Any) -> Any:
    return part.shelved.words.offsets + states.features(part.shelved) @ head[:, :-1].T + head[:, -1]


def fit_head(states: States, parts: Sequence[Part], on_step: Callable[[], None]) -> Any:
    """Fit a head on these parts alone. Most words are plainly no mention, so a sample stands for them."""
    near = [np.convolve(~one.allowed[:, 0], [1, 1, 1])[1:-1] > 0 for one in parts]
    head = _fit_sample(states, parts, [np.where(one, 1, PLAIN_SHARE) for one in near], on_step)
    shares = []
    for part, is_near in zip(parts, near, strict=True):
        on_step()
        doubt = (np.exp(log_softmax(scores_of(states, part, head))) * ~part.allowed).sum(axis=1)
        shares.append(np.where(is_near, 1, np.minimum(1, PLAIN_SHARE / 3 + DOUBT_WEIGHT * doubt)))
    head = _fit_sample(states, parts, shares, on_step)
    head[0, -1] -= BOLDNESS
    return head


def _fit_sample(
    states: States, parts: Sequence[Part], shares: Sequence[Any], on_step: Callable[[], None]
) -> Any:
    """Fit on a sample that takes each word with the chance that `shares` gives it."""
    scale, draws = min(1, MOST_ROWS / sum(one.sum() for one in shares)), np.random.default_rng(0)
    taken = [np.flatnonzero(draws.random(len(one)) < one * scale) for one in shares]
    if sum(map(len, taken)) < 2:
        taken = [np.arange(len(one)) for one in shares]

    def sampled(arrays: Sequence[Any]) -> Any:
        return np.concatenate([one[own] for one, own in zip(arrays, taken, strict=True)])

    counts, at = (1 / sampled(shares)).astype(np.float32), 0
    rows = np.full((len(counts), FEATURES + 1), _BIAS_COLUMN, np.float32)
    for part, own in zip(parts, taken, strict=True):
        rows[at : (at := at + len(own)), :-1] = states.features(part.shelved, own)
    features = rows[:, :-1]
    features -= (mean := counts @ features / counts.sum())
    features /= (spread := np.sqrt(np.einsum("w,wf,wf->f", counts, features, features) / counts.sum()) + 1e-3)
    allowed, offsets = (
        sampled([one.allowed for one in parts]),
        sampled([one.shelved.words.offsets for one in parts]),
    )
    weights = fit(rows, allowed, offsets, counts, PENALTY, _sharing(allowed.shape[1] // 4), on_step)
    plain = weights[:-1].T / spread
    return np.column_stack([plain, _BIAS_COLUMN * weights[-1] - plain @ mean])


def _sharing(kinds: int) -> Any:
    """Let tags share weights: those of one type, and those with a like place in a mention of any type.

    A few documents have too few examples of each tag for it to be learned alone.
    """
    of_type = np.kron(np.eye(kinds), np.ones(4))
    begins, ends = (np.isin(range(4), [edge, WHOLE]) for edge in (FIRST, LAST))
    of_place = np.tile([begins, ~begins, ends, ~ends], kinds)
    shared = np.vstack([OWN_SHARE * np.eye(tags_for(kinds)), np.pad([*of_type, *of_place], ((0, 0), (1, 0)))])
    # A square matrix with the same effect, so that the fit has no more weights than without sharing.
    return np.linalg.cholesky(shared.T @ shared).T.astype(np.float32)
