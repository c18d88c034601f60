"""Which rows are in which cells, held in far less than a number for each row and table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import iadd, matmul
from typing import Any, Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.crosses import NONE, Crosses
from meanmap.core.parallel import parallel_map

ROWS_PER_STRATUM = 16  # at least, or the strata would take more room than they save
MIN_JOINT_VECTORS = 8  # fewer are quicker one by one, as their strata then stay in the cache


@dataclass(frozen=True)
class Membership:
    """A matrix of rows × cells, as a product by way of strata.

    A stratum is the rows that agree in several columns. It lies within one cell of every table by
    some of those columns, so a row needs one entry for all such tables.
    """

    strata: list[Any]  # each row's stratum, under each of several groups of columns
    cells: sparse.csr_array  # all those strata × cells

    @classmethod
    def of(cls, crosses: Crosses, codes: Ints) -> Self:
        strata, parts = [], []
        for sets, patterns in _groups(crosses, len(codes) / ROWS_PER_STRATUM):
            _, first, index = np.unique(crosses.hashes(codes, sets).sum(axis=1), True, True)
            strata.append(index.astype(np.int32))
            parts.append(_indicators(crosses.find(codes[first], patterns), len(crosses)))
        return cls(strata, sparse.vstack(parts, "csr"))

    def take(self, rows: Ints) -> Self:
        found = [np.unique(own[rows], return_inverse=True) for own in self.strata]
        used = np.concatenate(
            [at + kept for at, (kept, _) in zip(self._starts, found, strict=False)]
        )
        return type(self)([index.astype(np.int32) for _, index in found], self.cells[used])

    def select(self, cells: Ints) -> Self:
        return replace(self, cells=self.cells[:, cells])

    def sums(self, values: Floats) -> Floats:
        """Return each cell's sum of its rows' values: … × cells from … × rows."""

        def product(columns: Floats) -> Any:
            return self.cells.T @ np.concatenate([one.T @ columns for one in self._matrices])

        return self._applied(product, values)

    def spread(self, values: Floats) -> Floats:
        """Return each row's sum of its cells' values: … × rows from … × cells."""

        def product(columns: Floats) -> Any:
            parts = np.split(self.cells @ columns, self._starts[1:-1])
            return reduce(iadd, map(matmul, self._matrices, parts))

        return self._applied(product, values)

    def label_sums(self, values: Floats, totals: Floats | float) -> Floats:
        """Return `sums` of … × labels × rows. The last label's follow from the cells' `totals`."""
        sums = self.sums(values[..., :-1, :])
        return np.concatenate([sums, totals - sums.sum(axis=-2, keepdims=True)], axis=-2)

    def spread_scores(self, values: Floats) -> Floats:
        """Return `spread` of … × labels × cells, less the last label's, which no softmax minds."""
        scores = self.spread(values[..., :-1, :] - values[..., -1:, :])
        return np.concatenate([scores, np.zeros_like(scores[..., :1, :])], axis=-2)

    def _applied(self, product: Callable[[Floats], Any], values: Floats) -> Floats:
        vectors = values.reshape(-1, values.shape[-1])
        if len(vectors) < MIN_JOINT_VECTORS:
            results = np.array(list(parallel_map(product, list(vectors))))
        else:
            results = np.ascontiguousarray(product(np.ascontiguousarray(vectors.T)).T)
        return results.reshape(*values.shape[:-1], -1)

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(int(own.max()) + 1 for own in self.strata)])

    @cached_property
    def _matrices(self) -> list[sparse.csr_array]:
        ones, starts = np.ones(count := len(self.strata[0])), np.arange(count + 1, dtype=np.int32)
        return [sparse.csr_array((ones, own, starts)) for own in self.strata]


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
