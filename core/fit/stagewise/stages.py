"""Fits a linear function to the aggregates, then trees to what is left, then the cells' effects.

Each stage follows a path of ever weaker regularisation, and keeps the step of the least risk.
"""

import numpy as np

from meanmap.core.aggregates.matching import Matched
from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.dataset import Partitions
from meanmap.core.evidence.assumption import AssumptionTest
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import Kernel
from meanmap.core.fit.stagewise.bags import bag_likelihoods
from meanmap.core.fit.stagewise.boosting import tree_path
from meanmap.core.fit.stagewise.correction import Correction, least_risk
from meanmap.core.fit.stagewise.effects import EFFECT_RIDGES, effect_path
from meanmap.core.fit.stagewise.linear import RIDGES, LinearStage
from meanmap.core.fit.stagewise.objective import Draws, Objective, Targets
from meanmap.core.fit.stagewise.random_effects import RandomEffects
from meanmap.core.model.links import softmax
from meanmap.core.model.predictors import Predictor

MIN_GAIN, MIN_GAIN_PER_ROW = 2.0, 5e-5  # in log-likelihood; less is chance, or not worth the time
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
        self._partitions, self._assumption = partitions, assumption
        self.counted = evidence.row_weights.scaled(1.0 * evidence.rows_in(matched.bags))
        self.intercepts = np.log(shares := matched.counts.overall_shares())
        self.members: list[Predictor] = []
        self.gain, self.converged = 0.0, True  # the gain is in log-likelihood, over the prior
        self._scores = np.tile(self.intercepts[:, None], (2, 1, len(evidence)))
        self._margin = max(MIN_GAIN, MIN_GAIN_PER_ROW * evidence.weights.sum())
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
        So the second allows that cells differ for no known cause, and has firm ridges.
        """
        stage = LinearStage.of(kernel, len(is_key), self._partitions, self.evidence.weights)
        is_other = np.ones(len(stage.means), dtype=bool)
        is_other[: 1 + len(is_key)] = np.append(False, ~is_key)
        ridges = [ridge] if ridge else RIDGES
        path = stage.without(is_other).path(self._objective(), self._scores, ridges)
        self._add(least_risk(path, 2, self._margin))
        if is_other.any():
            counts = self._targets.counts[0]
            effects = RandomEffects.of(self.matched, self.counted, self.probabilities, counts)
            firm = max(float(stage.variances @ is_other) / VARIANCE_OF_OTHERS, MIN_RIDGE_OF_OTHERS)
            ridges = [ridge] if ridge else [16 * firm, 4 * firm, firm]
            path = stage.path(self._objective(effects), self._scores, ridges)
            self._add(least_risk(path, patience=2, margin=0))

    def add_trees(self, width: int) -> None:
        path = tree_path(self._objective(), self._scores, self._partitions, width)
        if (best := least_risk(path, 3, self._margin)).risk < -self._margin:
            self._add(best)

    def add_cell_effects(self, ridge: float | None) -> None:
        ridges = [ridge] if ridge else EFFECT_RIDGES
        path = effect_path(self._objective(), self._scores, self.matched, self.counted, ridges)
        if (best := least_risk(path, 2, self._margin)).risk < -self._margin or ridge:
            self._add(best)

    @property
    def _targets(self) -> Targets:
        return Targets.of(self.matched, self.evidence.row_weights, self._draws, self._scores)

    def _objective(self, effects: RandomEffects | None = None) -> Objective:
        bags = list(bag_likelihoods(self.evidence, self.matched.bags, self.prior, self._assumption))
        rows = self.evidence.row_weights
        return Objective.of(self.matched, rows, self._targets, self._scores, bags, effects)

    def _add(self, correction: Correction) -> None:
        predictor, changes = correction.result()
        self.members.append(predictor)
        self._scores += changes
        self.gain -= correction.risk
        self.converged &= correction.converged
