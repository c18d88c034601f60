"""Draws rows at random without spoiling what their bags say."""

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import is_as_informative, is_indispensable, rank_in_bag

MIN_BAGS = 50  # that a subsample keeps, where there are so many
MIN_INDISPENSABLE_ROWS = 1000  # that it keeps of a bag which a fit cannot do without


def subsample(evidence: Evidence, size: float, seed: int) -> tuple[Ints, Evidence]:
    """Return the ascending positions of about `size` rows, and the evidence on them.

    Small bags are drawn whole. From the others people are drawn, so a row's count may fall.
    """
    everything = np.arange(len(evidence)), evidence
    if len(evidence) <= size:
        return everything
    random, index = np.random.default_rng(seed), evidence.bag_index
    quotas = bag_quotas(evidence.bags, counts := np.bincount(index), size, random)
    people, is_whole = np.ceil(evidence.row_weights.counts).astype(np.int64), quotas >= counts
    # Ranking twice as many people as are needed is far quicker than ranking them all.
    chances = (2 * quotas / np.bincount(index, people)).clip(0, 1) * ~is_whole
    pool = random.permutation(everything[0].repeat(random.binomial(people, chances[index])))
    drawn = np.bincount(pool[rank_in_bag(index[pool]) < quotas[index[pool]]], minlength=len(index))
    rows = np.flatnonzero(shares := np.where(is_whole[index], 1, drawn / people))
    part = evidence.take(rows, evidence.row_weights.scaled(shares).take(rows))
    return (rows, part) if is_as_informative(part.bags, evidence.bags) else everything


def bag_quotas(
    bags: Bags, counts: Floats | Ints, size: float, random: np.random.Generator
) -> Floats:
    """Return how many rows each bag gives to a sample of this size, given how many it has."""
    share = size / counts.sum()
    # A bag that would crowd out others gives only a part, and is the likelier to be drawn for it.
    parts = np.minimum(counts, size / MIN_BAGS)
    is_drawn = random.permutation(len(counts)) < share * counts / parts * len(counts)
    if bags.is_ranged.sum() <= MIN_BAGS:  # whose proportions come from their own rows
        is_drawn |= bags.is_ranged
    quotas: Floats = np.where(
        is_indispensable(bags),
        np.maximum(share * counts, MIN_INDISPENSABLE_ROWS),
        np.maximum(share * counts, parts) * is_drawn,
    )
    return quotas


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
    by_bag = np.bincount(index, keys * evidence.weights).round(4)[index]
    by_column = (features @ np.sin(np.arange(1, features.shape[1] + 1) ** 2)).round(8)
    return np.random.default_rng(seed).permutation(np.lexsort((index, by_column, by_bag, keys)))
