"""The last stage: an effect for each cell and each key's value, by the mean map.

With a feature for each cell, the counts are the mean operator itself, and nothing needs unmixing.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from meanmap.core.aggregates.matching import Matched
from meanmap.core.arrays import Floats
from meanmap.core.data.weights import RowWeights
from meanmap.core.fit.losses.mean_map import conjugate
from meanmap.core.fit.solver import TYPICAL_CURVATURE, Problem
from meanmap.core.fit.stagewise.correction import Correction, tolerance
from meanmap.core.fit.stagewise.objective import Objective
from meanmap.core.fit.stagewise.random_effects import RandomEffects
from meanmap.core.model.links import softmax
from meanmap.core.model.predictors import CellEffects, Predictor

# Multiples of the ridge that each table would get alone. Tables that overlap share an effect, and
# need more. What earlier stages have partly fitted looks smaller than it is, and needs less.
EFFECT_RIDGES = (9.0, 3.0, 1.0, 1 / 3, 1 / 9)


def effect_path(
    objective: Objective,
    scores: Floats,
    matched: Matched,
    rows: RowWeights,
    ridges: Sequence[float],
) -> Iterator[Correction]:
    """Yield the effects under ever weaker ridges. Rows that no aggregate counts must weigh 0."""
    weights, means = rows.weights, (probabilities := softmax(scores)) * rows.weights
    random = RandomEffects.of(matched, rows, probabilities[0], objective.targets.counts[0])
    residuals = objective.targets.counts - matched.cells.sums(means)
    residuals -= residuals.mean(axis=1, keepdims=True)
    features, slopes = random.rows, random.slopes
    counts = features.sums(means) + np.array([own @ random.pooling for own in residuals])
    # Noise raises a ridge by the ratio of its variance to that of the labels.
    scales = np.sqrt(random.variances * slopes.sum(axis=0) / random.noise.sum(axis=0))

    def effects(theta: Floats) -> Floats:
        return np.asarray(theta[..., 1:] * scales)  # the solver leaves a first feature unpenalised

    def loss(theta: Floats) -> tuple[float, Floats]:
        own = effects(theta)
        partitions, fitted = conjugate("shannon", scores + features.spread_scores(own))
        value = np.sum(partitions @ weights) - np.vdot(counts, own - own[:, -1:])
        gradient = (features.label_sums(fitted * weights, sizes) - counts) * scales
        return float(value), np.insert(gradient, 0, 0, axis=-1)

    def result(theta: Floats) -> tuple[Predictor, Floats]:
        return CellEffects(random.crosses, effects(theta[0])), features.spread(effects(theta))

    sizes, before = features.sums(weights), objective.risk(scores)
    curvatures = np.append(0, slopes.mean(axis=0) * scales**2 / TYPICAL_CURVATURE)
    theta: Floats = np.zeros((*scores.shape[:2], len(curvatures)))
    for ridge in ridges:
        solution = Problem(loss, "l2", curvatures).solve(ridge, theta, tolerance(weights))
        # Not by this loss, which noise lowers without end through effects that cancel in every row.
        changes = features.spread_scores(effects(theta := solution.coefficients))
        risk = objective.risk(scores + changes) - before
        yield Correction(risk, partial(result, theta), solution.converged)
