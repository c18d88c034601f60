"""The label proportions of a new set of rows: equation (15), with intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from meanmap.core.arrays import Floats
from meanmap.core.features.basis import Basis, KernelScorer
from meanmap.core.folds import Folds, class_weights_within
from meanmap.core.losses import score
from meanmap.core.sample import Sample
from meanmap.core.simplex import nearest_mixture


@dataclass(frozen=True)
class Gauge:
    """How some readings of a row behave under each label, measured on held-out rows.

    A set's mean reading is then a mixture of the class means, whose weights can be solved for.
    """

    means: Floats  # labels × readings
    covariances: Floats  # labels × readings × readings
    # The covariance of the class means' errors is Σᵧ noise[y] ⊗ covariances[y].
    noise: Floats  # labels × labels × labels

    @classmethod
    def of(cls, sample: Sample, readings: Floats) -> Self:
        means = sample.class_means(readings)
        covariances = np.array(
            [
                _positive_part((readings - mean).T * weights @ (readings - mean))
                for mean, weights in zip(means, sample.class_weights, strict=True)
            ]
        )
        per_row = sample.proportions / np.maximum(sample.sizes, 1)[:, None]
        noise = np.array([sample.unmixing * shares @ sample.unmixing.T for shares in per_row.T])
        return cls(means, covariances, noise)

    def interval(self, reading: Floats, row_count: int, confidence: float) -> Floats:
        """Labels × (low, high), by the delta method.

        Two errors add up: these rows are few, and the class means were learned from bags.
        """
        center = self.means.mean(axis=0)
        if np.linalg.matrix_rank(self.means - center, tol=1e-12) < len(self.means) - 1:
            return anywhere(len(self.means))
        inverse = np.linalg.pinv(self.means - center, rcond=1e-9)
        estimate = 1 / len(self.means) + (reading - center) @ inverse
        mixture = nearest_mixture(self.means, reading)
        amounts = mixture / row_count + self.noise @ mixture @ mixture
        variances = np.diag(inverse.T @ np.tensordot(amounts, self.covariances, axes=1) @ inverse)
        margin = ndtri((1 + confidence) / 2) * np.sqrt(np.maximum(variances, 0))
        return np.asarray((estimate.clip(0, 1)[:, None] + margin[:, None] * [-1, 1]).clip(0, 1))


@dataclass(frozen=True)
class Quantifier:
    """Solves (15) within the span of the class means, where the solution lies."""

    scorer: KernelScorer  # a row's inner product with each class mean, less their average
    gram: Floats  # the class means' inner products with each other
    gauge: Gauge | None  # None where the bags allow no honest interval

    @classmethod
    def fit(cls, basis: Basis, sample: Sample, folds: Folds | None) -> Self:
        def contrasts(class_weights: Floats) -> Floats:
            means = class_weights @ basis.features
            return np.asarray(means - means.mean(axis=-2, keepdims=True))

        directions = contrasts(sample.class_weights)
        gauge = None
        if folds is not None and sample.differences is None:
            weights = np.array([class_weights_within(sample, rows) for rows in folds.training_rows])
            gauge = Gauge.of(sample, folds.held_out(score(contrasts(weights), basis.features)))
        gram = sample.class_means(basis.features) @ directions.T
        return cls(basis.scorer(directions), gram, gauge)

    def proportions(self, reading: Floats) -> Floats:
        """From the mean of `scorer` over a set of rows."""
        # In orthonormal coordinates of the span, distances are those of the feature space.
        values, vectors = np.linalg.eigh(self.gram - self.gram.mean(axis=0))
        seen = values > 1e-12 * max(values[-1], 1e-12)
        orthonormal = vectors[:, seen] / np.sqrt(values[seen])
        return nearest_mixture(self.gram @ orthonormal, reading @ orthonormal)

    def intervals(self, reading: Floats, row_count: int, confidence: float) -> Floats:
        """Noise lengthens the class means, which draws (15) towards the bags' own proportions.

        The gauge has no such bias, so the interval is the gauge's, stretched to reach (15).
        """
        if self.gauge is None:
            return anywhere(len(self.gram))
        low, high = self.gauge.interval(reading, row_count, confidence).T
        estimate = self.proportions(reading)
        return np.column_stack([np.minimum(low, estimate), np.maximum(high, estimate)])


def as_prior(estimate: Floats, row_count: int) -> Floats:
    """Half a row more of each label, since an estimate of 0 must not rule a label out."""
    counts: Floats = estimate * row_count + 0.5
    return counts / float(counts.sum())


def anywhere(label_count: int) -> Floats:
    return np.tile([0.0, 1.0], (label_count, 1))


def _positive_part(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, 0) @ vectors.T)
