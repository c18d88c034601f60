"""What a fit minimises, apart from its penalty.

A loss maps scores (models × labels × rows) to a value and its slopes in those scores. Several
models, each with its own training rows, share one loss and one run of the solver: passing over the
features costs about the same for five folds as for one.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Mask, Matrix
from meanmap.core.bags.folds import class_weights_within
from meanmap.core.bags.sample import Sample
from meanmap.core.solving.entropies import ENTROPIES, Entropy

Loss = Callable[[Floats], tuple[float, Floats]]
LossOf = Callable[[Sample, Mask], Loss]  # for models with these training rows


def times(stack: Floats, matrix: Matrix) -> Floats:
    """`stack @ matrix` as one product, in the precision of the matrix."""
    flat = stack.reshape(-1, stack.shape[-1]).astype(matrix.dtype, copy=False)
    # `@` keeps the GIL if its result is small, however long that takes.
    product = np.dot(flat, matrix) if isinstance(matrix, np.ndarray) else flat @ matrix
    return np.ascontiguousarray(product).reshape(*stack.shape[:-1], -1)


def score(coefficients: Floats, features: Matrix) -> Floats:
    """⟨φ(x, y), θ⟩ as models × labels × rows."""
    return times(coefficients, features.T)


def through(features: Matrix, loss: Loss) -> Loss:
    """The loss as a function of coefficients: models × labels × features."""

    def of_coefficients(coefficients: Floats) -> tuple[float, Floats]:
        value, slopes = loss(score(coefficients, features))
        return value, times(slopes, features)

    return of_coefficients


def summed(losses: Sequence[Loss], pool: Executor) -> Loss:
    def total(point: Floats) -> tuple[float, Floats]:
        values, gradients = zip(*pool.map(lambda loss: loss(point), losses), strict=True)
        return math.fsum(values), np.sum(gradients, axis=0)

    return total


def mean_weights(rows: Mask) -> Floats:
    """Models × 1 × rows: weights that take each model's mean over its own rows."""
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))[:, None]


@dataclass(frozen=True)
class MeanMapLoss:
    """(1/m) Σ g(θ|xᵢ) − ⟨μ̂, θ⟩: the first two terms of (2), divided by the target's size m.

    μ̂ is a weighted sum of the rows' features, so ⟨μ̂, θ⟩ is the same sum of their scores: each row
    acts as if it had a label, which may be negative.
    """

    entropy: Entropy
    target_weights: Floats
    signed_labels: Floats  # models × labels × rows

    @classmethod
    def of(
        cls, sample: Sample, training_rows: Mask, entropy: Entropy = ENTROPIES["shannon"]
    ) -> Self:
        signed_labels = [
            (sample if rows.all() else sample.take(rows)).prior[:, None]
            * class_weights_within(sample, rows)
            for rows in training_rows
        ]
        return cls(
            entropy, mean_weights(training_rows & sample.target_rows), np.array(signed_labels)
        )

    def part(self, rows: slice) -> Self:
        """These rows' terms."""
        weights, labels = self.target_weights[..., rows], self.signed_labels[..., rows]
        return replace(self, target_weights=weights.copy(), signed_labels=labels.copy())

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        values, slopes = self.entropy.conjugate(scores)
        value = np.vdot(self.target_weights, values) - np.vdot(self.signed_labels, scores)
        return float(value), slopes * self.target_weights - self.signed_labels
