"""Estimates the proportions of bags that have only a range, from held-out probabilities.

If a bag of spam and an inbox differ only by their labels, then among the rows that are surely spam
the inbox's part tells its share. The mixture likelihood says the same for any bags and labels, and
is maximised here in the proportions, together with a calibration of the probabilities.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import ndtri, softmax

from meanmap.core.arrays import Floats
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.folds import HeldOut

DRAWS = 80
# The normal prior of the log of the scores' scale. Regularisation has left them too small.
LOG_SCALE_MEAN, LOG_SCALE_SD = 1.0, 0.7


@dataclass(frozen=True)
class RangeEstimate:
    proportions: Floats  # the held-out bags × labels
    draws: Floats  # draws × bags × labels: other proportions that the rows allow

    @classmethod
    def of(cls, held_out: HeldOut, count: int = DRAWS) -> Self:
        """Return the mean of a Bayesian bootstrap, in which each draw also has its own prior."""
        bags, random = held_out.evidence.bags, np.random.default_rng(0)
        draws = np.array([_draw(held_out, random) for _ in range(count)])
        proportions = draws.mean(axis=0)
        if bags.needs_ranges:
            # Rows that could have either label may be of the bag's commoner one, whatever the
            # calibration says. So the truth may lie further from the other bags than any draw.
            posteriors = held_out.posteriors
            doubt = held_out.evidence.bag_means(posteriors * (1 - posteriors))
            outwards = np.sign(proportions - np.average(proportions, 0, bags.sizes))
            is_outer = np.sign(draws - proportions) == outwards
            draws = draws + random.random((count, 1, 1)) * doubt * outwards * is_outer
        return cls(_within(bags, proportions), _within(bags, draws))

    @property
    def intervals(self) -> Floats:
        """The 95% intervals, as bags × labels × (low, high)."""
        return np.moveaxis(np.quantile(self.draws, [0.025, 0.975], axis=0), 0, -1)

    def label_errors(self, bags: Bags) -> Floats:
        """Return how wrong a pure set's proportions may be, if these bags were fitted as exact.

        They are standard errors, as the set's label × labels × (downwards, upwards).
        """
        errors = bags.unmixing @ (self.draws - bags.proportions)
        reach = np.moveaxis(np.quantile(errors, [0.025, 0.975], axis=0), 0, -1) * [-1, 1]
        return np.asarray(reach.clip(0) / ndtri(0.975))


def _within(bags: Bags, proportions: Floats) -> Floats:
    """Return the proportions inside their ranges, and adding up to 1."""
    proportions = proportions.clip(bags.lower, bags.upper)
    excess = proportions.sum(axis=-1, keepdims=True) - 1
    room = np.where(excess > 0, proportions - bags.lower, bags.upper - proportions)
    return np.asarray(proportions - excess * room / room.sum(axis=-1, keepdims=True).clip(1e-12))


def _draw(held_out: HeldOut, random: np.random.Generator) -> Floats:
    """Return the likeliest proportions of all bags, under random weights and a random prior."""
    evidence, bags = held_out.evidence, held_out.evidence.bags
    scores, index = np.log(held_out.probabilities.T + 1e-12, order="C"), evidence.bag_index
    groups, label_count = evidence.group_index, len(bags.labels)
    people = np.ones(groups.max() + 1)
    people[groups] = evidence.independent_counts
    weights = evidence.weights * (random.gamma(people) / people)[groups] * bags.is_stated[index]
    sizes, members = np.bincount(index, weights), evidence.membership.T.tocsr()
    free = bags.is_ranged
    # Half a row of each label stays possible, so that the prior rules none out.
    lower = np.maximum(bags.lower, np.minimum(0.5 / bags.sizes[:, None], bags.midpoints))[free]
    upper = bags.upper[free]
    # A normal prior with the variance of a uniform one.
    centers, precisions = random.uniform(lower, upper), 12 / (upper - lower + 1e-3) ** 2
    scale_center = random.normal(LOG_SCALE_MEAN, LOG_SCALE_SD)
    units = np.sqrt(sizes[free, None] + precisions)  # which make the problem nearly round
    unit = np.sqrt(0.1 * sizes.sum())

    def unpacked(point: Floats) -> tuple[float, Floats, Floats, Floats]:
        shares = bags.proportions.copy()
        raw = point[1 + label_count :].reshape(lower.shape) / units
        shares[free] = raw / raw.sum(axis=1, keepdims=True)
        return point[0] / unit, point[1 : 1 + label_count] / unit, raw, shares

    def objective(point: Floats) -> tuple[float, Floats]:
        log_scale, shifts, raw, shares = unpacked(point)
        prior, scaled = sizes @ shares / sizes.sum(), np.exp(log_scale) * scores
        probabilities = softmax(scaled + shifts[:, None], axis=0)
        ratios, of_rows = (probabilities + 1e-9) / prior[:, None], shares.T[:, index]
        likelihoods = (ratios * of_rows).sum(axis=0) + 1e-300
        ratios *= weights / likelihoods
        in_scores = weights * probabilities - (posteriors := ratios * of_rows)
        in_shares = np.outer(sizes / sizes.sum(), posteriors.sum(axis=1) / prior)
        in_shares = (in_shares - members @ ratios.T)[free]
        totals, offset = raw.sum(axis=1, keepdims=True), (log_scale - scale_center) / LOG_SCALE_SD
        in_raw = (in_shares - (in_shares * shares[free]).sum(axis=1, keepdims=True)) / totals
        # The last term holds a bag's values to a sum of 1, so that their bounds are the ranges.
        stiffness = 30 * units.max(axis=1, keepdims=True) ** 2
        penalty = np.sum(precisions * (raw - centers) ** 2) + np.sum(stiffness * (totals - 1) ** 2)
        in_raw += precisions * (raw - centers) + stiffness * (totals - 1)
        in_calibration = [
            np.vdot(in_scores, scaled) + offset / LOG_SCALE_SD,
            *in_scores.sum(axis=1),
        ]
        value = (offset**2 + penalty) / 2 - weights @ np.log(likelihoods)
        return value, np.append(np.divide(in_calibration, unit), in_raw / units)

    def packed(calibration: float, shares: Floats) -> Floats:
        return np.append(np.full(1 + label_count, calibration * unit), shares * units)

    limits = Bounds(packed(-30, lower), packed(30, upper))
    start = packed(0, bags.proportions[free])
    found = minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=limits,
        options={"gtol": 1e-2, "ftol": 1e-12},
    )
    return unpacked(found.x)[-1]
