"""A random order of the rows that owes nothing to the order or the names of anything.

Folds and landmarks follow from this order, so the same rows give the same model.
"""

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.bags.sample import Sample


def shuffled(rows: Floats, bag_of_row: Ints, proportions: Floats, seed: int) -> Ints:
    # Fingerprints are built from inner products, which no order of the columns can change. Each
    # round tells more rows apart, by the company that they keep.
    fingerprints = np.einsum("ij,ij->i", rows, rows) + np.square(proportions).sum(1)[bag_of_row]
    for _ in range(2):
        direction = np.sin(fingerprints) @ rows
        fingerprints = rows @ (direction / (np.linalg.norm(direction) or 1))
    fingerprints = fingerprints.round(8)

    # The same row may be in two bags, and perfectly symmetric data leaves different rows tied.
    of_bag = np.bincount(bag_of_row, fingerprints).round(4)[bag_of_row]
    by_name = (rows @ np.sin(np.arange(1, rows.shape[1] + 1) ** 2)).round(8)
    order = np.lexsort((bag_of_row, by_name, of_bag, fingerprints))
    return np.random.default_rng(seed).permutation(order)


def renumbered(sample: Sample) -> tuple[Sample, Ints]:
    """Bags and labels renumbered by the rows' random order, and each label's new position.

    Loose tolerances and trees magnify rounding, which must not depend on anything's name.
    """
    present, first_rows = np.unique(sample.bag_of_row, return_index=True)
    bags = present[first_rows.argsort()]
    labels = np.lexsort(sample.proportions[bags][::-1])
    number_of_bag = np.zeros(len(sample.proportions), dtype=int)
    number_of_bag[bags] = np.arange(len(bags))
    everyone = np.ones(len(bags), dtype=bool)
    proportions = np.ascontiguousarray(sample.proportions[np.ix_(bags, labels)])
    return Sample(
        number_of_bag[sample.bag_of_row], proportions, everyone, everyone
    ), labels.argsort()
