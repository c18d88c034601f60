"""The paper's data sets, its published errors, and its ways to cut rows into bags."""

import zlib
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import Labelled, Task, deal

# A set is comparable if the paper's majority error confirms that we use the same classes.
PUBLISHED = {
    row["set"]: row for row in pl.read_csv(Path(__file__).with_name("published.csv")).to_dicts()
}
BINARY = [name for name in PUBLISHED if not name.startswith("dna")]
COMPARABLE = [name for name in BINARY if PUBLISHED[name]["comparable"]]
QUICK = ["heart", "wdbc", "dna A"]

MAX_BINARY_ROWS = 3000
TEST_SHARE = 0.2

# The share of each label's rows that each bag gets. The last bag is the target.
SCENARIOS = {
    "dna A": [[0.5, 0, 0], [0, 0.4, 0], [0.5, 0.6, 0.7]],
    "dna B": [[0.4, 0.2, 0.2], [0.1, 0.2, 0.1], [0.5, 0.6, 0.7]],
}
OVERDETERMINED = {
    2: [[0.25, 0.15, 0.05, 0.05, 0.05, 0.05, 0.05, 0.35], [0.1, 0.1, 0.2, 0.1, 0, 0.05, 0.15, 0.3]],
    3: [
        [0.3, 0.1, 0.05, 0.05, 0, 0.5],
        [0.1, 0.1, 0, 0.2, 0.05, 0.55],
        [0, 0.2, 0.05, 0.05, 0.1, 0.6],
    ],
}


def published_in(column: str, quick: bool) -> list[str]:
    return [name for name in (QUICK if quick else PUBLISHED) if PUBLISHED[name][column]]


def load(data: Path, name: str, seed: int) -> tuple[Labelled, Labelled]:
    """Training rows and test rows, both shuffled."""
    classes = [members.split() for members in PUBLISHED[name]["classes"].split(" / ")]
    labelled = Labelled.read(data / "paper" / f"{name.split()[0]}.csv.gz", classes)
    random = np.random.default_rng([seed, zlib.crc32(name.encode())])
    return labelled.split(random, TEST_SHARE, MAX_BINARY_ROWS if name in BINARY else None)


def section_8(data: Path, name: str, seed: int, pure: int = 0) -> Task:
    """For two labels, half of the rows are the mixed bag, and the other half's `pure` the pure."""
    training, test = load(data, name, seed)
    if name in SCENARIOS:
        return _dealt(training, test, np.array(SCENARIOS[name]), seed)
    in_mixed = np.arange(len(training)) % 2 == 0
    bags = np.where(in_mixed, 1, np.where(training.labels == pure, 0, -1))
    return Task.of(training, bags, test, seed, target_last=True)


def overdetermined(data: Path, name: str, seed: int) -> Task:
    training, test = load(data, name, seed)
    return _dealt(training, test, np.transpose(OVERDETERMINED[training.labels.max() + 1]), seed)


def mixed_alone(data: Path, name: str, seed: int) -> Task:
    """No pure bag: there is a bag for each label, which gets 70% of that label's rows."""
    training, test = load(data, name, seed)
    own = np.eye(training.labels.max() + 1)
    shares = 0.7 * own + 0.3 * (1 - own) / (len(own) - 1)
    return Task.of(training, deal(training.labels, shares), test, seed, target_last=False)


def thinned(rows: Labelled, kept: np.ndarray) -> Labelled:
    """Keep this share of each label's rows."""
    return rows[deal(rows.labels, np.array([kept])) == 0]


def _dealt(training: Labelled, test: Labelled, shares: np.ndarray, seed: int) -> Task:
    like_target = thinned(test, shares[-1] / shares[-1].max())
    return Task.of(training, deal(training.labels, shares), like_target, seed, target_last=True)
