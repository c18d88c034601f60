"""Minimises a smooth loss plus a penalty, by L-BFGS in place of the paper's bundle method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from meanmap.core.arrays import Floats
from meanmap.core.options import Penalty
from meanmap.core.solving.losses import Loss

MOST_STEPS = 2000
MANY_COEFFICIENTS = 50_000  # beyond this, a long memory costs more than the steps that it saves
NEGLIGIBLE_SLOPE = 1e-4
TYPICAL_CURVATURE = 0.1  # of a loss in one score; p(1 − p) is at most 0.25

# Under ℓ1, (2) has no minimum if μ̂ lies further from what any labelling could give than the
# penalty forgives. A coefficient that reaches this many logits per standard deviation is taken to
# be running away.
RUNAWAY = 1000.0


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    converged: bool


def solve(
    loss: Loss,
    start: Floats,
    *,
    penalty: Penalty,
    strengths: Floats,
    variances: Floats,
    tolerance: float,
) -> Solution:
    """Minimise loss(θ) + Σ strengths·θ² (or ·|θ|), from `start`.

    `strengths` and `variances` have one entry per feature, θ's last axis. The solver works on θ
    divided by a guess of its spread, which makes the problem nearly round when the features are
    uncorrelated. It stops when no entry of that gradient exceeds `tolerance`.
    """
    curvatures = TYPICAL_CURVATURE * variances + (2 * strengths if penalty == "l2" else 0)
    scales = 1 / np.sqrt(np.where(curvatures > 1e-14, curvatures, 1))

    def scaled_loss(scaled: Floats) -> tuple[float, Floats]:
        value, gradient = loss(scaled.reshape(start.shape) * scales)
        return value, (gradient * scales).astype(float).ravel()

    weights = strengths * (scales**2 if penalty == "l2" else scales)
    method = _ridge if penalty == "l2" else _lasso
    scaled, converged = method(
        scaled_loss,
        (start / scales).ravel(),
        np.broadcast_to(weights, start.shape).ravel(),
        tolerance,
    )
    return Solution(scaled.reshape(start.shape) * scales, converged)


def _ridge(loss: Loss, start: Floats, weights: Floats, tolerance: float) -> tuple[Floats, bool]:
    def objective(point: Floats) -> tuple[float, Floats]:
        value, gradient = loss(point)
        return value + float(weights @ point**2), gradient + 2 * weights * point

    return _descend(objective, start, tolerance)


def _lasso(loss: Loss, start: Floats, weights: Floats, tolerance: float) -> tuple[Floats, bool]:
    """|θ| is smooth in θ's positive and negative parts, which bounds keep from changing sign."""

    def objective(parts: Floats) -> tuple[float, Floats]:
        positive, negative = parts.reshape(2, -1)
        value, gradient = loss(positive - negative)
        value += float(weights @ (positive + negative))
        return value, np.concatenate([weights + gradient, weights - gradient])

    def stop_runaway(parts: Floats) -> None:
        if parts.max() >= RUNAWAY:
            raise StopIteration

    parts = np.maximum(np.concatenate([start, -start]), 0)
    parts, converged = _descend(
        objective, parts, tolerance, bounds=Bounds(0, RUNAWAY), callback=stop_runaway
    )
    positive, negative = parts.reshape(2, -1)
    return positive - negative, converged and bool(parts.max() < RUNAWAY)


def _descend(
    objective: Loss, start: Floats, tolerance: float, **extras: Any
) -> tuple[Floats, bool]:
    options = {"gtol": tolerance, "ftol": 1e-15, "maxiter": MOST_STEPS, "maxls": 50}
    options["maxcor"] = 10 if len(start) < MANY_COEFFICIENTS else 3
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options, **extras)
    # Rounding, or features that nearly repeat each other, can stop it a little short.
    free = extras["bounds"].lb < result.x if "bounds" in extras else True
    steepest = np.where(free, np.abs(result.jac), -result.jac).max()
    close = steepest < max(30 * tolerance, NEGLIGIBLE_SLOPE)
    return result.x, bool(result.success or close)
