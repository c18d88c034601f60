"""Deals the encoded rows at random into partitions, each of which could be fitted on its own.

A small bag stays whole, since its counts are of its very rows. A larger one goes in pieces. A bag
that a fit cannot do without is spread over all partitions and, if it is small, copied to each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.dataset import Partitions
from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.duplicates import COMMON
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import is_indispensable
from meanmap.core.evidence.stream import BaggedRows, Stream
from meanmap.core.evidence.stream_sample import uniform
from meanmap.core.executors.executor import Arrays, Part
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.scaling import AsinhScaler
from meanmap.core.fit.streaming.packing import Packing
from meanmap.core.fit.training_set import TrainingSet

MAX_ROWS, MAX_ENTRIES = 100_000, 16_000_000  # of a partition, and of its dense features
PIECE_ROWS = 1024  # of a large bag
MAX_HELD_SHARE, MAX_HELD_ROWS, MAX_HELD_SCORES = 0.2, 200_000, 2_000_000
MIN_VITAL_ROWS = 2000  # that each partition has of a bag which it cannot do without
MAX_COPIED_ROWS = 20_000  # in each partition
MIN_BAGS_OF_A_LABEL = 5  # in each partition, on average; a rarer label's bags are copied


class Partition(NamedTuple):
    rows: Encoded
    evidence: Evidence  # whose bags are named by their positions among the fit's
    is_held: Mask
    keys: Floats  # ascending and as if random; copies of a row may share one

    def training_set(self, with_held: bool = True) -> TrainingSet:
        if with_held or not self.is_held.any():
            return TrainingSet(Partitions([self.rows]), self.evidence)
        kept = np.flatnonzero(~self.is_held)
        return TrainingSet(Partitions([self.rows.take(kept)]), self.evidence.take(kept))


@dataclass(frozen=True)
class Loader:
    """Turns what the shuffle stored into a partition."""

    packing: Packing
    labels: list[str]

    def __call__(self, pieces: Sequence[Arrays]) -> Partition:
        def joined(name: str) -> Any:
            return np.concatenate([piece[name] for piece in pieces])

        order = np.argsort(joined("key"), kind="stable")
        names, first = np.unique(joined("bags"), return_index=True)
        bags = Bags.exact(names, joined("proportions")[first], self.labels)
        weights = RowWeights(joined("weight")[order] * 1.0, joined("count")[order] * 1.0)
        evidence = Evidence.disjoint(bags, names.searchsorted(joined("bag")[order]), weights)
        rows = self.packing.unpack(pieces).take(order)
        return Partition(rows, evidence, joined("is_held")[order], joined("key")[order])


class Shuffled(NamedTuple):
    training: list[Part]  # which have every row, with a flag on those that are held out
    held: list[Part]  # which have those once more
    load: Loader
    size: float  # the rows of a typical partition to train on
    offsets: Floats  # for intercepts, from the prior of all the rows to that without the held ones


def shuffle(
    stream: Stream,
    row_counts: Floats,
    encoder: Encoder,
    scaler: AsinhScaler,
    sample: TrainingSet,
    seed: int,
) -> Shuffled:
    """Return the stated bags' rows, encoded and scaled like those of the `sample`."""
    size = min(MAX_ROWS, MAX_ENTRIES // max(sample.rows.dense.shape[1], 1))
    packing, bags = Packing.of(sample.rows), stream.bags
    deal = _Deal.of(bags, row_counts, size, _common_keys(encoder, sample), seed)
    split = partial(_split, deal, encoder, scaler, packing)
    parts = stream.executor.shuffle(stream.after_steps(split), stream.sources, deal.total)
    sizes = bags.sizes * bags.is_stated * (1 + (deal.count - 1) * deal.copy_chances.clip(0, 1))
    of_all, of_rest = (
        np.array([sizes, sizes * np.nan_to_num(1 - deal.held_shares)]) @ bags.proportions
    )
    offsets = np.log(of_rest / of_rest.sum()) - np.log(of_all / of_all.sum())
    load, typical = Loader(packing, bags.labels), float(row_counts @ bags.is_stated) / deal.count
    return Shuffled(parts[: deal.count], parts[deal.count :], load, typical, offsets)


@dataclass(frozen=True)
class _Deal:
    """How the rows of each bag are dealt."""

    count: int  # of partitions to train on
    total: int  # with those of the held-out rows
    proportions: Floats
    pieces: Ints  # 0 where each row is one
    held_shares: Floats  # NaN for a bag that is not learned from
    copy_chances: Floats  # of a row being in each other partition too
    common_keys: Floats | None  # None if equal rows are not taken for copies
    seed: int

    @classmethod
    def of(
        cls, bags: Bags, row_counts: Floats, size: int, common_keys: Floats | None, seed: int
    ) -> Self:
        rows = float(row_counts @ bags.is_stated)
        held = min(MAX_HELD_ROWS, MAX_HELD_SCORES / len(bags.labels))
        count, share = int(-(-rows // size)), min(MAX_HELD_SHARE, held / rows)
        is_spread = is_indispensable(replace(bags, is_target=bags.is_stated)) & bags.is_stated
        of_labels = bags.proportions * (bags.sizes * bags.is_stated)[:, None]
        is_rare = of_labels * MIN_BAGS_OF_A_LABEL * count > of_labels.sum(axis=0)
        is_vital = is_spread | (is_rare.any(axis=1) & (row_counts < count * PIECE_ROWS))
        quota = min(MIN_VITAL_ROWS, MAX_COPIED_ROWS / max(is_vital.sum(), 1))
        chances = (quota / row_counts - 1 / count).clip(0) * count / max(count - 1, 1) * is_vital
        shares = np.where(is_vital, (quota / row_counts).clip(share, MAX_HELD_SHARE), share)
        pieces = np.where(is_spread, 0, np.maximum(row_counts // PIECE_ROWS, 1)).astype(np.int64)
        total = count + int(-(-(shares * row_counts) @ bags.is_stated // size))
        shares[~bags.is_stated] = np.nan
        return cls(count, total, bags.proportions, pieces, shares, chances, common_keys, seed)

    def __call__(self, rows: BaggedRows, encoded: Encoded) -> tuple[list[Ints], Mask, Floats]:
        """Return the rows of each partition, which rows are held out, and their keys."""
        bag, pieces = rows.bag_index, self.pieces[rows.bag_index]
        keys = uniform(self.seed, 1, bag, rows.numbers)
        piece = np.where(pieces, keys * pieces, rows.numbers).astype(np.int64)
        draws = uniform(self.seed, 2, bag, piece)
        if self.common_keys is not None:  # or a model would be tested on rows that it has learned
            own = _keys_of(encoded)
            is_copy = ~np.isin(own, self.common_keys)
            keys, draws = (
                np.where(is_copy, own, keys),
                np.where(is_copy & (pieces == 0), own, draws),
            )
        is_used, is_held = ~np.isnan(self.held_shares[bag]), draws < self.held_shares[bag]
        # Pieces go round in turn, so that each partition has its share of a large bag.
        home = (uniform(self.seed, 3, bag) * self.total**2).astype(np.int64) + piece
        copied = np.flatnonzero(self.copy_chances[bag])
        members = []
        for index in range(self.count):
            is_member = is_used & (home % self.count == index)
            chances = uniform(self.seed, 4, bag[copied], rows.numbers[copied], index)
            is_member[copied] |= chances < self.copy_chances[bag[copied]]
            members.append(np.flatnonzero(is_member))
        spare = self.total - self.count
        members += [np.flatnonzero(is_held & (home % spare == index)) for index in range(spare)]
        return members, is_held, uniform(self.seed, 5, (keys * 2**53).astype(np.int64))


def _split(
    deal: _Deal, encoder: Encoder, scaler: AsinhScaler, packing: Packing, rows: BaggedRows
) -> list[Arrays]:
    blocks = [packing.compact(scaler(block)) for block in encoder.blocks(rows.table)]
    encoded = Encoded.concat(blocks)
    members, is_held, keys = deal(rows, encoded)

    def piece(own: Ints) -> Arrays:
        bags, weights = np.unique(rows.bag_index[own]), rows.weights.take(own)
        return packing.pack(encoded.take(own)) | {
            **{"bag": rows.bag_index[own].astype(np.int32), "bags": bags},
            **{"weight": weights.weights.astype("f"), "count": weights.counts.astype("f")},
            **{"proportions": deal.proportions[bags], "is_held": is_held[own], "key": keys[own]},
        }

    return list(map(piece, members))


def _common_keys(encoder: Encoder, sample: TrainingSet) -> Floats | None:
    """Return the keys of the rows that many people share, or None if any may be equal by chance."""
    rows, has_texts = sample.rows, not {"text", "mail"}.isdisjoint(encoder.kinds.values())
    if not (has_texts or any(len(np.unique(one)) > len(rows) / 2 for one in rows.dense.T)):
        return None
    return np.unique(_keys_of(Packing.of(rows).compact(rows))[sample.evidence.groups == COMMON])


def _keys_of(rows: Encoded) -> Floats:
    dense = np.ascontiguousarray(rows.dense)  # so that every row is summed in the same order
    sums = (dense * np.sin(np.arange(1, rows.dense.shape[1] + 1.0) ** 2)).sum(axis=1)
    if rows.sparse is not None:
        sums += rows.sparse @ np.cos(np.arange(1, rows.sparse.shape[1] + 1.0) ** 2)
    return uniform(np.float64(sums + 0.0).view(np.int64))
