"""Vectors as features: those in a column's own cells, or an embedding of its images or texts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data.table import Table
from meanmap.core.data.vectors import as_matrix


@dataclass(frozen=True)
class VectorScaler:
    """Standardises each dimension. A missing number takes its mean."""

    centers: Floats
    scales: Floats  # multipliers; 0 for a dimension that never varied

    @classmethod
    def fit(cls, vectors: Floats, weights: Floats) -> Self:
        present = np.maximum(weights @ ~np.isnan(vectors), 1e-300)
        centers = weights @ np.nan_to_num(vectors) / present
        deviations = np.sqrt(weights @ np.nan_to_num(vectors - centers) ** 2 / present)
        varies = deviations > 1e-9 * np.abs(centers) + 1e-150
        return cls(centers, varies / np.where(varies, deviations, 1))

    def __len__(self) -> int:
        return len(self.centers)

    def __call__(self, vectors: Floats) -> Floats:
        return np.nan_to_num((vectors - self.centers) * self.scales, copy=False)


def read_vectors(table: Table, name: str, length: int | None = None, first_row: int = 1) -> Floats:
    """Return a column's embedding or else its own lists, as rows × dimensions."""
    if table.embeddings and name in table.embeddings.vectors:
        return table.embeddings.vectors[name].astype(float)
    return as_matrix(name, table.columns[name], length, first_row)
