"""The paper's loss, with the log-partition function g of (2) or another (section 6.1.2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.fit.losses.loss import Batch, Loss, mean_weights
from meanmap.core.model.links import softmax
from meanmap.core.options import EntropyName

MAX_EXPONENT = 10.0  # far above any fitted log-probability


@dataclass(frozen=True)
class MeanMapLoss(Loss):
    """(1/m) Σ g(θ|xᵢ) − ⟨μ̂, θ⟩: the first two terms of (2), divided by the target's size m.

    μ̂ is a weighted sum of the rows' features, so ⟨μ̂, θ⟩ is the same sum of their scores: each row
    acts as if it had a label, which may be negative.
    """

    target_weights: Floats  # models × 1 × rows
    signed_labels: Floats  # models × labels × rows
    entropy: EntropyName = "shannon"

    @classmethod
    def of(cls, evidence: Evidence, masks: Mask, entropy: EntropyName = "shannon") -> Self:
        priors = np.array([evidence.take(mask).bags.prior for mask in masks])
        class_weights = np.array([evidence.class_weights_within(mask) for mask in masks])
        target_weights = mean_weights(masks * evidence.target_weights)
        return cls(target_weights, priors[..., None] * class_weights, entropy)

    def terms(self, batch: Batch, multipliers: None) -> tuple[float, Floats]:
        weights, labels = self.target_weights[..., batch.rows], self.signed_labels[..., batch.rows]
        values, gradient = conjugate(self.entropy, scores := batch.scores())
        value = np.vdot(weights, values) - np.vdot(labels, scores)
        return float(value), gradient * weights - labels


def estimated_brier_score(evidence: Evidence, probabilities: Floats) -> float:
    """Return E‖P − y‖² on the target, for labels × rows. It is linear in y, so μ̂ estimates it.

    The paper's held-out log-likelihood is too, but it has no bound and can reward overfitting.
    """
    sharpness = np.average(np.square(probabilities).sum(axis=0), weights=evidence.target_weights)
    return float(1 + sharpness - 2 * np.trace(evidence.mean_operator(probabilities.T)))


def conjugate(entropy: EntropyName, scores: Floats) -> tuple[Floats, Floats]:
    """Return g for each row, and its gradient in the scores."""
    if entropy == "quadratic":
        return (scores**2).sum(axis=-2) / 2, scores
    if entropy == "unnormalized":
        # Continued along its tangent, so that a line search that overshoots meets no overflow.
        powers = np.exp(np.minimum(scores, MAX_EXPONENT))
        return (powers * (1 + np.maximum(scores - MAX_EXPONENT, 0))).sum(axis=-2), powers
    probabilities = softmax(scores)
    return scores.max(axis=-2) - np.log(probabilities.max(axis=-2)), probabilities
