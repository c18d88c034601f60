import numpy as np
import polars as pl
import pytest

from meanmap import MeanMapClassifier
from meanmap.core.features import outliers
from meanmap.core.fit import preparation
from tests.support.data import Task, warning_codes

TASK, TEST = (Task.of([[0.8, 0.2], [0.2, 0.8]], 400, seed) for seed in (0, 1))


def ages(task):
    return (40 + 5 * task.rows[:, 0]).round(1).tolist()


def days(task):
    return (np.datetime64("2020-01-01") + (300 * task.rows[:, 0]).astype(int)).astype(str).tolist()


def fit(cells, method="mean_map"):
    classifier = MeanMapClassifier(method, kernel="linear")
    return classifier.fit(pl.DataFrame({"x": cells}), bags=TASK.bags, proportions=TASK.proportions)


def accuracy(classifier, column):
    return classifier.score(pl.DataFrame({"x": column(TEST)}), TEST.labels)


@pytest.mark.parametrize("method", ["auto", "mean_map"])
@pytest.mark.parametrize(
    ("column", "odd"),
    [
        (ages, [1e20]),
        (ages, [-9999.0] * 8),
        (ages, [99999999.0, -9999.0, -9999.0]),
        (days, ["9999-12-31"] * 3),
        (days, ["0001-01-01"]),
    ],
)
def test_a_few_outlying_cells_do_no_harm_and_are_named(method, column, odd):
    cells = column(TASK)
    cells[406 : 406 + len(odd)] = odd
    classifier = fit(cells, method)
    assert accuracy(classifier, column) > 0.87
    [warning] = classifier.report_["warnings"]
    assert warning["code"] == "outlying_cells"
    assert f"row 7 of bag '1' holds '{odd[0]}'" in warning["message"]


def test_they_are_found_outside_the_sample_of_a_large_fit(monkeypatch):
    monkeypatch.setattr(preparation, "MAX_UNSAMPLED_ROWS", 300)
    monkeypatch.setattr(preparation, "SAMPLE_ROWS", 200)
    monkeypatch.setattr("meanmap.core.evidence.stream.SOURCE_ROWS", 300)
    monkeypatch.setattr(outliers, "TAIL_VALUES", 20)
    for row in range(4):
        cells = ages(TASK)
        cells[row] = 1e20
        classifier = fit(cells)
        assert accuracy(classifier, ages) > 0.87
        assert "outlying_cells" in warning_codes(classifier)


def test_a_common_one_is_named_and_kept_for_the_model_to_learn():
    cells = ages(TASK)
    cells[::10] = [-9999.0] * 80
    classifier = fit(cells, "auto")
    [message] = [w["message"] for w in classifier.report_["warnings"] if "outl" in w["code"]]
    assert "80 cells" in message
    assert "kept as they are" in message


RANDOM = np.random.default_rng(0)
SOUND = {
    "log-normal": RANDOM.lognormal(0, 2.5, 800),
    "Pareto": RANDOM.pareto(1, 800),
    "mostly zero": np.r_[np.zeros(770), 1, RANDOM.uniform(100, 5000, 29)],
    "a rare flag": np.r_[np.zeros(798), 1, 1],
    "two populations": np.r_[RANDOM.normal(size=760), RANDOM.normal(1000, 50, 40)],
}


@pytest.mark.parametrize("name", SOUND)
def test_long_tails_and_rare_values_are_not_outliers(name):
    assert "outlying_cells" not in warning_codes(fit(SOUND[name]))
