"""How far a cross-tabulation may be from the truth, and how far it can be at all.

Errors are added as variances of the angle arcsin √p. On that scale a binomial's does not depend on
p, and an interval near 0 or 1 reaches further inwards than outwards.
"""

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from meanmap.core.arrays import Floats, Mask
from meanmap.core.crosstab.regression import Regression
from meanmap.core.crosstab.strata import Strata
from meanmap.core.model.crosstab import CONFIDENCE

Z = float(ndtri((1 + CONFIDENCE) / 2))
# A group's proportion has this share of the variance p(1 − p) before the bags are seen.
PRIOR_SHARE, MIN_PRIOR_VARIANCE = 0.25, 0.0025
MAX_REMAINING_VARIANCE = 0.6  # as a share of that, for a group which the bags say something of
# No number of bags shows whether a group acts differently in different company. So allow for an
# error of this angle, and for place to explain at least this share of its lead over its neighbours.
HIDDEN_SD, MIN_PLACE_SHARE = 0.03, 0.25
MIN_REACH = 0.015  # so that an estimate near 0 does not rule out that nobody has the label
CONFOUNDING = 0.08  # the correlation of a bag's own effect with a group's share in it
DISAGREEMENT_SHARE = 0.3  # of the gap between the two regressions
TURNOUT_SD = 0.3  # times the share of the people whom the results leave out
LOCAL_SD = 0.08  # by which a group in one bag differs from itself in others


def bounds(strata: Strata, shares: Floats) -> Floats:
    """Return Duncan and Davis's bounds as pairs × labels × 2, given the pairs' shares of bags."""
    bags, shares = strata.pairs[0], shares[:, None].clip(1e-12)
    lower, upper = 1 - (1 - strata.bags.lower[bags]) / shares, strata.bags.upper[bags] / shares
    return np.stack([np.minimum(lower, upper), upper], axis=2).clip(0, 1)


def lowest_shares(strata: Strata, shares: Floats) -> Floats:
    """Return how small a share of its bag each pair may be, by Wilson's interval for a sample."""
    noise = (Z**2 / strata.effective_sizes * strata.is_sample)[strata.pairs[0]]
    margin = np.sqrt(noise * shares * (1 - shares).clip(0) + noise**2 / 4)
    return np.asarray((shares + noise / 2 - margin) / (1 + noise))


def statistical_variances(strata: Strata, fitted: Regression, table: Floats) -> tuple[Floats, Mask]:
    """Return the error that more bags would lower, and the groups of which these say too little.

    It is the mean squared error of a ridge regression of each label on the groups' shares. A
    sample's shares are noisy, which looks like information and draws the slopes together.
    """
    shares, totals = strata.composition, strata.bags.sizes[strata.bag_index]
    squares = sparse.csr_array((strata.squares / totals**2, (strata.bag_index, strata.group_index)))

    def products(left: sparse.csr_array, weights: Floats) -> Floats:
        return np.asarray(((left.T * weights) @ shares).toarray())

    priors = PRIOR_SHARE * table * (1 - table) + MIN_PRIOR_VARIANCE
    errors = np.empty_like(priors)
    for label, (prior, precisions) in enumerate(zip(priors.T, _precisions(fitted).T, strict=True)):
        information, cross = products(shares, precisions), products(squares, precisions)
        noise = products(shares, precisions * squares.sum(axis=1)) - cross - cross.T
        inverse = np.linalg.inv(information + np.diag(1 / prior))
        shrinkage = inverse @ (noise + np.diag(precisions @ squares + 1 / prior))
        errors[:, label] = shrinkage**2 @ prior + np.sum(inverse @ information * inverse, axis=1)
    is_vague = errors.sum(axis=1) > MAX_REMAINING_VARIANCE * priors.sum(axis=1)
    return np.where(is_vague[:, None], np.inf, errors), is_vague


def hidden_variances(one: Floats, other: Floats, absent: float) -> Floats:
    """Return the error that aggregates cannot reveal, given the two regressions' tables."""
    disagreement = DISAGREEMENT_SHARE * (_angle(one) - _angle(other))
    return np.asarray(HIDDEN_SD**2 + disagreement**2 + (TURNOUT_SD * absent) ** 2)


def place_share(strata: Strata, fitted: Regression) -> float:
    """Return how much of a group's lead over its neighbours may be due to where it is.

    The more the bags differ in ways that no column explains, the more that may be.
    """
    weights = 1 / fitted.variances.sum(axis=1)
    expected = strata.bags.proportions - fitted.residuals
    explained = weights @ np.square(expected - np.average(expected, 0, weights)).sum(axis=1)
    chance = fitted.chance_variances * ~strata.is_sample[:, None]  # a sample's is only a bound
    unexplained = max(weights @ (fitted.residuals**2 - chance).sum(axis=1), 1e-12)
    return float(np.clip(np.sqrt(unexplained / (explained + unexplained)), MIN_PLACE_SHARE, 1))


def interval(table: Floats, variances: Floats, of_place: Floats, slack: Floats) -> Floats:
    """Return lines × labels × 2. `of_place` is how far place may have moved each proportion, with
    its sign, and `slack` how far the results themselves may be off."""
    signs, centers = np.array([-1, 1]), table[..., None]
    angles = _angle(centers) + Z * np.sqrt(variances)[..., None] * signs
    one_sided = (-of_place[..., None] * signs).clip(0)
    moves = np.sin(angles.clip(0, np.pi / 2)) ** 2 - centers
    reach = np.sqrt(moves**2 + one_sided**2 + MIN_REACH**2)
    return np.asarray(centers + (reach + slack[..., None]) * signs)


def _precisions(fitted: Regression) -> Floats:
    """Return what each bag's result is worth, as bags × labels.

    What sets bags apart may go along with their composition, and that part does not average out.
    """
    variances = fitted.variances * np.mean(fitted.residuals**2 / fitted.variances, axis=0).clip(1)
    bag_count = np.sum(1 / variances, axis=0) ** 2 / np.sum(variances**-2, axis=0)
    lasting = CONFOUNDING**2 * bag_count * (variances - fitted.chance_variances)
    return np.asarray(1 / (variances + lasting))


def _angle(proportions: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(proportions.clip(0, 1))))
