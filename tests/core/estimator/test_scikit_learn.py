"""The estimator among scikit-learn's own tools and checks."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from meanmap import InputError, MeanMapClassifier
from tests.support.data import Task, overlapping

SHARES = [[share, 1 - share] for share in np.linspace(0.1, 0.9, 12)]
TASK = Task.of(SHARES, 100, draw=overlapping)
EVIDENCE = {"bags": TASK.bags, "proportions": TASK.proportions}
QUICK = {"kernel": "linear", "regularization": 1.0}


class OnPureBags(MeanMapClassifier):
    """The checks know only `fit(X, y)`, so each label becomes a bag."""

    def fit(self, X, y):
        labels = np.asarray(y).tolist()
        return super().fit(X, bags=labels, proportions={label: {label: 1} for label in labels})


NOT_APPLICABLE = {}


@parametrize_with_checks(
    [OnPureBags(**QUICK)], expected_failed_checks=lambda _: NOT_APPLICABLE, xfail_strict=True
)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_cross_validation_by_bag_estimates_the_accuracy_with_no_labels():
    arguments = {"groups": TASK.bags, "cv": GroupKFold(3), "params": EVIDENCE}
    estimated = cross_val_score(MeanMapClassifier(**QUICK), TASK.rows, **arguments)
    measured = cross_val_score(MeanMapClassifier(**QUICK), TASK.rows, TASK.labels, **arguments)
    assert estimated.mean() == pytest.approx(measured.mean(), abs=0.04)


def test_a_search_scores_by_the_held_out_bags_counts():
    grid = {"columns": [{0: "ignore", 1: "ignore"}, {0: "ignore"}, {}]}
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(MeanMapClassifier(**QUICK), grid, cv=GroupKFold(3))
        search.fit(TASK.rows, groups=TASK.bags, **EVIDENCE)
    assert search.cv_results_["rank_test_score"].tolist() == [3, 2, 1]


def test_a_score_that_cannot_be_estimated_says_what_to_pass():
    rows = TASK.rows + np.outer(TASK.bags % 2, [0, 0, 2, 2])
    classifier = MeanMapClassifier(**QUICK).fit(rows, **EVIDENCE)
    with pytest.raises(InputError, match="`bags` and `proportions`"):
        classifier.score(rows)
    assert np.isfinite(classifier.score(rows, **EVIDENCE))
    with pytest.raises(InputError, match="no label 'other'"):
        classifier.score(rows, bags=[0] * 1200, proportions={0: {"other": 1}})
