"""All the rows of a large fit. It chooses on a sample, and only its last step sees these."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.arrays import Ints
from meanmap.core.bags.folds import FEWEST_KEPT, thin
from meanmap.core.bags.sample import Sample
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.table import Table

MOST_ROWS_AS_ONE = 50_000  # up to this many, the sample is all of them
SAMPLE_SIZE = 20_000
MOST_KERNEL_ROWS = 100_000  # whose similarities to the landmarks are held


@dataclass(frozen=True)
class Whole:
    table: Table
    sample: Sample
    encoder: Encoder
    seed: int

    def part(self, limit: float, sample: Sample | None = None) -> tuple[Table, Sample]:
        """About `limit` rows, of the bags that `sample` has a use for."""
        sample = sample or self.sample
        wanted = (sample.known | sample.is_target)[sample.bag_of_row]
        if wanted.all() and len(sample) <= limit:
            return self.table, sample
        rows = np.flatnonzero(wanted)[drawn(sample.take(wanted), limit, self.seed)]
        return self.table.take(rows), sample.take(rows)


def drawn(sample: Sample, limit: float, seed: int) -> Ints:
    """The positions of about `limit` rows, at random. Small bags are drawn whole."""
    random = np.random.default_rng(seed)
    # Drawing from a few times too many is far quicker than ordering them all.
    large = sample.sizes * limit / len(sample) > FEWEST_KEPT
    chances = np.where(large, 2 * limit / len(sample), 1)[sample.bag_of_row]
    pool = random.permutation(np.flatnonzero(random.random(len(sample)) < chances))
    pooled = sample.take(pool)
    return np.sort(pool[thin(pooled, limit, of=sample)])
