"""How far a cross-tabulation may be from the truth, and how far it can be at all.

Errors are added as variances of the angle arcsin √p. On that scale a binomial's does not depend on
p, and an interval near 0 or 1 reaches further inwards than outwards.
"""

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from meanmap.core.arrays import Floats
from meanmap.core.crosstab.regression import Regression
from meanmap.core.crosstab.strata import Strata
from meanmap.core.model.crosstab import CONFIDENCE

Z = float(ndtri((1 + CONFIDENCE) / 2))
PRIOR_SD = 0.3  # of a proportion about which the bags say nothing, as if it were uniform
# No number of bags shows whether a group acts differently in different company. So allow for an
# error of this angle, and for this share of the group's difference from its neighbours.
HIDDEN_SD, HIDDEN_SHARE = 0.05, 0.1
TURNOUT_SD = 0.15  # a further angle, times the share of the people whom the results leave out
LOCAL_SD = 0.08  # the angle by which a group in one bag differs from itself in others


def bounds(strata: Strata, shares: Floats) -> Floats:
    """Return Duncan and Davis's bounds as pairs × labels × 2, given the pairs' shares of bags."""
    bags, shares = strata.pairs[0], shares[:, None].clip(1e-12)
    lower, upper = 1 - (1 - strata.bags.lower[bags]) / shares, strata.bags.upper[bags] / shares
    return np.stack([lower, upper], axis=2).clip(0, 1)


def lowest_shares(strata: Strata, shares: Floats) -> Floats:
    """Return how small a share of its bag each pair may be, by Wilson's interval for a sample."""
    noise = (Z**2 / strata.effective_sizes * strata.is_sample)[strata.pairs[0]]
    margin = np.sqrt(noise * shares * (1 - shares).clip(0) + noise**2 / 4)
    return np.asarray((shares + noise / 2 - margin) / (1 + noise))


def regression_variances(strata: Strata, fitted: Regression) -> Floats:
    """Return the mean squared error of a ridge regression of each label on the groups' shares.

    A sample's shares are noisy, which looks like information and draws the slopes together.
    """
    shares, totals = strata.composition, strata.bags.sizes[strata.bag_index]
    entries = strata.squares / totals**2, (strata.bag_index, strata.group_index)
    squares = sparse.csr_array(entries)
    prior, errors = np.eye(shares.shape[1]) / PRIOR_SD**2, []
    for residuals, variances in zip(fitted.residuals.T, fitted.variances.T, strict=True):
        precisions = 1 / variances / max(np.mean(residuals**2 / variances), 1)
        information = ((shares.T * precisions) @ shares).toarray()
        cross = ((squares.T * precisions) @ shares).toarray()
        noise = np.diag(precisions @ squares) - cross - cross.T
        noise += ((shares.T * (precisions * squares.sum(axis=1))) @ shares).toarray()
        inverse = np.linalg.inv(information + prior)
        shrinkage = inverse @ (prior + noise)
        squared_bias = np.sum(shrinkage**2, axis=1) * PRIOR_SD**2
        errors.append(squared_bias + np.sum(inverse @ information * inverse, axis=1))
    return np.array(errors).T


def hidden_variances(estimate: Floats, other: Floats, neighbours: Floats, absent: float) -> Floats:
    """Return the part of the error that aggregates cannot reveal, as the variance of an angle.

    `other` is a second estimate, and `neighbours` the table if all in a bag acted alike.
    """
    of_context = HIDDEN_SHARE * (_angle(estimate) - _angle(neighbours))
    of_model = _angle(estimate) - _angle(other)
    return np.asarray(HIDDEN_SD**2 + of_context**2 + of_model**2 + (TURNOUT_SD * absent) ** 2)


def interval(estimate: Floats, variance: Floats, of_angle: Floats, slack: Floats) -> Floats:
    """Return lines × labels × 2, given the variances of the proportion and of its angle."""
    angles = _angle(estimate)[..., None] + Z * np.sqrt(of_angle)[..., None] * [-1, 1]
    reach = np.sin(angles.clip(0, np.pi / 2)) ** 2 - estimate[..., None]
    reach = np.hypot(reach, Z * np.sqrt(variance)[..., None]) + slack[..., None]
    return np.asarray(estimate[..., None] + reach * [-1, 1])


def _angle(proportions: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(proportions.clip(0, 1))))
