"""From scores to probabilities.

Scores are … × labels × rows. Rows come last because numpy reduces a short last axis slowly.
"""

from collections.abc import Callable

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.options import EntropyName


def softmax(scores: Floats) -> Floats:
    powers: Floats = scores - scores.max(axis=-2, keepdims=True)
    powers /= np.exp(powers, out=powers).sum(axis=-2, keepdims=True)
    return powers


def project_on_simplex(scores: Floats) -> Floats:
    """Return, for each row, the nearest point whose entries are not negative and add up to 1."""
    scores = scores - scores.max(axis=-2, keepdims=True)  # keeps huge scores from swamping the 1
    ranks = np.arange(1, scores.shape[-2] + 1)[:, None]
    levels = (-np.sort(-scores, axis=-2).cumsum(axis=-2) - 1) / ranks
    return np.asarray(np.maximum(scores - levels.max(axis=-2, keepdims=True), 0))


LINKS: dict[EntropyName, Callable[[Floats], Floats]] = {
    "shannon": softmax,
    "unnormalized": softmax,
    "quadratic": project_on_simplex,
}


def shift_prior(probabilities: Floats, old: Floats, new: Floats) -> Floats:
    """Return probabilities of rows × labels under a new prior, by Bayes' rule."""
    # The floor leaves something to share out when the prior forbids a row's only label.
    weighted = np.maximum(probabilities, 1e-100) * (new / old)
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))
