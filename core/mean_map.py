"""Algorithm 1 on one basis: a single fit, and a walk down the regularisation path."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.entropies import ENTROPIES
from meanmap.core.features.basis import Basis
from meanmap.core.losses import MeanMapLoss
from meanmap.core.options import FitOptions
from meanmap.core.sample import Sample
from meanmap.core.solver import Solution, solve

PATH_LENGTH = 15


@dataclass(frozen=True)
class MeanMap:
    """Objective (2) for each of several sets of training rows."""

    basis: Basis
    loss: MeanMapLoss
    options: FitOptions

    @classmethod
    def of(
        cls, basis: Basis, sample: Sample, training_rows: Mask, options: FitOptions
    ) -> "MeanMap":
        loss = MeanMapLoss.of(ENTROPIES[options.entropy], basis.features, sample, training_rows)
        return cls(basis, loss, options)

    def solve(self, strength: float, tolerance: float, start: Floats | None = None) -> Solution:
        """`strength` is λ/m, the penalty for each of the target's rows."""
        strengths = np.full_like(self.basis.variances, strength)
        strengths[0] = 0  # the intercept is free
        return solve(
            self.loss,
            np.zeros_like(self.loss.mean_operator) if start is None else start,
            penalty=self.options.penalty,
            strengths=strengths,
            variances=self.basis.variances,
            tolerance=tolerance,
        )

    def path(self) -> Floats:
        """Strengths from one that leaves little but the prior to one that hardly restrains."""
        if self.options.penalty == "l1":
            strongest = np.abs(self.loss.mean_operator[..., 1:]).max(initial=1e-9)
            return np.geomspace(strongest, strongest / 1e3, PATH_LENGTH)
        strongest = self.basis.variances[1:].max(initial=1e-9)
        return np.geomspace(strongest, strongest / 1e6, PATH_LENGTH)

    def walk(self, strengths: Floats, tolerance: float) -> Iterator[tuple[float, Solution]]:
        start = None
        for strength in strengths:
            solution = self.solve(strength, tolerance, start)
            start = solution.coefficients
            yield float(strength), solution
