"""How uncertain the estimated proportions of a set are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from meanmap.core.arrays import Floats
from meanmap.core.bags.sample import Sample


@dataclass(frozen=True)
class Gauge:
    """How some readings of a row behave under each label, measured on held-out rows.

    A set's mean reading is a mixture of these class means, so its noise is noise in the mixture.
    """

    means: Floats  # labels × readings
    covariances: Floats  # labels × readings × readings
    # The covariance of the class means' errors is Σᵧ noise[y] ⊗ covariances[y].
    noise: Floats  # labels × labels × labels

    @classmethod
    def of(cls, sample: Sample, readings: Floats, class_weights: Floats) -> Self:
        """For `readings` of rows × readings."""
        means = class_weights @ readings
        covariances = np.array(
            [
                _positive_part((readings - mean).T * weights @ (readings - mean))
                for mean, weights in zip(means, class_weights, strict=True)
            ]
        )
        per_row = sample.proportions / np.maximum(sample.sizes, 1)[:, None]
        noise = np.array([sample.unmixing * shares @ sample.unmixing.T for shares in per_row.T])
        return cls(means, covariances, noise)

    def around(self, estimate: Floats, row_count: int, confidence: float) -> Floats:
        """Labels × (low, high), by the delta method.

        Two errors add up: these rows are few, and the class means were learned from bags.
        """
        contrasts = self.means - self.means.mean(axis=0)
        if np.linalg.matrix_rank(contrasts, tol=1e-9) < len(self.means) - 1:
            return anywhere(len(self.means))
        inverse = np.linalg.pinv(contrasts, rcond=1e-6)
        amounts = estimate / row_count + self.noise @ estimate @ estimate
        variances = np.diag(inverse.T @ np.tensordot(amounts, self.covariances, axes=1) @ inverse)
        margin = ndtri((1 + confidence) / 2) * np.sqrt(np.maximum(variances, 0))
        return np.asarray((estimate[:, None] + margin[:, None] * [-1, 1]).clip(0, 1))


def anywhere(label_count: int) -> Floats:
    return np.tile([0.0, 1.0], (label_count, 1))


def _positive_part(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, 0) @ vectors.T)
