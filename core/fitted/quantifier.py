"""The label proportions of a new set of rows, with intervals: by equation (15), or by likelihood.

A quantifier takes readings, which are labels × rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.bags.folds import Folds, class_weights_within
from meanmap.core.bags.sample import Sample
from meanmap.core.features.basis import Basis, KernelScorer
from meanmap.core.fitted.gauge import Gauge, anywhere
from meanmap.core.learning import HeldOut
from meanmap.core.solving.losses import score, times
from meanmap.core.solving.simplex import nearest_mixture

MOST_ROUNDS = 1000


@dataclass(frozen=True)
class MeanMapQuantifier:
    """Solves (15) within the span of the class means, where the solution lies."""

    scorer: KernelScorer  # reads a row's inner product with each class mean, less their average
    gram: Floats  # the same readings of the class means themselves
    gauge: Gauge | None  # None where the bags allow no honest interval

    @classmethod
    def fit(cls, basis: Basis, sample: Sample) -> Self:
        def contrasts(class_weights: Floats) -> Floats:
            means = times(class_weights, basis.features)
            return np.asarray(means - means.mean(axis=-2, keepdims=True))

        directions = contrasts(sample.class_weights)
        gauge = None
        if sample.differences is None and (folds := Folds.deal(sample)):
            weights = np.array([class_weights_within(sample, rows) for rows in folds.training_rows])
            readings = folds.held_out(score(contrasts(weights), basis.features))
            gauge = Gauge.of(sample, readings, sample.class_weights)
        gram = times(sample.class_weights, basis.features) @ directions.T
        return cls(basis.scorer(directions), gram, gauge)

    def proportions(self, readings: Floats) -> Floats:
        # In orthonormal coordinates of the span, distances are those of the feature space.
        values, vectors = np.linalg.eigh(self.gram - self.gram.mean(axis=0))
        seen = values > 1e-12 * max(values[-1], 1e-12)
        orthonormal = vectors[:, seen] / np.sqrt(values[seen])
        return nearest_mixture(self.gram @ orthonormal, readings.mean(axis=1) @ orthonormal)

    def intervals(self, readings: Floats, estimate: Floats, confidence: float) -> Floats:
        """Noise lengthens the class means, which draws (15) towards the bags' own proportions.

        The gauge has no such bias, so the interval is the gauge's, stretched to reach (15).
        """
        if self.gauge is None:
            return anywhere(len(self.gram))
        unbiased = nearest_mixture(self.gauge.means, readings.mean(axis=1))
        low, high = self.gauge.around(unbiased, readings.shape[1], confidence).T
        return np.column_stack([np.minimum(low, estimate), np.maximum(high, estimate)])


@dataclass(frozen=True)
class LikelihoodQuantifier:
    """The proportions under which the rows are likeliest, by EM. It reads p(y|x)/p(y).

    It is the method of Saerens, Latinne and Decaestecker, and needs calibrated probabilities.
    """

    gauge: Gauge

    @classmethod
    def fit(cls, held_out: HeldOut) -> Self:
        ratios = held_out.probabilities / held_out.prior
        even = ratios / ratios.sum(axis=1, keepdims=True)
        return cls(Gauge.of(held_out.sample, even, held_out.sample.posterior_weights(ratios)))

    def proportions(self, readings: Floats) -> Floats:
        estimate = np.full(len(readings), 1 / len(readings))
        for _ in range(MOST_ROUNDS):
            expected = estimate * (readings @ (1 / (estimate @ readings))) / readings.shape[1]
            previous, estimate = estimate, as_prior(expected, readings.shape[1])
            if np.abs(estimate - previous).max() < 1e-7:
                break
        return np.asarray(expected / expected.sum())

    def intervals(self, readings: Floats, estimate: Floats, confidence: float) -> Floats:
        return self.gauge.around(estimate, readings.shape[1], confidence)


def as_prior(estimate: Floats, row_count: int) -> Floats:
    """Half a row more of each label, since an estimate of 0 must not rule a label out."""
    counts: Floats = estimate * row_count + 0.5
    return counts / float(counts.sum())
