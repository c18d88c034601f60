"""Weighs the candidates of `auto` by the likelihood that their weighted sum gives held-out rows."""

import numpy as np
from scipy.optimize import minimize

from meanmap.core.arrays import Floats
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.model.links import softmax

# At first, a candidate whose own log-likelihood is lower by this gets 1/e of the weight. Bayes
# would say 1, but bags rank candidates so noisily that averaging over the near ones does better.
TEMPERATURE = 15.0
PRECISION = 10.0  # of the prior that holds the weights to that first guess
MIN_WEIGHT = 0.04  # below which a model is not worth its time in a prediction
MAX_FOREST_WEIGHT = 0.7


def ensemble_weights(
    likelihood: LossFactory, count: int, scores: Floats, evidence: Evidence
) -> Floats:
    """Return weights that add up to 1, for scores of `count` candidates and then of any forest."""
    loss = likelihood(evidence, evidence.every_row)
    losses = np.array([[loss(own[None])[0]] for own in scores[:count]]) * evidence.weights.sum()
    weights = _stacked(likelihood, scores[:count], evidence, softmax(-losses / TEMPERATURE)[:, 0])
    if len(scores) == count:
        return weights
    pair = np.array([np.tensordot(weights, scores[:count], 1), scores[count]])
    share = min(_stacked(likelihood, pair, evidence, np.full(2, 0.5))[1], MAX_FOREST_WEIGHT)
    return np.append((1 - share) * weights, share)


def _stacked(likelihood: LossFactory, scores: Floats, evidence: Evidence, guess: Floats) -> Floats:
    loss, size = likelihood(evidence, evidence.every_row), evidence.weights.sum()
    scores, (count, label_count, _) = scores.astype(np.float32), scores.shape

    def objective(point: Floats) -> tuple[float, Floats]:
        weights, shifts = np.split(point.astype(np.float32), [count])
        value, gradient = loss((np.tensordot(weights, scores, 1) + shifts[:, None])[None])
        gaps = point[:count] - guess
        of_weights = size * np.tensordot(scores, gradient[0], 2) + 2 * PRECISION * gaps
        of_shifts = size * gradient[0].sum(axis=1)
        return size * value + PRECISION * gaps @ gaps, np.append(of_weights, of_shifts)

    start, limits = np.pad(guess, (0, label_count)), [(0, 3)] * count + [(-5, 5)] * label_count
    options = {"maxfun": 40, "ftol": 1e-6}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=limits, options=options)
    weights = found.x[:count] if found.x[:count].any() else guess
    weights = weights * (weights >= MIN_WEIGHT * weights.sum())
    return np.asarray(weights / weights.sum())
