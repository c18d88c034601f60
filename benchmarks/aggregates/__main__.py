"""How near a model of aggregates comes to boosted trees with true labels."""

from benchmarks import running
from benchmarks.aggregates import accuracy, proportions, scale

running.main(
    __doc__,
    {
        "pairs": accuracy.pairs,
        "rivals": accuracy.rivals,
        "harder": accuracy.harder,
        "proportions": proportions.intervals,
        "scale": scale.million,
    },
)
