"""How `auto` combines its candidates, and the forest that they teach."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesRegressor

from meanmap import MeanMapClassifier
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.learners import forest
from meanmap.core.fit.losses.likelihoods import MixtureLoss
from meanmap.core.fit.stacking import ensemble_weights
from meanmap.core.model.file.archive import load_model
from meanmap.core.model.predictors import TreeEnsemble
from tests.support.data import Task, blobs

SHARES = [[0.85, 0.15], [0.15, 0.85]]


def weights_of(classifier):
    return {one["name"].split(",")[0]: one["weight"] for one in classifier.report_["candidates"]}


def test_a_weaker_candidate_that_knows_something_else_is_kept_and_noise_is_not():
    def shifted(labels, random):
        return random.normal(size=(len(labels), 3)) + labels[:, None] * [1.2, 0.8, 0]

    task = Task.of(SHARES, 4000, draw=shifted)
    odds = (task.rows - [0.6, 0.4, 0]) * [1.2, 0.8, 1]  # of which the first two add up to the truth
    scores = np.stack([-odds.T, odds.T], axis=1) / 2
    assert_allclose(ensemble_weights(MixtureLoss, 3, scores, task.evidence()), [0.5, 0.5, 0], 0.2)


@pytest.mark.parametrize("label_count", [2, 3])
def test_a_stored_tree_answers_as_the_fitted_one(label_count):
    random = np.random.default_rng(0)
    rows, new = random.normal(size=(2, 300, 4))
    labels = random.dirichlet(np.ones(label_count), 300)
    [tree] = ExtraTreesRegressor(1, min_samples_leaf=2).fit(rows, labels).estimators_
    scores = forest._as_predictor(tree.tree_)(Encoded(new))
    assert_allclose(np.exp(scores.T) - forest.SMOOTHING, tree.predict(new), atol=1e-9)


def test_the_forest_is_part_of_a_model_that_is_saved(tmp_path):
    classifier, test = Task.of(SHARES, 300).fit("auto"), Task.of([[0.5, 0.5]], 500, seed=1)
    assert weights_of(classifier)["forest"] > 0.2
    assert classifier.score(test.rows, test.labels) > 0.93
    classifier.save(tmp_path / "model")
    loaded = MeanMapClassifier.load(tmp_path / "model")
    assert_allclose(loaded.predict_proba(test.rows), classifier.predict_proba(test.rows))


def test_the_forest_does_not_spoil_a_truth_that_is_linear_in_many_columns():
    def spread(labels, random):
        return random.normal(size=(len(labels), 40)) + 0.35 * labels[:, None]

    classifier = Task.of(SHARES, 2000, draw=spread).fit("auto")
    test = Task.of([[0.5, 0.5]], 10_000, seed=1, draw=spread)
    best = np.mean((test.rows.mean(axis=1) > 0.175) == test.labels)
    assert classifier.score(test.rows, test.labels) > best - 0.015


def test_one_telling_word_among_many_rare_ones_is_found():
    def texts(labels, random):
        says = np.where(random.random(len(labels)) < 0.75, labels, 1 - labels)
        noise = random.integers(30_000, size=(len(labels), 20))
        words = np.column_stack([np.char.add("w", noise.astype(str)), np.take(["no", "yes"], says)])
        return list(map(" ".join, words))

    classifier = Task.of([[0.8, 0.2], [0.2, 0.8]], 2000, draw=texts).fit("auto")
    test = Task.of([[0.5, 0.5]], 4000, seed=1, draw=texts)
    assert classifier.score(test.rows, test.labels) > 0.72


@pytest.mark.parametrize("seed", range(3))
def test_a_weak_model_finds_no_shift_in_the_rows_that_it_was_fitted_to(seed):
    shares = np.random.default_rng(seed).multinomial(16, [0.7, 0.3], size=60) / 16
    task = Task.of(shares, 16, seed, lambda labels, random: blobs(labels, random, distance=1))
    found = task.fit("auto", kernel="linear").estimate_proportions(task.rows).proportions
    assert found[1] == pytest.approx(task.labels.mean(), abs=0.02)


def test_scoring_a_row_copies_none_of_the_trees(tmp_path):
    Task.of(SHARES, 1000).fit("auto").save(file := tmp_path / "model")
    members = load_model(file.read_bytes()).predictor.members
    trees = max((one for one in members if isinstance(one, TreeEnsemble)), key=lambda of: of.depth)
    row = Encoded(np.zeros((1, trees.features.max() + 1)))
    tracemalloc.start()
    trees(row)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < trees.values.nbytes / 10
