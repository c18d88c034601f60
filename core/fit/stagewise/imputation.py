"""What needs the rows' labels, with the model's own probabilities in their place."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.dataset import Partitions
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.features.encoder import Encoder
from meanmap.core.fit import quantifiers
from meanmap.core.fit.shift_tests import fit_shift_tests
from meanmap.core.fit.stagewise.stages import Stages
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.model import Model
from meanmap.core.model.predictors import Ensemble
from meanmap.core.model.quantifiers import LikelihoodQuantifier, MeanMapQuantifier
from meanmap.core.options import FitOptions

Quantifier = TypeVar("Quantifier", LikelihoodQuantifier, MeanMapQuantifier)

MAX_IMPUTED_ROWS, MAX_MEAN_MAP_ROWS = 100_000, 10_000
# Imputed class means may lie too far apart, or too close. That costs nothing at the prior, and
# elsewhere about as much as if their distance had been measured on so many labelled rows.
CONTRAST_ROWS = 150


def with_quantifiers(
    encoder: Encoder, ensemble: Ensemble, stages: Stages, data: TrainingSet, options: FitOptions
) -> Model:
    """Return the model, with quantifiers that take its own probabilities for the rows' labels."""
    prior, labels = stages.prior, data.evidence.bags.labels
    rows = np.random.default_rng(options.seed).permutation(np.flatnonzero(stages.counted.weights))
    many, few = (rows[: count // len(labels)] for count in (MAX_IMPUTED_ROWS, MAX_MEAN_MAP_ROWS))
    probabilities = stages.probabilities.T[many].repeat(len(labels), axis=0)
    held_out = HeldOut(_imputed(stages, many), probabilities, is_calibrated=True)
    by_likelihood = quantifiers.fit_likelihood_quantifier(held_out)

    encoded = data.partitions.take(np.sort(few)).collect()
    encoded = encoded.take(few.argsort().argsort().repeat(len(labels)))
    imputed = TrainingSet(Partitions.of([encoded]), _imputed(stages, few))
    by_mean_map, _ = quantifiers.fit_mean_map_quantifier(imputed, options)
    both = _widened(by_mean_map, prior), by_likelihood and _widened(by_likelihood, prior)
    tests = fit_shift_tests(encoder, imputed)
    return Model(labels, prior, encoder, ensemble, "shannon", *both, *tests)


def _imputed(stages: Stages, rows: Ints) -> Evidence:
    """Return a pure bag for each label, which has each of the rows as far as it has that label."""
    labels, shares = stages.evidence.bags.labels, stages.probabilities.T[rows].ravel().clip(1e-9)
    pure = {f"{at:09}": LabelProportions({label: 1.0}) for at, label in enumerate(labels)}
    bags = Bags.of(pure, dict.fromkeys(pure, 1.0), FitOptions(), labels)
    weights = stages.counted.take(rows.repeat(len(labels))).scaled(shares)
    return Evidence.disjoint(bags, np.tile(np.arange(len(labels)), len(rows)), weights)


def _widened(quantifier: Quantifier, prior: Floats) -> Quantifier:
    if quantifier.interval is None:
        return quantifier
    shift = np.eye(len(prior)) - prior[:, None]  # takes proportions to their distance from it
    noise = quantifier.interval.noise + shift.T @ shift / CONTRAST_ROWS
    return replace(quantifier, interval=replace(quantifier.interval, noise=noise))


def with_estimates(stages: Stages, data: TrainingSet, model: Model) -> Bags:
    """Return the bags with proportions for those that have none, by their cells if they can."""
    evidence, cells, counts = data.evidence, stages.matched.cells, stages.matched.counts
    means = cells.sums((probabilities := stages.probabilities) * evidence.weights)
    precisions = counts.sizes / (counts.sizes + counts.variances)
    residuals = cells.spread((counts.expected(means) - means) / counts.sizes * precisions)
    posteriors = probabilities + residuals / cells.spread(precisions).clip(1)
    bags = evidence.bags
    shares = evidence.bag_means(posteriors.T).clip(bags.lower + 1e-9, bags.upper + 1e-9)
    estimates = dict(zip(bags.names, shares / shares.sum(axis=1, keepdims=True), strict=True))
    if len(rows := np.flatnonzero(evidence.rows_in(~bags.is_stated & ~stages.matched.bags))):
        estimates |= quantifiers.estimate_targets(data.take(rows), model.quantify)
    return bags.with_estimates(estimates)
