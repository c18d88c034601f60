"""The feature map ψ of a kernel, in coordinates that suit the solver."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from meanmap.core.arrays import Floats, Matrix
from meanmap.core.features.encoded import BLOCK_ROWS, Encoded
from meanmap.core.features.kernels import Kernel, LinearKernel
from meanmap.core.model.predictors import KernelPredictor


@dataclass(frozen=True)
class FeatureMap:
    """A constant, then centred features whose inner products are the kernel's, then sparse ones.

    Centring changes no prediction, since the intercept is free; nor does rotating, under ℓ2.
    """

    kernel: Kernel
    projection: Floats  # similarities × features
    center: Floats
    variances: Floats  # of all the features, in the precision that they are computed in

    @classmethod
    def fit(
        cls,
        kernel: Kernel,
        rows: Encoded,
        dtype: DTypeLike,
        rotate: bool,
        whiten: bool = False,
        scales: Floats | None = None,
    ) -> tuple[Self, Matrix]:
        """Return the map and the rows' features. Unrotated, those are the similarities, times
        any `scales`."""
        width = kernel(rows.dense[:1]).shape[1]
        projection = _rotation(kernel, rows.dense) if rotate else np.eye(width)
        if scales is not None:
            projection = (projection * scales)[:, scales > 0]
        dense = np.ones((len(rows), 1 + projection.shape[1]), dtype)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            dense[block, 1:] = kernel(rows.dense[block]) @ projection
        center = dense[:, 1:].mean(axis=0, dtype=float)
        if rows.sparse is not None:  # with which they are joined, so one-hot features stay sparse
            center *= np.count_nonzero(dense[:, 1:], axis=0) > len(rows) / 4
        dense[:, 1:] -= center
        variances = np.einsum("ij,ij->j", dense, dense, dtype=float) / len(rows)
        if whiten:
            scales = (variances[1:] + 0.01 * variances[1:].mean() + 1e-12) ** -0.5
            projection, center = projection * scales, center * scales
            dense[:, 1:] *= scales
            variances[1:] *= scales**2
        if rows.sparse is not None:
            variances = np.append(variances, rows.sparse.power(2).sum(axis=0) / len(rows))
        return cls(kernel, projection, center, variances.astype(dtype)), _joined(dense, rows.sparse)

    def __call__(self, rows: Encoded) -> Matrix:
        dense = np.empty((1 + len(self.center), len(rows)), dtype := self.variances.dtype)
        similarities = self.kernel(rows.dense).astype(dtype, copy=False)
        np.matmul(self.projection.astype(dtype).T, similarities.T, out=dense[1:])
        dense[0] = 1
        dense[1:] -= self.center[:, None]
        return _joined(dense.T, rows.sparse if len(self.variances) > len(dense) else None)

    def predictor(self, coefficients: Floats) -> KernelPredictor:
        """Return coefficients of labels × features as a function of encoded rows."""
        intercepts, dense, of_sparse = np.split(coefficients, [1, 1 + len(self.center)], axis=1)
        weights, intercepts = dense @ self.projection.T, intercepts[:, 0] - dense @ self.center
        sparse_weights = of_sparse.copy() if of_sparse.size else None
        return KernelPredictor(self.kernel, weights, intercepts, sparse_weights)


def _joined(dense: Floats, rest: sparse.csr_array | None) -> Matrix:
    if rest is None:
        return dense
    return sparse.hstack([sparse.csr_array(dense), rest], "csr", dense.dtype)


def _rotation(kernel: Kernel, rows: Floats) -> Floats:
    if isinstance(kernel, LinearKernel):
        centered = rows[:20_000] - rows[:20_000].mean(axis=0)
        return np.asarray(np.linalg.eigh(centered.T @ centered)[1])
    # Nyström's K^(−1/2), left in K's eigenbasis, where the features are nearly uncorrelated.
    values, vectors = np.linalg.eigh(kernel(kernel.landmarks))
    sound = values > 1e-10 * values[-1]
    return np.asarray(vectors[:, sound] / np.sqrt(values[sound]))
