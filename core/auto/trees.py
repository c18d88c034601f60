"""Boosted trees as a representation. XGBoost grows each tree, for slopes and curvatures of ours."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.auto.blend import Forest
from meanmap.core.auto.representations import Step, Training
from meanmap.core.solving.entropies import softmax
from meanmap.core.solving.losses import LossOf

XGBOOST_ERROR: str | None = None  # why it cannot be loaded, if so
try:
    import xgboost
except (ImportError, OSError, ValueError) as error:  # the last, if its native library fails
    XGBOOST_ERROR = f"{type(error).__name__}: {' '.join(str(error).split())}"

ROUNDS_PER_STEP = 10
MOST_STEPS = 15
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
    most_rows: float = 200_000

    def __str__(self) -> str:
        return f"trees of depth {self.depth}"

    def path(self, training: Training, loss_of: LossOf) -> Iterator[Step]:
        loss = loss_of(training.sample, training.training_rows)
        in_training, prior = training.training_rows[:, None], training.sample.prior
        outputs = 1 if len(prior) == 2 else len(prior)
        matrix = xgboost.QuantileDMatrix(
            training.rows.values,
            np.zeros((len(training.rows), outputs)),
            max_bin=BINS,
            nthread=1,
        )
        settings = {**SETTINGS, "max_depth": self.depth, "num_target": outputs}
        boosters = [
            xgboost.Booster({**settings, "seed": seed}, [matrix])
            for seed in range(len(in_training))
        ]

        start = np.log(prior, dtype=np.float32)[:, None]
        scores = np.tile(start, (len(boosters), 1, len(training.rows)))
        curvature = _Curvature(in_training.astype(np.float32))
        for rounds in range(1, ROUNDS_PER_STEP * MOST_STEPS + 1):
            slopes = loss(scores)[1] * in_training.sum(axis=2, keepdims=True)
            curvatures = curvature.at(scores, slopes)
            for booster, first, second in zip(boosters, slopes, curvatures, strict=True):
                booster.boost(matrix, rounds - 1, grad=first[-outputs:].T, hess=second[-outputs:].T)
            margins = (booster.predict(matrix, output_margin=True) for booster in boosters)
            scores = start + np.array([_per_label(margin) for margin in margins])
            if rounds % ROUNDS_PER_STEP == 0:
                yield Step(scores, partial(self._forest, boosters[0], rounds, start))

    def _forest(self, booster: "xgboost.Booster", rounds: int, start: Floats) -> Forest:
        dump = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        trees = dump["trees"][:rounds]
        roots = np.cumsum([0, *(len(tree["left_children"]) for tree in trees[:-1])])
        children, values = zip(*map(_nodes, trees, roots), strict=True)
        return Forest(
            roots=roots,
            features=np.concatenate([tree["split_indices"] for tree in trees]),
            thresholds=np.concatenate(
                [tree["split_conditions"] for tree in trees], dtype=np.float32
            ),
            children=np.concatenate(children),
            values=np.hstack(values) + start.astype(float) / rounds,
            depth=self.depth,
        )


class _Curvature:
    """P(1 − P) is a labelled row's curvature. Bags give a share of it, which keeps changing.

    With the whole of it, steps are many times too short. So the share is measured: by the slopes'
    size, which is Fisher's information, and by how they changed over the last step.
    """

    def __init__(self, in_training: Floats) -> None:
        self._in_training = in_training
        self._shares: Floats = np.ones((len(in_training), 1, 1))
        self._last: tuple[Floats, Floats] | None = None

    def at(self, scores: Floats, slopes: Floats) -> Floats:
        def total(values: Floats) -> Floats:
            return np.asarray(np.sum(values * self._in_training, (1, 2), keepdims=True) + 1e-12)

        probabilities = softmax(scores)
        labelled = probabilities * (1 - probabilities)
        if self._last:
            moves, changes = scores - self._last[0], slopes - self._last[1]
            moves -= (probabilities * moves).sum(axis=1, keepdims=True)
            secant = total(changes * moves) / total(probabilities * moves**2)
            fisher = total(slopes**2) / total(labelled)
            self._shares = np.max([secant, fisher, 0.7 * self._shares], axis=0).clip(0.005, 1)
        self._last = scores, slopes
        return labelled * self._in_training * self._shares


def _per_label(margins: Floats) -> Floats:
    """Labels × rows. Two labels share one output, their log-odds."""
    margins = margins.reshape(len(margins), -1).T
    return np.vstack([-margins / 2, margins / 2]) if len(margins) == 1 else margins


def _nodes(tree: dict[str, Any], root: int) -> tuple[Ints, Floats]:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    is_leaf = left < 0
    if tree.get("leaf_weights"):  # a leaf's right child is then its row in this table
        table = np.reshape(tree["leaf_weights"], (is_leaf.sum(), -1))
        values = table[np.where(is_leaf, right, 0)]
    else:
        values = np.array(tree["split_conditions"])
    children = np.where(is_leaf, np.arange(len(left)), [left, right]).T
    return root + children, _per_label(values) * is_leaf
