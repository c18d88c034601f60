"""Finds tokens that only give away a bag, such as a footer that one mailbox's gateway adds.

If a tenth of an inbox is spam, whatever marks most of the trap's mail must mark about a tenth as
much of the inbox's. A token that is far rarer there marks the trap, and not spam. The same goes for
the lack of a token.
"""

import numpy as np
from scipy import sparse
from scipy.special import pdtr

from meanmap.core.arrays import Floats, Mask
from meanmap.core.bags.sample import Sample

COMMON = 0.2  # a token in a smaller share of one side's rows cannot take over a model
SHORTFALL = 0.1  # so wide a gap that no wrongly stated proportion should explain it
LEVEL = 1e-4


def giveaways(presence: sparse.csr_array, sample: Sample) -> Mask:
    """For each label, compares the bags that are rich in it with those that are poor."""
    sizes = sample.sizes * sample.known
    rich = sample.proportions > np.average(sample.proportions, axis=0, weights=sizes)
    found = np.zeros(presence.shape[1], dtype=bool)
    for chosen in rich.T:
        sides = np.array([chosen, ~chosen]) & sample.known
        rows = sides @ sizes
        if not rows.all():
            continue
        shares = sides * sizes @ sample.proportions / rows[:, None]
        holding = sides[:, sample.bag_of_row].astype(np.float32) @ presence
        for counts in (holding, rows[:, None] - holding):
            found |= _too_rare(counts, rows, shares)
            found |= _too_rare(counts[::-1], rows[::-1], shares[::-1])
    return found


def _too_rare(counts: Floats, rows: Floats, shares: Floats) -> Mask:
    """On the second side, for how common it is on the first."""
    present = shares[0] > 0
    rates = counts[0] / rows[0]
    fewest = rates * rows[1] * np.min(shares[1, present] / shares[0, present])
    short = (counts[1] < SHORTFALL * fewest) & (pdtr(counts[1], fewest) < LEVEL)
    return np.asarray((rates >= COMMON) & short)
