"""The bounds of section 5, in the norm of φ = ψ(x) ⊗ one-hot(y).

Three formulas differ from the paper's text, where simulation shows that it fails or does not fit
objective (2). docs/method.md lists them.
"""

import math

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.bags.sample import Sample

MOST_BAGS_IN_PAIRS = 2000


def noise_by_bag(sample: Sample) -> Floats:
    """Each bag's term in (11). Their sum is E‖μ̂ − μ‖² for rows of unit variance."""
    return np.asarray(np.square(_influence(sample)).sum(axis=0))


def labelled_rows(sample: Sample) -> float:
    """How many labelled rows would fix μ as well as the bags do: n of them give (11) as 1/n."""
    return 1 / float(noise_by_bag(sample).sum())


def firmness(sample: Sample) -> float:
    """What a row in a bag is worth, as a share of a labelled row. Likelihoods get at least 2%."""
    return float(np.clip(labelled_rows(sample) / len(sample), 0.02, 1))


def theorem_5(sample: Sample, confidence: float) -> float:
    """A bound on ‖μ̂ − μ‖ for a kernel with 0 ≤ k ≤ 1, with the weighted pseudo-inverse of π.

    The bags' errors may point any way, so each entry of π⁻ᵀKπ⁻¹ counts by its absolute value.
    """
    influence = _influence(sample)[:, sample.known]
    if influence.shape[1] <= MOST_BAGS_IN_PAIRS:
        pairs = np.abs(influence.T @ influence).sum()
    else:  # no smaller, by the triangle inequality, and linear in the number of bags
        pairs = np.square(np.abs(influence).sum(axis=1)).sum()
    deviations = 2 + math.sqrt(math.log((influence.shape[1] + 1) / (1 - confidence)))
    return deviations * (1 / math.sqrt(sample.target_rows.sum()) + math.sqrt(pairs))


def theorem_6(sample: Sample, confidence: float) -> float | None:
    """The tighter bound for a pure bag and a mixed target; None for any other bags.

    The paper's factor is 2ρ, for φ = ±ψ. With a vector for each label it is √2·ρ.
    """
    if sample.proportions.shape != (2, 2) or not sample.known.all() or sample.is_target.all():
        return None
    pure, mixed = np.argsort(sample.is_target)
    if sample.proportions[pure].min() > 0:
        return None
    rho = float(sample.proportions[mixed] @ sample.proportions[pure])
    deviations = 2 + math.sqrt(math.log(2 / (1 - confidence)))
    sizes = np.array([sample.sizes[pure], rho * sample.sizes[mixed]])
    return math.sqrt(2) * rho * deviations * float((sizes**-0.5).sum())


def lemma_7(error: float, target_size: int, regularization: float) -> float:
    """A bound on ‖θ̂ − θ‖, given one on ‖μ̂ − μ‖. The lemma is for a mean, and (2) is a sum."""
    return target_size * error / regularization


def corollary_9(error: float, target_size: int, regularization: float) -> float:
    """A bound on what using θ̂ in place of θ adds to objective (2)."""
    return (target_size * error) ** 2 / regularization


def singular_values(sample: Sample) -> Floats:
    """Of W^½π, the proportions as the fit weighs them, largest first."""
    return np.asarray(np.sqrt(np.maximum(np.linalg.eigvalsh(sample.information), 0))[::-1])


def safe_shift(sample: Sample) -> float:
    """Moving less than this share of each bag to other labels cannot make π lose its rank."""
    return float(singular_values(sample)[-1] / math.sqrt(2))


def lemma_13(sample: Sample, bag_means: Floats, shift: float) -> float:
    """A bound on the change in μ̂, for a fixed prior, if `shift` of each bag has another label.

    Corollary 14 if there are more bags than labels. The paper's Σᵢⱼ⟨μᵢ, μⱼ⟩ has to be Σᵢ‖μᵢ‖².
    """
    if shift >= safe_shift(sample):
        return math.inf
    smallest, perturbation = singular_values(sample)[-1], math.sqrt(2) * shift
    wedin = 1 if sample.known.sum() == sample.label_count else math.sqrt(2)
    inverses_differ = wedin * perturbation / (smallest * (smallest - perturbation))
    size = math.sqrt(sample.bag_weights @ np.square(bag_means).sum(axis=1))
    return float(sample.prior.max() * inverses_differ * size)


def _influence(sample: Sample) -> Floats:
    """Labels × bags: how far one standard error of a bag's mean moves μ̂."""
    return np.asarray(sample.prior[:, None] * sample.unmixing / np.sqrt(sample.sizes.clip(1)))
