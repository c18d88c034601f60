"""Draws rows at random without spoiling what their bags say."""

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import is_as_informative, is_indispensable, rank_in_bag

MIN_BAGS = 50  # that a subsample keeps, where there are so many
MIN_INDISPENSABLE_ROWS = 1000  # that it keeps of a bag which a fit cannot do without


def subsample(evidence: Evidence, size: float, seed: int) -> Ints:
    """Return the ascending positions of about `size` rows. Small bags are drawn whole."""
    if len(evidence) <= size:
        return np.arange(len(evidence))
    random, index = np.random.default_rng(seed), evidence.bag_index
    counts, share = np.bincount(index), size / len(evidence)
    # A bag that would crowd out others gives only a part, and is the likelier to be drawn for it.
    parts = np.minimum(counts, size / MIN_BAGS)
    is_drawn = random.permutation(len(counts)) < share * counts / parts * len(counts)
    if evidence.bags.is_ranged.sum() <= MIN_BAGS:  # whose proportions come from their own rows
        is_drawn |= evidence.bags.is_ranged
    quotas = np.where(
        is_indispensable(evidence.bags),
        np.maximum(share * counts, MIN_INDISPENSABLE_ROWS),
        np.maximum(share * counts, parts) * is_drawn,
    )
    # Ranking twice as many rows as are needed is far quicker than ranking them all.
    pool = random.permutation(
        np.flatnonzero(random.random(len(index)) < (2 * quotas / counts)[index])
    )
    rows = np.sort(pool[rank_in_bag(index[pool]) < quotas[index[pool]]])
    is_enough = is_as_informative(evidence.take(rows).bags, evidence.bags)
    return rows if is_enough else np.arange(len(evidence))


def canonical_shuffle(features: Floats, evidence: Evidence, seed: int) -> Ints:
    """Return a random order of the rows that does not depend on the order that they came in.

    Folds and landmarks follow from it, so the same rows and seed give the same model.
    """
    index = evidence.bag_index
    keys = np.einsum("ij,ij->i", features, features)
    keys += np.square(evidence.bags.proportions).sum(axis=1)[index]
    # Rows of equal norm would tie, so project them on a direction derived from all the rows.
    for _ in range(2):
        direction = np.sin(keys) @ features
        keys = features @ (direction / (np.linalg.norm(direction) or 1))
    keys = keys.round(8)
    # The same row may be in two bags, and symmetric data leaves different rows tied.
    by_bag = np.bincount(index, keys).round(4)[index]
    by_column = (features @ np.sin(np.arange(1, features.shape[1] + 1) ** 2)).round(8)
    return np.random.default_rng(seed).permutation(np.lexsort((index, by_column, by_bag, keys)))
