"""Finds the bags whose held-out predictions lie furthest from what their proportions imply."""

import numpy as np
from scipy.special import ndtr, ndtri

from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.rates import is_counted

MIN_RESIDUAL = 0.03  # of a bag's mean probability; a proportion's rounding stays below it
MAX_LEVERAGE = 0.999  # of a bag of which the others say anything


def misfit_p_values(held_out: HeldOut) -> dict[str, float]:
    """Return, for each exact bag, the chance of a misfit as large as its own, lowest first."""
    evidence, bags, values = held_out.evidence, held_out.evidence.bags, held_out.probabilities
    is_testable = bags.is_exact & (bags.leverage < MAX_LEVERAGE)
    if bags.is_underdetermined or not is_testable.any():
        return {}
    means = evidence.bag_means(values)
    leverage = bags.leverage.clip(0, MAX_LEVERAGE)[:, None]
    # Deleted residuals: each bag is compared with what the others alone imply.
    residuals = np.abs(means - bags.proportions @ (bags.unmixing @ means)) / (1 - leverage)
    centers, squares = (held_out.posterior_weights @ values**power for power in (1, 2))
    within = bags.proportions @ (squares - centers**2)
    total = bags.proportions @ squares - (bags.proportions @ centers) ** 2
    sizes = evidence.effective_sizes[:, None]
    own = np.where(is_counted(bags)[:, None], within, total) / sizes
    of_class_means = np.einsum("yb,zb,bk->yzk", bags.unmixing, bags.unmixing, own)
    of_fit = np.einsum("by,bz,yzk->bk", bags.proportions, bags.proportions, of_class_means)
    variances = (own * (1 - 2 * leverage) + of_fit).clip(0) / (1 - leverage) ** 2
    variances += 1 / sizes**2  # even the surest model may be wrong about one row
    z_scores = (residuals / np.sqrt(variances))[is_testable]
    z_scores /= max(np.median(z_scores) / ndtri(0.75), 1)  # as all bags may scatter more
    largest = (z_scores * (residuals[is_testable] > MIN_RESIDUAL)).max(axis=1)
    chances = np.minimum(2 * (len(bags.labels) - 1) * ndtr(-largest), 1)
    return {bags.names[is_testable][bag]: float(chances[bag]) for bag in np.argsort(-largest)}
