"""The two methods, `auto` and `mean_map`, as data for the one pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.errors import Notice
from meanmap.core.evidence.assumption import AssumptionTest
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import Folds, is_indispensable
from meanmap.core.features.kernels import KernelSpec
from meanmap.core.features.scaling import AsinhScaler
from meanmap.core.fit.candidates import LOSSES, auto_candidates, suits_a_forest
from meanmap.core.fit.learners import trees
from meanmap.core.fit.learners.forest import Forest
from meanmap.core.fit.learners.learner import Learner
from meanmap.core.fit.learners.linear import LinearLearner
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.losses.mean_map import MeanMapLoss, estimated_brier_score
from meanmap.core.fit.stacking import ensemble_weights
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.links import LINKS
from meanmap.core.options import FitOptions, Method

MAX_VALIDATION_ROWS = 10_000
MAX_COUNTED_BAG = 64  # rows, up to which a bag's counts are the better test of a model
CLEAR_CHANGE = 1e-3  # in a held-out row's log-likelihood

MEAN_MAP_WIDTHS = (1.0, 4.0, 0.25)
MEAN_MAP_TOLERANCE = 1e-7
UNVALIDATED_REGULARIZATION = 1.0


class Candidate(NamedTuple):
    name: str
    learner: Learner
    loss: LossFactory


@dataclass(frozen=True)
class Plan:
    method: Method
    candidates: list[Candidate]
    validation: TrainingSet
    folds: Folds
    scoring: Callable[[Evidence], Callable[[Floats], float]]  # makes a loss of held-out scores
    weigh: Callable[[Floats, Evidence], Floats]  # from the candidates' held-out scores
    student: Candidate | None = None  # which the others teach, once they are weighed
    clear_change: float | None = None  # in the loss, by which a path may be ended sooner
    prepare: Callable[[TrainingSet], TrainingSet] = lambda data: data  # as `validation` was
    scaler: AsinhScaler | None = None  # that `prepare` applies
    max_bag_size: float = np.inf  # in a refit
    likelihood: LossFactory | None = None  # to calibrate by
    warnings: list[Notice] = field(default_factory=list)


def choose_plan(
    sample: TrainingSet, options: FitOptions, assumption: AssumptionTest, is_large: bool
) -> Plan:
    """Return the plan for a sample. That of a large fit has no trees, which it grows later."""
    return _auto(sample, options, assumption, is_large) or _mean_map(sample, options)


def _auto(
    sample: TrainingSet, options: FitOptions, assumption: AssumptionTest, is_large: bool
) -> Plan | None:
    """Return the plan of an ensemble, unless the options or the data rule one out."""
    if options.implies_mean_map or sample.evidence.bags.is_underdetermined:
        return None
    validation = sample.pooled().subsample(MAX_VALIDATION_ROWS, options.seed).for_folds()
    rows, evidence = validation.rows, validation.evidence
    label_count = len(evidence.bags.labels)
    if not np.ptp(rows.sketch, axis=0).any() or not (folds := Folds.split(evidence)):
        return None
    # The mixture is the sharper criterion under the assumption, and misleads without it.
    # Whoever asks how groups divide has real groupings, even if too few columns to show it.
    is_mixture = assumption.classes_agree and not options.crosstabs
    calibration = LOSSES["mixture likelihood" if is_mixture else "count likelihood"]
    # Small bags' counts rank models better, but their saddle point misjudges a scale by a tenth.
    by_counts = not is_mixture or _are_small(evidence.bags)
    likelihood = LOSSES[criterion := "count likelihood" if by_counts else "mixture likelihood"]
    pairs = auto_candidates(rows, label_count, options, criterion, calibration)
    others = [pair for pair in pairs if not isinstance(pair[0], trees.Trees)]
    usable = others if is_large or trees.WARNINGS else pairs
    forest = Candidate("forest, soft labels", Forest(), likelihood)
    scaler = AsinhScaler.fit(rows.dense, rows.vector_width)

    def scoring(part: Evidence) -> Callable[[Floats], float]:
        loss = likelihood(part, part.every_row)  # which has a state, so none is shared
        return lambda scores: loss(scores[None])[0]

    return Plan(
        "auto",
        [Candidate(f"{learner}, {loss}", learner, LOSSES[loss]) for learner, loss in usable],
        validation.map(scaler),
        folds,
        scoring,
        partial(ensemble_weights, likelihood, len(usable)),
        student=forest if suits_a_forest(pairs, rows, label_count) and not is_large else None,
        clear_change=CLEAR_CHANGE,
        prepare=lambda data: data.pooled().map(scaler),
        scaler=scaler,
        # A bag's count says no more for being of more rows, so at full size its loss would be far
        # weaker, against the penalty and any reward for confidence, than it was in validation.
        max_bag_size=evidence.bags.sizes.max(),
        likelihood=calibration,
        warnings=trees.WARNINGS if len(others) < len(pairs) else [],
    )


def _are_small(bags: Bags) -> bool:
    """Return whether most rows are in small bags, which folds leave whole."""
    is_small = (bags.sizes <= MAX_COUNTED_BAG) & ~is_indispensable(bags)
    return bool(np.average(is_small, weights=bags.sizes) > 0.5)


def _mean_map(sample: TrainingSet, options: FitOptions) -> Plan:
    """Return the plan of Algorithm 1, in which the one best kernel and λ win."""
    validation = sample.subsample(MAX_VALIDATION_ROWS, options.seed).for_folds()
    evidence, kernels = validation.evidence, mean_map_kernels(sample, options)
    folds, loss = Folds.split(evidence), partial(MeanMapLoss.of, entropy=options.entropy)
    learners = [
        LinearLearner(
            kernel,
            options.penalty,
            alphas=tuple(np.geomspace(1, 1e-6 if options.penalty == "l2" else 1e-3, 15)),
            alpha_decay=0.5,  # λ grows as the noise m‖μ̂ − μ‖ that it must absorb
            regularization=options.regularization
            or (None if folds else UNVALIDATED_REGULARIZATION),
            uses_sparse=True,
            dtype=np.float64,
            tolerance=1e-4,
            refit_tolerance=MEAN_MAP_TOLERANCE,
        )
        for kernel in (kernels if folds else kernels[:1])
    ]

    def scoring(part: Evidence) -> Callable[[Floats], float]:
        return lambda scores: estimated_brier_score(part, LINKS[options.entropy](scores))

    return Plan(
        "mean_map",
        [Candidate(f"{learner}, mean map", learner, loss) for learner in learners],
        validation,
        folds or Folds.single(len(evidence)),
        scoring,
        weigh=lambda scores, part: np.eye(len(scores))[np.argmin([*map(scoring(part), scores)])],
    )


def mean_map_kernels(sample: TrainingSet, options: FitOptions) -> list[KernelSpec]:
    """Return the kernels that the mean map tries, with the one to use without validation first."""
    # Remark 1 puts a label's mean between its neighbours'. That can be true of the columns, but in
    # a radial kernel's space it makes the label a blend of them, and validation shares the mistake.
    # Tokens are always linear: a kernel is for the columns beside them, and only if one is named.
    prefers_linear = sample.evidence.bags.is_underdetermined or sample.rows.sparse is not None
    if options.kernel == "auto" and not prefers_linear:
        return [KernelSpec("linear"), *(KernelSpec("rbf", width) for width in MEAN_MAP_WIDTHS)]
    if options.kernel == "auto" or options.kernel == "linear" or not sample.rows.dense.size:
        return [KernelSpec("linear")]
    return [KernelSpec(options.kernel, width) for width in MEAN_MAP_WIDTHS]
