"""What a stage may add to the model, and how one of its steps is chosen."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.model.predictors import Predictor


class Correction(NamedTuple):
    """One step on a stage's regularisation path."""

    risk: float  # relative to that of no correction
    # Its predictor, and what it adds to the scores of the model and of the twin.
    result: Callable[[], tuple[Predictor, Floats]]
    converged: bool = True


def least_risk(path: Iterator[Correction], patience: int, margin: float) -> Correction:
    """Return the best step, once so many in a row have failed to improve by the margin."""
    best, idle = next(path), 0
    for step in path:
        best, idle = (step, 0) if step.risk < best.risk - margin else (best, idle + 1)
        if idle == patience:
            break
    return best


def tolerance(weights: Floats) -> float:
    """Return the solver's, in standard errors. Many rows make those far finer than what matters."""
    return float(np.clip(2e-4 * np.sqrt(weights.sum()), 0.01, 0.3))
