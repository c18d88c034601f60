"""The log-partition function g of (2), and its stand-ins for other entropies (section 6.1.2).

Scores are … × labels × rows. Rows come last because numpy reduces a short last axis slowly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.options import EntropyName
from meanmap.core.solving.simplex import project

_EXP_LIMIT = 10.0  # far above any fitted log-probability


@dataclass(frozen=True)
class Entropy:
    conjugate: Callable[[Floats], tuple[Floats, Floats]]  # g for each row, and ∂g/∂scores
    probabilities: Callable[[Floats], Floats]


def log_partition(scores: Floats) -> tuple[Floats, Floats]:
    highest, totals, probabilities = _normalised(scores)
    return (highest + np.log(totals))[..., 0, :], probabilities


def softmax(scores: Floats) -> Floats:
    return _normalised(scores)[2]


def _normalised(scores: Floats) -> tuple[Floats, Floats, Floats]:
    highest = scores.max(axis=-2, keepdims=True)
    powers = scores - highest
    totals = np.exp(powers, out=powers).sum(axis=-2, keepdims=True)
    powers /= totals
    return highest, totals, powers


def _sum_of_exponentials(scores: Floats) -> tuple[Floats, Floats]:
    # Continued along its tangent, so that a line search that overshoots meets no overflow.
    powers = np.exp(np.minimum(scores, _EXP_LIMIT))
    return (powers * (1 + np.maximum(scores - _EXP_LIMIT, 0))).sum(axis=-2), powers


def _half_square(scores: Floats) -> tuple[Floats, Floats]:
    return (scores**2).sum(axis=-2) / 2, scores


ENTROPIES: dict[EntropyName, Entropy] = {
    "shannon": Entropy(log_partition, softmax),
    "unnormalized": Entropy(_sum_of_exponentials, softmax),
    "quadratic": Entropy(_half_square, lambda scores: project(scores, axis=-2)),
}
