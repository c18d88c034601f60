"""The functions that score a row. Each takes encoded rows, and returns labels × rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.crosses import NONE, Crosses
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import Kernel
from meanmap.core.features.scaling import AsinhScaler


@dataclass(frozen=True)
class KernelPredictor:
    """An affine function of a row's similarities under a kernel, and of its sparse features."""

    kernel: Kernel
    weights: Floats  # labels × similarities
    intercepts: Floats
    sparse_weights: Floats | None = None  # labels × sparse features

    def __call__(self, rows: Encoded) -> Floats:
        scores = self.weights @ self.kernel(rows.dense).T + self.intercepts[:, None]
        if self.sparse_weights is not None:
            scores += [rows.sparse @ weights for weights in self.sparse_weights]
        return scores

    def __add__(self, other: Self) -> Self:
        """Return the sum of two predictors that have the same kernel."""
        parts = [part for part in (self.sparse_weights, other.sparse_weights) if part is not None]
        dense = self.weights + other.weights, self.intercepts + other.intercepts
        return type(self)(self.kernel, *dense, np.sum(parts, axis=0) if parts else None)

    def __mul__(self, factor: float) -> Self:
        sparse = None if self.sparse_weights is None else factor * self.sparse_weights
        return type(self)(self.kernel, factor * self.weights, factor * self.intercepts, sparse)


@dataclass(frozen=True)
class TreeEnsemble:
    """The nodes of all the trees, side by side. A leaf is its own child."""

    roots: Ints
    features: Ints
    thresholds: Floats
    children: Ints  # nodes × (below the threshold, not below)
    values: Floats  # labels × nodes
    depth: int

    def __post_init__(self) -> None:
        # `take` would copy the whole of a transposed array for every row.
        for name in ("children", "values"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name)))

    def __call__(self, rows: Encoded) -> Floats:
        cells = rows.dense.astype(np.float32, order="C").ravel()  # as the thresholds were found
        starts, nodes = rows.dense.shape[1] * np.arange(len(rows))[:, None], self.roots[None]
        for _ in range(self.depth):
            tested = cells.take(starts + self.features.take(nodes))
            nodes = self.children.take(2 * nodes + (tested >= self.thresholds.take(nodes)))
        return np.array([values.take(nodes).sum(axis=1) for values in self.values])

    def __add__(self, other: Self) -> Self:
        before = len(self.features)
        return type(self)(
            np.append(self.roots, before + other.roots),
            np.append(self.features, other.features),
            np.append(self.thresholds, other.thresholds),
            np.vstack([self.children, before + other.children]),
            np.hstack([self.values, other.values]),
            max(self.depth, other.depth),
        )

    def __mul__(self, factor: float) -> Self:
        return replace(self, values=factor * self.values)


@dataclass(frozen=True)
class CellEffects:
    """The sum of an effect for each of the aggregates' cells and margins that a row is in."""

    crosses: Crosses
    effects: Floats  # labels × crosses

    def __call__(self, rows: Encoded) -> Floats:
        is_found = (found := self.crosses.find(rows.codes)) != NONE
        return np.array([effects[found].sum(axis=1, where=is_found) for effects in self.effects])

    def __mul__(self, factor: float) -> Self:
        return replace(self, effects=factor * self.effects)


@dataclass(frozen=True)
class Perceptron:
    """A multilayer perceptron of the dense features, with rectifiers between its layers."""

    layers: list[Floats]  # each of 1 + inputs × outputs, with the intercepts first

    def __call__(self, rows: Encoded) -> Floats:
        values = rows.dense @ self.layers[0][1:] + self.layers[0][0]
        for layer in self.layers[1:]:
            values = np.maximum(values, 0) @ layer[1:] + layer[0]
        return np.asarray(values.T)

    def __mul__(self, factor: float) -> Self:
        return replace(self, layers=[*self.layers[:-1], factor * self.layers[-1]])


Predictor = KernelPredictor | TreeEnsemble | CellEffects | Perceptron


@dataclass(frozen=True)
class Ensemble:
    """The sum of its members' scores."""

    scaler: AsinhScaler | None
    members: list[Predictor]
    intercepts: Floats

    @classmethod
    def of(cls, scaler: AsinhScaler | None, members: list[Predictor], intercepts: Floats) -> Self:
        """Return the ensemble with the members of one kernel merged, to compute it only once."""
        by_kernel: dict[tuple[str, float], KernelPredictor] = {}
        for member in members:
            if isinstance(member, KernelPredictor):
                key = member.kernel.name, getattr(member.kernel, "width", 0)
                by_kernel[key] = member + by_kernel[key] if key in by_kernel else member
        others = [member for member in members if not isinstance(member, KernelPredictor)]
        return cls(scaler, [*by_kernel.values(), *others], intercepts)

    @property
    def sparse_weights(self) -> Floats | None:
        weights = (one.sparse_weights for one in self.members if isinstance(one, KernelPredictor))
        parts = [own for own in weights if own is not None]
        return sum(parts[1:], parts[0]) if parts else None

    def __call__(self, rows: Encoded) -> Floats:
        rows = self.scaler(rows) if self.scaler else rows
        return sum((member(rows) for member in self.members), self.intercepts[:, None])
