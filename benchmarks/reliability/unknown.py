"""A pure bag, and a mixed bag whose share of that label is stated only as 0 to 1."""

import warnings
from itertools import product
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import running
from benchmarks.accuracy import measures
from benchmarks.data import Problem
from benchmarks.mail.corpus import Corpus
from benchmarks.paper import sets
from benchmarks.reliability.tasks import Mailboxes, error_on
from meanmap import MeanMapClassifier


def on_mail(setup: running.Setup) -> None:
    def measure(share: float, seed: int) -> dict:
        mail = Mailboxes.of(Corpus.mail(setup.data), share, seed)
        unknown = mail.fit((0, 1))
        return {
            "set": f"{share:.0%} spam",
            **_of_the_share(unknown, "inbox", "spam", share),
            **_of_new_sets(unknown, mail.test.rows, mail.test.is_spam.astype(int), seed),
            "error": error_on(mail.test, unknown),
            "error, given the share": error_on(mail.test, mail.fit(share)),
        }

    results = running.run(measure, product([0.02, 0.1, 0.25], setup.seeds(3)))
    running.show("An unknown share of spam, in percent", running.means_by_set(results), 2)
    print(f"\nThe worst estimate is off by {results['off by'].max():.2f} points.")


def on_tables(setup: running.Setup) -> None:
    def measure(name: str, seed: int) -> dict:
        pure = seed % 2
        task = sets.section_8(setup.data, name, seed, pure)
        problem, share = task.problem, task.problem.proportions[1, pure]
        stated = {0: {pure: 1}, 1: {0: (0, 1), 1: (0, 1)}}
        unknown = MeanMapClassifier(target=1, seed=seed)
        unknown.fit(problem.rows, bags=problem.bags, proportions=stated)
        return {
            "set": name,
            **_of_the_share(unknown, "1", str(pure), share),
            **_of_new_sets(unknown, task.test.rows, task.test.labels, seed),
            **{rival: 100 * abs(found - share) for rival, found in _pulearn(problem).items()},
            "error": task.error(unknown.predict(task.test.rows)),
            "error, given the share": task.error(problem.fit("auto").predict(task.test.rows)),
        }

    names = sets.QUICK[:2] if setup.quick else sets.COMPARABLE
    results = running.run(measure, product(names, setup.seeds(4)))
    running.show("An unknown share in tables, in percent", running.means_by_set(results))


def _of_the_share(classifier: MeanMapClassifier, bag: str, label: str, truth: float) -> dict:
    found = classifier.report_["estimated_proportions"][bag]
    low, high = found["intervals"][label]
    return {
        "off by": 100 * abs(found["proportions"][label] - truth),
        "coverage": 100.0 * (low <= truth <= high),
        "width": 100 * (high - low),
    }


def _of_new_sets(classifier: MeanMapClassifier, rows: Any, labels: np.ndarray, seed: int) -> dict:
    """The intervals of `/proportions`, which must allow for an error in the estimated share."""
    sets, truth = measures.shifted_sets(labels, 2, seed)
    found = [classifier.estimate_proportions(rows[chosen]) for chosen in sets]
    scores = measures.of_estimates(found, truth)
    return {f"new sets' {name}": scores[name] for name in ("coverage", "width")}


def _pulearn(problem: Problem) -> dict[str, float]:
    """Its estimates of the mixed bag's share, each on logistic regression."""
    from pulearn import ElkanotoPuClassifier
    from pulearn.priors import HistogramMatchPriorEstimator, ScarEMPriorEstimator

    rows, _ = problem.matrices(problem.rows)
    is_pure, model = (problem.bags == 0).astype(int), LogisticRegression(max_iter=2000)
    with warnings.catch_warnings(action="ignore"):
        of_all_rows = {
            "histogram match": HistogramMatchPriorEstimator(model).estimate(rows, is_pure).pi,
            "SCAR EM": ScarEMPriorEstimator(model).estimate(rows, is_pure).pi,
            "Elkan–Noto": is_pure.mean()
            / ElkanotoPuClassifier(model, 0.3, problem.seed).fit(rows, is_pure).c,
        }
    return {
        name: float(np.clip((share - is_pure.mean()) / (1 - is_pure.mean()), 0, 1))
        for name, share in of_all_rows.items()
    }
