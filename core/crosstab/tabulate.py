"""Estimates one cross-tabulation of a fit's rows, and says what is doubtful about it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.crosstab.estimate import Estimated, estimate
from meanmap.core.crosstab.groups import Grouping
from meanmap.core.crosstab.strata import MAX_CENSUS_RATIO, Strata, sampled_bags
from meanmap.core.data.dataset import Dataset
from meanmap.core.errors import Notice, listed, quoted
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.model.crosstab import Crosstab
from meanmap.core.model.model import Model

# The normal prior of a group's effect on the log-odds, and of what the classifier leaves of it.
EFFECT_SD, RESIDUAL_EFFECT_SD = 1.2, 0.6
SMOOTHING = 0.05  # of the classifier's probabilities, since no effect could undo a certainty
MAX_OWN_EFFECTS = 30  # more groups than this do better to share what the classifier learned
MAX_WIDTH = 0.4  # of the intervals of a group that needs no warning
MAX_COUNT_DIFFERENCE = 0.005  # between people and results, beyond each bag's rounding


def tabulate(
    grouping: Grouping,
    dataset: Dataset,
    evidence: Evidence,
    model: Model,
    estimates: Mapping[str, Floats],
) -> Crosstab:
    """Return the table. The bags that are not exact take these `estimates` as their results.

    The model's other columns enter through its probabilities, which are the regressions' offsets.
    """
    evidence = replace(evidence, bags=evidence.bags.with_estimates(estimates))
    bags = evidence.bags
    pooled = bags.sizes @ bags.proportions / bags.sizes.sum()
    if set(model.encoder.columns) == set(grouping.by) and len(grouping.groups) <= MAX_OWN_EFFECTS:
        offsets, effect_sd = np.tile(pooled, (len(evidence), 1)), EFFECT_SD
    else:
        offsets = model.probabilities(dataset.partitions.compute(), pooled)
        offsets, effect_sd = offsets + SMOOTHING * (pooled - offsets), RESIDUAL_EFFECT_SD
    strata = Strata.of(evidence, grouping.of_rows, offsets, sampled_bags(evidence))
    found = estimate(strata, effect_sd)
    warnings = [*_of_the_totals(evidence), *_of_the_groups(grouping, found)]
    tables = found.overall, found.per_bag, list(bags.names[strata.pairs[0]])
    return Crosstab(grouping.by, grouping.groups, bags.labels, *tables, warnings)


def _of_the_totals(evidence: Evidence) -> Iterator[Notice]:
    bags = evidence.bags
    is_counted = np.isfinite(totals := bags.counts.sum(axis=1))
    gaps = (np.abs(totals - bags.sizes) - 1).clip(0)[is_counted]
    if evidence.row_weights.is_survey:  # whose weights are rough, and may add up to its own size
        gaps *= (bags.sizes > MAX_CENSUS_RATIO * totals)[is_counted]
    if gaps.sum() > MAX_COUNT_DIFFERENCE * bags.sizes.sum():
        worst = np.flatnonzero(is_counted)[gaps.argmax()]
        yield Notice(
            code="totals_differ",
            message=f"The rows count {bags.sizes @ is_counted:,.0f} people, and the results "
            f"{totals[is_counted].sum():,.0f}. Bag {quoted(bags.names[worst])} has "
            f"{bags.sizes[worst]:,.0f} and {totals[worst]:,.0f}. Each bag's results were scaled to "
            "its people, as if every group were counted alike. If some did not vote, upload "
            "again with `rest` to give them a label of their own.",
        )
    if inexact := list(bags.names[~bags.is_exact]):
        yield Notice(
            code="results_estimated",
            message=f"Bag {listed(inexact)} has no exact proportions, so the counts add up to an "
            "estimate, and the intervals and bounds allow for its whole range.",
        )


def _of_the_groups(grouping: Grouping, found: Estimated) -> Iterator[Notice]:
    is_wide = np.ptp(found.overall.intervals, axis=2).max(axis=1) > MAX_WIDTH
    if len(vague := np.flatnonzero(is_wide & found.is_vague)):
        names = [", ".join(value or "(missing)" for value in grouping.groups[at]) for at in vague]
        yield Notice(
            code="group_not_estimable",
            message=f"Group {listed(names, 20)} is too small, or too evenly spread over the bags, "
            "for their results to show how it divides. Go by its intervals, and not by its "
            "estimates. Merge it with another, or use smaller bags.",
        )
    if not found.converged:
        yield Notice(
            code="not_converged",
            message="The regression stopped short of its best fit. Tabulate by fewer groups.",
        )
