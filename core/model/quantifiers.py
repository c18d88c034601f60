"""Estimates the label proportions of a set of rows, with intervals, from its scores.

The scores are labels × rows. `fit/quantifiers.py` fits the classes here.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import chdtrc, ndtri

from meanmap.core.arrays import Floats
from meanmap.core.data.weights import RowWeights
from meanmap.core.features.encoded import Encoded
from meanmap.core.model.predictors import KernelPredictor

MAX_EM_STEPS = 1000
SHIFT_SIGNIFICANCE = 1e-6
MIN_SHIFT_ROWS = 20  # for a set's mean to be nearly normal


@dataclass(frozen=True)
class DeltaMethodInterval:
    """The moments of a row's scores under each label, measured on held-out rows.

    A set's mean score is a mixture of these class means, so its noise is noise in the mixture.
    """

    means: Floats  # labels × scores
    covariances: Floats  # labels × scores × scores
    noise: Floats  # the class means' errors have the covariance Σᵧ noise[y] ⊗ covariances[y]
    range_errors: Floats | None = None  # see `RangeEstimate.label_errors`

    def around(self, estimate: Floats, row_count: float, confidence: float) -> Floats:
        """Return labels × (low, high), for the noise of so many rows and of the class means."""
        contrasts = self.means - self.means.mean(axis=0)
        if np.linalg.matrix_rank(contrasts, tol=1e-9) < len(self.means) - 1:
            return np.tile([0.0, 1.0], (len(estimate), 1))
        inverse = np.linalg.pinv(contrasts, rcond=1e-6)
        amounts = estimate / row_count + self.noise @ estimate @ estimate
        variances = np.diag(inverse.T @ np.tensordot(amounts, self.covariances, axes=1) @ inverse)
        errors = np.sqrt(np.maximum(variances, 0))[:, None]
        if self.range_errors is not None:
            errors = np.hypot(errors, np.tensordot(estimate, self.range_errors, axes=1))
        margins = ndtri((1 + confidence) / 2) * errors * [-1, 1]
        return np.asarray((estimate[:, None] + margins).clip(0, 1))


@dataclass(frozen=True)
class MeanMapQuantifier:
    """Solves (15) within the span of the class means, where its solution lies."""

    predictor: KernelPredictor  # of a row's inner product with each class mean, less their average
    gram: Floats  # the same scores of the class means themselves
    interval: DeltaMethodInterval | None  # None where the bags allow no honest one

    def quantify(self, rows: Encoded, weights: RowWeights) -> Floats:
        return self.proportions(self.predictor(rows), weights)

    def proportions(self, scores: Floats, rows: RowWeights) -> Floats:
        # In orthonormal coordinates of the span, distances are those of the feature space.
        values, vectors = np.linalg.eigh(self.gram - self.gram.mean(axis=0))
        seen = values > 1e-12 * max(values[-1], 1e-12)
        orthonormal = vectors[:, seen] / np.sqrt(values[seen])
        return nearest_mixture(
            self.gram @ orthonormal, np.average(scores, 1, rows.weights) @ orthonormal
        )

    def intervals(
        self, estimate: Floats, mean_scores: Floats, row_count: float, confidence: float
    ) -> Floats:
        """Return the interval around an unbiased estimate, stretched to reach that of (15).

        Noise lengthens the class means, which draws (15) towards the bags' own proportions.
        """
        if self.interval is None:
            return np.tile([0.0, 1.0], (len(estimate), 1))
        unbiased = nearest_mixture(self.interval.means, mean_scores)
        low, high = self.interval.around(unbiased, row_count, confidence).T
        return np.column_stack([np.minimum(low, estimate), np.maximum(high, estimate)])


@dataclass(frozen=True)
class LikelihoodQuantifier:
    """The EM method of Saerens, Latinne and Decaestecker. Its scores are calibrated p(y|x)/p(y)."""

    interval: DeltaMethodInterval
    factors: Floats | None = None  # that give each label's scores a mean of 1 on the fit's rows

    def proportions(self, scores: Floats, rows: RowWeights) -> Floats:
        scores = scores if self.factors is None else scores * self.factors[:, None]
        estimate, size = np.full(len(scores), 1 / len(scores)), rows.effective_size
        weights = rows.weights / rows.weights.sum()
        for _ in range(MAX_EM_STEPS):
            expected = estimate * (scores @ (weights / (estimate @ scores)))
            previous, estimate = estimate, as_prior(expected, size)
            if np.abs(estimate - previous).max() < 1e-7:
                break
        return np.asarray(expected / expected.sum())

    def intervals(
        self, estimate: Floats, mean_scores: Floats, row_count: float, confidence: float
    ) -> Floats:
        return self.interval.around(estimate, row_count, confidence)


@dataclass(frozen=True)
class ShiftTest:
    """A χ² test of whether a set's mean is a mixture of the class means, as label shift assumes."""

    class_means: Floats  # of the clipped sketch
    noise: Floats  # labels × labels: the class means' covariance, in units of a row's
    variance: float  # this and the next are as in `PooledVariance`
    dimensions: float

    def without(self, features: range, mean: Floats) -> Self:
        """Return the test that finds nothing amiss in these features of this mean."""
        class_means = self.class_means.copy()
        class_means[:, features] = mean[features]
        return replace(self, class_means=class_means)

    def rejects(self, mean: Floats, variance: float, row_count: float, highest: Floats) -> bool:
        """Test a set by its mean and total variance, and the tops of its proportions' intervals."""
        mixture = nearest_mixture(self.class_means, mean)
        noise = plausible_noise(self.noise, mixture, highest)
        expected = max(variance, self.variance) * (1 / row_count + noise)
        statistic = self.dimensions * np.sum((mean - mixture @ self.class_means) ** 2) / expected
        return (
            row_count >= MIN_SHIFT_ROWS and chdtrc(self.dimensions, statistic) < SHIFT_SIGNIFICANCE
        )


def plausible_noise(noise: Floats, mixture: Floats, highest: Floats) -> float:
    """Return the variance of a mixture of class means, at the worst proportions that may hold."""
    extremes = np.diag(highest) + (1 - highest[:, None]) * mixture
    return float(np.einsum("ey,yz,ez->e", extremes, noise, extremes).max())


def as_prior(estimate: Floats, row_count: float) -> Floats:
    """Return the estimate with half a row more of each label, so that it rules none out."""
    counts: Floats = estimate * row_count + 0.5
    return counts / float(counts.sum())


def nearest_mixture(corners: Floats, point: Floats) -> Floats:
    """Return the α on the simplex that minimises ‖point − Σ αᵧ·corners[y]‖.

    On the simplex that distance is ‖Σ αᵧ(corners[y] − point)‖, which is homogeneous in α. So Σα = 1
    can be one more residual of non-negative least squares, and rescaling the solution is exact.
    """
    offsets = (corners - point).T
    system = np.vstack([offsets / (np.abs(offsets).max(initial=0) or 1), np.ones(len(corners))])
    weights, _ = nnls(system, np.eye(len(system))[-1])
    return np.asarray(weights / weights.sum())
