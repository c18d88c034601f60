import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from meanmap import InputError, MeanMapClassifier
from tests.support.data import Task, mail_rows

ROWS = mail_rows(60, 1.0, seed=1) + mail_rows(100, 0.2, seed=2)
BAGS = ["trap"] * 60 + ["inbox"] * 100
PROPORTIONS = {"trap": {"spam": 1}, "inbox": {"spam": 0.2, "ham": 0.8}}
NEW = mail_rows(20, 0.5, seed=3)


def fit(rows=ROWS, bags=BAGS, proportions=PROPORTIONS, **options):
    return MeanMapClassifier(**options).fit(rows, bags=bags, proportions=proportions)


@pytest.fixture(scope="module")
def fitted():
    return fit()


def test_the_order_of_rows_bags_labels_and_columns_does_not_matter(fitted):
    order = np.random.default_rng(0).permutation(len(ROWS))
    again = fit(
        [dict(reversed(ROWS[index].items())) for index in order],
        [BAGS[index] for index in order],
        {bag: dict(reversed(given.items())) for bag, given in reversed(PROPORTIONS.items())},
    )
    assert_array_equal(again.predict_proba(NEW), fitted.predict_proba(NEW))
    assert again.estimate_proportions(NEW) == fitted.estimate_proportions(NEW)


def test_names_that_sort_another_way_change_no_more_than_a_seed_does(fitted):
    def renamed(rows):
        return [{"z": row["links"], "a": row["sender"]} for row in rows]

    again = fit(
        renamed(ROWS),
        [{"trap": "a", "inbox": "z"}[bag] for bag in BAGS],
        {"a": {"junk": 1}, "z": {"junk": 0.2, "wanted": 0.8}},
    )
    expected = fitted.predict_proba(NEW)
    by_seed = max(np.abs(fit(seed=seed).predict_proba(NEW) - expected).max() for seed in (1, 2))
    assert np.abs(again.predict_proba(renamed(NEW))[:, ::-1] - expected).max() < by_seed


def test_the_order_of_an_array_s_columns_does_not_matter_to_the_mean_map():
    def categories(labels, random):
        return np.array(list("abcd"))[random.binomial(3, 0.3 + 0.4 * labels, (5, len(labels))).T]

    task = Task.of([[0.8, 0.2], [0.3, 0.7]], 100, draw=categories)
    mirrored = Task(task.rows[::-1, ::-1], task.labels[::-1], task.bags[::-1])
    assert_allclose(
        mirrored.fit().predict_proba(task.rows[:, ::-1]), task.fit().predict_proba(task.rows), 1e-4
    )


def as_text(rows):
    return [{name: f" {cell} ".upper() for name, cell in row.items()} for row in rows]


@pytest.mark.parametrize("shape", [pd.DataFrame, pl.DataFrame, as_text])
def test_the_same_rows_give_the_same_answer_in_every_shape(fitted, shape):
    assert_array_equal(fit(shape(ROWS)).predict_proba(NEW), fitted.predict_proba(shape(NEW)))


def test_a_row_s_answer_does_not_depend_on_the_others(fitted):
    many = NEW * 300
    assert_allclose(fitted.predict_proba(many)[-1:], fitted.predict_proba(many[-1:]), atol=1e-12)


def test_labels_that_are_numbers_stay_numbers_and_sort_as_such():
    numbered = fit(proportions={"trap": {10: 1}, "inbox": {10: 0.2, 9: 0.8}})
    assert numbered.classes_.tolist() == [9, 10]
    assert numbered.predict([NEW[0], NEW[-1]]).tolist() == [10, 9]
    assert numbered.predict_proportions(mail_rows(200, 0.9))[1] > 0.8


def test_a_bag_without_proportions_is_left_out(fitted):
    again = fit(NEW + ROWS, ["new"] * len(NEW) + BAGS, {**PROPORTIONS, "new": None})
    assert_array_equal(again.predict_proba(NEW), fitted.predict_proba(NEW))


def test_it_follows_scikit_learn(fitted):
    assert fitted.feature_names_in_.tolist() == ["links", "sender"]
    copy = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(copy.predict_proba(NEW), fitted.predict_proba(NEW))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(NEW)

    task = Task.of([[0.9, 0.1], [0.2, 0.8]], 100)
    pipeline = make_pipeline(StandardScaler(), MeanMapClassifier(kernel="linear"))
    pipeline.fit(
        task.rows,
        meanmapclassifier__bags=task.bags,
        meanmapclassifier__proportions=task.proportions,
    )
    assert pipeline.score(task.rows, task.labels) > 0.9


def test_progress_only_rises():
    fractions = []
    MeanMapClassifier().fit(
        ROWS, bags=BAGS, proportions=PROPORTIONS, progress=lambda done, _: fractions.append(done)
    )
    assert len(fractions) > 3
    assert fractions == sorted(fractions)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bags": BAGS[1:]}, "160 rows, but `bags` has 159"),
        ({"proportions": {"trap": {"spam": 1}}}, "lacks bag 'inbox'"),
        ({"proportions": {**PROPORTIONS, "trap": {"spam": 2}}}, "Bag 'trap'.*add up to 2"),
        ({"proportions": {**PROPORTIONS, "trap": 1}}, "Bag 'trap'.*dict"),
        ({"proportions": [[1, 0], [0.2, 0.8]]}, "`proportions` must be a dict"),
        ({"kernel": "cubic"}, "'kernel'.*'linear'"),
        ({"regularization": 0}, "'regularization'"),
        ({"columns": {"link": "number"}}, "'link'.*'links'"),
    ],
)
def test_bad_input_is_a_value_error_that_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message) as raised:
        fit(**arguments)
    assert isinstance(raised.value, InputError)
