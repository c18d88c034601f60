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
from meanmap.core.fit.stagewise.objective import Targets
from meanmap.core.fit.stagewise.random_effects import RandomEffects
from meanmap.core.model.links import softmax
from meanmap.core.model.predictors import CellEffects, Predictor

# Multiples of the ridge that each table would get alone. Tables that overlap share an effect, and
# need more. What earlier stages have partly fitted looks smaller than it is, and needs less.
EFFECT_RIDGES = (9.0, 3.0, 1.0, 1 / 3, 1 / 9)


def effect_path(
    matched: Matched,
    rows: RowWeights,
    targets: Targets,
    scores: Floats,
    ridges: Sequence[float],
) -> Iterator[Correction]:
    """Yield the effects under ever weaker ridges. Rows that no aggregate counts must weigh 0."""
    probabilities = softmax(scores)
    random = RandomEffects.of(matched, rows, probabilities[0], targets.counts[0])
    features, slopes, noise = random.rows, random.slopes, targets.noise @ random.pooling
    residuals = targets.counts - matched.cells.sums(probabilities * rows.weights)
    pooled = np.array(
        [own @ random.pooling for own in residuals - residuals.mean(1, keepdims=True)]
    )
    counts, sizes = (
        features.sums(probabilities * rows.weights) + pooled,
        features.sums(rows.weights),
    )
    # Noise raises a ridge by the ratio of its variance to that of the labels.
    scales = np.sqrt(random.variances * slopes.sum(axis=0) / random.noise.sum(axis=0))

    def effects(theta: Floats) -> Floats:
        return np.asarray(theta[..., 1:] * scales)  # the solver leaves a first feature unpenalised

    def loss(theta: Floats, model: slice = slice(None)) -> tuple[float, Floats]:
        own = effects(theta[model])
        partitions, fitted = conjugate("shannon", scores[model] + features.spread_scores(own))
        value = np.sum(partitions @ rows.weights) - np.vdot(counts[model], own - own[:, -1:])
        gradient = (features.label_sums(fitted * rows.weights, sizes) - counts[model]) * scales
        return float(value), np.insert(gradient, 0, 0, axis=-1)

    def result(theta: Floats) -> tuple[Predictor, Floats]:
        return CellEffects(random.crosses, effects(theta[0])), features.spread(effects(theta))

    curvatures = np.append(0, slopes.mean(axis=0) * scales**2 / TYPICAL_CURVATURE)
    theta: Floats = np.zeros((*scores.shape[:2], len(curvatures)))
    problem, before = Problem(loss, "l2", curvatures), loss(theta, slice(1))[0]
    for ridge in ridges:
        solution = problem.solve(ridge, theta, tolerance(rows.weights))
        theta = solution.coefficients
        optimism = float(np.vdot(effects(theta[1] - theta[0]), noise))
        risk = loss(theta, slice(1))[0] - before + optimism
        yield Correction(risk, partial(result, theta), solution.converged)
