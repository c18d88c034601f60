"""The estimator among scikit-learn's own tools and checks."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import estimator_checks_generator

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


# These want an error in scikit-learn's words. Each maps to the code of the one that we raise.
OTHER_WORDS = {
    "check_n_features_in_after_fitting": "wrong_row_length",
    "check_estimators_empty_data_messages": "invalid_rows",
    "check_classifiers_one_label": "one_label",
    "check_fit2d_1sample": "one_label",
    "check_complex_data": "invalid_rows",
}
NOT_APPLICABLE = {
    "check_classifiers_regression_target",  # `y` is never read
    "check_supervised_y_2d",
    "check_array_api_input",  # for arrays on other devices
}
CHECKS = [
    pytest.param(estimator, check, id=check.func.__name__)
    for estimator, check in estimator_checks_generator(OnPureBags(**QUICK))
    if check.func.__name__ not in NOT_APPLICABLE
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_scikit_learn_s_checks(estimator, check):
    if (name := check.func.__name__) in OTHER_WORDS:
        with pytest.raises(AssertionError) as raised:
            check(estimator)
        assert (raised.value.__cause__ or raised.value.__context__).code == OTHER_WORDS[name]
    else:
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


def test_one_held_out_bag_scores_best_with_its_own_proportions():
    classifier, rows = MeanMapClassifier(**QUICK).fit(TASK.rows, **EVIDENCE), TASK.rows[:100]
    right, wrong = (
        classifier.score(rows, bags=[0] * 100, proportions={0: TASK.proportions[bag]})
        for bag in (0, 11)
    )
    assert right > wrong


def test_a_score_that_cannot_be_estimated_says_what_to_pass():
    rows = TASK.rows + np.outer(TASK.bags % 2, [0, 0, 2, 2])
    classifier = MeanMapClassifier(**QUICK).fit(rows, **EVIDENCE)
    with pytest.raises(InputError, match="`bags` and `proportions`"):
        classifier.score(rows)
    assert np.isfinite(classifier.score(rows, **EVIDENCE))
    with pytest.raises(InputError, match="no label 'other'"):
        classifier.score(rows, bags=[0] * 1200, proportions={0: {"other": 1}})
