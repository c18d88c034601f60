"""The feature map ψ of a kernel, in coordinates that suit the solver."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from meanmap.core.arrays import Floats
from meanmap.core.features.kernels import Kernel, LinearKernel

BLOCK = 4096  # rows whose similarities are held at once


@dataclass(frozen=True)
class KernelScorer:
    """An affine function of a row's similarities: one score per label."""

    kernel: Kernel
    weights: Floats  # labels × similarities
    intercepts: Floats

    def __call__(self, rows: Floats) -> Floats:
        """Labels × rows."""
        return self.weights @ self.kernel(rows).T + self.intercepts[:, None]

    def __add__(self, other: Self) -> Self:
        """For two scorers with the same kernel."""
        weights, intercepts = self.weights + other.weights, self.intercepts + other.intercepts
        return replace(self, weights=weights, intercepts=intercepts)

    def scaled(self, factor: float) -> Self:
        return replace(self, weights=factor * self.weights, intercepts=factor * self.intercepts)


@dataclass(frozen=True)
class Basis:
    """A constant, then centred features whose inner products are the kernel's.

    Centring changes no prediction, since the intercept is free; nor does rotating, under ℓ2.
    """

    kernel: Kernel
    projection: Floats  # similarities × features
    center: Floats
    features: Floats  # rows × (1 + features)
    variances: Floats

    @classmethod
    def of(
        cls, kernel: Kernel, rows: Floats, rotate: bool = True, dtype: DTypeLike = float
    ) -> Self:
        """Without `rotate`, the features are the columns or similarities themselves, for ℓ1."""
        projection = _rotation(kernel, rows) if rotate else np.eye(kernel(rows[:1]).shape[1])
        features = np.ones((len(rows), 1 + projection.shape[1]), dtype)
        for start in range(0, len(rows), BLOCK):
            features[start : start + BLOCK, 1:] = kernel(rows[start : start + BLOCK]) @ projection
        center = features[:, 1:].mean(axis=0, dtype=float)
        features[:, 1:] -= center
        variances = np.einsum("ij,ij->j", features, features, dtype=float) / len(rows)
        return cls(kernel, projection, center, features, variances)

    def scorer(self, coefficients: Floats) -> KernelScorer:
        """For coefficients of labels × (1 + features), the same function of a raw row."""
        intercepts, slopes = coefficients[:, 0], coefficients[:, 1:]
        return KernelScorer(
            self.kernel, slopes @ self.projection.T, intercepts - slopes @ self.center
        )


def _rotation(kernel: Kernel, rows: Floats) -> Floats:
    if isinstance(kernel, LinearKernel):
        centered = rows[:20_000] - rows[:20_000].mean(axis=0)
        return np.asarray(np.linalg.eigh(centered.T @ centered)[1])
    # Nyström's K^(−1/2), left in K's eigenbasis, where the features are nearly uncorrelated.
    values, vectors = np.linalg.eigh(kernel(kernel.landmarks))
    sound = values > 1e-10 * values[-1]
    return np.asarray(vectors[:, sound] / np.sqrt(values[sound]))
