"""Confidence: from a model's own odds to how often such a mark is right."""

import math
from typing import Any, NamedTuple

import numpy as np

LEAST_DOUBT = 1e-6


class Calibration(NamedTuple):
    """Platt's scaling: a straight line from the model's log odds to the true ones."""

    slope: float
    shift: float

    def confidence(self, odds: float) -> float:
        return round((1 + math.tanh((self.slope * odds + self.shift) / 2)) / 2, 3)


RECOGNISER = Calibration(0.4, -1.15)
"""Fitted to the default model's marks in the first 100 English documents of Universal NER."""


def log_odds(chance: float) -> float:
    chance = min(max(float(chance), LEAST_DOUBT), 1 - LEAST_DOUBT)
    return math.log(chance / (1 - chance))


def log_softmax(scores: Any) -> Any:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
