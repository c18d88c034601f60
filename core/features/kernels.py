"""Kernels, held as the similarity of a row to each of some landmark rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from meanmap.core.arrays import Floats
from meanmap.core.options import KernelName

# Up to this many rows, each is a landmark and the kernel is exact. Beyond, this is Nyström.
MAX_LANDMARKS = 1000


@dataclass(frozen=True)
class LinearKernel:
    name: Literal["linear"] = "linear"

    def __call__(self, rows: Floats) -> Floats:
        return rows


@dataclass(frozen=True)
class RadialKernel:
    """exp(−‖x − l‖₂² / width) for `rbf`, and exp(−‖x − l‖₁ / width) for `laplacian`."""

    name: Literal["rbf", "laplacian"]
    landmarks: Floats
    width: float

    def __call__(self, rows: Floats) -> Floats:
        similarities = distances(self.name, rows, self.landmarks)
        similarities /= -self.width
        return np.exp(similarities, out=similarities)


Kernel = LinearKernel | RadialKernel


@dataclass(frozen=True)
class KernelSpec:
    name: KernelName
    width: float = 1.0  # in median distances
    landmark_count: int = MAX_LANDMARKS

    def __str__(self) -> str:
        return self.name + f" of width {self.width:g}" * (self.width != 1)

    def fit(self, rows: Floats) -> Kernel:
        """Return the kernel for these rows, which must be in random order."""
        if self.name == "linear":
            return LinearKernel()
        landmarks = rows[: self.landmark_count].copy()
        between = distances(self.name, landmarks[:200], landmarks)
        apart = between[between > 1e-9]
        median = float(np.median(apart)) if len(apart) else 1.0
        return RadialKernel(self.name, landmarks, self.width * median)


def distances(name: KernelName, rows: Floats, landmarks: Floats) -> Floats:
    """Return rows × landmarks. For `rbf` they are squared."""
    if name == "laplacian":
        return np.asarray(cdist(rows, landmarks, "cityblock"))
    squares = rows @ landmarks.T
    squares *= -2
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", landmarks, landmarks)
    return np.maximum(squares, 0, out=squares)
