"""The learners and losses that `auto` tries, by what the rows are made of."""

from functools import partial

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import KernelSpec
from meanmap.core.fit.learners.common_tokens import CommonTokens
from meanmap.core.fit.learners.learner import Learner
from meanmap.core.fit.learners.linear import LinearLearner
from meanmap.core.fit.learners.self_training import SelfTraining
from meanmap.core.fit.learners.trees import Trees
from meanmap.core.fit.losses.likelihoods import CountLoss, MixtureLoss
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.losses.mean_map import MeanMapLoss
from meanmap.core.options import FitOptions, KernelName, Penalty

LOSSES: dict[str, LossFactory] = {
    "mean map": MeanMapLoss.of,
    "mixture likelihood": MixtureLoss,
    "count likelihood": CountLoss,
    "confident count likelihood": partial(CountLoss, confident=True),
}
LANDMARKS = 500
SOLVER_STEPS = 18  # running to the minimum takes over twice the time, and predicts no better
MAX_FOREST_LABELS = 30  # its size grows with them, by half a megabyte for each
VECTOR_WEIGHTS = (0.0, 0.5)  # beside tokens; the candidates without tokens are the other extreme
# So many columns of numbers, times the labels beyond the first, are taken for a vector.
MIN_WIDE_COLUMNS, MIN_WIDE_COEFFICIENTS = 128, 2000

Pair = tuple[Learner, str]  # the text names one of the `LOSSES`


def auto_candidates(
    rows: Encoded, label_count: int, options: FitOptions, criterion: str, calibration: LossFactory
) -> list[Pair]:
    """Return the candidates for these rows, whose held-out scores the loss `criterion` judges."""
    pairs = _without_tokens(rows, label_count, options, criterion) if rows.dense.size else []
    if rows.sparse is not None:
        weights = VECTOR_WEIGHTS if rows.vector_width else (1.0,)
        pairs += [(SelfTraining(calibration, weight), "mean map") for weight in weights]
        pairs.append((CommonTokens(_linear("linear", "l1")), criterion))
    return pairs


def suits_a_forest(pairs: list[Pair], rows: Encoded, label_count: int) -> bool:
    """Return whether trees are tried, and see all that the other candidates do."""
    has_trees = any(isinstance(learner, Trees) for learner, _ in pairs)
    sees_all = rows.sparse is None and not rows.vector_width
    return has_trees and sees_all and label_count <= MAX_FOREST_LABELS


def _without_tokens(
    rows: Encoded, label_count: int, options: FitOptions, criterion: str
) -> list[Pair]:
    if _is_one_category(rows.dense):  # of which every function is a linear one
        return [(column_candidates(options)[0][0], criterion)]
    if options.kernel == "rbf" or options.kernel == "laplacian":
        return column_candidates(options)
    if rows.vector_width == rows.dense.shape[1]:
        return vector_candidates(options)
    # Elsewhere the count likelihood does all that the mixture does, and needs no assumption.
    with_mixture = criterion == "mixture likelihood" and label_count == 2
    of_columns = [
        pair for pair in column_candidates(options) if with_mixture or "mixture" not in pair[1]
    ]
    if rows.vector_width:
        return list(dict.fromkeys(of_columns + vector_candidates(options)))
    if _is_wide(rows.dense, label_count):  # but perhaps only a few of the columns matter
        return [*vector_candidates(options), (_linear("linear", "l1"), "count likelihood")]
    return of_columns


def column_candidates(options: FitOptions) -> list[Pair]:
    """Return the candidates for numbers, dates and categories."""
    if options.kernel == "rbf" or options.kernel == "laplacian":
        return [(_linear(options.kernel), loss) for loss in LOSSES]
    linear: list[Pair] = [
        (_linear("linear"), "mean map"),
        (_linear("linear"), "mixture likelihood"),
        (_linear("linear", penalty="l1"), "count likelihood"),
        (_linear("linear", whiten=True), "confident count likelihood"),
    ]
    nonlinear: list[Pair] = [
        (_linear("rbf"), "mixture likelihood"),
        (_linear("rbf"), "count likelihood"),
        (_linear("rbf"), "confident count likelihood"),
        (Trees(depth=3), "mixture likelihood"),
        (Trees(depth=5), "count likelihood"),
    ]
    return linear + nonlinear if options.kernel == "auto" else linear


def vector_candidates(options: FitOptions) -> list[Pair]:
    """Return the candidates for vectors, whose meaning is spread over all their dimensions."""
    kernels: list[KernelName] = ["linear", "rbf"] if options.kernel == "auto" else ["linear"]
    losses = "count likelihood", "confident count likelihood"
    by_counts: list[Pair] = [(_linear(kernel), loss) for kernel in kernels for loss in losses]
    return [(_linear("linear"), "mean map"), *by_counts]


def _linear(kernel: KernelName, penalty: Penalty = "l2", whiten: bool = False) -> Learner:
    first, ratio, decay = (0.3, 3.0, 1.0) if penalty == "l2" else (0.5, 1.8, 0.5)
    spec, alphas = KernelSpec(kernel, 1, LANDMARKS), first / ratio ** np.arange(12)
    return LinearLearner(
        spec, penalty, tuple(alphas), decay, whiten=whiten, enough_steps=SOLVER_STEPS
    )


def _is_one_category(dense: Floats) -> bool:
    return bool(np.isin(dense, (0, 1)).all() and dense.sum(axis=1).max() == 1)


def _is_wide(dense: Floats, label_count: int) -> bool:
    is_flag = ((dense == dense.min(axis=0)) | (dense == dense.max(axis=0))).all(axis=0)
    numbers = np.count_nonzero(~is_flag)
    return bool(numbers >= max(MIN_WIDE_COLUMNS, MIN_WIDE_COEFFICIENTS / (label_count - 1)))
