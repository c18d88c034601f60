"""Scalers for long-tailed features, and for the columns of a sparse matrix."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints
from meanmap.core.features.encoded import Encoded


@dataclass(frozen=True)
class AsinhScaler:
    """Takes asinh about each dense feature's median, so that no long tail owns every distance.

    It is nearly straight between the quartiles, and a logarithm far outside them.
    """

    medians: Floats
    spreads: Floats
    scales: Floats

    @classmethod
    def fit(cls, rows: Floats, vector_width: int = 0) -> Self:
        """Return the scaler. The last features are vectors', and together vary as the others do."""
        low, medians, high = np.quantile(rows, [0.25, 0.5, 0.75], axis=0)
        spreads = _positive(np.where(high > low, high - low, np.abs(rows - medians).mean(axis=0)))
        scaled = np.arcsinh((rows - medians) / spreads)

        # Standardising a rare flag would make it the loudest feature. A standardised number adds
        # 2 to the mean squared distance, so a flag that differs adds as much: on its own if it came
        # as a number, and with the other level's flag if it is one-hot.
        lowest = rows.min(axis=0)
        is_flag = ((rows == lowest) | (rows == rows.max(axis=0))).all(axis=0)
        steps = np.ptp(scaled, axis=0) / np.where(lowest == 0, 1, np.sqrt(2))
        scales = 1 / _positive(np.where(is_flag, steps, scaled.std(axis=0)))
        if vector_width:
            of_others = (scaled * scales)[:, :-vector_width].var(axis=0).sum()
            scales[-vector_width:] *= np.sqrt(max(of_others, 1) / vector_width)
        return cls(medians, spreads, scales)

    def __call__(self, rows: Encoded) -> Encoded:
        if not len(self.medians):
            return rows
        return replace(
            rows, dense=np.arcsinh((rows.dense - self.medians) / self.spreads) * self.scales
        )


@dataclass(frozen=True)
class SparseScaler:
    """Divides the columns of a sparse matrix that vary by their standard deviations."""

    columns: Ints
    scales: Floats

    @classmethod
    def fit(cls, matrix: sparse.csr_array, weights: Floats) -> Self:
        squares = weights @ matrix.power(2) / weights.sum()
        variances = squares - (weights @ matrix / weights.sum()) ** 2
        columns = np.flatnonzero(variances > 1e-12 * squares)
        return cls(columns, variances[columns] ** -0.5)

    @property
    def names(self) -> list[str]:
        return list(map(str, self.columns))

    def __call__(self, matrix: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array(matrix[:, self.columns] * self.scales)


def _positive(values: Floats) -> Floats:
    return np.where(values > 1e-12, values, 1.0)
