"""Corrects a finished model by labelled rows that were picked, such as its own mistakes.

Such rows are not typical of their labels. So the correction is fitted to them while it is held to
the model's own answers on the bags' rows, and it has no intercept, which would move the prior.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats
from meanmap.core.features.encoded import Encoded, EncodedLabelled
from meanmap.core.features.kernels import MAX_LANDMARKS, LinearKernel, RadialKernel, distances
from meanmap.core.fit.losses.loss import matmul
from meanmap.core.fit.losses.mean_map import MeanMapLoss
from meanmap.core.fit.solver import Problem
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.model import Model
from meanmap.core.model.predictors import Ensemble, KernelPredictor, Predictor

MAX_ANCHOR_ROWS = 10_000
REGULARIZATION = 0.02  # λ of (2), for features of length 1
SURE = 0.75  # the probability that a corrected row's label should reach
# A row that falls short counts for more in the next round, but never outweighs many equal rows.
WEIGHTS = (1, 4, 16)


def with_feedback(model: Model, sample: TrainingSet, corrections: EncodedLabelled) -> Model:
    """Return the corrected model. The sample of the bags' rows is in random order."""
    base, anchors = model.predictor, sample.rows.slice(0, MAX_ANCHOR_ROWS)
    feedback, labels, own = corrections
    rows, picked = Encoded.concat([feedback, anchors]), np.arange(len(labels))
    scores = base(rows)[None]

    def of_own_label(scores: Floats) -> Floats:
        return np.asarray(model.link(scores[0])[picked, labels])

    sureness = of_own_label(scores)
    if not len(unsure := np.argsort(sureness, kind="stable")[: np.sum(sureness < SURE)]):
        return model
    dense = (base.scaler(rows) if base.scaler else rows).dense
    kernels = _kernels(dense[unsure[:MAX_LANDMARKS]], dense[len(labels) :])
    tokens = picked[:0] if feedback.sparse is None else np.unique(feedback.sparse[unsure].indices)
    # The solver leaves the first feature unpenalised, so that one is 0.
    blocks = [np.zeros((len(rows), 1)), *(kernel(dense) for kernel in kernels)]
    features = np.hstack(blocks, dtype=np.float32)
    if rows.sparse is not None:
        features = sparse.hstack([features, rows.sparse[:, tokens] / rows.sparse_norm], "csr")

    weights = np.append(own.counts, sample.evidence.weights[:MAX_ANCHOR_ROWS])
    # With no labels, the loss's gradient is the answer that leaves a row's score where it is.
    _, answers = MeanMapLoss(np.ones((1, 1, len(rows))), 0 * scores, model.entropy)(scores)
    answers[0, :, picked] = np.eye(len(model.labels))[labels]
    theta: Floats = np.zeros((1, len(model.labels), features.shape[1]))
    for weight in WEIGHTS:
        weights[picked[sureness < SURE]] = weight * own.counts[sureness < SURE]
        loss = MeanMapLoss(weights[None, None], weights * answers, model.entropy)

        def objective(theta: Floats, loss: MeanMapLoss = loss) -> tuple[float, Floats]:
            value, gradient = loss(scores + matmul(theta, features.T))
            return value, matmul(gradient, features).astype(float)

        problem = Problem(objective, "l2", weights @ features**2)
        theta = problem.solve(REGULARIZATION, theta, tolerance=1e-2).coefficients
        sureness = of_own_label(scores + matmul(theta, features.T))

    ends = np.cumsum([block.shape[1] for block in blocks])
    _, *of_kernels, of_tokens = np.split(theta[0], ends, axis=1)
    zero = np.zeros(len(model.labels))
    members: list[Predictor] = [
        KernelPredictor(kernel, own, zero) for kernel, own in zip(kernels, of_kernels, strict=True)
    ]
    if rows.sparse is not None:
        of_sparse = np.zeros((len(zero), rows.sparse.shape[1]))
        of_sparse[:, tokens] = of_tokens / rows.sparse_norm
        members.append(KernelPredictor(LinearKernel(), np.outer(zero, dense[0]), zero, of_sparse))
    members = [*base.members, *members]
    return replace(model, predictor=Ensemble.of(base.scaler, members, base.intercepts))


def _kernels(landmarks: Floats, anchors: Floats) -> list[RadialKernel]:
    """Return a kernel that reaches little beyond its landmarks, and one for whole regions."""
    squares = distances("rbf", landmarks, anchors)
    if not (is_apart := squares > 1e-9).any():
        return []
    nearest = np.where(is_apart, squares, squares.max()).min(axis=1)
    widths = np.quantile(nearest, 0.25) / 4, np.median(squares[is_apart]) / 3
    return [RadialKernel("rbf", landmarks, float(width)) for width in widths]
