"""Trees grown on a group of partitions at a time, beside trees that each see all the rows.

External memory grows the second kind. Here they have their rows in memory, which is only quicker.
"""

import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from benchmarks import running
from benchmarks.scale import task
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.executors.embedded import EmbeddedExecutor
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.kernels import LinearKernel
from meanmap.core.fit.losses.likelihoods import CountLoss
from meanmap.core.fit.streaming import boosting
from meanmap.core.fit.streaming.holdout import scores_of
from meanmap.core.fit.streaming.partitions import MAX_ROWS, Partition, Shuffled
from meanmap.core.model.predictors import KernelPredictor

PARTITIONS, TEST_ROWS, LABELS = 20, 20_000, ["0", "1"]


class InMemory:
    """Stands in for the loader of stored partitions."""

    labels = LABELS

    def __call__(self, partition: Partition) -> Partition:
        return partition


def main(setup: running.Setup) -> None:
    parts = [_partition(setup.first_seed + 1 + at) for at in range(PARTITIONS)]
    whole = Partition(*_joined(parts), np.zeros(1, bool), np.zeros(0))
    test = _draw(TEST_ROWS, setup.first_seed)
    results = [*_grown("groups", parts, 6, *test), *_grown("all rows", [whole], 4, *test)]
    running.show(f"{PARTITIONS * MAX_ROWS:,} rows in bags of 16", results, decimals=1)


def _grown(
    way: str, parts: list[Partition], turns: int, rows: Encoded, labels: np.ndarray
) -> Iterator[dict]:
    stored = [lambda part=part: part for part in parts]
    shuffled = Shuffled(stored, [], InMemory(), len(parts[0].rows), np.zeros(2))
    even = KernelPredictor(LinearKernel(), np.zeros((2, rows.dense.shape[1])), np.zeros(2))
    started, grown = time.process_time(), []
    for new in islice(boosting.grow([even], CountLoss, shuffled, EmbeddedExecutor(), True), turns):
        grown.append(new)
        error = 100 * np.mean(scores_of(grown, rows).sum(axis=0).argmax(axis=0) != labels)
        count, seconds = sum(len(one.roots) for one in grown), time.process_time() - started
        yield {"trees see": way, "trees": count, "error": error, "CPU seconds": round(seconds)}


def _draw(count: int, seed: int) -> tuple[Encoded, np.ndarray]:
    """The category is replaced by its effect, since trees are given no rare categories."""
    rows, labels, _ = task.draw(count, seed)
    effects = task.EFFECTS[rows["place"].str.slice(1).cast(int)]
    return Encoded(np.column_stack([rows.drop("place"), effects]).astype("f")), labels


def _partition(seed: int) -> Partition:
    rows, labels = _draw(MAX_ROWS, seed)
    shares = labels.reshape(-1, task.BAG_SIZE).mean(axis=1)
    return Partition(rows, _evidence(np.c_[1 - shares, shares]), np.zeros(1, bool), np.zeros(0))


def _joined(parts: list[Partition]) -> tuple[Encoded, Evidence]:
    proportions = np.vstack([part.evidence.bags.proportions for part in parts])
    return Encoded.concat([part.rows for part in parts]), _evidence(proportions)


def _evidence(proportions: np.ndarray) -> Evidence:
    names = np.arange(len(proportions))
    return Evidence.disjoint(Bags.exact(names, proportions, LABELS), names.repeat(task.BAG_SIZE))
