"""Fits the two tests of whether new rows are a mixture of the labels that a model learned."""

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.evidence.assumption import PooledVariance
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.features.conditions import Conditions
from meanmap.core.features.encoded import BLOCK_ROWS
from meanmap.core.features.encoder import Encoder
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.drift import ColumnTest
from meanmap.core.model.quantifiers import ShiftTest


def fit_shift_tests(
    encoder: Encoder, sample: TrainingSet
) -> tuple[ShiftTest | None, ColumnTest | None]:
    """Return the test of all the features together, and that of each column."""
    features, evidence = sample.rows.clipped_sketch, sample.evidence
    if evidence.bags.is_underdetermined or not (pooled := PooledVariance.of(features, evidence)):
        return None, None
    weights, unmixing = evidence.class_weights, evidence.bags.unmixing
    noise = unmixing / evidence.effective_sizes @ unmixing.T
    together = ShiftTest(weights @ features, noise, pooled.variance, pooled.dimensions)

    conditions = Conditions.fit(encoder, sample.rows)
    starts = range(0, len(evidence), BLOCK_ROWS)
    met = np.vstack([conditions(encoder, sample.rows.slice(at, at + BLOCK_ROWS)) for at in starts])
    bag_shares = evidence.bag_means(met.astype(np.float32)).astype(float)
    shares, class_shares = (
        np.average(bag_shares, 0, evidence.bags.sizes).clip(0, 1),
        unmixing @ bag_shares,
    )
    dispersions = _dispersions(evidence, bag_shares, class_shares, shares)
    prior = np.average(evidence.bags.proportions, 0, evidence.bags.sizes).clip(1e-9)
    pooled_rows = float(evidence.effective_sizes.sum()), prior, shares
    return together, ColumnTest(conditions, *pooled_rows, class_shares, noise, dispersions)


def _dispersions(evidence: Evidence, of_bags: Floats, of_labels: Floats, shares: Floats) -> Floats:
    """Return Pearson's χ² for each degree of freedom, or 1 if that is more, for each condition."""
    bags = evidence.bags
    squares = (of_bags - bags.proportions @ of_labels)[bags.is_stated] ** 2
    if (spare := len(squares) - len(bags.labels)) < 1:
        return np.ones(len(shares))
    misfits = evidence.effective_sizes[bags.is_stated] @ squares / (shares * (1 - shares) + 1e-6)
    return np.asarray(np.maximum(misfits / spare, 1))
