"""Scales probabilities until they add up to known totals, which is known as raking."""

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints

FLOOR = 1e-12  # of a probability, so that any totals can be reached
MAX_STEPS = 200
TOLERANCE = 1e-11  # of a bag's proportion


def rake(probabilities: Floats, weights: Floats, bag_index: Ints, proportions: Floats) -> Floats:
    """Return the nearest probabilities, of rows × labels, with these bags × labels as their means.

    Each bag gets one factor for each label. Newton's method finds them, since alternate scaling
    crawls when the probabilities are sharp.
    """
    sizes, identity = np.bincount(bag_index, weights), np.eye(proportions.shape[1])
    shares = (weights / sizes[bag_index])[:, None]
    logs = np.log(probabilities + FLOOR) + np.where(proportions > 0, 0, -np.inf)[bag_index]
    tilts = np.zeros_like(proportions)
    for _ in range(MAX_STEPS):
        scores = logs + tilts[bag_index]
        raked = np.exp(scores - scores.max(axis=1, keepdims=True))
        raked /= raked.sum(axis=1, keepdims=True)
        products = by_bag_and_label(raked, bag_index).T @ (shares * raked)
        products = products.reshape(len(sizes), *identity.shape)
        gaps = proportions - (means := products.sum(axis=2))
        if np.abs(gaps).max() < TOLERANCE:
            break
        # The gap's own size damps the step, where the curvature says little of what lies ahead.
        curvatures = (means + np.abs(gaps) / 2 + FLOOR)[..., None] * identity - products
        tilts += np.linalg.solve(curvatures, gaps[..., None])[..., 0]
    return np.asarray(raked)


def by_bag_and_label(values: Floats, bag_index: Ints) -> sparse.csr_array:
    """Return rows × (bags · labels), which holds each row's values in its own bag's columns."""
    rows, labels = values.shape
    columns = bag_index[:, None] * labels + np.arange(labels)
    entries = values.ravel(), columns.ravel(), np.arange(rows + 1) * labels
    return sparse.csr_array(entries, (rows, (bag_index.max() + 1) * labels))
