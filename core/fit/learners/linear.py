"""Linear functions of a kernel's features, under an ever weaker penalty."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import KernelSpec
from meanmap.core.fit.feature_map import FeatureMap
from meanmap.core.fit.learners.learner import Fitted, Step
from meanmap.core.fit.losses.loss import LossFactory, linear_objective, matmul
from meanmap.core.fit.solver import Problem
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.options import Penalty
from meanmap.core.report.summary import PenalizedFit


@dataclass(frozen=True)
class LinearLearner:
    kernel: KernelSpec
    penalty: Penalty
    alphas: tuple[float, ...]  # the path, as shares of an α that leaves little but the intercepts
    alpha_decay: float  # a refit on n times the rows divides α by n to this power
    regularization: float | None = None  # a λ to use in place of the path
    # Penalises the spread of the scores and not the coefficients, as discriminant analysis does.
    # That finds a difference between labels in a direction in which the rows hardly vary.
    whiten: bool = False
    uses_sparse: bool = False
    dtype: type = np.float32
    tolerance: float = 3e-4
    refit_tolerance: float = 3e-4
    enough_steps: float = np.inf  # of the solver, from one point of the path to the next

    def __str__(self) -> str:
        return "whitened " * self.whiten + "sparse " * (self.penalty == "l1") + str(self.kernel)

    def path(self, data: TrainingSet, masks: Mask, loss: LossFactory) -> Iterator[Step]:
        if self not in data.feature_maps:
            rows = data.rows if self.uses_sparse else Encoded(data.rows.dense)
            kernel, rotate = self.kernel.fit(rows.dense), self.penalty == "l2"
            data.feature_maps[self] = FeatureMap.fit(kernel, rows, self.dtype, rotate, self.whiten)
        feature_map, features = data.feature_maps[self]
        own = loss(data.evidence, masks)
        objective, curvatures = (
            linear_objective(own, [features]),
            own.curvature * feature_map.variances,
        )
        problem = Problem(objective, self.penalty, curvatures)
        start = problem.start(len(masks), data.evidence.bags.prior)
        size = float(np.mean(masks @ data.evidence.target_weights))
        alphas = problem.max_alpha(start) * np.array(self.alphas)
        if self.regularization:
            alphas = np.array([self.regularization / size])
        for step, alpha in enumerate(alphas):
            solution = problem.solve(alpha, start, self.tolerance, self.enough_steps)
            if step and not solution.converged:
                return
            start = solution.coefficients if solution.converged else start
            refit = partial(self._refit, feature_map, loss, alpha, size, start)
            yield Step(matmul(solution.coefficients, features.T), refit)

    def _refit(
        self,
        feature_map: FeatureMap,
        loss: LossFactory,
        alpha: float,
        fold_size: float,
        of_folds: Floats,
        data: TrainingSet,
    ) -> Fitted:
        (objective, curvature), size = data.objective(feature_map, loss), data.size * data.growth
        alpha *= (fold_size / size) ** (1 if self.regularization else self.alpha_decay)
        problem = Problem(objective, self.penalty, curvature * feature_map.variances)
        start, steps = of_folds.mean(axis=0, keepdims=True), self.enough_steps * size / fold_size
        solution = problem.solve(alpha, start, self.refit_tolerance, max(steps, self.enough_steps))
        theta, regularization = solution.coefficients[0], self.regularization or float(alpha * size)
        norm = float(np.linalg.norm(theta[:, 1:]))
        penalized = PenalizedFit(self.kernel.name, regularization, norm)
        return Fitted(feature_map.predictor(theta), solution.converged, penalized)
