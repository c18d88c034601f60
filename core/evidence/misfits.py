"""Finds the bags whose held-out predictions lie furthest from what their proportions imply."""

import numpy as np
from scipy.special import ndtr, ndtri

from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.rates import MAX_LEVERAGE, is_counted

MIN_RESIDUAL = 0.03  # of a bag's mean probability; a proportion's rounding stays below it


def misfit_p_values(held_out: HeldOut) -> dict[str, float]:
    """Return, for each exact bag, the chance of a misfit as large as its own, lowest first."""
    evidence, bags, values = held_out.evidence, held_out.evidence.bags, held_out.probabilities
    is_testable = bags.is_exact & (bags.leverage < MAX_LEVERAGE)
    if bags.is_underdetermined or not is_testable.any():
        return {}
    means = evidence.bag_means(values)
    residuals = np.abs(means - bags.proportions @ (bags.unmixing @ means))
    centers, squares = (held_out.posterior_weights @ values**power for power in (1, 2))
    within = bags.proportions @ (squares - centers**2)
    total = bags.proportions @ squares - (bags.proportions @ centers) ** 2
    sizes = evidence.effective_sizes[:, None]
    # Even the surest model may be wrong about one row.
    variances = np.where(is_counted(bags)[:, None], within, total) / sizes + 1 / sizes**2
    variances *= 1 - bags.leverage.clip(0, MAX_LEVERAGE)[:, None]
    z_scores = (residuals / np.sqrt(variances))[is_testable]
    z_scores /= max(np.median(z_scores) / ndtri(0.75), 1)  # as all bags may scatter more
    largest = (z_scores * (residuals[is_testable] > MIN_RESIDUAL)).max(axis=1)
    chances = np.minimum(2 * (len(bags.labels) - 1) * ndtr(-largest), 1)
    return {bags.names[is_testable][bag]: float(chances[bag]) for bag in np.argsort(-largest)}
