"""Ways to cut labelled data into bags. Each gives a task for a set's name and a seed."""

import zlib
from pathlib import Path

import numpy as np

from benchmarks.data import Labelled, Task, deal

TABLES = ["adult", "covertype", "dna", "optdigits", "pageblock", "svmguide3", "german", "tic"]
GROUPINGS = {
    "cces2016": ("natural", ["state"]),
    "adult": ("paper", ["occupation", "workclass"]),
}
TEST_SHARE = 0.25


def few(data: Path, name: str, seed: int) -> Task:
    """Twice as many bags as labels. Each label spreads over them by a Dirichlet(1) draw."""
    training, test, random = _split(data / "paper", name, seed, 4000)
    label_count = training.labels.max() + 1
    shares = random.dirichlet(np.ones(2 * label_count), size=label_count).T
    return Task.of(training, deal(training.labels, shares), test, seed, target_last=False)


def small(data: Path, name: str, seed: int) -> Task:
    """Random bags of 16 rows."""
    training, test, _ = _split(data / "paper", name, seed, 4000)
    return Task.of(training, np.arange(len(training)) // 16, test, seed, target_last=False)


def natural(data: Path, name: str, seed: int) -> Task:
    """Real groupings, whose columns are dropped."""
    folder, columns = GROUPINGS[name]
    training, test, _ = _split(data / folder, name, seed, 20_000)
    _, bags = np.unique([str(key) for key in training.rows[columns].rows()], return_inverse=True)
    training = Labelled(training.rows.drop(columns), training.labels)
    return Task.of(training, bags, test, seed, target_last=False)


def _split(
    folder: Path, name: str, seed: int, most_rows: int
) -> tuple[Labelled, Labelled, np.random.Generator]:
    random = np.random.default_rng([seed, zlib.crc32(name.encode())])
    return *Labelled.read(folder / f"{name}.csv.gz").split(random, TEST_SHARE, most_rows), random
