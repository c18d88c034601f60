"""The paper's special cases and extensions, through the estimator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.preprocessing import scale

from meanmap import InputError, MeanMapClassifier
from meanmap.core.model.links import project_on_simplex
from tests.support.data import Task, blobs, overlapping, warning_codes

PURE = Task.of(np.eye(3), [60, 90, 30])
MIXED = Task.of([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]], 300)
TEST = Task.of([[1 / 3] * 3], 1500, seed=1)


def test_on_pure_bags_l1_is_scikit_learn_s():
    ours = PURE.fit(kernel="linear", penalty="l1", regularization=4.0)
    theirs = LogisticRegression(C=1 / 4, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10**5)
    theirs.fit(scale(PURE.rows), PURE.labels)
    assert_allclose(
        ours.predict_proba(PURE.rows), theirs.predict_proba(scale(PURE.rows)), atol=1e-4
    )
    assert ((ours._model.predictor.members[0].weights == 0) == (theirs.coef_ == 0)).all()
    assert (theirs.coef_ == 0).sum() >= 3


def test_on_pure_bags_the_quadratic_entropy_is_ridge_regression_projected():
    ours = PURE.fit(kernel="linear", entropy="quadratic", regularization=4.0)
    theirs = Ridge(alpha=8).fit(scale(PURE.rows), np.eye(3)[PURE.labels]).predict(scale(PURE.rows))
    assert_allclose(ours.predict_proba(PURE.rows), project_on_simplex(theirs.T).T, atol=1e-6)


def test_on_pure_bags_the_unnormalised_entropy_is_poisson_regression_normalised():
    ours = PURE.fit(kernel="linear", entropy="unnormalized", regularization=4.0)
    poisson = PoissonRegressor(alpha=8 / len(PURE.rows), tol=1e-10)
    rates = np.column_stack(
        [
            poisson.fit(scale(PURE.rows), PURE.labels == y).predict(scale(PURE.rows))
            for y in range(3)
        ]
    )
    assert_allclose(ours.predict_proba(PURE.rows), rates / rates.sum(1, keepdims=True), atol=1e-5)


def test_the_laplacian_kernel_is_scikit_learn_s():
    kernel = PURE.fit(kernel="laplacian", regularization=1.0)._model.predictor.members[0].kernel
    assert_allclose(
        kernel(TEST.rows), laplacian_kernel(TEST.rows, kernel.landmarks, 1 / kernel.width)
    )


@pytest.mark.parametrize("entropy", ["shannon", "unnormalized", "quadratic"])
@pytest.mark.parametrize(
    ("kernel", "penalty"), [("linear", "l1"), ("rbf", "l1"), ("laplacian", "l2")]
)
def test_every_variant_learns_from_mixed_bags(kernel, penalty, entropy):
    task = Task.of([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]], 60)
    classifier = task.fit(kernel=kernel, penalty=penalty, entropy=entropy)
    probabilities = classifier.predict_proba(TEST.rows)
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert classifier.score(TEST.rows, TEST.labels) > 0.85
    assert classifier.report_["converged"]


def test_an_l1_fit_that_has_no_minimum_says_so():
    task = Task.of([[0.6, 0.4], [0.4, 0.6]], 30, draw=lambda y, random: blobs(y, random, width=40))
    classifier = task.fit(kernel="linear", penalty="l1", regularization=0.01)
    assert "not_converged" in warning_codes(classifier)
    assert np.isfinite(classifier.predict_proba(task.rows)).all()


def test_optimal_weights_keep_tiny_bags_from_spoiling_the_fit():
    def mean_error(weighting):
        shares, sizes = [[0.8, 0.2], [0.2, 0.8], *[[1, 0], [0, 1]] * 2], [500, 500, 1, 1, 1, 1]
        test = Task.of([[0.5, 0.5]], 1000, seed=99)
        options = {"kernel": "linear", "regularization": 30.0, "weighting": weighting}
        fits = [Task.of(shares, sizes, seed).fit(**options) for seed in range(10)]
        return 1 - np.mean([fit.score(test.rows, test.labels) for fit in fits])

    assert mean_error("optimal") < 0.05 < mean_error("uniform")


def test_label_order_stands_in_for_a_missing_bag():
    def on_a_scale(labels, random):
        return random.normal(size=(len(labels), 2)) + 4 * np.array([0, 2, 1])[labels, None]

    task = Task.of([[0.6, 0.1, 0.3], [0.1, 0.6, 0.3]], 500, draw=on_a_scale)
    test = Task.of([[1 / 3] * 3], 900, seed=1, draw=on_a_scale)
    with pytest.raises(InputError, match="label_order"):
        task.fit()
    classifier = task.fit(label_order=[0, 2, 1])
    assert classifier.score(test.rows, test.labels) > 0.8
    assert task.fit(label_order=[0, 1, 2]).score(test.rows, test.labels) < 0.7
    assert "underdetermined" in warning_codes(classifier)
    assert classifier.report_["estimated_accuracy"] is None


def test_label_order_changes_nothing_when_the_bags_suffice():
    plain, ordered = (MIXED.fit(kernel="linear", label_order=order) for order in (None, [2, 0, 1]))
    assert_allclose(plain.predict_proba(TEST.rows), ordered.predict_proba(TEST.rows))


@pytest.mark.parametrize("stated", [{0: 0.1, 1: 0.1, 2: 0.8}, None], ids=["known", "unknown"])
@pytest.mark.parametrize("source", [PURE, MIXED], ids=["transduction", "mixed bags"])
@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_a_target_apart_from_the_other_bags(method, source, stated):
    target = Task.of([[0.1, 0.1, 0.8]], 400, seed=2)
    classifier = MeanMapClassifier(method, target="new").fit(
        np.vstack([source.rows, target.rows]),
        bags=[*source.bags, *["new"] * 400],
        proportions={**source.proportions, "new": stated},
    )
    assert_allclose(list(classifier.report_["prior"].values()), [0.1, 0.1, 0.8], atol=0.08)
    assert classifier.score(target.rows, target.labels) > 0.9
    assert ("prior_estimated" in warning_codes(classifier)) == (stated is None)


def test_adapting_to_a_shifted_set_helps():
    classifier = Task.of([[0.8, 0.2], [0.2, 0.8]], 1000, draw=overlapping).fit(kernel="linear")
    shifted = Task.of([[0.05, 0.95]], 2000, seed=1, draw=overlapping)
    plain, adapted, told = (
        np.mean(classifier.predict(shifted.rows, **options) == shifted.labels)
        for options in ({}, {"adapt": True}, {"prior": {0: 0.05, 1: 0.95}})
    )
    assert plain + 0.1 < adapted == pytest.approx(told, abs=0.01)
