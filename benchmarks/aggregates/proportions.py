"""Whether `/proportions` stays honest when no row's label was ever seen."""

from itertools import combinations, product
from pathlib import Path

import numpy as np

from benchmarks import running
from benchmarks.aggregates import sets
from benchmarks.aggregates.accuracy import NOISE
from benchmarks.aggregates.reports import publish
from meanmap import MeanMapClassifier

SET_ROWS, SHARES, REPEATS = 2000, (0.05, 0.2, 0.35, 0.5, 0.65, 0.8), 5
CASES = {
    "all pairs, noisy": lambda columns: (combinations(columns, 2), NOISE),
    "single columns": lambda columns: ([[one] for one in columns], 0),
    "half the columns": lambda columns: ([[one] for one in columns[::2]], 0),
    "one table": lambda columns: ([columns[3:6]], 0),
}


def intervals(setup: running.Setup) -> None:
    results = running.run(_measure, product([setup.data], CASES, sets.SETS, setup.seeds(1)))
    running.show("95% intervals of new sets, in percent", running.means_by_set(results))


def _measure(data: Path, case: str, name: str, seed: int) -> dict:
    training, test = sets.split(data, name, seed)
    aggregates = publish(training, *CASES[case](training.rows.columns), seed)
    model = MeanMapClassifier().fit(training.rows, aggregates=aggregates)
    random, found = np.random.default_rng(seed), []
    for share in SHARES * REPEATS:
        counts = enumerate(np.round(SET_ROWS * np.array([1 - share, share])).astype(int))
        rows = [random.choice(np.flatnonzero(test.labels == y), n, False) for y, n in counts]
        estimate = model.estimate_proportions(test.rows[np.concatenate(rows)])
        low, high = estimate.intervals["yes"]
        found.append([low <= share <= high, high - low, abs(estimate.proportions["yes"] - share)])
    means = 100 * np.mean(found, axis=0)
    return {"set": case} | dict(zip(["coverage", "width", "error"], means, strict=True))
