"""What a prediction leaves behind, for the metrics and for drift."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from meanmap.core.features.encoded import Encoded
from meanmap.core.model.drift import WINDOW_ROWS


class Scored(NamedTuple):
    label_counts: dict[str, int]  # of all the rows, by their likeliest label
    sample: Encoded  # all the rows, or `WINDOW_ROWS` of them at random

    @property
    def row_count(self) -> int:
        return sum(self.label_counts.values())

    def merged(self, other: "Scored") -> "Scored":
        """Return those of both batches, each of which has its fair part of the sample."""
        random, total = np.random.default_rng(), self.row_count + other.row_count
        size = min(total, WINDOW_ROWS)
        own = random.binomial(size, self.row_count / total)
        own = min(max(own, size - len(other.sample)), len(self.sample))
        parts = (self.sample, own), (other.sample, size - own)
        drawn = [rows.take(random.permutation(len(rows))[:count]) for rows, count in parts]
        counts = Counter(self.label_counts) + Counter(other.label_counts)
        return Scored(counts, Encoded.concat(drawn))
