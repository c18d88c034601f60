"""How near a model of aggregates comes to boosted trees with true labels."""

from functools import partial

from benchmarks import running
from benchmarks.aggregates import accuracy, proportions, scale, sets

running.main(
    __doc__,
    {
        "pairs": accuracy.pairs,
        "single": partial(accuracy.rivals, "Single columns", sets.split, sets.MAX_COLUMNS),
        "rare": partial(accuracy.rivals, "A rare label", sets.rare, 4),
        "harder": accuracy.harder,
        "proportions": proportions.intervals,
        "scale": scale.million,
    },
)
