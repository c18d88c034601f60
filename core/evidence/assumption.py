"""Tests the paper's assumption, that the rows of one label look alike in every bag."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import fdtrc

from meanmap.core.arrays import Floats, Mask
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.duplicates import first_copy_of_bag
from meanmap.core.evidence.evidence import Evidence

SIGNIFICANCE = 1e-6  # alarms must be rare, since one withholds the estimates
MISFIT_SIGNIFICANCE = 0.005  # of the worst among all the bags
MIN_DEGREES_OF_FREEDOM = 20


@dataclass(frozen=True)
class PooledVariance:
    """How rows scatter within their bags, with S their pooled covariance."""

    variance: float  # tr S
    dimensions: float  # (tr S)² / tr S²: how many independent features they amount to
    degrees_of_freedom: float

    @classmethod
    def of(cls, features: Floats, evidence: Evidence) -> Self | None:
        """Return None if the bags are too small or too uniform to tell."""
        independent = evidence.effective_sizes.sum()
        freedom = independent - len(evidence.bags.names)
        deviations = features - evidence.bag_means(features)[evidence.bag_index]
        scatter = deviations.T * evidence.weights @ deviations
        if freedom < MIN_DEGREES_OF_FREEDOM or (total := float(np.trace(scatter))) < 1e-9:
            return None
        variance = total / evidence.weights.sum() * independent / freedom
        return cls(variance, total**2 / float(np.sum(scatter**2)), freedom)


@dataclass(frozen=True)
class AssumptionTest:
    holds: bool | None  # None if it cannot be tested
    misstated_bags: list[str] = field(default_factory=list)  # whose proportions the rest rule out

    @property
    def classes_agree(self) -> bool:
        """Whether a label's rows can be taken to look alike in every bag, if not as stated."""
        return self.holds is not False or bool(self.misstated_bags)


def check_assumption(features: Floats, evidence: Evidence) -> AssumptionTest:
    """Return an F test of the residuals of (7): are all bag means mixtures of the class means?"""
    # A copy of a bag agrees with it whatever the truth, so it is no spare bag.
    is_original = first_copy_of_bag(evidence.group_weights) == np.arange(len(evidence.bags.names))
    rows = evidence.rows_in(evidence.bags.is_exact & is_original)
    if not rows.any():
        return AssumptionTest(None)
    features, evidence = features[rows], evidence.take(rows)
    bags = replace(evidence.bags, sizes=evidence.effective_sizes)
    pooled = PooledVariance.of(features, evidence)
    if pooled is None or bags.is_underdetermined or len(bags.names) <= len(bags.labels):
        return AssumptionTest(None)
    means = evidence.bag_means(features)
    if _p_value(bags, means, pooled, bags.is_exact) >= SIGNIFICANCE:
        return AssumptionTest(True)
    return AssumptionTest(False, _misstated(bags, means, pooled))


def with_misfits(
    test: AssumptionTest, p_values: dict[str, float], features: Floats, evidence: Evidence
) -> AssumptionTest:
    """Return the test with the bags that clearly misfit as misstated, if the others agree."""
    names = [name for name, p in p_values.items() if p * len(p_values) < MISFIT_SIGNIFICANCE]
    if not names or test.misstated_bags:
        return test
    rest = ~evidence.rows_in(np.isin(evidence.bags.names, names))
    others_agree = check_assumption(features[rest], evidence.take(rest)).holds
    return AssumptionTest(False, names) if others_agree else test


def _regression(bags: Bags, means: Floats, used: Mask) -> tuple[Floats, Floats]:
    """Return the class means that the `used` bags give, and each bag's standardised misfit."""
    roots = np.sqrt(bags.sizes)[:, None]
    class_means, *_ = np.linalg.lstsq((roots * bags.proportions)[used], (roots * means)[used])
    return class_means, bags.sizes * np.square(means - bags.proportions @ class_means).sum(axis=1)


def _p_value(bags: Bags, means: Floats, pooled: PooledVariance, used: Mask) -> float:
    spare = used.sum() - len(bags.labels)
    ratio = _regression(bags, means, used)[1][used].sum() / (spare * pooled.variance)
    freedom = np.array([spare, pooled.degrees_of_freedom]) * pooled.dimensions
    return float(fdtrc(*freedom, ratio))


def _misstated(bags: Bags, means: Floats, pooled: PooledVariance) -> list[str]:
    """Return the one bag without which the rest agree, if it is a mixture of their classes."""
    if len(bags.names) < len(bags.labels) + 2:  # any bag could then be blamed
        return []
    shares = bags.proportions
    inverse = np.linalg.pinv(shares.T * bags.sizes @ shares)
    leverage = bags.sizes * np.einsum("by,yz,bz->b", shares, inverse, shares)
    worst = np.argmax(_regression(bags, means, bags.is_exact)[1] / np.maximum(1 - leverage, 1e-6))

    others = np.arange(len(shares)) != worst
    class_means, misfits = _regression(bags, means, others)
    offset, directions = means[worst] - class_means[0], (class_means[1:] - class_means[0]).T
    unexplained = offset - directions @ np.linalg.lstsq(directions, offset)[0]
    is_mixture = unexplained @ unexplained < 0.5 * misfits[worst] / bags.sizes[worst]
    others_agree = _p_value(bags, means, pooled, others) >= SIGNIFICANCE**0.5
    return [bags.names[worst]] if is_mixture and others_agree else []
