"""Minimises a smooth objective plus a penalty, by L-BFGS in place of the paper's bundle method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from meanmap.core.arrays import Floats
from meanmap.core.fit.losses.loss import Objective
from meanmap.core.options import Penalty

MAX_STEPS = 2000
MANY_COEFFICIENTS = 50_000  # beyond this, a long memory costs more than the steps that it saves
NEGLIGIBLE_GRADIENT = 1e-4
TYPICAL_CURVATURE = 0.1  # of a loss in one score; p(1 − p) is at most 0.25
# Under ℓ1, (2) has no minimum if μ̂ lies further from what any labelling could give than the
# penalty forgives. A coefficient of this many logits per standard deviation is taken to diverge.
MAX_COEFFICIENT = 1000.0

Minimizer = Callable[..., tuple[Floats, bool]]  # gives a point, and whether it converged


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    converged: bool


@dataclass(frozen=True)
class Problem:
    """Minimises objective(θ) + α·Σθ², or α·Σ|θ|. θ's last axis is the features, of which the first
    is the intercept and is not penalised. α is the paper's λ, divided by the number of rows."""

    objective: Objective
    penalty: Penalty
    curvatures: Floats  # each feature's variance, times the loss's `curvature`

    def start(self, model_count: int, prior: Floats) -> Floats:
        """Return coefficients that predict the prior."""
        start = np.zeros((model_count, len(prior), len(self.curvatures)))
        start[..., 0] = np.log(prior)
        return start

    def max_alpha(self, start: Floats) -> float:
        """Return an α that leaves little but the intercepts."""
        scales = np.abs(self.objective(start)[1]) if self.penalty == "l1" else self.curvatures
        return float(scales[..., 1:].max(initial=1e-9))

    def solve(
        self, alpha: float, start: Floats, tolerance: float, enough_steps: float = np.inf
    ) -> Solution:
        """Return the minimum. It is sought in θ divided by a guess of its spread, which makes the
        problem nearly round, until no entry of that gradient exceeds `tolerance`, or for as many
        steps as the caller deems enough."""
        is_ridge, alphas = self.penalty == "l2", alpha * (np.arange(len(self.curvatures)) > 0)
        curvatures = TYPICAL_CURVATURE * self.curvatures + 2 * alphas * is_ridge
        scales = 1 / np.sqrt(np.where(curvatures > 1e-14, curvatures, 1))

        def scaled(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.objective(point.reshape(start.shape) * scales)
            return value, (gradient * scales).ravel()

        weights = np.broadcast_to(alphas * scales ** (1 + is_ridge), start.shape).ravel()
        method = _ridge if is_ridge else _lasso
        minimizer = partial(_lbfgs, gtol=tolerance, enough_steps=enough_steps)
        point, converged = method(scaled, (start / scales).ravel(), weights, minimizer)
        return Solution(point.reshape(start.shape) * scales, converged)


def _ridge(
    loss: Objective, start: Floats, weights: Floats, minimizer: Minimizer
) -> tuple[Floats, bool]:
    def objective(point: Floats) -> tuple[float, Floats]:
        value, gradient = loss(point)
        return value + float(weights @ point**2), gradient + 2 * weights * point

    return minimizer(objective, start)


def _lasso(
    loss: Objective, start: Floats, weights: Floats, minimizer: Minimizer
) -> tuple[Floats, bool]:
    """Solve in θ's positive and negative parts, in which |θ| is smooth."""

    def objective(parts: Floats) -> tuple[float, Floats]:
        positive, negative = parts.reshape(2, -1)
        value, gradient = loss(positive - negative)
        value += float(weights @ (positive + negative))
        return value, np.concatenate([weights + gradient, weights - gradient])

    def stop_divergence(parts: Floats) -> None:
        if parts.max() >= MAX_COEFFICIENT:
            raise StopIteration

    parts, bounds = np.maximum(np.concatenate([start, -start]), 0), Bounds(0, MAX_COEFFICIENT)
    parts, converged = minimizer(objective, parts, bounds=bounds, callback=stop_divergence)
    positive, negative = parts.reshape(2, -1)
    return positive - negative, converged and bool(parts.max() < MAX_COEFFICIENT)


def _lbfgs(
    objective: Objective, start: Floats, gtol: float, enough_steps: float, **extras: Any
) -> tuple[Floats, bool]:
    options = {
        "gtol": gtol,
        "ftol": 1e-15,
        "maxiter": int(min(MAX_STEPS, enough_steps)),
        "maxls": 50,
    }
    options["maxcor"] = 10 if len(start) < MANY_COEFFICIENTS else 3
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options, **extras)
    # Rounding, or features that nearly repeat each other, can stop it a little short.
    free = extras["bounds"].lb < result.x if "bounds" in extras else True
    steepest = np.where(free, np.abs(result.jac), -result.jac).max()
    is_close = result.success or steepest < max(30 * gtol, NEGLIGIBLE_GRADIENT)
    return result.x, bool(is_close or result.nit + 1 > enough_steps)
