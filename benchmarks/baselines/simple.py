"""The majority label, and the rivals of sections 7.3 to 7.5."""

import numpy as np
import polars as pl
from scipy.special import logsumexp
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import euclidean_distances, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

from benchmarks.data import Problem

STRENGTHS = [0.1, 1, 10, 100]


def majority(problem: Problem, new_rows: pl.DataFrame) -> np.ndarray:
    return np.full(len(new_rows), problem.proportions[problem.target].argmax())


def recalibration(problem: Problem, new_rows: pl.DataFrame) -> np.ndarray:
    """Section 7.3: p(y|x) = Σᵢ πᵢᵧ·p(i|x), with p(i|x) from kernel logistic regression."""
    rows, new = problem.matrices(new_rows)
    kernel = Nystroem(
        gamma=1 / median_square(rows), n_components=min(len(rows), 300), random_state=problem.seed
    )
    search = GridSearchCV(
        LogisticRegression(max_iter=1000),
        {"C": STRENGTHS},
        scoring="neg_log_loss",
        cv=_folds(problem),
    )
    search.fit(kernel.fit_transform(rows), problem.bags)
    return (search.predict_proba(kernel.transform(new)) @ problem.proportions).argmax(axis=1)


def sorting(problem: Problem, new_rows: pl.DataFrame) -> np.ndarray | None:
    """Section 7.4: an SVM tells the two bags apart, and is cut at the mixed one's proportion.

    C is chosen by AUC, since guessing the larger bag often has the least error.
    """
    if problem.proportions.shape != (2, 2):
        return None
    rows, new = problem.matrices(new_rows)
    gram, new_gram = (np.exp(-_squares(part, rows) / median_square(rows)) for part in (rows, new))
    pure = problem.bags != problem.target
    held_out = {
        strength: cross_val_predict(
            SVC(kernel="precomputed", C=strength, class_weight="balanced"),
            gram,
            pure,
            cv=_folds(problem),
            method="decision_function",
        )
        for strength in STRENGTHS
    }
    best = max(held_out, key=lambda strength: roc_auc_score(pure, held_out[strength]))
    label = problem.proportions[1 - problem.target].argmax()
    threshold = np.quantile(held_out[best][~pure], 1 - problem.proportions[problem.target, label])
    machine = SVC(kernel="precomputed", C=best, class_weight="balanced").fit(gram, pure)
    return np.where(machine.decision_function(new_gram) > threshold, label, 1 - label)


def kde(problem: Problem, new_rows: pl.DataFrame) -> np.ndarray:
    """Section 7.5: p(x|y) = Σᵢ π⁻¹[y, i]·p(x|i), with the width of best leave-one-out likelihood.

    Densities are kept as logarithms, so that many dimensions do not underflow.
    """
    rows, new = problem.matrices(new_rows)
    members = [rows[problem.bags == bag] for bag in range(len(problem.proportions))]
    within = [_squares(bag, bag) + np.diag(np.full(len(bag), np.inf)) for bag in members]

    def likelihood(variance: float) -> float:
        fit = sum(logsumexp(-squares / (2 * variance), axis=1).sum() for squares in within)
        return fit - rows.size / 2 * np.log(variance)

    variance = max(median_square(rows) / rows.shape[1] * np.geomspace(0.003, 3, 13), key=likelihood)
    logs = np.array(
        [logsumexp(-_squares(new, bag) / (2 * variance), axis=1, b=1 / len(bag)) for bag in members]
    )
    by_label = np.linalg.pinv(problem.proportions) @ np.exp(logs - logs.max(axis=0))
    return (problem.proportions[problem.target][:, None] * by_label).argmax(axis=0)


def median_square(rows: np.ndarray) -> float:
    return float(np.median(_squares(rows[:200], rows)))


def _squares(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return euclidean_distances(rows, others, squared=True)


def _folds(problem: Problem) -> StratifiedKFold:
    return StratifiedKFold(3, shuffle=True, random_state=problem.seed)
