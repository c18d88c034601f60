"""An effect for each rare category, shrunk by as much as the effects' own spread calls for.

A row has one category in each column, so Newton's method needs only each effect's own curvature.
A pass over the partitions gives one step.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.kernels import LinearKernel
from meanmap.core.features.levels import RareLevels
from meanmap.core.model.predictors import KernelPredictor

MIN_VARIANCE, MAX_VARIANCE = 1e-4, 25.0  # of a column's effects
MAX_STEP = 1.0
DAMPING = 0.6  # rows that an effect has fitted understate its curvature, so full steps overshoot


@dataclass(frozen=True)
class Effects:
    columns: list[slice]  # of the sparse features
    values: Floats  # labels × sparse features
    dense_width: int
    variances: list[float]  # of each column's effects, or NaN at first

    @classmethod
    def start(cls, encoder: Encoder, label_count: int) -> Self:
        ends = np.cumsum([0, *(len(block.names) for block in encoder.sparse_blocks.values())])
        columns = [
            slice(ends[at], ends[at + 1])
            for at, block in enumerate(encoder.sparse_blocks.values())
            if isinstance(block, RareLevels)
        ]
        width = ends[-1] if columns else 0
        return cls(
            columns,
            np.zeros((label_count, width), "f"),
            len(encoder.tabular.means),
            [np.nan] * len(columns),
        )

    @property
    def predictor(self) -> KernelPredictor:
        zeros, values = np.zeros(len(self.values)), self.values.astype(float)
        of_dense = np.zeros((len(zeros), self.dense_width))
        return KernelPredictor(LinearKernel(), of_dense, zeros, values)

    def scores(self, rows: Encoded) -> Floats:
        if rows.sparse is None or not self.columns:
            return np.zeros((len(self.values), len(rows)), np.float32)
        return np.ascontiguousarray((rows.sparse @ self.values.T).T)

    def sums(self, rows: Encoded, gradients: Floats, weights: Floats) -> Any:
        """Return each effect's gradient and Fisher information, from those in the rows' scores."""
        if rows.sparse is None or not self.columns:
            return 0.0
        return np.array([gradients @ rows.sparse, gradients**2 / weights @ rows.sparse])

    def updated(self, sums: Any) -> Self:
        values, variances = self.values.copy(), []
        for column, before in zip(self.columns, self.variances, strict=True):
            gradients, information = sums[:, :, column]
            # The scores of all labels move at once, and only their differences count.
            factor, own = len(values) / (len(values) - 1), self.values[:, column]
            curvatures = factor * information
            # By the method of moments, on what each effect would be were it not shrunk.
            signal = np.sum((curvatures * own - gradients) ** 2 - information)
            variance = np.clip(signal / (np.sum(curvatures**2) + 1e-12), MIN_VARIANCE, MAX_VARIANCE)
            variances.append(variance if np.isnan(before) else (variance + before) / 2)
            ridge = 1 / (factor * variances[-1])
            steps = (gradients + ridge * own) / (curvatures + ridge)
            # Columns that say the same, such as postcode and town, would each take the whole step.
            values[:, column] -= (
                DAMPING / len(self.columns) ** 0.5 * steps.clip(-MAX_STEP, MAX_STEP)
            )
        return replace(self, values=values, variances=variances)
