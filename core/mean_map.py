"""`method="mean_map"`: Algorithm 1, with the kernel and λ chosen on held-out rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.bags.folds import Folds, thin
from meanmap.core.bags.sample import Sample
from meanmap.core.bags.whole import MOST_KERNEL_ROWS, Whole
from meanmap.core.features.basis import Basis, KernelScorer
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.kernels import KernelChoice
from meanmap.core.features.table import Table
from meanmap.core.learning import MOST_ROWS_TO_CHOOSE_ON, HeldOut, Learned, Progress, best_of
from meanmap.core.options import FitOptions
from meanmap.core.solving.entropies import ENTROPIES
from meanmap.core.solving.losses import Loss, MeanMapLoss, score, summed, through
from meanmap.core.solving.penalised import Penalised
from meanmap.core.solving.solver import Solution
from meanmap.core.solving.threads import thread_pool

STRETCHES = (1.0, 4.0, 0.25)
PATHS = {"l2": np.geomspace(1, 1e-6, 15), "l1": np.geomspace(1, 1e-3, 15)}
UNVALIDATED_REGULARIZATION = 1.0
RANKING_TOLERANCE = 1e-4
FINAL_TOLERANCE = 1e-7
CHUNK = 8192  # rows


@dataclass(frozen=True)
class MeanMapFit(Learned):
    scorer: KernelScorer
    regularization: float
    coefficient_norm: float


@dataclass(frozen=True)
class Trial:
    kernel: KernelChoice
    strength: float  # λ/m
    trained_on: float  # m
    held_out: HeldOut
    loss: float

    def regularization(self, target_size: int) -> float:
        """λ for a target of this size. It grows as the noise m‖μ̂ − μ‖ that it must absorb."""
        return self.strength * math.sqrt(self.trained_on * target_size)


def fit_mean_map(
    rows: Encoded, sample: Sample, whole: Whole | None, options: FitOptions, progress: Progress
) -> MeanMapFit:
    kernels = kernel_choices(options, rows, sample)
    kept = thin(sample, MOST_ROWS_TO_CHOOSE_ON)
    trials = []
    if folds := Folds.deal(sample.take(kept)):
        for index, kernel in enumerate(kernels):
            progress(0.75 * index / len(kernels), f"validating the {kernel.name} kernel")
            trials.append(best_of(_walk(kernel, rows[kept], folds, options)))
    best = min(trials, key=lambda trial: trial.loss, default=None)

    progress(0.75, "fitting on all rows")
    size = int((whole.sample if whole else sample).target_rows.sum())
    chosen = best.regularization(size) if best else UNVALIDATED_REGULARIZATION
    regularization = options.regularization or chosen
    kernel = best.kernel if best else kernels[0]
    problem = _problem(kernel, rows, sample, sample.every_row, options)
    if whole:
        table, sample = whole.part(math.inf if kernel.name == "linear" else MOST_KERNEL_ROWS)
        loss = MeanMapLoss.of(sample, sample.every_row, ENTROPIES[options.entropy])
        solution = _in_chunks(problem, regularization / size, whole.encoder, table, loss)
    else:
        solution = problem.solve(regularization / size, FINAL_TOLERANCE)
    return MeanMapFit(
        candidates=[
            {
                "name": f"{trial.kernel}, mean map",
                "loss": trial.loss,
                "weight": float(trial is best),
            }
            for trial in trials
        ],
        held_out=best.held_out if best else None,
        converged=solution.converged,
        prior=sample.prior,
        scorer=problem.basis.scorer(solution.coefficients[0]),
        regularization=regularization,
        coefficient_norm=float(np.linalg.norm(solution.coefficients[..., 1:])),
    )


def kernel_choices(options: FitOptions, rows: Encoded, sample: Sample) -> list[KernelChoice]:
    """The first is the one to use if there is no validation."""
    # Remark 1 puts a label's mean between its neighbours'. That can be true of the columns, but in
    # a radial kernel's space it makes the label a blend of them, and validation shares the mistake.
    underdetermined = options.kernel == "auto" and sample.differences is not None
    # Tokens are always linear: a kernel is for the values beside them, and only if one is named.
    for_tokens = rows.tokens is not None and (options.kernel == "auto" or not rows.values.size)
    if options.kernel == "linear" or underdetermined or for_tokens:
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


def _problem(
    kernel: KernelChoice, rows: Encoded, sample: Sample, training_rows: Mask, options: FitOptions
) -> Penalised:
    """Objective (2) for each set of training rows."""
    basis = Basis.of(kernel.on(rows.values), rows, rotate=options.penalty == "l2")
    return Penalised(
        basis,
        through(basis.features, MeanMapLoss.of(sample, training_rows, ENTROPIES[options.entropy])),
        options.penalty,
        intercepts=np.zeros((len(training_rows), sample.label_count)),
    )


def _in_chunks(
    on_sample: Penalised,
    strength: float,
    encoder: Encoder,
    table: Table,
    loss: MeanMapLoss,
) -> Solution:
    """Carries the problem on to many rows. A chunk stays in cache from its scores to its slopes."""

    def chunk(start: int) -> Loss:
        rows = table.slice(start, start + CHUNK)
        basis = on_sample.basis.over(encoder.blocks(rows, start + 1), len(rows))
        return through(basis.features, loss.part(slice(start, start + CHUNK)))

    # The sample's solution is near, if it was not pushed further than so few rows can bear.
    near = on_sample.solve(strength, RANKING_TOLERANCE)
    with thread_pool() as pool:
        chunks = list(pool.map(chunk, range(0, len(table), CHUNK)))
        problem = replace(on_sample, loss=summed(chunks, pool))
        return problem.solve(
            strength, FINAL_TOLERANCE, near.coefficients if near.converged else None
        )


def _walk(
    kernel: KernelChoice, rows: Encoded, folds: Folds, options: FitOptions
) -> Iterator[Trial]:
    sample = folds.sample
    problem = _problem(kernel, rows, sample, folds.training_rows, options)
    trained_on = float(folds.training_rows[:, sample.target_rows].sum(axis=1).mean())
    given = options.regularization
    strengths = [given / trained_on] if given else problem.strongest() * PATHS[options.penalty]
    for step, solution in enumerate(problem.walk(strengths, RANKING_TOLERANCE)):
        if step and not solution.converged:
            return
        scores = score(solution.coefficients, problem.basis.features)
        probabilities = folds.held_out(ENTROPIES[options.entropy].probabilities(scores))
        held_out = HeldOut(sample, probabilities, sample.prior, sample.class_weights)
        loss = estimated_brier(sample, probabilities)
        yield Trial(kernel, float(strengths[step]), trained_on, held_out, loss)
