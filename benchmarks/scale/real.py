"""Real tables in bags of 16, beside trees that each see all the rows, as in external memory."""

import time
from itertools import islice

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks import running
from benchmarks.aggregates import sets
from benchmarks.data import Task
from meanmap.core.data.dataset import Partitions
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.learners import trees
from meanmap.core.fit.losses.likelihoods import CountLoss
from meanmap.core.fit.streaming.holdout import scores_of
from meanmap.core.model.links import softmax

SETS, TEST_ROWS, BAG_SIZE = ("flights", "covertype"), 15_000, 16
DEPTH, ROUNDS = 6, (50, 150, 450)


def real(setup: running.Setup) -> None:
    results = running.run(_measure, [(setup, name) for name in SETS])
    running.show("Error in %, log loss, and CPU seconds", results.to_dicts(), decimals=3)


def _measure(setup: running.Setup, name: str) -> dict:
    rows = sets.read(setup.data, name)
    training, test = rows.split(np.random.default_rng(setup.first_seed), TEST_ROWS / len(rows))
    task = Task.of(training, np.arange(len(training)) // BAG_SIZE, test, setup.first_seed, False)
    matrix, new = task.problem.matrices(test.rows)

    def log_loss(chances: np.ndarray) -> float:
        return float(-np.log(chances[np.arange(len(test)), test.labels]).mean())

    labelled = HistGradientBoostingClassifier(max_iter=450, random_state=0)
    ways = {
        "auto": lambda: task.problem.fit("auto").predict_proba(test.rows),
        "trees": lambda: min(_on_all_rows(task, matrix, new), key=log_loss),  # in their favour
        "labels": lambda: labelled.fit(matrix, task.labels).predict_proba(new),
    }
    result = {"set": name, "rows": len(training)}
    for way, work in ways.items():
        started, chances = time.process_time(), work()
        result |= {way: task.error(chances.argmax(axis=1)), f"{way}, loss": log_loss(chances)}
        result[f"{way}, s"] = round(time.process_time() - started)
    return result


def _on_all_rows(task: Task, matrix: np.ndarray, new: np.ndarray) -> list[np.ndarray]:
    """The probabilities after each of the `ROUNDS`. In memory, which is only quicker."""
    proportions = task.problem.proportions
    bags = Bags.exact(np.arange(len(proportions)), proportions, ["0", "1"])
    evidence = Evidence.disjoint(bags, task.problem.bags)
    loss, start = CountLoss(evidence, evidence.every_row), np.log(evidence.bags.prior)[:, None]
    weights, scores = np.ones((1, len(matrix)), "f"), np.tile(start, (1, 1, len(matrix)))
    boosting = trees.boost(
        Partitions([matrix]), weights, scores, lambda now: loss(now)[1] * len(matrix), DEPTH
    )
    _, (booster,) = next(islice(boosting, max(ROUNDS) - 1, None))
    forests = [trees.as_predictor(booster[:rounds], DEPTH) for rounds in ROUNDS]
    return [softmax(own + start).T for own in scores_of(forests, Encoded(new))]
