"""Algorithm 1 for feature maps φ(x, y) other than ψ(x) ⊗ one-hot(y). The service uses neither.

These are objective (2) to the letter, with no free intercept: add a constant feature for one.
"""

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.bags.sample import Sample
from meanmap.core.solving.entropies import log_partition, softmax
from meanmap.core.solving.losses import Loss, MeanMapLoss, through
from meanmap.core.solving.solver import Solution, solve

TOLERANCE = 1e-8


def joint_mean_operator(features: Floats, sample: Sample) -> Floats:
    """Σᵧ p(y)·μ̂ᶜˡᵃˢˢ[y, y], step 3a of Table 2, for `features` of rows × labels × dimensions."""
    return np.asarray(np.einsum("y,yr,ryd->d", sample.prior, sample.class_weights, features))


def fit_joint(features: Floats, sample: Sample, regularization: float) -> Solution:
    """θ for any φ, given as rows × labels × dimensions."""
    mean_operator = joint_mean_operator(features, sample)
    target = features[sample.target_rows]

    def loss(theta: Floats) -> tuple[float, Floats]:
        partitions, probabilities = log_partition((target @ theta).T)
        expected = np.einsum("yr,ryd->d", probabilities, target) / len(target)
        return float(partitions.mean() - mean_operator @ theta), expected - mean_operator

    variances = np.square(target).mean(axis=(0, 1))
    return _minimum(loss, np.zeros_like(mean_operator), regularization / len(target), variances)


def joint_probabilities(features: Floats, theta: Floats) -> Floats:
    """p(y|x, θ) as rows × labels."""
    return softmax((features @ theta).T).T


def fit_with_label_kernel(
    features: Floats, label_kernel: Floats, sample: Sample, regularization: float
) -> Solution:
    """For φ = ψ(x) ⊗ ϕ(y) with ⟨ϕ(y), ϕ(y')⟩ = `label_kernel`, by (5): like labels share weights.

    `features` is ψ, rows × dimensions. The result has a row of coefficients for each label.
    """
    values, vectors = np.linalg.eigh(label_kernel)
    if values[0] < -1e-9 * values[-1] or not np.allclose(label_kernel, label_kernel.T):
        raise ValueError("A label kernel must be symmetric and positive semi-definite.")
    label_features = vectors * np.sqrt(np.maximum(values, 0))
    per_label = through(features, MeanMapLoss.of(sample, sample.every_row))

    def loss(theta: Floats) -> tuple[float, Floats]:
        value, gradient = per_label(label_features @ theta)
        return value, label_features.T @ gradient

    strength = regularization / float(sample.target_rows.sum())
    start = np.zeros((1, sample.label_count, features.shape[1]))
    found = _minimum(loss, start, strength, np.square(features).mean(axis=0))
    return Solution(label_features @ found.coefficients[0], found.converged)


def _minimum(loss: Loss, start: Floats, strength: float, variances: Floats) -> Solution:
    strengths = np.full_like(variances, strength)
    return solve(
        loss, start, penalty="l2", strengths=strengths, variances=variances, tolerance=TOLERANCE
    )
