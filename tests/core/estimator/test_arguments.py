"""Labels, rows and bags in the forms that Python programs hold them in."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from meanmap import InputError, MeanMapClassifier
from tests.support.data import Task, warning_codes

TASK = Task.of([[0.8, 0.2], [0.2, 0.8]], 100)
FRAME = pd.DataFrame(TASK.rows, columns=["d", "a", "c", "b"])
QUICK = {"kernel": "linear", "regularization": 1.0}


def fit(rows=TASK.rows, first=(0, 1), second=None, **options):
    proportions = {
        0: dict(zip(first, [0.8, 0.2], strict=True)),
        1: dict(zip(second or first, [0.2, 0.8], strict=True)),
    }
    return MeanMapClassifier(**QUICK | options).fit(rows, bags=TASK.bags, proportions=proportions)


@pytest.mark.parametrize("second", [(0.0, 1.0), (False, True), (np.int8(0), np.float32(1))])
def test_labels_that_are_equal_are_one(second):
    classifier = fit(second=second, label_order=[1.0, 0.0])
    assert (classifier.classes_.tolist(), list(classifier.report_["prior"])) == ([0, 1], ["0", "1"])
    prior = dict(zip(second, [0.3, 0.7], strict=True))
    assert_array_equal(
        classifier.predict_proba(TASK.rows, prior=prior),
        fit().predict_proba(TASK.rows, prior={0: 0.3, 1: 0.7}),
    )


def test_as_texts_they_are_two_with_a_warning():
    assert "labels_differ_in_case" in warning_codes(fit(first=("1", "1.0")))


def test_labels_may_be_whole_and_fractional():
    classifier = fit(first=(1, 1.5))
    assert classifier.score(TASK.rows, 1 + TASK.labels / 2) > 0.9
    assert list(classifier.estimate_proportions(TASK.rows).intervals) == [1, 1.5]


def test_labels_keep_their_order_in_a_file(tmp_path):
    (classifier := fit(first=(2, 10))).save(tmp_path / "a")
    loaded = MeanMapClassifier.load(tmp_path / "a")
    assert loaded.classes_.tolist() == ["2", "10"]
    assert_array_equal(loaded.predict_proba(TASK.rows), classifier.predict_proba(TASK.rows))


@pytest.mark.parametrize(
    "frame",
    [
        lambda codes: pl.DataFrame({"x": pl.Series(codes, dtype=pl.Categorical)}),
        lambda codes: pl.DataFrame({"x": pl.Series(codes, dtype=pl.Enum(["1", "2", "3"]))}),
        lambda codes: pd.DataFrame({"x": pd.Categorical(list(map(int, codes)))}),
        lambda codes: pa.table({"x": pa.array(codes).dictionary_encode()}),
    ],
    ids=["polars", "enum", "pandas", "arrow"],
)
def test_a_categorical_column_of_numeric_codes_is_a_category(frame):
    codes = np.where(TASK.labels, "2", np.resize(["1", "3"], 200)).tolist()
    classifier = fit(frame(codes))
    assert classifier.report_["columns"] == {"x": "category"}
    assert classifier.score(frame(codes), TASK.labels) == 1
    assert fit(frame(codes), columns={"X": "number"}).report_["columns"] == {"x": "number"}


def test_an_arrow_table_keeps_its_names():
    classifier = fit(pa.table(FRAME))
    assert classifier.feature_names_in_.tolist() == ["d", "a", "c", "b"]
    reordered = pa.table(FRAME[["a", "b", "c", "d"]])
    assert_array_equal(classifier.predict_proba(reordered), fit(FRAME).predict_proba(FRAME))


@pytest.mark.parametrize(("fitted_on", "asked"), [(FRAME, TASK.rows), (TASK.rows, FRAME)])
def test_if_only_one_side_has_names_columns_go_by_position_with_a_warning(fitted_on, asked):
    classifier = fit(fitted_on)
    with pytest.warns(UserWarning, match="by position"):
        assert_array_equal(classifier.predict_proba(asked), classifier.predict_proba(fitted_on))
    with pytest.raises(InputError):
        classifier.predict_proba(np.asarray(asked)[:, :3])


def words(width, seed=0):
    """A row has three of the ten columns of its label, and three of any others."""
    random = np.random.default_rng(seed)
    own = 10 * TASK.labels[:, None] + random.integers(10, size=(200, 3))
    columns = np.hstack([own, random.integers(20, width, size=(200, 3))]).ravel()
    return sparse.csr_matrix((np.ones(1200), (np.arange(200).repeat(6), columns)), (200, width))


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_a_wide_sparse_matrix_stays_sparse(method, tmp_path):
    matrix = words(100_000)  # 160 MB if it were dense
    tracemalloc.start()
    try:
        classifier = fit(matrix, method=method, kernel="auto", regularization=None)
        accuracy = classifier.score(words(100_000, seed=1), TASK.labels)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    assert (accuracy > 0.9, classifier.n_features_in_) == (True, 100_000)
    assert int(classifier.report_["features"][0]["feature"]) < 20
    classifier.save(tmp_path / "a")
    loaded = MeanMapClassifier.load(tmp_path / "a")
    assert_array_equal(loaded.predict_proba(matrix), classifier.predict_proba(matrix))


@pytest.mark.parametrize("width", [30, 400])
def test_sparse_and_dense_rows_give_the_same_linear_mean_map(width):
    matrix = words(width)
    expected = fit(matrix.toarray()).predict_proba(matrix)
    for rows in (matrix, matrix.toarray(), matrix.toarray().tolist()):
        assert_allclose(fit(matrix).predict_proba(rows), expected, atol=1e-4)
    with pytest.raises(InputError, match=f"have 29 values, but the model's have {width}"):
        fit(matrix).predict_proba(matrix[:, :29])


def test_a_bag_without_rows_is_named_if_the_fit_needs_it():
    proportions = {**TASK.proportions, "other": {0: 1}}
    classifier = MeanMapClassifier(**QUICK).fit(TASK.rows, bags=TASK.bags, proportions=proportions)
    assert [bag["name"] for bag in classifier.report_["bags"]] == ["0", "1"]
    for options, bags in [({"target": "other"}, TASK.bags), ({}, [0] * 200)]:
        with pytest.raises(InputError, match=r"'other' has no rows"):
            MeanMapClassifier(**options).fit(TASK.rows, bags=bags, proportions=proportions)
