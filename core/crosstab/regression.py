"""Fits each group's effect on the labels to the bags' results, by ecological regression.

A stratum's log-odds are its prior ones, plus its group's effects. A bag's counts are then a sum of
multinomials, with the covariance W = Σ n (diag p − ppᵀ), as in Brown and Payne (1986). Their spread
says something too: groups that vote as blocks leave little to chance.

With `bag_effects`, the log-odds also move with the bag's composition, and by a random effect of
variance τ², which adds τ²W² to the covariance. Without them, it is a minimum χ², in which a large
bag's weight is capped. The first tends to overstate how groups differ, and the second to
understate it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri, softmax

from meanmap.core.arrays import Floats
from meanmap.core.crosstab.strata import Strata
from meanmap.core.model.raking import FLOOR, by_bag_and_label

# A bag's people lean the way of its groups by this share of their effects, give or take the next.
CONTEXT_SHARE, CONTEXT_SD = 0.2, 0.25
LOG_VARIANCE_MEAN, LOG_VARIANCE_SD = -5.0, 2.0  # the prior of log τ²
DEGREES_OF_FREEDOM = 8.0  # of Student's t, since some bags are unlike all others
ROUNDING_VARIANCE = 0.15  # of a count, which is a whole number
MAX_BAG_WEIGHT = 500.0  # in people, without bag effects


class Regression(NamedTuple):
    probabilities: Floats  # strata × labels
    residuals: Floats  # bags × labels, as proportions
    chance_variances: Floats  # of those residuals, as is the next
    effect_variances: Floats
    dispersion: float  # their typical size, as a multiple of the variance that chance would give
    bag_effect_variance: float
    converged: bool

    @property
    def variances(self) -> Floats:
        return self.chance_variances + self.effect_variances


def regress(strata: Strata, bag_effects: bool, effect_sd: float) -> Regression:
    """Return the mode of the posterior, under a normal prior of this spread for the effects."""
    posterior = Posterior(strata, bag_effects, effect_sd)
    scales = posterior.scales()

    def scaled(point: Floats) -> tuple[float, Floats]:
        value, gradient = posterior(point * scales)
        return value, gradient * scales

    # With thousands of bags, the last nat takes most of the steps and moves no estimate.
    tolerance = 1e-12 * max(len(strata.bags.names), 100)
    options = {"ftol": tolerance, "gtol": 3e-3, "maxcor": 30, "maxiter": 1000}
    found = minimize(scaled, np.zeros(len(scales)), jac=True, method="L-BFGS-B", options=options)
    return posterior.summary(found.x * scales, converged=found.status != 1)


class _Moments(NamedTuple):
    probabilities: Floats
    residuals: Floats  # bags × labels, in people of the bag's effective size, as are the next
    multinomial: Floats  # W
    chance: Floats  # the covariance without a random effect
    effect_variance: float


@dataclass
class Posterior:
    """The negative log-posterior and its gradient. A point holds the groups' effects, those of a
    bag's composition, and log τ², each in standard deviations of its prior."""

    strata: Strata
    bag_effects: bool
    effect_sd: float

    def __post_init__(self) -> None:
        strata, bags = self.strata, self.strata.bags
        sizes, self._identity = strata.effective_sizes, np.eye(len(bags.labels))
        self._sizes = (strata.sizes * (sizes / bags.sizes)[strata.bag_index])[:, None]
        self._counts = sizes[:, None] * bags.proportions
        self._offsets = np.log(strata.probabilities + FLOOR)
        self._mean_composition = bags.sizes @ strata.composition / bags.sizes.sum()
        self._is_census = ~strata.is_sample[:, None, None]
        # A sample's own labels are not in the results, so their spread says nothing of the groups.
        pooled = self._diagonal(self._counts) - self._counts[..., None] * bags.proportions[:, None]
        of_ranges = (sizes[:, None] * (bags.upper - bags.lower)) ** 2 / 12
        self._noise = pooled * ~self._is_census + self._diagonal(ROUNDING_VARIANCE + of_ranges)
        self._noise += sizes[:, None, None]  # the counts' sum is fixed, so W alone is singular
        self._caps = 1 / (1 + sizes / MAX_BAG_WEIGHT * (not self.bag_effects))

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        strata, at = self.strata, self._moments(point)
        squared, p = at.multinomial @ at.multinomial, at.probabilities
        precisions = np.linalg.inv(covariances := at.chance + at.effect_variance * squared)
        whitened = np.einsum("byz,bz->by", precisions, at.residuals)
        distances = self._caps * np.sum(whitened * at.residuals, axis=1) / DEGREES_OF_FREEDOM
        power = (DEGREES_OF_FREEDOM + p.shape[1] - 1) / 2
        value = power * np.log1p(distances).sum() + point @ point / 2
        if self.bag_effects:
            value += np.linalg.slogdet(covariances)[1].sum() / 2

        in_means = -(2 * power * self._caps / DEGREES_OF_FREEDOM / (1 + distances))[:, None]
        in_means = in_means * whitened
        in_covariances = self.bag_effects * precisions + in_means[..., None] * whitened[:, None]
        in_covariances /= 2
        product = at.effect_variance * in_covariances @ at.multinomial
        in_multinomial = in_covariances * self._is_census + product + product.swapaxes(1, 2)
        in_p = (in_means + np.einsum("byy->by", in_multinomial))[strata.bag_index]
        in_p -= 2 * by_bag_and_label(p, strata.bag_index) @ in_multinomial.reshape(-1, p.shape[1])
        in_scores = self._sizes * p * (in_p - np.sum(p * in_p, axis=1, keepdims=True))
        of_bags = self.bag_effects * (strata.by_bag @ in_scores)
        in_context = strata.composition.T @ of_bags
        in_context -= np.outer(self._mean_composition, of_bags.sum(axis=0))
        in_effects = self.effect_sd * (strata.by_group @ in_scores + CONTEXT_SHARE * in_context)
        in_variance = LOG_VARIANCE_SD * at.effect_variance * np.vdot(in_covariances, squared)
        return float(value), point + np.append([in_effects, CONTEXT_SD * in_context], in_variance)

    def scales(self) -> Floats:
        """Return a guess of each coordinate's spread, by which the solver measures its steps."""
        strata, prior = self.strata, self.strata.bags.prior
        weights = 1 / (1 / strata.effective_sizes + 1 / MAX_BAG_WEIGHT)
        information = np.outer(weights @ strata.composition.power(2), prior * (1 - prior)) / 10
        curvatures = [information * self.effect_sd**2, information * CONTEXT_SD**2]
        return np.asarray((np.append(curvatures, len(weights)) + 1) ** -0.5)

    def summary(self, point: Floats, converged: bool) -> Regression:
        at, sizes = self._moments(point), self.strata.effective_sizes[:, None]
        of_chance = (np.einsum("byy->by", at.chance) - sizes) / sizes**2
        of_effect = at.effect_variance * np.square(at.multinomial).sum(axis=2) / sizes**2
        whitened = np.linalg.solve(at.chance, at.residuals[..., None])[..., 0]
        distances = np.sum(whitened * at.residuals, axis=1)
        dispersion = float(np.median(distances) / chdtri(len(self._identity) - 1, 0.5))
        found = at.residuals / sizes, of_chance, of_effect, dispersion, at.effect_variance
        return Regression(at.probabilities, *found, converged)

    def _moments(self, point: Floats) -> _Moments:
        strata, labels = self.strata, len(self._identity)
        effects, context = point[:-1].reshape(2, -1, labels)
        effects = self.effect_sd * effects
        context = self.bag_effects * (CONTEXT_SHARE * effects + CONTEXT_SD * context)
        of_bags = strata.composition @ context - self._mean_composition @ context
        p = softmax(self._offsets + effects[strata.group_index] + of_bags[strata.bag_index], axis=1)
        products = by_bag_and_label(p, strata.bag_index).T @ (self._sizes * p)
        products = products.reshape(-1, labels, labels)
        multinomial = self._diagonal(means := products.sum(axis=2)) - products
        variance = self.bag_effects * np.exp(LOG_VARIANCE_MEAN + LOG_VARIANCE_SD * point[-1])
        chance = multinomial * self._is_census + self._noise
        return _Moments(p, self._counts - means, multinomial, chance, float(variance))

    def _diagonal(self, values: Floats) -> Floats:
        return values[..., None] * self._identity
