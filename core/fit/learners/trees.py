"""Boosted trees. XGBoost grows each tree, from gradients and curvatures of ours."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.dataset import Partitions
from meanmap.core.errors import Notice
from meanmap.core.fit.learners.learner import Fitted, Step
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.links import softmax
from meanmap.core.model.predictors import TreeEnsemble

WARNINGS: list[Notice] = []  # says why, if trees cannot be fitted on this machine
try:
    import xgboost
except (ImportError, OSError, ValueError) as error:  # the last, if its native library fails
    _message = (
        "Boosted trees were not tried, so the model may be less accurate than it could be. XGBoost "
        "cannot be loaded where the fit ran. On macOS, run `brew install libomp`. Then restart, "
        f"and fit again. The cause: {type(error).__name__}: {' '.join(str(error).split())}"
    )
    WARNINGS.append(Notice(code="trees_unavailable", message=_message))

ROUNDS_PER_STEP = 10
MAX_STEPS = 15
BINS = 64
SETTINGS = {
    "learning_rate": 0.15,
    "reg_lambda": 3,
    "min_child_weight": 0.5,
    "max_delta_step": 2,
    "colsample_bynode": 0.4,
    "max_bin": BINS,
    "base_score": 0,
    # One tree for all labels: the bags say too little to grow one for each.
    "multi_strategy": "multi_output_tree",
    "nthread": 1,  # so that the result does not depend on the machine
}


@dataclass(frozen=True)
class Trees:
    depth: int

    def __str__(self) -> str:
        return f"trees of depth {self.depth}"

    def path(self, data: TrainingSet, masks: Mask, loss: LossFactory) -> Iterator[Step]:
        for rounds, (scores, _) in enumerate(self._boost(data, masks, loss), 1):
            if rounds % ROUNDS_PER_STEP == 0:
                yield Step(scores, partial(self._refit, loss, rounds))

    def _boost(self, data: TrainingSet, masks: Mask, loss_of: LossFactory) -> Iterator[Any]:
        evidence, loss = data.evidence, loss_of(data.evidence, masks)
        weights = (masks * evidence.weights).astype(np.float32)
        sizes = weights.sum(axis=1)[:, None, None]
        start = np.log(evidence.bags.prior, dtype=np.float32)[:, None]
        start = np.tile(start, (len(masks), 1, len(evidence)))
        columns = Partitions[Floats]([data.rows.without_vectors])
        rounds = boost(columns, weights, start, lambda now: loss(now)[1] * sizes, self.depth)
        return islice(rounds, ROUNDS_PER_STEP * MAX_STEPS)

    def _refit(self, loss: LossFactory, rounds: int, data: TrainingSet) -> Fitted:
        boosting = self._boost(data, data.evidence.every_row, loss)
        _, (booster,) = next(islice(boosting, rounds - 1, None))
        trees, start = as_predictor(booster, self.depth), np.log(data.evidence.bags.prior)
        return Fitted(replace(trees, values=trees.values + start[:, None] / rounds))


def boost(
    columns: Partitions[Floats],
    weights: Floats,
    start: Floats,
    gradient: Callable[[Floats], Floats],
    depth: int,
    max_curvature: float = 1.0,
    is_warm: bool = False,
) -> Iterator[tuple[Floats, list[Any]]]:
    """Yield the scores and the boosters after each round, for models with these rows' weights.

    The gradient is that of a sum over the rows, in scores of models × labels × rows. A start that
    `is_warm` is a fitted model's scores, whose gradients show the curvature at once.
    """
    outputs = 1 if start.shape[1] == 2 else start.shape[1]
    matrix = _binned(columns, outputs)
    settings = {**SETTINGS, "max_depth": depth, "num_target": outputs}
    boosters = [xgboost.Booster(settings | {"seed": n}, [matrix]) for n in range(len(weights))]
    scores, curvature = start, _Curvature(weights[:, None], max_curvature, is_warm)
    for done in count():
        curvatures = curvature.at(scores, gradients := gradient(scores))
        for booster, first, second in zip(boosters, gradients, curvatures, strict=True):
            booster.boost(matrix, done, grad=first[-outputs:].T, hess=second[-outputs:].T)
        margins = (booster.predict(matrix, output_margin=True) for booster in boosters)
        scores = start + np.array([_per_label(margin) for margin in margins])
        yield scores, boosters


def as_predictor(booster: Any, depth: int) -> TreeEnsemble:
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    roots = np.cumsum([0, *(len(tree["left_children"]) for tree in trees[:-1])])
    children, values = map(np.concatenate, zip(*map(_nodes, trees, roots), strict=True))
    features = np.concatenate([tree["split_indices"] for tree in trees])
    thresholds = np.concatenate([tree["split_conditions"] for tree in trees], dtype=np.float32)
    return TreeEnsemble(roots, features, thresholds, children, values.T, depth)


class _Curvature:
    """Estimates the loss's second derivative in each score, as a share of P(1 − P).

    That is a labelled row's, with which the steps would be many times too short. The share is
    measured by the gradients' size, which is Fisher's information, and by their last change.
    """

    def __init__(self, weights: Floats, max_share: float, is_warm: bool) -> None:
        self._weights, self._max_share, self._is_warm = weights, max_share, is_warm
        self._shares: Floats = np.ones((len(weights), 1, 1))
        self._last: tuple[Floats, Floats] | None = None

    def at(self, scores: Floats, gradients: Floats) -> Floats:
        def total(values: Floats) -> Floats:
            return np.asarray(np.sum(values * self._weights, (1, 2), keepdims=True) + 1e-12)

        probabilities, gradients = softmax(scores), gradients / np.maximum(self._weights, 1e-12)
        labelled = probabilities * (1 - probabilities)
        fisher = total(gradients**2) / total(labelled)
        if self._is_warm and not self._last:
            self._shares = (2 * fisher).clip(0.005, self._max_share)
        if self._last:
            moves, changes = scores - self._last[0], gradients - self._last[1]
            moves -= (probabilities * moves).sum(axis=1, keepdims=True)
            secant = total(changes * moves) / total(probabilities * moves**2)
            shares = np.max([secant, fisher.clip(0, 1), 0.7 * self._shares], axis=0)
            self._shares = shares.clip(0.005, self._max_share)
        self._last = scores, gradients
        return labelled * self._weights * self._shares


def _binned(columns: Partitions[Floats], outputs: int) -> Any:
    """Return XGBoost's matrix, of a byte for each cell. It loads one partition at a time."""

    class Blocks(xgboost.DataIter):
        def reset(self) -> None:
            self.blocks = map(columns.load, columns.sources)

        def next(self, input_data: Callable[..., None]) -> bool:
            if (block := next(self.blocks, None)) is not None:
                input_data(data=block, label=np.zeros((len(block), outputs), np.float32))
            return block is not None

    (blocks := Blocks()).reset()
    return xgboost.QuantileDMatrix(blocks, max_bin=BINS, nthread=1)


def _per_label(margins: Floats) -> Floats:
    """Return XGBoost's margins as labels × rows. Two labels share one output, their log-odds."""
    margins = margins.reshape(len(margins), -1).T
    return np.vstack([-margins / 2, margins / 2]) if len(margins) == 1 else margins


def _nodes(tree: dict[str, Any], root: int) -> tuple[Ints, Floats]:
    """Return a tree's children and its values, as nodes × labels, given its root's position."""
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    is_leaf = left < 0
    if tree.get("leaf_weights"):  # a leaf's right child is then its row in this table
        table = np.reshape(tree["leaf_weights"], (is_leaf.sum(), -1))
        values = table[np.where(is_leaf, right, 0)]
    else:
        values = np.array(tree["split_conditions"])
    children = np.where(is_leaf, np.arange(len(left)), [left, right]).T
    return root + children, (_per_label(values) * is_leaf).T
