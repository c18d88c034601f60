"""Refits the sample's winners on each partition, and averages the results.

For kernels that is nearly as good as one fit of all the rows, if each is regularised as that would
be (Zhang, Duchi and Wainwright, 2015).
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from meanmap.core.data.dataset import Partitions
from meanmap.core.executors.executor import Executor, Part
from meanmap.core.fit.learners.learner import Fitted
from meanmap.core.fit.selection import Trial
from meanmap.core.fit.streaming.partitions import Loader
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.predictors import Predictor

MAX_GROWTH = 8  # a fit that is regularised for yet more rows than it has may fail to converge


def averaged(
    trials: Sequence[Trial],
    parts: Sequence[Part],
    load: Loader,
    executor: Executor,
    max_bag_size: float,
    with_held: bool,
) -> list[Fitted | None]:
    """Return each trial's model, or None if no partition could tell all the labels apart."""
    refit = partial(_refit, load, max_bag_size, min(len(parts), MAX_GROWTH), with_held)
    results = executor.map([(partial(refit, one.refit), part) for one in trials for part in parts])
    models: list[Fitted | None] = []
    for _ in trials:
        total: Any = None
        sizes, converged = 0.0, True
        for size, fitted in filter(None, (next(results) for _ in parts)):
            own: Predictor = fitted.predictor * size
            total, sizes = own if total is None else total + own, sizes + size
            converged &= fitted.converged
        models.append(total and Fitted(total * (1 / sizes), converged))
    return models


def _refit(
    load: Loader,
    max_bag_size: float,
    growth: int,
    with_held: bool,
    refit: Callable[[TrainingSet], Fitted],
    stored: Any,
) -> tuple[float, Fitted] | None:
    data = load(stored).training_set(with_held)
    if not len(data.evidence) or (bags := data.evidence.bags).is_underdetermined:
        return None
    evidence = data.evidence.split_bags(max_bag_size)
    return float(np.sum(bags.sizes)), refit(
        TrainingSet(Partitions.of([data.rows]), evidence, growth)
    )
