import numpy as np
import pandas as pd
import polars as pl
import pytest

from meanmap import InputError, MeanMapClassifier
from meanmap.core.estimator.aggregates import PublishedTables
from tests.support.data import counts_by, mail_rows

ROWS = mail_rows(400, 0.4)
TRUTH = (np.arange(400) < 160).astype(int)
LINES = counts_by(ROWS, 160, "sender")
REPORT = {"table": LINES, "by": ["sender"], "labels": ["spam", "ham"]}


@pytest.mark.parametrize(
    "table",
    [LINES, pl.DataFrame(LINES), pd.DataFrame(LINES), pd.DataFrame(LINES).set_index("sender")],
)
def test_a_table_in_any_form_gives_the_same_aggregate(table):
    [found] = PublishedTables.read({7: REPORT | {"table": table, "by": "sender"}}).aggregates
    assert (found.name, found.keys) == ("7", {"sender": [line["sender"] for line in LINES]})
    assert found.lower.tolist() == [[line["spam"], line["ham"]] for line in LINES]


def test_missing_figures_are_unknown_and_ranges_are_read():
    table = pd.DataFrame({"age": ["18-24", None], "n": [30, 8], "yes": [np.nan, "<5"]})
    fields = {"table": table, "by": ["age"], "total_column": "n", "rest": "no", "bag": 3}
    [found] = PublishedTables.read({"a": fields}).aggregates
    assert (found.keys, found.labels, found.bag) == ({"age": ["18-24", ""]}, ["yes", "no"], "3")
    assert found.upper.tolist() == [[np.inf, np.inf], [4, np.inf]]
    assert found.totals.tolist() == [30, 8]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "`bags` and `proportions`, or `aggregates`"),
        ({"proportions": {"a": {"spam": 1}}, "aggregates": {"a": REPORT}}, "Give `bags`"),
        ({"aggregates": [REPORT]}, "must be a dict"),
        ({"aggregates": {"a": REPORT | {"nosie": 1}}}, "Aggregate 'a': 'nosie'"),
        ({"aggregates": {"a": REPORT | {"by": "site"}}}, "no column 'site'"),
        ({"aggregates": {"a": REPORT | {"table": LINES * 2}}}, "Lines 1 and 3"),
        ({"aggregates": {"a": REPORT | {"bag": "x"}}, "bags": "xy" * 200}, "lacks bag 'y'"),
    ],
)
def test_a_mistake_is_named(arguments, words):
    with pytest.raises(InputError, match=words):
        MeanMapClassifier().fit(ROWS, **arguments)


def test_it_learns_from_a_cross_tabulation_whose_labels_are_numbers(tmp_path):
    frame = pd.DataFrame(ROWS)
    report = {"table": pd.crosstab(frame["sender"], TRUTH), "by": "sender", "labels": [0, 1]}
    classifier = MeanMapClassifier().fit(frame, aggregates={"by-sender": report})
    assert classifier.classes_.tolist() == [0, 1]
    assert classifier.score(frame, TRUTH) > 0.8
    classifier.save(tmp_path / "model")
    [listed] = MeanMapClassifier.load(tmp_path / "model").report_["aggregates"]
    assert (listed["name"], listed["row_count"]) == ("by-sender", 400)


def test_it_learns_from_aggregates_bags_and_checks_together():
    trap, checks = mail_rows(100, 1, seed=1), mail_rows(30, 0, seed=2)
    classifier = MeanMapClassifier(target="inbox").fit(
        ROWS + trap + checks,
        bags=["inbox"] * 400 + ["trap"] * 100 + ["good"] * 30,
        proportions={"trap": {"spam": 1}, "good": {"ham": 1}},
        roles={"good": "check"},
        aggregates={"report": REPORT | {"bag": "inbox"}},
    )
    assert classifier.score(ROWS, np.array(["ham", "spam"])[TRUTH]) > 0.85
    assert classifier.report_["measured_accuracy"]["value"] > 0.8
