"""The weights of a local model in int8."""

import numpy as np

from semiont_jobs.local_models.graph import quantised

LARGEST_INPUT = 255
WEIGHTS = np.random.default_rng(1).uniform(-1, 1, (768, 64))


def largest_sum(matrix):
    """Of two neighbouring rows' terms, over all inputs."""
    first, second = matrix[::2].astype(int), matrix[1::2].astype(int)
    return LARGEST_INPUT * np.abs([first, second, first + second]).max()


def test_weights_scaled_in_pairs_cannot_overflow_16_bits():
    assert largest_sum(quantised(WEIGHTS, in_pairs=True)[0]) < 2**15
    assert largest_sum(quantised(WEIGHTS, in_pairs=False)[0]) >= 2**15


def test_weights_scaled_in_pairs_are_off_by_half_a_step_at_most():
    matrix, scales = quantised(WEIGHTS, in_pairs=True)
    assert (np.abs(matrix * scales - WEIGHTS) <= scales / 2).all()
