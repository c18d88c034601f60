"""The inverse covariance of overlapping cells' counts, for generalised least squares."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from meanmap.core.aggregates.membership import Membership
from meanmap.core.arrays import Floats, Ints
from meanmap.core.fit.stagewise.random_effects import ROUNDING, RandomEffects
from meanmap.core.parallel import parallel_map

RANK = 400  # how many eigenvectors are found
MAX_CELLS, MAX_ROWS = 25_000, 30_000  # that they are of, and that they are estimated from
MIN_VALUE = 0.1  # where cells cancel even more nearly, their difference is mostly rounding or error
BLOCK = 16  # vectors that are spread over the rows at once


class Covariance(NamedTuple):
    """How one label's counts vary: by the rows' own chance, by noise, and by any random effects."""

    cells: Membership
    of_rows: Floats
    slopes: Floats  # how fast each row's count grows with its score
    noise: Floats
    effects: RandomEffects | None

    def times(self, vectors: Floats) -> Floats:
        product = (spread := self.cells.spread(vectors)) * self.of_rows
        if self.effects:
            product += self.slopes * self.effects.covariance(spread * self.slopes)
        return np.asarray(self.cells.sums(product) + (self.noise + ROUNDING) * vectors)

    def variances(self) -> Floats:
        """Return the diagonal, with only a cell's own effect and those of its keys."""
        own = self.cells.sums(self.of_rows) + self.noise + ROUNDING
        if self.effects:
            of_effects = (self.effects.pooling > 0) @ self.effects.variances
            own += self.cells.sums(self.slopes) ** 2 * of_effects
        return np.asarray(own)

    def estimated_from(self, rows: Ints, cells: Ints) -> "Covariance":
        factor = len(self.of_rows) / len(rows)
        effects = self.effects and replace(
            self.effects, rows=self.effects.rows.take(rows), pooling=self.effects.pooling[cells]
        )
        of_rows, slopes = self.of_rows[rows] * factor, self.slopes[rows] * factor
        return Covariance(
            self.cells.take(rows).select(cells), of_rows, slopes, self.noise[cells], effects
        )


@dataclass(frozen=True)
class Precision:
    """It is exact along the leading eigenvectors of the counts' correlation, and flat elsewhere.

    Those are what many tables repeat, such as one column's totals. Taken as independent, they
    would drown out what only one table says.
    """

    scales: Floats
    largest: Ints  # the cells that the eigenvectors are of
    vectors: Floats  # rank × those
    values: Floats  # ascending

    @classmethod
    def of(cls, covariance: Covariance) -> Self:
        random, sizes = np.random.default_rng(0), covariance.cells.sums(covariance.of_rows)
        largest = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CELLS])
        rows = random.permutation(len(covariance.of_rows))[:MAX_ROWS]
        sample = covariance.estimated_from(rows, largest)
        scales = sample.variances() ** -0.5

        def correlated(vectors: Floats) -> Floats:
            blocks = np.array_split(vectors * scales, len(vectors) // BLOCK + 1)
            return np.asarray(np.vstack(list(parallel_map(sample.times, blocks))) * scales)

        basis = random.normal(size=(min(RANK, len(scales)), len(scales)))
        for _ in range(2):  # subspace iteration
            basis = np.linalg.qr(correlated(basis).T)[0].T
        values, vectors = np.linalg.eigh(correlated(basis) @ basis.T)
        return cls(
            covariance.variances() ** -0.5, largest, vectors.T @ basis, values.clip(MIN_VALUE)
        )

    def __call__(self, residuals: Floats) -> Floats:
        flat = (residuals * self.scales).reshape(-1, len(self.scales))
        leading = flat[:, self.largest] @ self.vectors.T * (1 - self.values[0] / self.values)
        flat[:, self.largest] -= leading @ self.vectors
        return np.asarray(flat.reshape(residuals.shape) * (self.scales / self.values[0]))
