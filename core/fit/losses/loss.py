"""The form of every loss, which lets it be summed over partitions of the rows.

Scores are models × labels × rows. Several models, each with its own training rows, share one loss
and one run of the solver: passing over the features costs about the same for five folds as for one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from meanmap.core.arrays import Floats, Mask, Matrix
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.model.links import softmax
from meanmap.core.parallel import parallel_map

Objective = Callable[[Floats], tuple[float, Floats]]  # from a point to a value and a gradient


class Batch(NamedTuple):
    """One partition's rows. Their scores are computed when first needed, and then kept."""

    rows: slice
    scores: Callable[[], Floats]
    probabilities: Callable[[], Floats]

    @classmethod
    def of(cls, rows: slice, compute_scores: Callable[[], Floats]) -> "Batch":
        scores = cache(compute_scores)
        return cls(rows, scores, cache(lambda: softmax(scores())))


class Loss(ABC):
    """A mean over each model's training rows, summed over the models, in two steps.

    `reduce` sums what it needs over all partitions, and `terms` then takes each one on its own.
    """

    curvature = 1.0  # roughly, as a share of what true labels would give

    def reduce(self, batches: Sequence[Batch]) -> tuple[float, Any]:
        """Return the part of the value that depends on sums, and multipliers for `terms`."""
        return 0.0, None

    @abstractmethod
    def terms(self, batch: Batch, multipliers: Any) -> tuple[float, Floats]:
        """Return these rows' own part of the value, and the loss's gradient in their scores."""

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """Return the value and the gradient for the scores of all rows, as one partition."""
        shared, multipliers = self.reduce([batch := Batch.of(slice(0, None), lambda: scores)])
        own, gradient = self.terms(batch, multipliers)
        return shared + own, gradient


LossFactory = Callable[[Evidence, Mask], Loss]  # the masks are models × rows: their training rows


def linear_objective(loss: Loss, features: Sequence[Matrix]) -> Objective:
    """Return the loss as a function of coefficients, given each partition's rows × features."""
    ends = np.cumsum([part.shape[0] for part in features]).tolist()

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        batches = [
            Batch.of(slice(end - part.shape[0], end), partial(matmul, coefficients, part.T))
            for part, end in zip(features, ends, strict=True)
        ]
        shared, multipliers = loss.reduce(batches)

        def backward(index: int) -> tuple[float, Floats]:
            value, gradient = loss.terms(batches[index], multipliers)
            return value, matmul(gradient, features[index])

        values, gradients = zip(*parallel_map(backward, range(len(batches))), strict=True)
        return shared + math.fsum(values), sum(gradients[1:], gradients[0].astype(float))

    return objective


def matmul(stack: Floats, matrix: Matrix) -> Floats:
    """Return `stack @ matrix` in the precision of the matrix."""
    flat = stack.reshape(-1, stack.shape[-1]).astype(matrix.dtype, copy=False)
    if not isinstance(matrix, np.ndarray):
        product = flat @ matrix
    elif len(flat) <= 2:  # a product of matrices would first copy the large one
        product = np.array([np.dot(row, matrix) for row in flat])
    else:  # `@` keeps the GIL if its result is small, however long that takes
        product = np.dot(flat, matrix)
    return np.ascontiguousarray(product).reshape(*stack.shape[:-1], -1)


def mean_weights(weights: Floats) -> Floats:
    """Return weights of models × rows as models × 1 × rows, which add up to 1 for each model."""
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))[:, None]


def through_softmax(probabilities: Floats, gradient: Floats) -> Floats:
    """Return the gradient in the scores, given that in the probabilities."""
    weighted = probabilities * gradient
    return np.asarray(weighted - probabilities * weighted.sum(axis=-2, keepdims=True))
