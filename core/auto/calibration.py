"""Makes a blend's probabilities mean what they say, judged on held-out rows."""

import numpy as np
from scipy.optimize import minimize

from meanmap.core.arrays import Floats
from meanmap.core.solving.losses import Loss

FAITH_IN_SCALE = 3.0  # the precision of a prior that calibration leaves the scores' scale at 1
LUCK = 3.0  # log-likelihood over the prior's that picking the best of many may gain by chance


def calibrate(scores: Floats, judge: Loss, prior: Floats) -> tuple[float, Floats]:
    """The scale, and the shift for each label, under which held-out scores are likeliest.

    A blend that beats the prior by no more than luck could is then drawn towards the prior.
    """
    label_count, row_count = scores.shape

    def objective(point: Floats) -> tuple[float, Floats]:
        scale, shifts = point[0], point[1:, None]
        value, slopes = judge((scale * scores + shifts)[None])
        gradient = row_count * np.append(np.vdot(slopes, scores), slopes[0].sum(axis=1))
        gradient[0] += 2 * FAITH_IN_SCALE * (scale - 1)
        return row_count * value + FAITH_IN_SCALE * (scale - 1) ** 2, gradient

    def likeliest(lowest: float, highest: float) -> tuple[float, Floats]:
        start = np.eye(1 + label_count)[0] * np.clip(1, lowest, highest)
        limits = [(lowest, highest), *[(-20, 20)] * label_count]
        found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=limits, tol=1e-7).x
        return float(found[0]), found[1:]

    scale, shifts = likeliest(0.01, 5)
    blind = np.broadcast_to(np.log(prior)[:, None], scores.shape)
    gain = row_count * (judge(blind[None])[0] - judge((scale * scores + shifts[:, None])[None])[0])
    scale *= max(1 - LUCK**2 / (LUCK**2 + max(gain, 0) ** 2), 0.1)
    return likeliest(scale, scale)
