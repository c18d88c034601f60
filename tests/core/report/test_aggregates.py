import polars as pl
import pytest

from meanmap import MeanMapClassifier
from tests.support.reports import clicks, edited, features, report, reports, warned

DATA = clicks(3000)
BY_DEVICE = report(DATA, ["device"])


def warnings_of(aggregates, **arguments):
    return warned(
        MeanMapClassifier("mean_map").fit(features(DATA), aggregates=aggregates, **arguments)
    )


def test_a_misspelt_key_is_named_but_another_case_is_not():
    spelled = pl.col("device").replace({"phone": "mobile", "tablet": " TABLET"})
    found = warnings_of(reports(DATA) | {"a": edited(BY_DEVICE, spelled)})
    assert "'a', 1 of 3 cells" in found["cells_match_no_row"]
    assert "device 'mobile'" in found["cells_match_no_row"]


def test_a_combination_that_no_row_has_may_hold_noise():
    data = DATA.filter((pl.col("device") != "phone") | (pl.col("region") != "a"))
    one = report(data, ["device", "region"], noise=5)
    empty = pl.DataFrame({"device": "phone", "region": "a", "no": 7.0, "yes": -3.0})
    aggregates = {"a": one | {"table": pl.concat([one["table"], empty])}}
    rows = data.select("device", "region")
    assert not warned(MeanMapClassifier("mean_map").fit(rows, aggregates=aggregates))


@pytest.mark.parametrize(("noise", "is_named"), [(0, True), (3, True), (30, False)])
def test_a_total_is_named_only_beyond_the_noise(noise, is_named):
    more = pl.col("no") + 60 * (pl.col("device") == "tablet")
    found = warnings_of({"a": edited(BY_DEVICE, more, noise=noise)})
    assert ("device 'tablet'" in found.get("aggregate_totals_differ", "")) == is_named


@pytest.mark.parametrize("noise", [0, 5])
def test_tables_that_contradict_each_other_are_named(noise):
    swapped = edited(BY_DEVICE, pl.col("yes").alias("no"), pl.col("no").alias("yes"), noise=noise)
    found = warnings_of({"a": report(DATA, ["device", "region"], noise), "b": swapped})
    assert list(found) == ["aggregates_contradict"]
    assert found["aggregates_contradict"].startswith("Aggregates 'a' and 'b' count")


def test_a_contradiction_within_one_value_is_named_with_it():
    moved = pl.col("device").replace_strict({"phone": 9, "tablet": -9, "desktop": 0})
    other = edited(BY_DEVICE, pl.col("yes") + moved, pl.col("no") - moved)
    found = warnings_of({"a": report(DATA, ["device", "region"]), "b": other})
    assert "among the rows with device '" in found["aggregates_contradict"]


@pytest.mark.parametrize("error", [0.004, 0.1])
def test_a_bag_that_contradicts_a_table_is_named(error):
    share = DATA["yes"].mean() + error
    stated = {"bags": ["all"] * len(DATA), "proportions": {"all": {"yes": share, "no": 1 - share}}}
    assert ("aggregates_contradict" in warnings_of(reports(DATA), **stated)) == (error > 0.01)


def test_a_table_that_hides_many_cells_without_a_bound_is_named():
    shown = pl.when(pl.col("yes") < 40).then(pl.lit("*")).otherwise("yes").alias("yes")
    one = edited(report(DATA, ["device", "region"]), shown, labels=["yes"], rest="no")
    assert "<5" in warnings_of({"a": one})["cells_unknown"]


@pytest.mark.parametrize(("closed", "labels"), [("left", 1), ("right", 2), ("left", 2)])
def test_ranges_that_share_an_end_are_named_unless_totals_bear_them_out(closed, labels):
    is_young = pl.col("age") < 40 + (closed == "right")
    ages = pl.when(is_young).then(pl.lit("0-40")).otherwise(pl.lit("40-99")).alias("age")
    table = DATA.group_by(ages).agg(pl.sum("yes"), no=(1 - pl.col("yes")).sum())
    fields = {"labels": ["yes", "no"]} if labels == 2 else {"labels": ["yes"], "rest": "no"}
    found = warnings_of({"a": {"table": table, "by": "age"} | fields})
    assert ("ranges_share_an_end" in found) == ((closed, labels) != ("left", 2))
