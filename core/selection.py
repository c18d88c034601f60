"""Chooses the kernel and the regularisation on held-out rows, with no label in sight."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.entropies import ENTROPIES
from meanmap.core.features.basis import Basis
from meanmap.core.features.kernels import KernelChoice
from meanmap.core.folds import Folds
from meanmap.core.losses import score
from meanmap.core.mean_map import MeanMap
from meanmap.core.options import FitOptions
from meanmap.core.sample import Sample

STRETCHES = (1.0, 4.0, 0.25)
TOLERANCE = 1e-4  # enough to rank models
PATIENCE = 2  # steps down the path past the best one


@dataclass(frozen=True)
class Trial:
    """A kernel at its best regularisation."""

    kernel: KernelChoice
    strength: float  # λ/m
    trained_on: float  # m
    brier: float

    def regularization(self, target_size: int) -> float:
        """λ for a target of this size. It grows as the noise m‖μ̂ − μ‖ that it must absorb."""
        return self.strength * math.sqrt(self.trained_on * target_size)


def kernel_choices(options: FitOptions, sample: Sample) -> list[KernelChoice]:
    """The first is the one to use if there is no validation."""
    # Remark 1 puts a label's mean between its neighbours'. That can be true of the columns, but in
    # a radial kernel's space it makes the label a blend of them, and validation shares the mistake.
    underdetermined = options.kernel == "auto" and sample.differences is not None
    if options.kernel == "linear" or underdetermined:
        return [KernelChoice("linear")]
    if options.kernel == "auto":
        return [KernelChoice("linear"), *(KernelChoice("rbf", stretch) for stretch in STRETCHES)]
    return [KernelChoice(options.kernel, stretch) for stretch in STRETCHES]


def estimated_brier(sample: Sample, probabilities: Floats) -> float:
    """E‖P − y‖² on the target. It is linear in the label, so the mean operator estimates it.

    The paper's held-out log-likelihood is too, but it has no bound and can reward overfitting.
    """
    sharpness = np.square(probabilities[sample.target_rows]).sum(axis=1).mean()
    return float(1 + sharpness - 2 * np.trace(sample.mean_operator(probabilities)))


def try_kernel(kernel: KernelChoice, rows: Floats, folds: Folds, options: FitOptions) -> Trial:
    trials: list[Trial] = []
    for trial in _walk(kernel, rows, folds, options):
        trials.append(trial)
        best = min(trials, key=lambda trial: trial.brier)
        if len(trials) - trials.index(best) > PATIENCE and trial.brier > best.brier + 1e-4:
            break
    return best


def _walk(kernel: KernelChoice, rows: Floats, folds: Folds, options: FitOptions) -> Iterator[Trial]:
    basis = Basis.of(kernel.on(rows), rows, rotate=options.penalty == "l2")
    problem = MeanMap.of(basis, folds.sample, folds.training_rows, options)
    trained_on = float(folds.training_rows[:, folds.sample.target_rows].sum(axis=1).mean())
    given = options.regularization
    strengths = problem.path() if given is None else np.array([given / trained_on])
    for step, (strength, solution) in enumerate(problem.walk(strengths, TOLERANCE)):
        if step and not solution.converged:
            return
        scores = score(solution.coefficients, basis.features)
        held_out = folds.held_out(ENTROPIES[options.entropy].probabilities(scores))
        yield Trial(kernel, strength, trained_on, estimated_brier(folds.sample, held_out))
