"""A random effect for each cell and each key's value: what the scores so far leave unexplained."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.aggregates.matching import Matched
from meanmap.core.aggregates.membership import Membership
from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.crosses import Crosses
from meanmap.core.data.weights import RowWeights

MAX_EFFECTS = 200_000  # those that stand out most from their noise; the others still feed margins
TYPICAL_VARIANCE, MAX_VARIANCE = 0.05, 4.0  # of an effect on the log-odds
ROUNDING = 1 / 12  # the variance of rounding to a whole number, and the least that a count has


@dataclass(frozen=True)
class RandomEffects:
    crosses: Crosses
    rows: Membership  # rows × crosses
    pooling: sparse.csr_array  # cells × crosses: from the cells' residuals to the crosses'
    slopes: Floats  # labels × crosses: how fast each count grows with its effect
    noise: Floats  # labels × crosses: the counts' variances
    variances: Floats  # of the effects

    @classmethod
    def of(cls, matched: Matched, rows: RowWeights, probabilities: Floats, counts: Floats) -> Self:
        """Return the effects' structure. Rows that no aggregate counts must weigh 0."""
        cells, keys = matched.keys_of_cells.T
        chosen, index = np.unique(keys, return_inverse=True)
        members, spreads = matched.membership.select(chosen), probabilities * (1 - probabilities)
        crosses = Crosses(matched.crosses.levels[chosen], matched.crosses.sizes[:-1])
        of_cells = matched.cells.sums(spreads.mean(axis=0) * rows.squares)
        pooling = _pooling(matched, cells, index, of_cells, members.sums(rows.weights))
        residuals = (counts - matched.cells.sums(probabilities * rows.weights)) @ pooling
        slopes = members.sums(spreads * rows.weights) + 1e-9
        noise = members.sums(spreads * rows.squares) + matched.counts.variances @ pooling**2 + 1e-9
        variances = _variances(residuals, slopes, noise + ROUNDING, crosses)
        signals = variances * np.mean(slopes**2 / noise, axis=0)
        kept = np.sort(np.argsort(-signals, kind="stable")[:MAX_EFFECTS])
        crosses, members = Crosses(crosses.levels[kept], crosses.sizes), members.select(kept)
        return cls(
            crosses, members, pooling[:, kept], slopes[:, kept], noise[:, kept], variances[kept]
        )

    def covariance(self, values: Floats) -> Floats:
        """Return values of … × rows, times the covariance that the effects give their scores."""
        return self.rows.spread(self.rows.sums(values) * self.variances)


def _pooling(
    matched: Matched, cells: Ints, features: Ints, variances: Floats, sizes: Floats
) -> sparse.csr_array:
    """Return cells × features, which takes the cells' residuals to those of the features.

    Tables of different rows add up, and tables of the same rows are averaged, by their precision.
    """
    counts = matched.counts
    precisions = (variances + 1e-9) / (variances + 1e-9 + counts.variances)
    covered = np.minimum(np.bincount(features, counts.sizes[cells]), sizes)
    factors = covered / np.bincount(features, (precisions * counts.sizes)[cells])
    entries = precisions[cells] * factors[features], (cells, features)
    return sparse.csr_array(entries, (len(precisions), len(sizes)))


def _variances(residuals: Floats, slopes: Floats, variances: Floats, crosses: Crosses) -> Floats:
    """Return how much the effects of each cross's table vary, by DerSimonian and Laird's moments.

    A standard error is added, so that no table is ruled out by chance.
    """
    table = np.unique(crosses.sets, axis=0, return_inverse=True)[1]
    # Large cells must not decide alone, since earlier stages have fitted those best.
    weights = (slopes / (variances + TYPICAL_VARIANCE * slopes**2)) ** 2

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(table, values.mean(axis=0)))

    excess = total(weights * (residuals**2 - variances)).clip(0)
    error = np.sqrt(2 * total((weights * variances) ** 2))
    estimates = (excess + error) / (total(weights * slopes**2) + 1e-30)
    return np.asarray(estimates.clip(0, MAX_VARIANCE)[table])
