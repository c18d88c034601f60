"""Extremely randomised trees, fitted to the soft labels that the other candidates give the rows.

A forest cannot learn from bags by itself. Taught so, it errs in other places than its teachers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from meanmap.core.arrays import Floats, Mask
from meanmap.core.fit.learners.learner import Fitted, Step
from meanmap.core.fit.losses.likelihoods import soft_labels
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.predictors import TreeEnsemble

TREES, FOLD_TREES = 48, 24
SETTINGS = {"max_features": 0.3, "min_samples_leaf": 2, "max_leaf_nodes": 600, "max_depth": 20}
MAX_ROWS = 20_000  # beyond which so few leaves learn no more
SMOOTHING = 0.02  # added to a leaf's probabilities, before their logarithm is taken


@dataclass(frozen=True)
class Forest:
    def __str__(self) -> str:
        return "forest"

    def path(self, data: TrainingSet, masks: Mask, loss: LossFactory) -> Iterator[Step]:
        """Yield its one step. Each fold's forest is taught by that fold's models alone."""
        forests = _grow(data, masks, FOLD_TREES)
        yield Step(np.array([forest(data.rows) for forest in forests]), _refit)


def _refit(data: TrainingSet) -> Fitted:
    return Fitted(next(_grow(data, data.evidence.every_row, TREES)))


def _grow(data: TrainingSet, masks: Mask, count: int) -> Iterator[TreeEnsemble]:
    assert data.teacher_scores is not None
    of_models = soft_labels(data.teacher_scores, data.evidence, masks)
    for seed, (labels, mask) in enumerate(zip(of_models, masks, strict=True)):
        rows = np.flatnonzero(mask)[:MAX_ROWS]
        forest = ExtraTreesRegressor(count, random_state=seed, **SETTINGS)
        forest.fit(data.rows.dense[rows], labels.T[rows], data.evidence.weights[rows])
        first, *others = (_as_predictor(tree.tree_) for tree in forest.estimators_)
        yield sum(others, first) * (1 / count)


def _as_predictor(tree: Any) -> TreeEnsemble:
    is_leaf, nodes = tree.children_left < 0, np.arange(tree.node_count)
    children = np.where(is_leaf, nodes, [tree.children_left, tree.children_right]).T
    values: Floats = np.log(tree.value[..., 0].T + SMOOTHING) * is_leaf
    splits = tree.feature.clip(0), tree.threshold.astype(np.float32)
    return TreeEnsemble(nodes[:1], *splits, children, values, max(tree.max_depth, 1))
