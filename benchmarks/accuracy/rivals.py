"""What we are measured against: models with true labels, llp-learn and QuaPy."""

import warnings

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from benchmarks.data import Task


def with_labels(task: Task) -> float:
    """The best test error of three models that are given the true labels of the same rows."""
    rows, new = task.problem.matrices(task.test.rows)
    boosting = HistGradientBoostingClassifier(random_state=task.problem.seed)
    models = [LogisticRegression(max_iter=2000), SVC(C=3), boosting]
    return min(task.error(model.fit(rows, task.labels).predict(new)) for model in models)


def llp_learn(task: Task) -> float | None:
    """Its EM on logistic regression. None if there are over two labels, which it does not take."""
    from llp_learn.em import EM

    problem = task.problem
    if problem.proportions.shape[1] > 2:
        return None
    rows, new = problem.matrices(task.test.rows)
    # Started from each bag's majority, it has nothing to fit if that is the same in every bag.
    majorities = set(problem.proportions[:, 1] >= 0.5)
    start = "majority" if len(majorities) == 2 else "random"
    model = EM(LogisticRegression(max_iter=2000), init_y=start, random_state=problem.seed)
    model.fit(rows, problem.bags, problem.proportions[:, 1])
    return task.error(model.predict(new) > 0)


def emq_with_labels(task: Task, sets: list[np.ndarray]) -> np.ndarray:
    """QuaPy's EMQ on logistic regression: proportions for each set of test rows."""
    with warnings.catch_warnings(action="ignore"):
        from quapy.method.aggregative import EMQ

        rows, new = task.problem.matrices(task.test.rows)
        quantifier = EMQ(LogisticRegression(max_iter=2000)).fit(rows, task.labels)
        return np.array([quantifier.predict(new[chosen]) for chosen in sets])
