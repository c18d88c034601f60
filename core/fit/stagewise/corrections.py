"""The stages that use every column: a linear function, and boosted trees."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import Kernel
from meanmap.core.fit.learners import trees
from meanmap.core.fit.losses.loss import matmul
from meanmap.core.fit.solver import Problem
from meanmap.core.fit.stagewise.objective import Objective
from meanmap.core.model.predictors import KernelPredictor, Predictor

RIDGES = (256.0, 64.0, 16.0, 4.0, 1.0, 0.25)  # λ of (2)
TOLERANCE = 0.03  # of a coefficient, in its standard errors
TREE_DEPTH, MAX_ROUNDS, ROUNDS_PER_STEP = 5, 300, 15


class Correction(NamedTuple):
    """One step of a stage's path."""

    risk: float  # relative to that of no correction
    predictors: Callable[[], Sequence[Predictor]]  # the model's, and perhaps its twin's
    converged: bool = True


def linear_features(kernel: Kernel, rows: Encoded) -> sparse.csr_array:
    """Return a constant, the similarities and the sparse features. Most of all those are 0."""
    dense = sparse.csr_array(np.column_stack([np.ones(len(rows)), kernel(rows.dense)]))
    return sparse.hstack([dense] if rows.sparse is None else [dense, rows.sparse], "csr", "float32")


def linear_path(
    objective: Objective,
    scores: Floats,
    features: sparse.csr_array,
    kernel: Kernel,
    width: int,
    ridges: Sequence[float],
) -> Iterator[Correction]:
    """Yield linear corrections, of `linear_features` with so many similarities."""

    def in_coefficients(theta: Floats) -> tuple[float, Floats]:
        value, gradient = objective(scores + matmul(theta, features.T))
        return value, matmul(gradient, features).astype(float)

    def predictors(theta: Floats) -> list[Predictor]:
        parts = (np.split(own, [1, 1 + width], axis=1) for own in theta)
        return [
            KernelPredictor(
                kernel, dense.copy(), first[:, 0].copy(), rest.copy() if rest.size else None
            )
            for first, dense, rest in parts
        ]

    problem = Problem(in_coefficients, "l2", objective.weights @ features.power(2))
    theta, before = np.zeros((*scores.shape[:2], features.shape[1])), objective.risk(scores)
    for ridge in ridges:
        solution = problem.solve(ridge, theta, TOLERANCE)
        theta = solution.coefficients
        risk = objective.risk(scores + matmul(theta, features.T)) - before
        yield Correction(risk, partial(predictors, theta), solution.converged)


def tree_path(objective: Objective, scores: Floats, dense: Floats) -> Iterator[Correction]:
    def predictors(boosters: Sequence[Any], rounds: int) -> list[Predictor]:
        return [trees.as_predictor(one[:rounds], TREE_DEPTH) for one in boosters]

    weights, before = np.tile(objective.weights, (2, 1)), objective.risk(scores)
    boosting = trees.boost(dense, weights, scores, lambda now: objective(now)[1], TREE_DEPTH)
    for rounds, (now, boosters) in enumerate(islice(boosting, MAX_ROUNDS), 1):
        if rounds % ROUNDS_PER_STEP == 0:
            yield Correction(objective.risk(now) - before, partial(predictors, boosters, rounds))
