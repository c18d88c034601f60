"""Fits what `/proportions` needs, and estimates the proportions of target bags that have none."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import MIN_Z_SCORE, Folds, HeldOut
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.feature_map import FeatureMap
from meanmap.core.fit.losses.loss import matmul
from meanmap.core.fit.plans import mean_map_kernels
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model import quantifiers
from meanmap.core.model.links import shift_prior, softmax
from meanmap.core.model.predictors import Ensemble
from meanmap.core.options import FitOptions
from meanmap.core.report.summary import SearchSummary

REFIT_VARIANCE = 2.0  # the class means were measured on the folds' models, and not on the final one
MAX_FACTOR = 10.0  # by which a model may be found to have misjudged a rare label
PRIOR_ROWS = 8.0  # that calibration is worth for a label's mean, however little the bags say of it

Quantifier = TypeVar("Quantifier", quantifiers.MeanMapQuantifier, quantifiers.LikelihoodQuantifier)


def fit_mean_map_quantifier(
    sample: TrainingSet, options: FitOptions
) -> tuple[quantifiers.MeanMapQuantifier, Floats]:
    """Return the quantifier of (15), and the bags' centred means in the same feature space."""
    sample = sample.for_folds()
    rows, evidence, kernels = sample.rows, sample.evidence, mean_map_kernels(sample, options)
    kernel = next((kernel for kernel in kernels if kernel.name != "linear"), kernels[0])
    feature_map, features = FeatureMap.fit(kernel.fit(rows.dense), rows, float, rotate=True)

    def contrasts(class_weights: Floats) -> Floats:
        means = matmul(class_weights, features)
        return np.asarray(means - means.mean(axis=-2, keepdims=True))

    directions, interval = contrasts(evidence.class_weights), None
    if not evidence.bags.is_underdetermined and (folds := Folds.split(evidence)):
        weights = np.array([evidence.class_weights_within(mask) for mask in folds.masks])
        scores = folds.held_out(matmul(contrasts(weights), features.T))
        interval = _interval(evidence, scores.T, evidence.class_weights)
    gram = matmul(evidence.class_weights, features) @ directions.T
    quantifier = quantifiers.MeanMapQuantifier(feature_map.predictor(directions), gram, interval)
    features = features[:, 1:] if rows.sparse is None else rows.sketch
    return quantifier, evidence.bag_means(features - np.average(features, 0, evidence.weights))


def fit_likelihood_quantifier(held_out: HeldOut | None) -> quantifiers.LikelihoodQuantifier | None:
    if held_out is None or not held_out.is_calibrated:
        return None
    bags = held_out.evidence.bags
    ratios = held_out.probabilities / bags.prior
    even = ratios / ratios.sum(axis=1, keepdims=True)
    found = _interval(held_out.evidence, even, held_out.posterior_weights)
    rows = 1 / found.noise.sum(axis=0).diagonal()  # that each label's mean is worth
    shrinkage = np.sqrt(rows / (rows + PRIOR_ROWS))
    # As in Fieller's interval, which has no bound once the labels may not differ at all.
    certainty = 1 - (MIN_Z_SCORE / max(held_out.z_score, 1.05 * MIN_Z_SCORE)) ** 2
    noise = found.noise * np.outer(shrinkage, shrinkage) * REFIT_VARIANCE / certainty
    # No mistakes seen is not none made, so half a row of each label looks like another's.
    gaps = found.means[:, None] - found.means
    mistakes = np.einsum("yzi,yzj,y->yij", gaps, gaps, 0.5 / (rows + PRIOR_ROWS)) / (len(rows) - 1)
    interval = replace(found, covariances=found.covariances + mistakes, noise=noise)
    return quantifiers.LikelihoodQuantifier(interval)


def centered(
    quantifier: quantifiers.LikelihoodQuantifier,
    ensemble: Ensemble,
    prior: Floats,
    data: TrainingSet,
) -> quantifiers.LikelihoodQuantifier:
    """Return the quantifier for this model, which was fitted to the data and has this prior.

    EM takes any gap between the model's mean probabilities and its prior for a shift, and the
    weaker the model, the more it magnifies that gap.
    """
    pooled = data.pooled()
    scores = np.hstack(pooled.partitions.map(ensemble).compute())
    own = pooled.evidence.bags.prior.clip(1e-12)
    means = np.average(shift_prior(softmax(scores).T, prior, own), 0, pooled.evidence.weights)
    return replace(quantifier, factors=(own / means).clip(1 / MAX_FACTOR, MAX_FACTOR))


def widened(quantifier: Quantifier, search: SearchSummary) -> Quantifier:
    """Return the quantifier with intervals that allow for proportions that were only estimated."""
    if not (search.ranges and search.held_out and quantifier.interval):
        return quantifier
    errors = search.ranges.label_errors(search.held_out.evidence.bags)
    return replace(quantifier, interval=replace(quantifier.interval, range_errors=errors))


def with_targets_estimated(sample: TrainingSet, options: FitOptions) -> TrainingSet:
    """Return the sample with (15)'s proportions for the targets that have none (section 6.2)."""
    if sample.evidence.bags.is_stated.all():
        return sample
    quantifier, _ = fit_mean_map_quantifier(sample, options)
    return sample.with_estimates(estimate_targets(sample, quantifier.quantify))


def estimate_targets(
    sample: TrainingSet, quantify: Callable[[Encoded, RowWeights], Floats]
) -> dict[str, Floats]:
    bags, index = sample.evidence.bags, sample.evidence.bag_index
    estimates = {}
    for bag in np.flatnonzero(~bags.is_stated):
        weights = sample.evidence.row_weights.take(index == bag)
        found = quantify(sample.rows.take(index == bag), weights)
        estimates[bags.names[bag]] = quantifiers.as_prior(found, weights.effective_size)
    return estimates


def _interval(
    evidence: Evidence, scores: Floats, weights: Floats
) -> quantifiers.DeltaMethodInterval:
    """Return the moments of held-out scores of rows × scores, given the class weights."""
    means, covariances = weights @ scores, []
    for mean, own in zip(means, weights, strict=True):
        values, vectors = np.linalg.eigh((scores - mean).T * own @ (scores - mean))
        covariances.append(vectors * values.clip(0) @ vectors.T)  # as weights may be negative
    bags, sizes = evidence.bags, evidence.effective_sizes
    noise = [bags.unmixing * shares / sizes @ bags.unmixing.T for shares in bags.proportions.T]
    return quantifiers.DeltaMethodInterval(means, np.array(covariances), np.array(noise))
