"""Boosted trees, of which each few are grown on a group of partitions.

A group is held as a byte for each cell. With one group, every tree sees all the rows. With more it
is stochastic gradient boosting, which reads each row once and not once for each tree.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from operator import attrgetter
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data.dataset import Partitions
from meanmap.core.executors.executor import Executor, Part
from meanmap.core.fit.learners import trees
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.streaming.holdout import scores_of
from meanmap.core.fit.streaming.network import MAX_BAG_ROWS
from meanmap.core.fit.streaming.partitions import Loader, Shuffled
from meanmap.core.model.predictors import Predictor, TreeEnsemble

DEPTH = 6
LANES = 2  # groups whose trees are grown side by side, and averaged
MAX_ROUNDS, MAX_TREES = 50, 500  # on a group at a time, and in all
MAX_PARTITIONS, MAX_ROWS, MAX_SCORES = 10, 400_000, 2_000_000  # of a group


def grow(
    base: Sequence[Predictor],
    loss: LossFactory,
    shuffled: Shuffled,
    executor: Executor,
    with_held: bool,
    rounds: int = MAX_ROUNDS,
) -> Iterator[TreeEnsemble]:
    """Yield the new trees of each turn, without end. They correct the sum of `base`."""
    lanes, groups = min(LANES, len(_groups(shuffled))), cycle(_groups(shuffled))
    grown: list[TreeEnsemble] = []
    while True:
        so_far = [*base, *([sum(grown[1:], grown[0])] if grown else [])]
        visit = partial(_visit, so_far, loss, shuffled.load, with_held, rounds)
        first, *others = executor.map([(visit, group) for group in islice(groups, lanes)])
        grown.append(sum(others, first) * (1 / lanes))
        yield grown[-1]


def schedule(tree_count: int, shuffled: Shuffled) -> tuple[int, int]:
    """Return the rounds of a turn, and the turns, that spread the trees over every group."""
    lanes = min(LANES, group_count := len(_groups(shuffled)))
    turns = 1 if group_count == 1 else -(-tree_count // (lanes * MAX_ROUNDS))
    turns = max(turns, -(-group_count // lanes))
    return max(round(tree_count / (lanes * turns)), 1), turns


def _groups(shuffled: Shuffled) -> list[list[Part]]:
    parts, rows = shuffled.training, min(MAX_ROWS, MAX_SCORES / len(shuffled.load.labels))
    count = -(-len(parts) // int(np.clip(rows / shuffled.size, 1, MAX_PARTITIONS)))
    return [parts[first::count] for first in range(count)]


def _visit(
    so_far: Sequence[Predictor],
    loss_of: LossFactory,
    load: Loader,
    with_held: bool,
    rounds: int,
    group: Sequence[Any],
) -> TreeEnsemble:
    partitions = Partitions(group, lambda stored: load(stored).training_set(with_held))
    losses, weights, starts = [], [], []
    for data in map(partitions.load, group):
        evidence = data.evidence.split_bags(MAX_BAG_ROWS[True])
        losses.append(loss_of(evidence, evidence.every_row))
        weights.append(evidence.weights.astype(np.float32))
        starts.append(scores_of(so_far, data.rows).sum(axis=0))

    def gradient(scores: Floats) -> Floats:
        parts = np.split(scores, np.cumsum(list(map(len, weights[:-1])), dtype=int), axis=2)
        terms = zip(losses, parts, weights, strict=True)
        return np.concatenate([loss(own)[1] * sizes.sum() for loss, own, sizes in terms], axis=2)

    columns = partitions.map(attrgetter("rows.without_vectors"))
    joined = np.hstack(weights)[None], np.hstack(starts)[None]
    boosting = trees.boost(columns, *joined, gradient, DEPTH, is_warm=True)
    _, (booster,) = next(islice(boosting, rounds - 1, None))
    return trees.as_predictor(booster, DEPTH)
