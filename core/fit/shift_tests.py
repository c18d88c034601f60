"""Fits the two tests of whether new rows are a mixture of the labels that a model learned."""

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.evidence.assumption import PooledVariance
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.features.conditions import Conditions
from meanmap.core.features.encoder import Encoder
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.drift import ColumnTest
from meanmap.core.model.quantifiers import ShiftTest

MAX_ROWS = 10_000  # for the test of columns; ten times a window, so more would add little
BLOCK_ROWS = 1000


def fit_shift_tests(
    encoder: Encoder, sample: TrainingSet
) -> tuple[ShiftTest | None, ColumnTest | None]:
    """Return the test of all the features together, and that of each column."""
    features, evidence = sample.rows.clipped_sketch, sample.evidence
    if evidence.bags.is_underdetermined or not (pooled := PooledVariance.of(features, evidence)):
        return None, None
    means = evidence.class_weights @ features
    together = ShiftTest(means, _noise(evidence), pooled.variance, pooled.dimensions)
    fewer = sample.subsample(MAX_ROWS, seed=0)
    return together, _column_test(
        encoder, sample if fewer.evidence.bags.is_underdetermined else fewer
    )


def _column_test(encoder: Encoder, sample: TrainingSet) -> ColumnTest:
    conditions, evidence = Conditions.fit(encoder, sample.rows), sample.evidence
    bags, members = evidence.bags, (evidence.membership * evidence.weights[:, None]).tocsr()
    of_bags = np.zeros((len(bags.names), len(conditions.columns)))
    for start in range(0, len(evidence), BLOCK_ROWS):
        met = conditions(encoder, sample.rows.slice(start, start + BLOCK_ROWS))
        of_bags += members[start : start + BLOCK_ROWS].T @ np.ascontiguousarray(met)
    of_bags /= bags.sizes[:, None]
    shares, of_labels = np.average(of_bags, 0, bags.sizes).clip(0, 1), bags.unmixing @ of_bags
    return ColumnTest(
        conditions,
        row_count=float(evidence.effective_sizes.sum()),
        prior=np.average(bags.proportions, 0, bags.sizes).clip(1e-9),
        shares=shares,
        class_shares=of_labels,
        noise=_noise(evidence),
        dispersions=_dispersions(evidence, of_bags, of_labels, shares),
    )


def _noise(evidence: Evidence) -> Floats:
    return evidence.bags.unmixing / evidence.effective_sizes @ evidence.bags.unmixing.T


def _dispersions(evidence: Evidence, of_bags: Floats, of_labels: Floats, shares: Floats) -> Floats:
    """Return Pearson's χ² for each degree of freedom, or 1 if that is more, for each condition."""
    bags = evidence.bags
    squares = (of_bags - bags.proportions @ of_labels)[bags.is_stated] ** 2
    if (spare := len(squares) - len(bags.labels)) < 1:
        return np.ones(len(shares))
    misfits = evidence.effective_sizes[bags.is_stated] @ squares / (shares * (1 - shares) + 1e-6)
    return np.asarray(np.maximum(misfits / spare, 1))
