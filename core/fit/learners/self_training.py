"""Cross-fitted self-training: the learner for tokens, on which the likelihoods memorise the bags.

Each row is scored by a model that did not see it. Those scores and the row's bag make a soft label,
the models are fitted to the labels, and so on. The candidate's loss starts it off.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from meanmap.core.arrays import Floats, Mask, Matrix
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import Folds
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import LinearKernel
from meanmap.core.fit.calibration import fit_scale_and_shifts
from meanmap.core.fit.feature_map import FeatureMap
from meanmap.core.fit.learners.learner import Fitted, Step
from meanmap.core.fit.losses.likelihoods import soft_labels
from meanmap.core.fit.losses.loss import LossFactory, linear_objective, matmul, mean_weights
from meanmap.core.fit.losses.mean_map import MeanMapLoss
from meanmap.core.fit.solver import Problem
from meanmap.core.fit.training_set import TrainingSet

REGULARIZATIONS = (1.0, 0.3, 0.1, 0.025, 0.006)  # λ of (2) in each round, for rows of length 1
FOLDS, REFIT_FOLDS = 3, 10  # more make better labels, which one model alone can afford
MAX_ROWS_FOR_REFIT_FOLDS = 20_000  # beyond which a larger share of the rows teaches little more
TOLERANCE = 1e-3


@dataclass(frozen=True)
class SelfTraining:
    likelihood: LossFactory  # by which each round is calibrated
    vector_weight: float = 1.0  # by which any vectors are multiplied

    def __str__(self) -> str:
        weight = self.vector_weight
        return "self-trained tokens" + f" with vectors at {weight:g}" * (weight != 1)

    def path(self, data: TrainingSet, masks: Mask, loss: LossFactory) -> Iterator[Step]:
        """Yield each round. Every model cross-fits within its own rows: with shared soft labels,
        held-out rows would teach the models that score them, and noise would look like skill."""
        psi, features = self._features(data.rows)
        rounds = partial(self._rounds, psi, data.rows.sparse_norm, loss, FOLDS)
        models = [rounds(features[mask], data.evidence.take(mask)) for mask in masks]
        for index, coefficients in enumerate(zip(*models, strict=True)):
            yield Step(
                matmul(np.array(coefficients), features.T), partial(self._refit, loss, index)
            )

    def _refit(self, loss: LossFactory, index: int, data: TrainingSet) -> Fitted:
        psi, features = self._features(data.rows)
        count = REFIT_FOLDS if len(data.rows) < MAX_ROWS_FOR_REFIT_FOLDS else FOLDS
        evidence = data.evidence.with_duplicates(data.rows.sketch)
        rounds = self._rounds(psi, data.rows.sparse_norm, loss, count, features, evidence)
        return Fitted(psi.predictor(next(islice(rounds, index, None))))

    def _features(self, rows: Encoded) -> tuple[FeatureMap, Matrix]:
        scales = np.ones(width := rows.dense.shape[1])
        scales[width - rows.vector_width :] = self.vector_weight
        return FeatureMap.fit(LinearKernel(), rows, np.float32, rotate=False, scales=scales)

    def _rounds(
        self,
        psi: FeatureMap,
        row_norm: float,
        first_loss: LossFactory,
        fold_count: int,
        features: Matrix,
        evidence: Evidence,
    ) -> Iterator[Floats]:
        """Yield, after each round, the calibrated coefficients of a model of all these rows."""
        folds = Folds.split(evidence, fold_count)
        masks = np.vstack([folds.masks, evidence.every_row]) if folds else evidence.every_row
        loss, theta = first_loss(evidence, masks), None
        for regularization in REGULARIZATIONS:
            problem = Problem(linear_objective(loss, [features]), "l2", psi.variances)
            start = problem.start(len(masks), evidence.bags.prior) if theta is None else theta
            alpha = regularization * row_norm**2 / evidence.weights.sum()
            theta = problem.solve(alpha, start, TOLERANCE).coefficients
            if folds is None:  # too few rows for anything but the first loss
                yield theta[-1]
                continue
            scores = folds.held_out(matmul(theta, features.T))
            scale, shifts = fit_scale_and_shifts(scores, evidence, self.likelihood)
            calibrated = scale * theta[-1]
            calibrated[:, 0] += shifts
            yield calibrated
            labels = soft_labels(
                (scale * scores + shifts[:, None])[None], evidence, evidence.every_row
            )
            weights = mean_weights(masks * evidence.weights)
            loss = MeanMapLoss(weights, weights * labels)  # which is then the log loss
