"""Which rows to hold out, so that a model can be judged without labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.bags.known import null_space
from meanmap.core.bags.sample import Sample

FOLD_COUNT = 5
INDISPENSABLE = 0.1  # a bag that carries more than this share of some estimate is never left out
FEWEST_BAGS = 50  # that thinning keeps, where there are so many
FEWEST_KEPT = 1000  # rows of an indispensable bag that thinning leaves alone


@dataclass(frozen=True)
class Folds:
    """A sample cut into folds. Arrays with a leading fold axis hold one model per fold."""

    sample: Sample
    fold_of_row: Ints
    count: int

    @classmethod
    def deal(cls, sample: Sample, count: int = FOLD_COUNT) -> Self | None:
        """Deal out rows that are in random order, or None if they are too few to spare any.

        Small bags go whole: their proportions are usually exact counts, so that one part of such
        a bag gives away the labels of the other. Bags that a fit cannot do without are split.
        """
        split = _indispensable(sample)[sample.bag_of_row]
        turns = _turn_of_bag(sample)[sample.bag_of_row] + split * _place_in_bag(sample)
        folds = cls(sample, turns % count, count)
        usable = all(_as_informative(sample.take(rows), sample) for rows in folds.training_rows)
        return folds if usable else None

    @cached_property
    def training_rows(self) -> Mask:
        """Folds × rows."""
        return np.asarray(self.fold_of_row != np.arange(self.count)[:, None])

    def held_out(self, values: Floats) -> Floats:
        """From folds × labels × rows, each row's values under the model that did not see it."""
        return values[self.fold_of_row, :, np.arange(len(self.sample))]


def class_weights_within(sample: Sample, rows: Mask) -> Floats:
    """`Sample.class_weights` when only `rows` may be used; zero for the others."""
    if rows.all():
        return sample.class_weights
    weights = np.zeros((sample.label_count, len(sample)))
    weights[:, rows] = sample.take(rows).class_weights
    return weights


def thin(sample: Sample, limit: float, of: Sample | None = None) -> Mask:
    """About `limit` of the rows, which are in random order. Small bags stay or go whole.

    Bags keep the relative sizes that they have in the sample which this one is part `of`.
    """
    of = of or sample
    if len(of) <= limit:
        return np.ones(len(sample), dtype=bool)
    share = limit / len(of)
    # A bag that would crowd out others gives only a part, and is the likelier to be drawn for it.
    parts = np.minimum(of.sizes, limit / FEWEST_BAGS)
    chances = share * of.sizes / np.maximum(parts, 1)
    turns = _turn_of_bag(sample)
    quota = np.maximum(parts, share * of.sizes) * (turns < chances * len(turns))
    quota = np.where(_indispensable(of), np.maximum(share * of.sizes, FEWEST_KEPT), quota)
    rows = _place_in_bag(sample) < quota[sample.bag_of_row]
    return np.asarray(rows | (not _as_informative(sample.take(rows), sample)))


def _indispensable(sample: Sample) -> Mask:
    leverage = np.einsum("by,yb->b", sample.proportions, sample.unmixing)
    in_target = sample.proportions * (sample.sizes * sample.is_target)[:, None]
    in_target_share = in_target > INDISPENSABLE * in_target.sum(axis=0)
    return np.asarray((leverage > INDISPENSABLE) | in_target_share.any(axis=1) | ~sample.known)


def _place_in_bag(sample: Sample) -> Ints:
    by_bag = np.argsort(sample.bag_of_row, kind="stable")
    starts = np.cumsum(sample.sizes) - sample.sizes
    return np.asarray(np.argsort(by_bag) - starts[sample.bag_of_row])


def _turn_of_bag(sample: Sample) -> Ints:
    """A random order of the bags that owes nothing to their names or sizes."""
    first_row = np.full(len(sample.sizes), len(sample))
    np.minimum.at(first_row, sample.bag_of_row, np.arange(len(sample)))
    # Large bags appear early, so shuffle again.
    return np.random.default_rng(0).permutation(len(first_row))[first_row.argsort().argsort()]


def _as_informative(part: Sample, whole: Sample) -> bool:
    def blind_spots(sample: Sample) -> int:
        return len(null_space(sample.proportions * (sample.known & (sample.sizes > 0))[:, None]))

    def labels_in_target(sample: Sample) -> int:
        return int(np.count_nonzero((sample.sizes * sample.is_target) @ sample.proportions))

    return blind_spots(part) == blind_spots(whole) and (
        labels_in_target(part) == labels_in_target(whole)
    )
