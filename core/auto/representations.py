"""Families of functions that a loss can be fitted in, each with a path from rigid to free."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.auto.blend import Member
from meanmap.core.bags.bounds import firmness
from meanmap.core.bags.sample import Sample
from meanmap.core.bags.whole import MOST_KERNEL_ROWS
from meanmap.core.features.basis import Basis
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import KernelChoice
from meanmap.core.options import KernelName, Penalty
from meanmap.core.solving.losses import LossOf, score, through
from meanmap.core.solving.penalised import Penalised
from meanmap.core.solving.solver import Solution

LANDMARKS = 500
TOLERANCE = 3e-4
PATHS = {"l2": 0.3 / 3.0 ** np.arange(12), "l1": 0.5 / 1.8 ** np.arange(12)}


@dataclass(frozen=True)
class Training:
    """Squashed rows, and which of them each model is trained on."""

    rows: Encoded
    sample: Sample
    training_rows: Mask
    judge: LossOf  # of held-out scores
    bases: dict[object, Basis] = field(default_factory=dict)  # shared among candidates


@dataclass(frozen=True)
class Step:
    scores: Floats  # models × labels × rows
    member: Callable[[], Member]  # the first model, as a function of new rows
    converged: bool = True
    # Carries these models on to more rows, in far less time than walking the path again takes.
    resume: Callable[[Training], "Step"] | None = None


class Representation(Protocol):
    @property
    def most_rows(self) -> float:
        """That a fit can afford."""

    def path(self, training: Training, loss_of: LossOf) -> Iterator[Step]: ...


@dataclass(frozen=True)
class Features:
    """Linear functions of a kernel's features of the values, under an ever weaker penalty."""

    kernel: KernelName
    penalty: Penalty = "l2"
    # Penalise the spread of the scores and not the coefficients, as discriminant analysis does.
    # That finds a difference between labels in a direction in which the rows hardly vary.
    whiten: bool = False

    def __str__(self) -> str:
        return "whitened " * self.whiten + "sparse " * (self.penalty == "l1") + self.kernel

    @property
    def most_rows(self) -> float:
        return math.inf if self.kernel == "linear" else MOST_KERNEL_ROWS

    def path(self, training: Training, loss_of: LossOf) -> Iterator[Step]:
        if self not in training.bases:
            training.bases[self] = self._basis(training.rows.values)
        basis, sample = training.bases[self], training.sample
        intercepts = np.tile(np.log(sample.prior), (len(training.training_rows), 1))
        loss = through(basis.features, loss_of(sample, training.training_rows))
        problem = Penalised(basis, loss, self.penalty, intercepts, firmness(sample))
        strengths = problem.strongest() * PATHS[self.penalty]
        for strength, solution in zip(strengths, problem.walk(strengths, TOLERANCE), strict=True):
            resume = partial(self._resume, problem, loss_of, strength, solution.coefficients)
            yield replace(_step(basis, solution), resume=resume)

    def _resume(
        self, problem: Penalised, loss_of: LossOf, strength: float, start: Floats, more: Training
    ) -> Step:
        growth = len(more.rows) / problem.basis.features.shape[0]
        strength /= growth ** (1 if self.penalty == "l2" else 0.5)
        basis = problem.basis.over(more.rows.blocks(), len(more.rows))
        loss = through(basis.features, loss_of(more.sample, more.training_rows))
        problem = replace(problem, basis=basis, loss=loss)
        return _step(basis, problem.solve(strength, TOLERANCE, start.mean(axis=0, keepdims=True)))

    def _basis(self, rows: Floats) -> Basis:
        kernel = KernelChoice(self.kernel).on(rows[:LANDMARKS])
        basis = Basis.of(kernel, Encoded(rows), rotate=self.penalty == "l2", dtype=np.float32)
        if not self.whiten:
            return basis
        variances = basis.variances[1:]
        scales = (variances + 0.01 * variances.mean() + 1e-12) ** -0.5
        with_constant = np.insert(scales, 0, 1)
        return replace(
            basis,
            projection=basis.projection * scales,
            center=basis.center * scales,
            features=basis.features * with_constant.astype(np.float32),
            variances=basis.variances * with_constant**2,
        )


def _step(basis: Basis, solution: Solution) -> Step:
    scores = score(solution.coefficients, basis.features)
    return Step(scores, partial(basis.scorer, solution.coefficients[0]), solution.converged)
