"""Cross-fitted relabelling: the candidate for tokens, on which the likelihoods memorise the bags.

Each row is scored by a model that did not see it. Those scores and the row's bag make a soft label,
the models are fitted to the labels, and so on. The candidate's loss starts it off.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.auto.calibration import calibrate
from meanmap.core.auto.likelihoods import CountLoss
from meanmap.core.auto.representations import Step, Training
from meanmap.core.bags.folds import Folds
from meanmap.core.bags.sample import Sample
from meanmap.core.features.basis import Basis
from meanmap.core.features.kernels import LinearKernel
from meanmap.core.solving.entropies import ENTROPIES
from meanmap.core.solving.losses import Loss, LossOf, MeanMapLoss, mean_weights, score, through
from meanmap.core.solving.penalised import Penalised

REGULARIZATIONS = (1.0, 0.3, 0.1, 0.025, 0.006)  # λ of (2), for the start and then each round
SHARPENING = 2.0  # labels as unsure as their model would teach the next one that doubt as well
INNER_FOLDS, FINAL_FOLDS = 3, 10  # more make better labels, which one model alone can afford
PLENTY = 20_000  # rows, beyond which a larger share of them teaches little more
TOLERANCE = 1e-3


class Relabelling:
    most_rows = 200_000

    def __str__(self) -> str:
        return "relabelled tokens"

    def path(self, training: Training, loss_of: LossOf) -> Iterator[Step]:
        """Each model cross-fits within its own rows. Had they shared their soft labels, held-out
        rows would have taught the very models that judge them, and noise would look like skill."""
        basis = Basis.of(LinearKernel(), training.rows, rotate=False, dtype=np.float32)
        models = [
            _rounds(
                replace(basis, features=basis.features if rows.all() else basis.features[rows]),
                training.sample.take(rows),
                loss_of,
                training.judge,
                FINAL_FOLDS if rows.all() and len(rows) < PLENTY else INNER_FOLDS,
            )
            for rows in training.training_rows
        ]
        for coefficients in map(np.array, zip(*models, strict=True)):
            yield Step(score(coefficients, basis.features), partial(basis.scorer, coefficients[0]))


def _rounds(
    basis: Basis, sample: Sample, loss_of: LossOf, judge: LossOf, fold_count: int
) -> Iterator[Floats]:
    """After each round, the calibrated coefficients of a model of all these rows."""
    folds = Folds.deal(sample, fold_count)
    training_rows = (
        np.vstack([folds.training_rows, sample.every_row]) if folds else sample.every_row
    )
    loss = loss_of(sample, training_rows)
    start, intercepts = None, np.tile(np.log(sample.prior), (len(training_rows), 1))
    for regularization in REGULARIZATIONS:
        problem = Penalised(basis, through(basis.features, loss), "l2", intercepts)
        start = problem.solve(regularization / len(sample), TOLERANCE, start).coefficients
        if folds is None:  # too few rows for anything but the start
            yield start[-1]
            continue
        held_out = folds.held_out(score(start, basis.features)).T
        scale, shifts = calibrate(held_out, judge(sample, sample.every_row), sample.prior)
        calibrated = scale * start[-1]
        calibrated[:, 0] += shifts
        yield calibrated
        loss = _log_loss(_soft_labels(scale * held_out + shifts[:, None], sample), training_rows)


def _log_loss(labels: Floats, training_rows: Mask) -> Loss:
    """Given each row's label, the mean map is logistic regression."""
    weights = mean_weights(training_rows)
    return MeanMapLoss(ENTROPIES["shannon"], weights, weights * labels)


def _soft_labels(scores: Floats, sample: Sample) -> Floats:
    """Labels × rows. By Bayes' rule given the bag, and then drawn to a small bag's exact counts.

    A large bag's counts are not forced, since its proportions may be only roughly right.
    """
    odds = np.log((sample.proportions / sample.prior).clip(1e-12))[sample.bag_of_row].T
    tilted = CountLoss(sample, sample.every_row).tilted(SHARPENING * (scores + odds)[None])
    return np.asarray(tilted[0])
