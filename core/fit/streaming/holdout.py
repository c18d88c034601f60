"""The rows that choose among the models of a large fit, and weigh them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

from meanmap.core.arrays import Floats
from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.executors.executor import Executor
from meanmap.core.features.encoded import BLOCK_ROWS, Encoded
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.streaming.partitions import Loader, Shuffled
from meanmap.core.model.predictors import Predictor

# A model stays in the ensemble if it adds this much log-likelihood, and this share of all of it.
MIN_GAIN, MIN_GAIN_SHARE = 2.0, 0.004
MAX_WEIGHT = 5.0


@dataclass(frozen=True)
class Holdout:
    shuffled: Shuffled
    executor: Executor
    evidence: Evidence  # with all its bags as the target
    loss: LossFactory

    @classmethod
    def of(cls, shuffled: Shuffled, executor: Executor, bags: Bags, loss: LossFactory) -> Self:
        parts = executor.map([(partial(_evidence_of, shuffled.load), one) for one in shuffled.held])
        index, weights, keys = zip(*parts, strict=True)
        pooled = replace(bags, is_target=bags.is_stated)
        evidence = Evidence.disjoint(pooled, np.concatenate(index), RowWeights.concat(weights))
        return cls(
            shuffled, executor, evidence.with_duplicates(np.concatenate(keys)[:, None]), loss
        )

    def scores(self, predictors: Sequence[Predictor]) -> Floats:
        """Return predictors × labels × rows."""
        scoring = partial(_scores_of, self.shuffled.load, predictors)
        parts = self.executor.map([(scoring, one) for one in self.shuffled.held])
        return np.concatenate(list(parts), axis=2)

    def stacked(self, scores: Floats) -> tuple[Floats, float]:
        """Return the likeliest weights, none below 0, of scores of models × labels × rows, and
        the log-likelihood that they then gain over the prior."""
        loss, size = self.loss(self.evidence, self.evidence.every_row), self.evidence.weights.sum()
        centered = scores - np.average(scores, 2, self.evidence.weights, keepdims=True)
        centered, count = (centered - centered.mean(axis=1, keepdims=True)).astype("f"), len(scores)
        of_prior, unit = np.log(self.evidence.bags.prior), np.sqrt(size * loss.curvature) / 4

        def objective(point: Floats) -> tuple[float, Floats]:
            weights, shifts = np.split((point / unit).astype("f"), [count])
            value, gradient = loss((np.tensordot(weights, centered, 1) + shifts[:, None])[None])
            of_weights = np.tensordot(centered, gradient[0], 2)
            return size * value, size / unit * np.append(of_weights, gradient[0].sum(axis=1))

        baseline = objective(unit * np.append(np.zeros(count), of_prior))[0]
        start = unit * np.append(np.full(count, 1 / max(count, 1)), of_prior)
        # Bounds on the shifts would trap the first step, as in calibration.py.
        limits = [(0, MAX_WEIGHT * unit)] * count + [(None, None)] * len(of_prior)
        options = {"gtol": 0.05, "ftol": 0.02 / max(abs(baseline), 1), "maxfun": 50}
        found = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=limits, options=options
        )
        return found.x[:count] / unit, float(baseline - found.fun)

    def weigh(self, scores: Floats) -> Floats:
        """Return the `stacked` weights, with 0 for each model that adds too little."""
        weights, gain = self.stacked(scores)
        for model in np.argsort(weights, kind="stable")[:-1]:
            others = np.setdiff1d(np.flatnonzero(weights), [model])
            if weights[model] and len(others):
                theirs, without = self.stacked(scores[others])
                if not is_worth_it(gain, without):
                    weights[model], weights[others] = 0, theirs
        return weights


def is_worth_it(gain: float, without: float) -> bool:
    return gain - without > max(MIN_GAIN, MIN_GAIN_SHARE * gain)


def scores_of(predictors: Sequence[Predictor], rows: Encoded) -> Floats:
    """Return predictors × labels × rows, in blocks that keep kernels and trees small."""
    blocks = (rows.slice(at, at + BLOCK_ROWS) for at in range(0, max(len(rows), 1), BLOCK_ROWS))
    return np.concatenate([[one(block) for one in predictors] for block in blocks], 2, dtype="f")


def _scores_of(load: Loader, predictors: Sequence[Predictor], stored: Any) -> Floats:
    return scores_of(predictors, load(stored).rows)


def _evidence_of(load: Loader, stored: Any) -> tuple[Any, RowWeights, Floats]:
    evidence, keys = (partition := load(stored)).evidence, partition.keys
    return evidence.bags.names[evidence.bag_index], evidence.row_weights, keys
