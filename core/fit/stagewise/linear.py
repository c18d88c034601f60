"""The first stage: a linear function of a kernel's similarities, and of any sparse features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.dataset import Partitions
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import Kernel
from meanmap.core.fit.losses.loss import matmul
from meanmap.core.fit.solver import Problem
from meanmap.core.fit.stagewise.correction import Correction, tolerance
from meanmap.core.fit.stagewise.objective import Objective
from meanmap.core.model.predictors import KernelPredictor, Predictor
from meanmap.core.parallel import parallel_map

RIDGES = (256.0, 64.0, 16.0, 4.0, 1.0, 0.25)  # λ of (2)


@dataclass(frozen=True)
class LinearStage:
    """Its features stay sparse, as most are one-hot. Only the solver sees them centred."""

    kernel: Kernel
    width: int  # how many similarities follow the constant
    features: sparse.csr_array
    shares: Floats  # of the rows' weight

    @classmethod
    def of(cls, kernel: Kernel, width: int, rows: Partitions[Encoded], weights: Floats) -> Self:
        def features(part: Encoded) -> sparse.csr_array:
            blocks = [np.ones((len(part), 1)), kernel(part.dense), part.sparse]
            present = [sparse.csr_array(one) for one in blocks if one is not None]
            return sparse.hstack(present, "csr", np.float32)

        matrix = sparse.vstack(rows.map(features).compute(), "csr")
        return cls(kernel, width, matrix, (weights / weights.sum()).astype(np.float32))

    def without(self, unused: Mask) -> Self:
        if not unused.any():
            return self
        return replace(self, features=self.features @ sparse.diags_array(~unused, dtype=np.float32))

    @cached_property
    def means(self) -> Floats:
        return np.append(0, (self.shares @ self.features)[1:])

    @cached_property
    def variances(self) -> Floats:
        return np.asarray(self.shares @ self.features.power(2) - self.means**2).clip(0)

    def path(
        self, objective: Objective, scores: Floats, ridges: Sequence[float]
    ) -> Iterator[Correction]:
        def loss(theta: Floats) -> tuple[float, Floats]:
            value, in_scores = objective(scores + self._scores(theta))
            gradient = _products(in_scores, self.features)
            return value, gradient - gradient[..., :1] * self.means

        problem = Problem(loss, "l2", self.variances * objective.weights.sum())
        theta: Floats = np.zeros((*scores.shape[:2], len(self.means)))
        before = objective.risk(scores)
        for ridge in ridges:
            solution = problem.solve(ridge, theta, tolerance(objective.weights))
            risk = objective.risk(scores + self._scores(theta := solution.coefficients)) - before
            yield Correction(risk, partial(self._result, theta), solution.converged)

    def _uncentered(self, theta: Floats) -> Floats:
        intercepts = theta[..., 0] - theta @ self.means
        return np.concatenate([intercepts[..., None], theta[..., 1:]], axis=-1)

    def _scores(self, theta: Floats) -> Floats:
        return _products(self._uncentered(theta), self.features.T)

    def _result(self, theta: Floats) -> tuple[Predictor, Floats]:
        parts = np.split(self._uncentered(theta)[0], [1, 1 + self.width], axis=1)
        intercepts, dense, rest = map(np.ascontiguousarray, parts)
        predictor = KernelPredictor(
            self.kernel, dense, intercepts[:, 0], rest if rest.size else None
        )
        return predictor, self._scores(theta)


def _products(stack: Floats, matrix: sparse.csr_array) -> Floats:
    return np.array(list(parallel_map(partial(matmul, matrix=matrix), list(stack))), dtype=float)
