"""Which columns an answer rests on: what changes when a column is replaced by its average."""

from collections.abc import Callable

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.features.encoder import TableEncoder


def effects(
    probabilities: Callable[[Floats], Floats], encoder: TableEncoder, rows: Floats
) -> Floats:
    """Columns × rows × labels: what each column's value adds to each probability."""
    actual = probabilities(rows)
    masks = encoder.column_of_feature == np.arange(len(encoder.columns))[:, None]
    return np.array([actual - probabilities(np.where(mask, encoder.means, rows)) for mask in masks])
