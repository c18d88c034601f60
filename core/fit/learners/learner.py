"""What cross-validation asks of a family of functions."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.predictors import Predictor
from meanmap.core.report.summary import PenalizedFit


class Fitted(NamedTuple):
    predictor: Predictor
    converged: bool = True
    penalized: PenalizedFit | None = None
    offsets: Floats = np.zeros(1)  # for the intercepts, from its rows' prior to the target's


class Step(NamedTuple):
    """One point on a regularisation path."""

    scores: Floats  # models × labels × rows
    refit: Callable[[TrainingSet], Fitted]  # one model, as strongly regularised, of these rows


class Learner(Protocol):
    def path(self, data: TrainingSet, masks: Mask, loss: LossFactory) -> Iterator[Step]:
        """Yield a model for each mask of training rows, under ever weaker regularisation."""
