"""A loss and a penalty on the coefficients of a basis, solved at one strength after another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.features.basis import Basis
from meanmap.core.options import Penalty
from meanmap.core.solving.losses import Loss
from meanmap.core.solving.solver import Solution, solve


@dataclass(frozen=True)
class Penalised:
    basis: Basis
    loss: Loss  # of the coefficients
    penalty: Penalty
    intercepts: Floats  # models × labels, to start from
    firmness: float = 1.0  # the loss's curvature, as a share of what true labels would give

    def strongest(self) -> float:
        """A strength that leaves little but the intercepts."""
        if self.penalty == "l1":
            _, gradient = self.loss(self._start())
            return float(np.abs(gradient[..., 1:]).max(initial=1e-9))
        return self.firmness * float(self.basis.variances[1:].max(initial=1e-9))

    def walk(self, strengths: Iterable[float], tolerance: float) -> Iterator[Solution]:
        """Each solution starts from the one before."""
        start = None
        for strength in strengths:
            solution = self.solve(strength, tolerance, start)
            start = solution.coefficients
            yield solution

    def solve(self, strength: float, tolerance: float, start: Floats | None = None) -> Solution:
        """A strength is λ/m. The intercept is free."""
        penalised = np.arange(len(self.basis.variances)) > 0
        return solve(
            self.loss,
            self._start() if start is None else start,
            penalty=self.penalty,
            strengths=strength * penalised.astype(float),
            variances=self.firmness * self.basis.variances,
            tolerance=tolerance,
        )

    def _start(self) -> Floats:
        start = np.zeros((*self.intercepts.shape, len(self.basis.variances)))
        start[..., 0] = self.intercepts
        return start
