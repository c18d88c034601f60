"""Finds tokens that only give away a bag, such as a footer that one mailbox's gateway adds.

If a tenth of an inbox is spam, whatever marks most of the trap's mail must mark about a tenth as
much of the inbox's. A token that is far rarer there marks the trap, and not spam. The same goes for
the lack of a token.
"""

import numpy as np
from scipy import sparse
from scipy.special import pdtr

from meanmap.core.arrays import Floats, Mask
from meanmap.core.evidence.evidence import Evidence

MIN_FREQUENCY = 0.2  # a token in a smaller share of one side's rows cannot take over a model
MAX_RATIO = 0.1  # of the count to the least expected; no misstated proportion should explain that
SIGNIFICANCE = 1e-4


def leaky_tokens(presence: sparse.csr_array, evidence: Evidence) -> Mask:
    """Return which tokens leak, by comparing the bags that are rich in a label with the others."""
    bags, found = evidence.bags, np.zeros(presence.shape[1], dtype=bool)
    if not bags.is_stated.any():
        return found
    is_rich = bags.proportions > np.average(bags.proportions, 0, bags.sizes * bags.is_stated)
    for rich in is_rich.T:
        sides = np.array([rich, ~rich]) & bags.is_stated
        if (sizes := sides @ bags.sizes).all():
            least, most = sides * bags.sizes @ [bags.lower, bags.upper] / sizes[:, None]
            holding = (sides[:, evidence.bag_index] * evidence.weights) @ presence
            for counts in (holding, sizes[:, None] - holding):
                found |= _is_too_rare(counts, sizes, most[0], least[1])
                found |= _is_too_rare(counts[::-1], sizes[::-1], most[1], least[0])
    return found


def _is_too_rare(counts: Floats, sizes: Floats, first: Floats, second: Floats) -> Mask:
    """Return which tokens are too rare on the second side, for how common they are on the first."""
    present, frequencies = first > 0, counts[0] / sizes[0]
    expected = frequencies * sizes[1] * np.min(second[present] / first[present])
    is_short = (counts[1] < MAX_RATIO * expected) & (pdtr(counts[1], expected) < SIGNIFICANCE)
    return np.asarray((frequencies >= MIN_FREQUENCY) & is_short)
