"""Makes an ensemble's probabilities mean what they say, by the likelihood of held-out rows."""

import numpy as np
from scipy.optimize import minimize

from meanmap.core.arrays import Floats
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.fit.losses.loss import LossFactory

SCALE_PRECISION = 3.0  # of a prior that calibration leaves the scores' scale at 1
MIN_LOG_LIKELIHOOD_GAIN = 3.0  # over the prior's; picking the best of many may gain this by chance


def fit_scale_and_shifts(
    scores: Floats, evidence: Evidence, likelihood: LossFactory | None
) -> tuple[float, Floats]:
    """Return the likeliest scale of scores of labels × rows, and a shift for each label.

    If they barely improve on the prior's log-likelihood, they are shrunk towards the prior.
    """
    if likelihood is None:
        return 1.0, np.zeros(len(scores))
    loss, size = likelihood(evidence, evidence.every_row), evidence.weights.sum()

    def objective(point: Floats) -> tuple[float, Floats]:
        scale, shifts = point[0], point[1:, None]
        value, in_scores = loss((scale * scores + shifts)[None])
        gradient = size * np.append(np.vdot(in_scores, scores), in_scores[0].sum(axis=1))
        gradient[0] += 2 * SCALE_PRECISION * (scale - 1)
        return size * value + SCALE_PRECISION * (scale - 1) ** 2, gradient

    def likeliest(lowest: float, highest: float) -> tuple[float, Floats]:
        start = np.eye(1 + len(scores))[0] * np.clip(1, lowest, highest)
        # With bounds on the shifts too, the first step would leap to them, where the loss is flat.
        limits = [(lowest, highest), *[(None, None)] * len(scores)]
        found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=limits, tol=1e-7).x
        return float(found[0]), found[1:]

    scale, shifts = likeliest(0.01, 5)
    of_prior = np.broadcast_to(np.log(evidence.bags.prior)[:, None], scores.shape)
    gain = max(
        size * (loss(of_prior[None])[0] - loss((scale * scores + shifts[:, None])[None])[0]), 0
    )
    scale *= max(gain**2 / (MIN_LOG_LIKELIHOOD_GAIN**2 + gain**2), 0.1)
    return likeliest(scale, scale)
