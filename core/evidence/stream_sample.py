"""Draws a sample of a stream in one pass, whichever way its rows were cut into sources."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import binom

from meanmap.core.arrays import Floats
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.folds import is_as_informative
from meanmap.core.evidence.stream import BaggedRows, Census, Stream
from meanmap.core.evidence.subsample import bag_quotas

ROWS_TO_JUDGE = 50_000
BAGS_PER_LABEL = 10  # that are added, where chance left a label out


def draw(stream: Stream, census: Census, size: float, seed: int, by_bag: bool = True) -> BaggedRows:
    """Return about `size` rows. `by_bag` draws as `subsample` does, and else every row alike."""
    if census.rows.sum() <= size:
        return BaggedRows.concat(list(stream.map(BaggedRows._make)))
    if by_bag:
        quotas = bag_quotas(stream.bags, census.rows, size, np.random.default_rng(seed))
        if not is_as_informative(stream.bags.take(np.flatnonzero(quotas)), stream.bags):
            added = _most_telling(stream.bags)
            quotas[added] = np.maximum(quotas[added], size / len(added) / 10)
        chances = np.where(quotas < census.rows, quotas / census.people, 1)
    else:
        chances = np.full(len(census.rows), size / census.rows.sum())
    return BaggedRows.concat(list(stream.map(partial(_drawn, chances, seed, by_bag))))


def with_texts(stream: Stream) -> Stream:
    """Return the stream with its columns of free text marked, for whoever must embed them first."""
    chances = np.full(len(stream.bags.names), min(ROWS_TO_JUDGE / sum(stream.lengths), 1))
    sample = BaggedRows.concat(list(stream.map(partial(_drawn, chances, 0, False))))
    return replace(stream, schema=stream.schema.with_texts(sample.table))


def uniform(*keys: Any) -> Floats:
    """Return numbers from 0 to 1 that seem random, but depend only on these whole numbers."""
    state = np.zeros(np.broadcast(*keys).shape or 1, np.uint64)
    for key in keys:  # by SplitMix64's finaliser
        state += np.asarray(key).astype(np.uint64) + np.array([0x9E3779B97F4A7C15], np.uint64)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
    return (state >> np.uint64(11)) * 2.0**-53


def _drawn(chances: Floats, seed: int, by_people: bool, rows: BaggedRows) -> BaggedRows:
    draws, chance = uniform(seed, rows.bag_index, rows.numbers), chances[rows.bag_index]
    people = np.ceil(rows.weights.counts) if by_people else np.ones(len(draws))
    kept = np.flatnonzero(draws >= (1 - chance) ** people)
    rows, draws, chance, people = rows.take(kept), draws[kept], chance[kept], people[kept]
    if (people > 1).any():
        shares = np.where(chance < 1, binom.ppf(draws, people, chance).clip(1) / people, 1)
        return rows._replace(weights=rows.weights.scaled(shares))
    return rows


def _most_telling(bags: Bags) -> Any:
    """Return the bags with the most rows of each label, and those of the highest leverage."""
    richest = np.argsort(-bags.proportions * bags.sizes[:, None], axis=0)[:BAGS_PER_LABEL]
    leverage = 0 * bags.sizes if bags.is_underdetermined else bags.leverage
    return np.union1d(richest, np.argsort(-leverage)[: richest.size])
