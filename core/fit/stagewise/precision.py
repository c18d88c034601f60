"""The inverse covariance of overlapping cells' counts, for generalised least squares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.aggregates.membership import Membership
from meanmap.core.arrays import Floats

MIN_RANK, MAX_RANK = 20, 500
MAX_ENTRIES, MAX_WORK = 2e7, 5e9  # of the eigenvectors, and of one product with them
BLOCK = 16  # vectors that are spread over the rows at once
ROUNDING = 1 / 12  # the variance of a whole number's


@dataclass(frozen=True)
class Precision:
    """It is exact along the leading eigenvectors of the counts' correlation, and flat elsewhere.

    Those are what many tables repeat, such as one column's totals. Taken as independent, they
    would drown out what only one table says.
    """

    scales: Floats
    vectors: Floats  # rank × cells
    values: Floats  # ascending

    @classmethod
    def of(
        cls, cells: Membership, of_rows: Callable[[Floats], Floats], own: Floats, noise: Floats
    ) -> Self:
        """Return the precision of the cells' counts.

        `of_rows` multiplies by the covariance of the rows' labels, which gives the cells about the
        variances `own`. The `noise` adds to those.
        """
        scales = (own + noise + ROUNDING) ** -0.5

        def correlated(vectors: Floats) -> Floats:
            blocks = np.array_split(vectors * scales, len(vectors) // BLOCK + 1)
            shared = np.vstack([cells.sums(of_rows(cells.spread(block))) for block in blocks])
            return np.asarray((shared + (noise + ROUNDING) * scales * vectors) * scales)

        affordable = min(MAX_ENTRIES / len(scales), MAX_WORK / cells.strata.nnz)
        rank = min(int(np.clip(affordable, MIN_RANK, MAX_RANK)), len(scales))
        basis = np.random.default_rng(0).normal(size=(rank, len(scales)))
        for _ in range(2):  # subspace iteration
            basis = np.linalg.qr(correlated(basis).T)[0].T
        values, vectors = np.linalg.eigh(correlated(basis) @ basis.T)
        # Where tables nearly cancel, their difference is mostly rounding or error.
        return cls(scales, vectors.T @ basis, values.clip(1))

    def __call__(self, residuals: Floats) -> Floats:
        flat = (residuals * self.scales).reshape(-1, len(self.scales))
        leading = (flat @ self.vectors.T) * (1 / self.values - 1 / self.values[0]) @ self.vectors
        return np.asarray((flat / self.values[0] + leading).reshape(residuals.shape) * self.scales)
