"""Multinomial logistic regression, by L-BFGS."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from semiont_jobs.local_models.confidence import log_softmax

MOST_STEPS = 100
TOLERANCE = 1e-3
"""A fit ends when a step gains less than this share of the loss."""
REMEMBERED_STEPS = 10


def fit(
    rows: Any,
    allowed: Any,
    offsets: Any,
    counts: Any,
    penalty: Any,
    sharing: Any,
    on_step: Callable[[], None] = lambda: None,
) -> Any:
    """Return the weights by which `offsets + rows @ weights` favours each row's `allowed` classes.

    Each row stands for `counts` of its like. `penalty` is the cost of each column's squared weights.
    What is fitted and penalised becomes the classes' weights through the square matrix `sharing`.
    """
    barred, counts = np.where(allowed, 0, -1e4).astype(np.float32), counts[:, None].astype(np.float32)

    def loss_and_slope(weights: Any) -> tuple[float, Any]:
        on_step()
        said = log_softmax(offsets + rows @ (weights @ sharing))
        wanted = log_softmax(said + barred)
        missed = ((wanted - said) * np.exp(wanted) * counts).sum(dtype=np.float64)
        errors = (np.exp(said) - np.exp(wanted)) * counts
        return missed + (penalty * weights**2).sum() / 2, (sharing @ errors.T @ rows).T + penalty * weights

    return minimum(loss_and_slope, np.zeros((rows.shape[1], allowed.shape[1]), np.float32)) @ sharing


def minimum(loss_and_slope: Callable[[Any], tuple[float, Any]], point: Any) -> Any:
    loss, slope = loss_and_slope(point)
    steps = deque[tuple[Any, Any, float]](maxlen=REMEMBERED_STEPS)
    for _ in range(MOST_STEPS):
        step = -_newton(slope, steps)
        for _ in range(20):
            new_loss, new_slope = loss_and_slope(point + step)
            if new_loss <= loss + 1e-4 * np.vdot(slope, step):
                break
            step /= 2
        else:
            break
        if (curve := float(np.vdot(step, new_slope - slope))) > 0:
            steps.append((step, new_slope - slope, curve))
        gain, point, loss, slope = loss - new_loss, point + step, new_loss, new_slope
        if gain <= TOLERANCE * loss and len(steps) == REMEMBERED_STEPS:
            break
    return point


def _newton(slope: Any, steps: deque[tuple[Any, Any, float]]) -> Any:
    """The slope over the curvature, as the last steps have shown that."""
    if not steps:
        return slope / max(1.0, float(np.linalg.norm(slope)))
    result, shares = slope.copy(), []
    for step, change, curve in reversed(steps):
        shares.append(float(np.vdot(step, result)) / curve)
        result -= shares[-1] * change
    result *= steps[-1][2] / float(np.vdot(steps[-1][1], steps[-1][1]))
    for (step, change, curve), share in zip(steps, reversed(shares), strict=True):
        result += (share - float(np.vdot(change, result)) / curve) * step
    return result
