"""From strata to a table: two regressions, raked to the bags' results, and then averaged."""

from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.crosstab import intervals
from meanmap.core.crosstab.regression import regress
from meanmap.core.crosstab.strata import Strata
from meanmap.core.model.crosstab import Estimates
from meanmap.core.model.raking import rake


class Estimated(NamedTuple):
    overall: Estimates
    per_bag: Estimates
    standard_errors: Floats  # groups × labels, as far as more bags would lower them
    converged: bool


def estimate(strata: Strata, effect_sd: float) -> Estimated:
    bags, (bag_of_pair, group_of_pair) = strata.bags, strata.pairs
    sizes, totals = strata.by_pair @ strata.sizes, strata.by_group @ strata.sizes

    def overall(of_pairs: Floats) -> Floats:
        """Return each group's mean of values whose first axis is the pairs."""
        sums = np.zeros((len(totals), *of_pairs.shape[1:]))
        np.add.at(sums, group_of_pair, (of_pairs.T * sizes).T)
        return np.asarray((sums.T / totals).T)

    def raked(probabilities: Floats) -> Floats:
        found = rake(probabilities, strata.sizes, strata.bag_index, bags.proportions)
        return np.asarray(strata.by_pair @ (strata.sizes[:, None] * found) / sizes[:, None])

    fits = [regress(strata, bag_effects, effect_sd) for bag_effects in (True, False)]
    with_effects, without = (raked(fit.probabilities) for fit in fits)
    # Without bag effects, whatever chance cannot explain is put down to groups being alike.
    trust = 1 / (1 + max(fits[0].dispersion, 1))
    local = with_effects + trust * (without - with_effects)

    variances = intervals.regression_variances(strata, fits[0])
    neighbours = overall(bags.proportions[bag_of_pair])
    table = overall(local)
    hidden = intervals.hidden_variances(table, overall(with_effects), neighbours, strata.absent)
    shares, slack = sizes / bags.sizes[bag_of_pair], (bags.upper - bags.lower)[bag_of_pair]
    bounds = intervals.bounds(strata, shares)
    limits = intervals.bounds(strata, intervals.lowest_shares(strata, shares))

    of_group = hidden + 1 / (4 * strata.people(strata.by_group))[:, None]
    ends = intervals.interval(table, variances, of_group, overall(slack))
    ends = _cut(ends, overall(limits))
    of_pair = hidden[group_of_pair] + intervals.LOCAL_SD**2 + fits[0].bag_effect_variance / 16
    of_pair += 1 / (4 * strata.people(strata.by_pair))[:, None]
    local_ends = _cut(intervals.interval(local, variances[group_of_pair], of_pair, slack), limits)
    return Estimated(
        Estimates(
            np.arange(len(totals)), table * totals[:, None], ends, overall(bounds).clip(0, 1)
        ),
        Estimates(group_of_pair, local * sizes[:, None], local_ends, bounds),
        np.sqrt(variances),
        all(fit.converged for fit in fits),
    )


def _cut(ends: Floats, limits: Floats) -> Floats:
    return np.asarray(ends.clip(limits[..., :1], limits[..., 1:]).clip(0, 1))
