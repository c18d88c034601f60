"""Table 4: the squared error of equation (15) on a test set whose proportions have shifted."""

from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import running
from benchmarks.data import Task
from benchmarks.paper import sets

KEPT = {2: [0.5, 1.0], 3: [0.6, 0.3, 0.1]}  # of each label's test rows


def measure(data: Path, name: str, seed: int) -> dict:
    training, test = sets.load(data, name, seed)
    test = sets.thinned(test, KEPT[test.labels.max() + 1])
    truth = np.bincount(test.labels) / len(test)
    tasks = {
        "pure bags": Task.of(training, training.labels, test, seed, target_last=False),
        "Table 3's bags": sets.section_8(data, name, seed, pure=seed % 2),
        "mixed bags alone": sets.mixed_alone(data, name, seed),
    }
    errors = {}
    for key, task in tasks.items():
        # (15) does not depend on the regularisation, so spare its validation.
        classifier = task.problem.fit("mean_map", kernel="rbf", regularization=10.0)
        errors[key] = float(np.sum((classifier.predict_proportions(test.rows) - truth) ** 2))
    return {"set": name, **errors}


def main(setup: running.Setup) -> None:
    cases = product([setup.data], sets.published_in("table 4", setup.quick), setup.seeds(10))
    rows = [
        {
            "set": name.split()[0],
            "paper": sets.PUBLISHED[name]["table 4"],
            **{key: running.with_error(errors[key], 4) for key in errors.columns[1:]},
        }
        for name, errors in running.by_set(running.run(measure, cases)).items()
    ]
    running.show("Table 4: squared error of the estimated proportions", rows, decimals=4)
