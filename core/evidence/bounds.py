"""The bounds of section 5, in the norm of φ = ψ(x) ⊗ one-hot(y).

Some formulas differ from the paper's text, where simulation shows that it fails or does not fit
objective (2). docs/concepts/mean-map.md lists them.
"""

import math

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.evidence.bags import Bags

MAX_BAGS_IN_PAIRS = 2000
MIN_EFFICIENCY = 0.02


def variance_by_bag(bags: Bags) -> Floats:
    """Return each bag's term in (11). Their sum is E‖μ̂ − μ‖² for rows of unit variance."""
    return np.asarray(np.square(_influence(bags)).sum(axis=0))


def effective_sample_size(bags: Bags) -> float:
    """Return how many labelled rows would fix μ as well as the bags do: n give (11) as 1/n."""
    return 1 / float(variance_by_bag(bags).sum())


def relative_efficiency(bags: Bags) -> float:
    """Return what a row in a bag is worth as a share of a labelled row, with a floor."""
    if bags.is_underdetermined:
        return MIN_EFFICIENCY
    return float(np.clip(effective_sample_size(bags) / bags.sizes.sum(), MIN_EFFICIENCY, 1))


def mean_operator_bound(bags: Bags, confidence: float) -> float:
    """Return Theorem 5's bound on ‖μ̂ − μ‖, for a kernel with 0 ≤ k ≤ 1.

    The bags' errors may point any way, so each entry of π⁻ᵀKπ⁻¹ counts by its absolute value.
    """
    influence = _influence(bags)[:, bags.is_exact]
    if influence.shape[1] <= MAX_BAGS_IN_PAIRS:
        pairs = np.abs(influence.T @ influence).sum()
    else:  # no smaller, by the triangle inequality, and linear in the number of bags
        pairs = np.square(np.abs(influence).sum(axis=1)).sum()
    deviations = 2 + math.sqrt(math.log((influence.shape[1] + 1) / (1 - confidence)))
    of_target = math.sqrt(bags.squared_weights @ bags.is_target) / float(bags.target_counts.sum())
    return deviations * (of_target + math.sqrt(pairs))


def pure_bag_bound(bags: Bags, confidence: float) -> float | None:
    """Return Theorem 6's tighter bound for a pure bag and a mixed target, or None for other bags.

    The paper's factor is 2ρ, for φ = ±ψ. With a vector for each label it is √2·ρ.
    """
    if bags.proportions.shape != (2, 2) or not bags.is_exact.all() or bags.is_target.all():
        return None
    pure, mixed = np.argsort(bags.is_target)
    if bags.proportions[pure].min() > 0:
        return None
    rho = float(bags.proportions[mixed] @ bags.proportions[pure])
    deviations = 2 + math.sqrt(math.log(2 / (1 - confidence)))
    sizes = (bags.sizes**2 / bags.squared_weights)[[pure, mixed]] * [1, rho]
    return math.sqrt(2) * rho * deviations * float((sizes**-0.5).sum())


def coefficient_bound(error: float, target_size: float, regularization: float) -> float:
    """Return Lemma 7's bound on ‖θ̂ − θ‖, given one on ‖μ̂ − μ‖, for (2) as a sum and not a mean."""
    return target_size * error / regularization


def objective_bound(error: float, target_size: float, regularization: float) -> float:
    """Return Corollary 9's bound on what using θ̂ in place of θ adds to objective (2)."""
    return (target_size * error) ** 2 / regularization


def singular_values(bags: Bags) -> Floats:
    """Return those of W^½π, the proportions as the fit weighs them, with the largest first."""
    return np.asarray(np.sqrt(np.maximum(np.linalg.eigvalsh(bags.information), 0))[::-1])


def safe_shift(bags: Bags) -> float:
    """Return the share of each bag that must move to other labels before π can lose its rank."""
    return float(singular_values(bags)[-1] / math.sqrt(2))


def sensitivity_bound(bags: Bags, bag_means: Floats, shift: float) -> float:
    """Return a bound on the change in μ̂, for a fixed prior, if `shift` of each bag is mislabelled.

    It is Lemma 13 or, for more bags than labels, Corollary 14, with Σᵢ‖μᵢ‖² for Σᵢⱼ⟨μᵢ, μⱼ⟩.
    """
    if shift >= safe_shift(bags):
        return math.inf
    smallest, perturbation = singular_values(bags)[-1], math.sqrt(2) * shift
    wedin = 1 if bags.is_exact.sum() == len(bags.labels) else math.sqrt(2)
    inverses_differ = wedin * perturbation / (smallest * (smallest - perturbation))
    size = math.sqrt(bags.weights @ np.square(bag_means).sum(axis=1))
    return float(bags.prior.max() * inverses_differ * size)


def _influence(bags: Bags) -> Floats:
    """Return how far one standard error of each bag's mean moves μ̂, as labels × bags."""
    errors = np.sqrt(bags.squared_weights + bags.variances) / bags.sizes
    return np.asarray(bags.prior[:, None] * bags.unmixing * errors)
