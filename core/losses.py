"""What a fit minimises, apart from its penalty.

A loss maps coefficients (models × labels × features) to a value and its gradient. Several models,
each with its own training rows, share one loss and one run of the solver: passing over the
features costs about the same for five folds as for one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.entropies import Entropy
from meanmap.core.folds import class_weights_within
from meanmap.core.sample import Sample


def score(coefficients: Floats, features: Floats) -> Floats:
    """⟨φ(x, y), θ⟩ as models × labels × rows."""
    return np.tensordot(coefficients, features, axes=(-1, -1))


@dataclass(frozen=True)
class MeanMapLoss:
    """(1/m) Σ g(θ|xᵢ) − ⟨μ̂, θ⟩: the first two terms of (2), divided by the target's size m."""

    entropy: Entropy
    features: Floats  # the target's rows × features
    row_weights: Floats  # models × the target's rows: 1/m for a model's own rows, else 0
    mean_operator: Floats  # models × labels × features

    @classmethod
    def of(cls, entropy: Entropy, features: Floats, sample: Sample, training_rows: Mask) -> Self:
        signed_labels = [
            sample.take(rows).prior[:, None] * class_weights_within(sample, rows)
            for rows in training_rows
        ]
        in_target = training_rows[:, sample.target_rows]
        return cls(
            entropy,
            features if sample.target_rows.all() else features[sample.target_rows],
            in_target / in_target.sum(axis=1, keepdims=True),
            np.tensordot(signed_labels, features, axes=1),
        )

    def __call__(self, coefficients: Floats) -> tuple[float, Floats]:
        values, slopes = self.entropy.conjugate(score(coefficients, self.features))
        value = np.vdot(values, self.row_weights) - np.vdot(self.mean_operator, coefficients)
        expected = np.tensordot(slopes * self.row_weights[:, None], self.features, axes=1)
        return float(value), expected - self.mean_operator
