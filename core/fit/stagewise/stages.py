"""Fits a linear function to the aggregates, then trees to what is left, then the cells' effects.

Each stage follows a path of ever weaker regularisation, and keeps the step of the least risk.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from meanmap.core.aggregates.matching import Matched
from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.dataset import Partitions
from meanmap.core.evidence.assumption import AssumptionTest
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import Kernel
from meanmap.core.fit.stagewise.bags import bag_likelihoods
from meanmap.core.fit.stagewise.corrections import (
    RIDGES,
    Correction,
    linear_features,
    linear_path,
    tree_path,
)
from meanmap.core.fit.stagewise.effects import EFFECT_RIDGES, effect_path
from meanmap.core.fit.stagewise.objective import Draws, Objective, Targets
from meanmap.core.fit.stagewise.random_effects import RandomEffects
from meanmap.core.model.links import softmax
from meanmap.core.model.predictors import Predictor

MAX_TREE_ROWS, MAX_TREE_ENTRIES = 200_000, 3e7
# A priori, the columns that are no key together give the log-odds this variance, at most.
VARIANCE_OF_OTHERS, MIN_RIDGE_OF_OTHERS = 0.8, 2.0


class Stages:
    """A model that is being built, with the scores that it and its twin give every row."""

    def __init__(
        self,
        partitions: Partitions[Encoded],
        evidence: Evidence,
        matched: Matched,
        assumption: AssumptionTest,
        seed: int,
    ) -> None:
        self.evidence, self.matched = evidence, matched
        self._partitions, self._assumption, self._seed = partitions, assumption, seed
        self.counted = evidence.row_weights.scaled(1.0 * evidence.rows_in(matched.bags))
        self.intercepts = np.log(shares := matched.counts.overall_shares())
        self.members: list[Predictor] = []
        self.gain, self.converged = 0.0, True  # the gain is in log-likelihood, over the prior
        self._scores = np.tile(self.intercepts[:, None], (2, 1, len(evidence)))
        self._draws = Draws.of(matched, evidence.row_weights, shares, seed)

    @property
    def probabilities(self) -> Floats:
        return softmax(self._scores[0])

    @property
    def prior(self) -> Floats:
        """The mean probabilities of the rows that the aggregates count."""
        return np.asarray(np.average(self.probabilities, 1, self.counted.weights))

    def add_linear(self, kernel: Kernel, is_key: Mask, ridge: float | None) -> None:
        """Add a linear function of the similarities that keys give, and then one of all features.

        Other columns may differ so little between cells that only a huge effect would fit them.
        So the second allows that cells differ for no known cause, and has a firm ridge.
        """
        parts = self._partitions.map(partial(linear_features, kernel))
        features = sparse.vstack(parts.compute(), "csr")
        is_other = np.ones(features.shape[1], dtype=bool)
        is_other[: 1 + len(is_key)] = np.append(False, ~is_key)

        def add(objective: Objective, used: sparse.csr_array, ridges: Sequence[float]) -> None:
            path = linear_path(objective, self._scores, used, kernel, len(is_key), ridges)
            self._add(_least_risk(path, patience=2))

        of_keys = (
            features @ sparse.diags_array(~is_other, dtype="f") if is_other.any() else features
        )
        add(self._objective(), of_keys, [ridge] if ridge else RIDGES)
        if is_other.any():
            shares, counts = (
                self.evidence.weights / self.evidence.weights.sum(),
                self._targets.counts,
            )
            variance = (shares @ features.power(2) - (shares @ features) ** 2) @ is_other
            effects = RandomEffects.of(self.matched, self.counted, self.probabilities, counts[0])
            firm = max(variance / VARIANCE_OF_OTHERS, MIN_RIDGE_OF_OTHERS)
            add(self._objective(effects), features, [ridge or firm])

    def add_trees(self, width: int) -> None:
        """Add trees. Past a limit, a sample of the rows shows how a tree changes the counts."""
        size = int(min(MAX_TREE_ROWS, MAX_TREE_ENTRIES / width))
        rows = np.sort(np.random.default_rng(self._seed).permutation(len(self.evidence))[:size])
        objective = self._objective().estimated_from(rows, self._scores)
        dense = self._partitions.take(rows).map(lambda part: part.dense.astype(np.float32))
        path = tree_path(objective, self._scores[..., rows], np.vstack(dense.compute()))
        if (best := _least_risk(path, patience=3)).risk < 0:
            self._add(best)

    def add_cell_effects(self, ridge: float | None) -> None:
        ridges = [ridge] if ridge else EFFECT_RIDGES
        path = effect_path(self.matched, self.counted, self._targets, self._scores, ridges)
        if (best := _least_risk(path, patience=1)).risk < 0 or ridge:
            self._add(best)

    @property
    def _targets(self) -> Targets:
        return Targets.of(self.matched, self.evidence.row_weights, self._draws, self._scores)

    def _objective(self, effects: RandomEffects | None = None) -> Objective:
        bags = list(bag_likelihoods(self.evidence, self.matched.bags, self.prior, self._assumption))
        rows = self.evidence.row_weights
        return Objective.of(self.matched, rows, self._targets, self._scores, bags, effects)

    def _add(self, correction: Correction) -> None:
        predictors = correction.predictors()
        parts = self._partitions.map(lambda rows: np.array([one(rows) for one in predictors]))
        self._scores += np.concatenate(parts.compute(), axis=2)
        self.members.append(predictors[0])
        self.gain -= correction.risk
        self.converged &= correction.converged


def _least_risk(path: Iterable[Correction], patience: int) -> Correction:
    """Return the best step, once so many after it were worse."""
    steps = []
    for step in path:
        steps.append(step)
        if len(steps) - (best := int(np.argmin([one.risk for one in steps]))) > patience:
            break
    return steps[best]
