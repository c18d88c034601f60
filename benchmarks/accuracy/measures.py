"""Everything that is measured on one task."""

import time

import numpy as np

from benchmarks.accuracy import rivals
from benchmarks.data import Task
from meanmap import MeanMapClassifier

SET_SIZE = 250
SET_COUNT = 20


def measure(task: Task, with_shares: bool = False) -> dict:
    started = time.process_time()
    auto = task.problem.fit("auto")
    seconds = time.process_time() - started
    mean_map = task.problem.fit("mean_map")
    error = task.error(auto.predict(task.test.rows))
    return {
        "auto": error,
        "mean_map": task.error(mean_map.predict(task.test.rows)),
        "llp-learn": rivals.llp_learn(task),
        "with labels": rivals.with_labels(task),
        "seconds": seconds,
        **_calibration(task, auto),
        **_self_knowledge(auto, 100 - error),
        **(shares(task, auto) if with_shares else {}),
    }


def _calibration(task: Task, classifier: MeanMapClassifier) -> dict:
    """The expected calibration error is that of the likeliest label, in ten bins of equal width."""
    probabilities, labels = classifier.predict_proba(task.test.rows), task.test.labels
    confidence = probabilities.max(axis=1)
    excess = confidence - (probabilities.argmax(axis=1) == labels)
    by_bin = np.bincount(np.minimum(10 * confidence, 9).astype(int), excess)
    prior = np.array([classifier.report_["prior"][str(label)] for label in classifier.classes_])
    return {
        "calibration error": np.abs(by_bin).sum() / len(labels),
        "log loss": -np.log(probabilities[np.arange(len(labels)), labels]).mean(),
        "prior's log loss": -np.log(prior[labels]).mean(),
    }


def _self_knowledge(classifier: MeanMapClassifier, accuracy: float) -> dict:
    estimate = classifier.report_["estimated_accuracy"]
    return {
        "withheld": estimate is None,
        "estimate is off by": estimate and abs(100 * estimate["value"] - accuracy),
        "estimate covers": estimate and estimate["low"] <= accuracy / 100 <= estimate["high"],
        "warnings": " ".join(warning["code"] for warning in classifier.report_["warnings"]),
    }


def shares(task: Task, classifier: MeanMapClassifier) -> dict:
    """The mean absolute error of each method's proportions, in points, and their intervals."""
    sets, truth = shifted_sets(task.test.labels, len(classifier.classes_), task.problem.seed)
    results = {"EMQ": 100 * np.abs(rivals.emq_with_labels(task, sets) - truth).mean()}
    for name, method in [("shares", "auto"), ("(15)", "mean_map")]:
        found = [classifier.estimate_proportions(task.test.rows[s], method=method) for s in sets]
        scores = of_estimates(found, truth)
        results[name] = scores.pop("error")
        results |= {f"{name} {key}": value for key, value in scores.items()}
    codes = [warning["code"] for estimate in found for warning in estimate.warnings]
    return {**results, "false alarms": 100 * codes.count("not_a_mixture") / SET_COUNT}


def shifted_sets(labels: np.ndarray, label_count: int, seed: int) -> tuple[list, np.ndarray]:
    """Sets of rows whose proportions are uniform on the simplex, and those proportions."""
    random = np.random.default_rng(seed)
    pools = [pool for label in range(label_count) if len(pool := np.flatnonzero(labels == label))]

    def draw() -> np.ndarray:
        counts = random.multinomial(SET_SIZE, random.dirichlet(np.ones(len(pools))))
        # A label's test rows repeat only when there are too few of them.
        drawn = [
            np.resize(random.permutation(pool), n) for pool, n in zip(pools, counts, strict=True)
        ]
        return np.concatenate(drawn)

    sets = [draw() for _ in range(SET_COUNT)]
    counts = [np.bincount(labels[rows], minlength=label_count) for rows in sets]
    return sets, np.array(counts) / SET_SIZE


def of_estimates(estimates: list, truth: np.ndarray) -> dict:
    points = np.array([list(estimate.proportions.values()) for estimate in estimates])
    low, high = np.moveaxis([list(estimate.intervals.values()) for estimate in estimates], -1, 0)
    return {
        "error": 100 * np.abs(points - truth).mean(),
        "coverage": 100 * np.mean((low <= truth) & (truth <= high)),
        "width": 100 * np.mean(high - low),
    }
