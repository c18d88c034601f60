"""Large fits, made small by lowering the sizes from which a fit works on a sample."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from meanmap import InputError, MeanMapClassifier
from meanmap.core.data import dataset
from meanmap.core.evidence import subsample
from meanmap.core.fit import candidates, preparation
from tests.support import mail
from tests.support.data import Task, blobs

THREE = [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.3, 0.1, 0.6]]
TEST = Task.of([[0.3, 0.3, 0.4]], 1000, seed=1)


@pytest.fixture
def sampling(monkeypatch):
    def begin():
        monkeypatch.setattr(preparation, "MAX_UNSAMPLED_ROWS", 500)
        monkeypatch.setattr(preparation, "SAMPLE_ROWS", 400)
        monkeypatch.setattr(dataset, "PARTITION_ROWS", 700)
        monkeypatch.setattr("meanmap.core.evidence.stream.SOURCE_ROWS", 1100)
        monkeypatch.setattr(subsample, "MIN_INDISPENSABLE_ROWS", 100)

    return begin


def test_the_mean_map_still_uses_every_row(sampling):
    task = Task.of(THREE, [3000, 600, 900], draw=partial(blobs, distance=1))
    options = {"kernel": "linear", "regularization": 1e-3}
    exact = task.fit(target=0, **options)
    sampling()
    sampled = task.fit(target=0, **options)
    assert_allclose(sampled.predict_proba(TEST.rows), exact.predict_proba(TEST.rows), atol=1e-3)
    assert sampled.report_["conditioning"] == exact.report_["conditioning"]
    assert [bag["row_count"] for bag in sampled.report_["bags"]] == [3000, 600, 900]


@pytest.mark.parametrize("size", [8, 800])
def test_auto_learns_under_the_prior_of_all_rows(sampling, size):
    sampling()
    shares = (
        np.random.default_rng(0).multinomial(8, [0.6, 0.1, 0.3], 300) / 8 if size == 8 else THREE
    )
    task = Task.of(shares, size)
    classifier = task.fit("auto")
    prior = np.bincount(task.labels) / len(task.labels)
    assert classifier.score(TEST.rows, TEST.labels) > 0.88
    assert_allclose(list(classifier.report_["prior"].values()), prior)
    assert_allclose(classifier.predict_proba(task.rows).mean(axis=0), prior, atol=0.03)


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_texts_with_a_target_whose_proportions_are_estimated(sampling, method):
    sampling()
    rows = [
        text for seed, share in enumerate([1, 0.1, 0.4]) for text in mail.texts(400, share, seed)
    ]
    classifier = MeanMapClassifier(method, target=2).fit(
        rows,
        bags=np.arange(1200) // 400,
        proportions={0: {"spam": 1}, 1: {"spam": 0.1, "ham": 0.9}},
    )
    assert classifier.report_["prior"]["spam"] == pytest.approx(0.4, abs=0.1)
    assert classifier.score(mail.texts(200, 0.5, 9), ["spam"] * 100 + ["ham"] * 100) > 0.93


def test_a_reward_for_confidence_does_not_swamp_the_counts_of_huge_bags(sampling, monkeypatch):
    sampling()
    linear = candidates.column_candidates
    monkeypatch.setattr(candidates, "column_candidates", lambda options: linear(options)[-1:])
    overlapping = partial(blobs, distance=1)
    task = Task.of([[0.8, 0.2], [0.6, 0.4], [0.4, 0.6], [0.2, 0.8]], 20_000, draw=overlapping)
    assert task.fit("auto", kernel="linear").score(task.rows, task.labels) > 0.73


def test_a_bad_cell_outside_the_sample_is_named(sampling):
    sampling()
    task = Task.of(THREE, 1000)
    task.rows[2990, 1] = np.inf
    with pytest.raises(InputError, match="row 2991"):
        task.fit(kernel="linear")


@pytest.mark.parametrize("seed", range(6))
def test_a_column_s_kind_is_inferred_from_all_rows_whatever_the_sample(sampling, seed):
    sampling()
    task = Task.of(THREE, 1000)
    rows = [{"x": x, "size": "few" if n % 79 < 4 else n % 7} for n, x in enumerate(task.rows[:, 0])]
    classifier = MeanMapClassifier(kernel="linear", regularization=1.0, seed=seed)
    classifier.fit(rows, bags=task.bags, proportions=task.proportions)
    assert classifier.report_["columns"]["size"] == "category"  # 5.07% of it are words


def test_the_number_of_threads_changes_nothing():
    task = Task.of([[0.8, 0.2], [0.3, 0.7]], 50)
    alone = task.fit("auto").predict_proba(TEST.rows)
    with threadpool_limits(2):
        assert_allclose(task.fit("auto").predict_proba(TEST.rows), alone, atol=1e-9)
