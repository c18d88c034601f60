"""From strata to a table: two regressions, raked to the bags' results, and then averaged."""

from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.crosstab import intervals
from meanmap.core.crosstab.regression import regress
from meanmap.core.crosstab.strata import Strata
from meanmap.core.model.crosstab import Estimates
from meanmap.core.model.raking import rake


class Estimated(NamedTuple):
    overall: Estimates
    per_bag: Estimates
    is_vague: Mask  # the groups of which the bags say too little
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

    table = overall(local)
    of_place = intervals.place_share(strata, fits[0]) * (local - bags.proportions[bag_of_pair])
    shares, slack = sizes / bags.sizes[bag_of_pair], (bags.upper - bags.lower)[bag_of_pair]
    bounds = intervals.bounds(strata, shares)
    limits = intervals.bounds(strata, intervals.lowest_shares(strata, shares))
    variances, is_vague = intervals.statistical_variances(strata, fits[0], table)
    variances += intervals.hidden_variances(overall(with_effects), overall(without), strata.absent)

    of_groups = variances + 0.25 / strata.people(strata.by_group)[:, None]
    ends = intervals.interval(table, of_groups, overall(of_place), overall(slack))
    of_pairs = variances[group_of_pair] + 0.25 / strata.people(strata.by_pair)[:, None]
    of_pairs += intervals.LOCAL_SD**2 + fits[0].bag_effect_variance / 16
    local_ends = intervals.interval(local, of_pairs, of_place, slack)
    whole = table * totals[:, None], _cut(ends, overall(limits)), overall(bounds).clip(0, 1)
    return Estimated(
        Estimates(np.arange(len(totals)), *whole),
        Estimates(group_of_pair, local * sizes[:, None], _cut(local_ends, limits), bounds),
        is_vague,
        all(fit.converged for fit in fits),
    )


def _cut(ends: Floats, limits: Floats) -> Floats:
    return np.asarray(ends.clip(limits[..., :1], limits[..., 1:]).clip(0, 1))
