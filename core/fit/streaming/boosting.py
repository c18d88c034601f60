"""Trees that correct the network. Each few are grown on a partition of their own.

That is stochastic gradient boosting. It reads each partition once, where XGBoost's external memory
reads them all for each tree, and it holds nothing for each row.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from meanmap.core.executors.executor import Executor
from meanmap.core.fit.learners import trees
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.streaming.holdout import scores_of
from meanmap.core.fit.streaming.network import MAX_BAG_ROWS
from meanmap.core.fit.streaming.partitions import Loader, Shuffled
from meanmap.core.model.predictors import BoostedTrees, Predictor

DEPTH = 6
LANES = 2  # partitions whose trees are grown side by side, and averaged
MAX_ROUNDS, MAX_TREES = 15, 450  # on a partition at a time, and in all


def grow(
    base: Sequence[Predictor],
    loss: LossFactory,
    shuffled: Shuffled,
    executor: Executor,
    with_held: bool,
    rounds: int = MAX_ROUNDS,
) -> Iterator[BoostedTrees]:
    """Yield the new trees of each turn, without end. They correct the sum of `base`."""
    parts, lanes = cycle(shuffled.training), min(LANES, len(shuffled.training))
    grown: list[BoostedTrees] = []
    while True:
        so_far = [*base, *([sum(grown[1:], grown[0])] if grown else [])]
        visit = partial(_visit, so_far, loss, shuffled.load, with_held, rounds)
        first, *others = executor.map([(visit, part) for part in islice(parts, lanes)])
        grown.append(sum(others, first) * (1 / lanes))
        yield grown[-1]


def schedule(tree_count: int, partition_count: int) -> tuple[int, int]:
    """Return the rounds of a turn, and the turns, that spread the trees over every partition."""
    lanes = min(LANES, partition_count)
    turns = max(-(-partition_count // lanes), -(-tree_count // (lanes * MAX_ROUNDS)))
    return max(round(tree_count / (lanes * turns)), 1), turns


def _visit(
    so_far: Sequence[Predictor],
    loss_of: LossFactory,
    load: Loader,
    with_held: bool,
    rounds: int,
    stored: Any,
) -> BoostedTrees:
    data = load(stored).training_set(with_held)
    rows, evidence = data.rows, data.evidence.split_bags(MAX_BAG_ROWS[True])
    loss, weights = loss_of(evidence, evidence.every_row), evidence.weights[None].astype(np.float32)
    start, columns = scores_of(so_far, rows).sum(axis=0)[None], rows.without_vectors
    boosting = trees.boost(
        columns, weights, start, lambda now: loss(now)[1] * weights.sum(), DEPTH, is_warm=True
    )
    _, (booster,) = next(islice(boosting, rounds - 1, None))
    return trees.as_predictor(booster, DEPTH)
