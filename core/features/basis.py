"""The feature map ψ of a kernel, in coordinates that suit the solver."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from meanmap.core.arrays import Floats, Matrix
from meanmap.core.features.encoded import BLOCK, Encoded
from meanmap.core.features.kernels import Kernel, LinearKernel


@dataclass(frozen=True)
class KernelScorer:
    """An affine function of a row's similarities and its tokens: one score per label."""

    kernel: Kernel
    weights: Floats  # labels × similarities
    intercepts: Floats
    token_weights: Floats | None = None  # labels × tokens

    def __call__(self, rows: Encoded) -> Floats:
        """Labels × rows."""
        scores = self.weights @ self.kernel(rows.values).T + self.intercepts[:, None]
        if self.token_weights is not None:
            scores += [rows.tokens @ weights for weights in self.token_weights]
        return scores

    def __add__(self, other: Self) -> Self:
        """For two scorers with the same kernel."""
        tokens = [own for own in (self.token_weights, other.token_weights) if own is not None]
        return replace(
            self,
            weights=self.weights + other.weights,
            intercepts=self.intercepts + other.intercepts,
            token_weights=np.sum(tokens, axis=0) if tokens else None,
        )

    def scaled(self, factor: float) -> Self:
        return replace(
            self,
            weights=factor * self.weights,
            intercepts=factor * self.intercepts,
            token_weights=None if self.token_weights is None else factor * self.token_weights,
        )


@dataclass(frozen=True)
class Basis:
    """A constant, then centred features whose inner products are the kernel's, then any tokens.

    Centring changes no prediction, since the intercept is free; nor does rotating, under ℓ2.
    Tokens are left as they are, so that the features stay sparse.
    """

    kernel: Kernel
    projection: Floats  # similarities × features
    center: Floats
    features: Matrix  # rows × (1 + features)
    variances: Floats

    @classmethod
    def of(
        cls, kernel: Kernel, rows: Encoded, rotate: bool = True, dtype: DTypeLike = float
    ) -> Self:
        """Without `rotate`, the features are the columns or similarities themselves, for ℓ1."""
        values = rows.values
        projection = _rotation(kernel, values) if rotate else np.eye(kernel(values[:1]).shape[1])
        dense = np.ones((len(rows), 1 + projection.shape[1]), dtype)
        for start in range(0, len(rows), BLOCK):
            dense[start : start + BLOCK, 1:] = kernel(values[start : start + BLOCK]) @ projection
        center = dense[:, 1:].mean(axis=0, dtype=float)
        dense[:, 1:] -= center
        variances = np.einsum("ij,ij->j", dense, dense, dtype=float) / len(rows)
        if rows.tokens is None:
            return cls(kernel, projection, center, dense, variances)
        features = sparse.hstack([sparse.csr_array(dense), rows.tokens], "csr", dtype)
        squares = rows.tokens.power(2).sum(axis=0) / len(rows)
        return cls(kernel, projection, center, features, np.append(variances, squares))

    def over(self, blocks: Iterable[Encoded], row_count: int) -> Self:
        """The same feature map of other rows, so that coefficients carry over."""
        dense = np.empty((1 + len(self.center), row_count), self.features.dtype)
        dense[0], projection = 1, self.projection.astype(dense.dtype).T
        tokens, start = [], 0
        for block in blocks:
            similarities = self.kernel(block.values).astype(dense.dtype, copy=False)
            place = dense[1:, start : (start := start + len(block))]
            np.subtract(projection @ similarities.T, self.center[:, None], out=place)
            tokens.append(block.tokens)
        if len(self.variances) == len(dense):
            return replace(self, features=dense.T)
        parts = [sparse.csr_array(dense.T), sparse.vstack(tokens, "csr")]
        return replace(self, features=sparse.hstack(parts, "csr"))

    def scorer(self, coefficients: Floats) -> KernelScorer:
        """For coefficients of labels × (1 + features), the same function of a raw row."""
        intercepts, slopes, of_tokens = np.split(coefficients, [1, 1 + len(self.center)], axis=1)
        return KernelScorer(
            self.kernel,
            slopes @ self.projection.T,
            intercepts[:, 0] - slopes @ self.center,
            of_tokens.copy() if of_tokens.size else None,
        )


def _rotation(kernel: Kernel, rows: Floats) -> Floats:
    if isinstance(kernel, LinearKernel):
        centered = rows[:20_000] - rows[:20_000].mean(axis=0)
        return np.asarray(np.linalg.eigh(centered.T @ centered)[1])
    # Nyström's K^(−1/2), left in K's eigenbasis, where the features are nearly uncorrelated.
    values, vectors = np.linalg.eigh(kernel(kernel.landmarks))
    sound = values > 1e-10 * values[-1]
    return np.asarray(vectors[:, sound] / np.sqrt(values[sound]))
