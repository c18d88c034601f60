"""Which rows are in which cells, held in far less than a number for each row and table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.crosses import NONE, Crosses

ROWS_PER_STRATUM = 12  # at least, or the strata would take more room than they save


@dataclass(frozen=True)
class Membership:
    """A matrix of rows × cells, as the product of two.

    A stratum is the rows that agree in several columns. It lies within one cell of every table by
    some of those columns, so a row needs one entry for all such tables.
    """

    strata: sparse.csr_array  # rows × strata
    cells: sparse.csr_array  # strata × cells

    @classmethod
    def of(cls, crosses: Crosses, codes: Ints) -> Self:
        groups = list(_groups(crosses, len(codes) / ROWS_PER_STRATUM))
        strata, parts, count = np.empty((len(codes), len(groups)), np.int32), [], 0
        hashes = crosses.hashes(codes)
        for column, (sets, patterns) in enumerate(groups):
            _, first, index = np.unique(hashes[:, sets].sum(axis=1), True, True)
            strata[:, column], count = count + index, count + len(first)
            parts.append(_indicators(crosses.find(codes[first], patterns), len(crosses)))
        return cls(_indicators(strata, count), sparse.vstack(parts, "csr"))

    def take(self, rows: Any) -> Self:
        return replace(self, strata=self.strata[rows])

    def select(self, cells: Any) -> Self:
        return replace(self, cells=self.cells[:, cells])

    def sums(self, values: Floats) -> Floats:
        """Return each cell's sum of its rows' values: … × cells from … × rows."""
        sums = self.cells.T @ (self.strata.T @ values.reshape(-1, values.shape[-1]).T)
        return np.ascontiguousarray(sums.T).reshape(*values.shape[:-1], -1)

    def spread(self, values: Floats) -> Floats:
        """Return each row's sum of its cells' values: … × rows from … × cells."""
        sums = self.strata @ (self.cells @ values.reshape(-1, values.shape[-1]).T)
        return np.ascontiguousarray(sums.T).reshape(*values.shape[:-1], -1)


def _groups(crosses: Crosses, max_strata: float) -> Iterator[tuple[Ints, Ints]]:
    """Yield sets of bins, and the patterns within them, so that few groups cover all patterns."""
    uses = np.zeros((len(crosses.patterns), len(crosses.sizes) + 1), dtype=bool)
    np.put_along_axis(uses, crosses.patterns, True, axis=1)
    uses, log_sizes = uses[:, :-1], np.log(crosses.sizes)
    left = np.argsort(-(uses @ log_sizes), kind="stable")
    while len(left):
        chosen = uses[left[0]].copy()
        while True:
            lacking = uses[left] & ~chosen
            gains = lacking[lacking.sum(axis=1) == 1].sum(axis=0)
            gains *= log_sizes + chosen @ log_sizes <= np.log(max_strata)
            if not gains.any():
                break
            chosen[gains.argmax()] = True
        yield np.flatnonzero(chosen), left[~lacking.any(axis=1)]
        left = left[lacking.any(axis=1)]


def _indicators(positions: Any, width: int) -> sparse.csr_array:
    """Return a matrix with a 1 at each of its lines' positions, other than `NONE`."""
    is_set = positions != NONE
    starts = np.append(0, is_set.sum(axis=1).cumsum()).astype(np.int32)
    entries = np.ones(starts[-1]), positions[is_set].astype(np.int32), starts
    return sparse.csr_array(entries, (len(positions), width))
