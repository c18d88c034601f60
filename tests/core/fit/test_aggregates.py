import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from meanmap import InputError, MeanMapClassifier
from tests.support.reports import clicks, edited, features, report, reports, share_of_gain, warned

# Even with labels, 6,000 rows would lose about 8% of the gain to estimating 79 cells.
DATA, TEST = clicks(6000), clicks(20_000, seed=2)
ROWS = features(DATA)


def fit(aggregates, rows=ROWS, options=None, **arguments):
    return MeanMapClassifier(**options or {}).fit(rows, aggregates=aggregates, **arguments)


@pytest.fixture(scope="module")
def model():
    return fit(reports(DATA))


def test_overlapping_tables_teach_an_interaction(model, tmp_path):
    assert share_of_gain(model, TEST) > 0.9
    assert not warned(model)
    model.save(tmp_path / "model")
    assert share_of_gain(MeanMapClassifier.load(tmp_path / "model"), TEST) == share_of_gain(
        model, TEST
    )
    assert model.explain(ROWS[:1].with_columns(device=pl.lit("phone")))[0][0]["weight"] > 0.1


def test_the_report_withholds_what_needs_disjoint_bags(model):
    report = model.report_
    assert report["estimated_accuracy"] is report["conditioning"]["rank"] is None
    assert not report["bounds"]["theorem_5"]["applies"]
    assert [one["matched_cells"] for one in report["aggregates"]] == [15, 40, 24]
    assert report["bags"][0]["proportions"]["yes"] == pytest.approx(DATA["yes"].mean(), abs=1e-3)


@pytest.mark.parametrize("method", ["auto", "mean_map"])
@pytest.mark.parametrize("share", [0.1, 0.7])
def test_the_interval_of_a_new_set_covers_its_share(model, method, share):
    parts = (TEST.filter(yes=y)[: round(5000 * part)] for y, part in enumerate([1 - share, share]))
    estimate = model.estimate_proportions(features(pl.concat(parts)), method=method)
    low, high = estimate.intervals["yes"]
    assert low < share < high < low + 0.6


@pytest.mark.parametrize(
    "options", [{"method": "mean_map"}, {"regularization": 1.0}, {"kernel": "rbf"}], ids=str
)
def test_other_options_learn_too(options):
    assert share_of_gain(fit(reports(DATA), options=options), TEST) > 0.9


def test_noise_that_makes_counts_negative_is_learned_through():
    noisy = reports(DATA, noise=25)
    assert min(one["table"]["yes"].min() for one in noisy.values()) < 0
    assert share_of_gain(model := fit(noisy), TEST) > 0.7
    assert not warned(model)


@pytest.mark.parametrize("noise", [0, 25])
def test_tables_of_pure_chance_give_the_prior_and_a_warning(noise):
    shuffled = DATA.with_columns(DATA["yes"].shuffle(seed=0))
    model = fit(reports(shuffled, noise))
    assert "no_better_than_prior" in warned(model)
    assert model.predict_proba(features(TEST))[:, 1].std() < 0.05


def test_neither_the_order_of_rows_nor_a_count_changes_the_model(model):
    counted = ROWS.group_by(ROWS.columns).len()
    for other in (
        fit(reports(DATA), ROWS.reverse()),
        fit(reports(DATA), counted, {"columns": {"len": "count"}}),
    ):
        assert np.allclose(other.predict_proba(ROWS), model.predict_proba(ROWS), atol=1e-4)


def test_a_column_in_no_aggregate_is_learned_from_small_cells():
    data, test = clicks(6000, spend=1.5), clicks(20_000, 2, spend=1.5)
    table = data.group_by("age", "device", "region").agg(
        pl.sum("yes"), no=(1 - pl.col("yes")).sum()
    )
    aggregates = {"all": {"table": table, "by": table.columns[:3], "labels": ["no", "yes"]}}
    assert share_of_gain(model := fit(aggregates, features(data)), test) > 0.9
    assert "'spend'" in model.report_["assumption"]["summary"]


def test_a_column_in_no_aggregate_may_be_blamed_for_what_keys_explain_and_is_named():
    def with_proxy(data):  # whose means follow the cells' rates a little, though it does nothing
        noise = np.random.default_rng(5).normal(size=len(data))
        return data.with_columns(proxy=noise + 0.5 * data["chance"])

    model = fit(reports(DATA), features(with_proxy(DATA)))
    assert share_of_gain(model, with_proxy(TEST)) > 0.2
    assert "'proxy'" in warned(model)["effects_inferred_from_cells"]


@pytest.mark.parametrize("evidence", ["labelled", "trap", "mixed", "ranges"])
def test_other_bags_teach_what_the_tables_cannot(evidence):
    data, more, test = (clicks(count, seed, 2) for count, seed in [(4000, 1), (3000, 3), (9000, 2)])
    bags, stated = np.where(more["yes"], "b", "a"), {"a": {"no": 1}, "b": {"yes": 1}}
    if evidence == "trap":
        more, bags, stated = more.filter(yes=1), bags[bags == "b"], {"b": {"yes": 1}}
    elif evidence != "labelled":
        order = np.argsort(more["yes"] + np.random.default_rng(4).normal(size=3000))
        more, bags = (
            more[order],
            (np.arange(3000) // (1500 if evidence == "mixed" else 20)).astype(str),
        )
        shares = {bag: more.filter(bags == bag)["yes"].mean() for bag in set(bags)}
        slack = np.array([-0.05, 0.05])
        ends = (lambda share: tuple((share + slack).clip(0, 1))) if evidence == "ranges" else float
        stated = {bag: {"yes": ends(share), "no": ends(1 - share)} for bag, share in shares.items()}
    aggregates, rows = (
        {"a": report(data, ["device"], bag="main")},
        features(pl.concat([data, more])),
    )
    model = fit(aggregates, rows, bags=["main"] * 4000 + list(bags), proportions=stated)
    assert share_of_gain(fit({"a": report(data, ["device"])}, features(data)), test) < 0.3
    assert share_of_gain(model, test) > 0.7
    assert model.predict_proba(features(test))[:, 1].mean() == pytest.approx(
        data["yes"].mean(), abs=0.03
    )


def test_reports_of_different_bags_add_up():
    days = np.arange(len(DATA)) % 6
    daily = {
        f"{name} {day}": one
        for day in range(6)
        for name, one in reports(DATA.filter(days == day), bag=day).items()
    }
    assert share_of_gain(model := fit(daily, bags=days), TEST) > 0.9
    assert not warned(model)


def test_a_target_that_no_table_counts_sets_the_prior():
    rich = pl.concat([TEST.filter(yes=1)[:2400], TEST.filter(yes=0)[:600]])
    bags, rows = ["main"] * len(DATA) + ["new"] * 3000, features(pl.concat([DATA, rich]))
    model = fit(reports(DATA, bag="main"), rows, {"target": "new"}, bags=bags)
    low, high = model.report_["estimated_proportions"]["new"]["intervals"]["yes"]
    assert 0.6 < low < 0.8 < high
    assert model.report_["prior"]["yes"] == pytest.approx(0.8, abs=0.08)


def test_three_labels_with_suppressed_counts():
    hidden = pl.when(pl.col("yes") < 30).then(pl.lit("<30")).otherwise("yes")
    halves = (pl.col("no") // 2).alias("later")
    aggregates = {
        name: edited(one, hidden.alias("yes"), halves, labels=["later", "yes"], rest="never")
        for name, one in reports(DATA).items()
    }
    model = fit(aggregates)
    assert np.abs(model.predict_proba(features(TEST))[:, 2] - TEST["chance"]).mean() < 0.05


def test_bounded_counts_do_not_inflate_a_rare_label():
    rare = DATA.with_columns(yes=DATA["yes"] * (np.arange(len(DATA)) % 20 == 0))
    shown = pl.when(pl.col("yes") < 5).then(pl.lit("<5")).otherwise("yes").alias("yes")
    one = edited(report(rare, ["age", "region"]), shown, labels=["yes"], rest="no")
    model = fit({"a": one})
    assert model.report_["aggregates"][0]["suppressed_cells"] > 25
    assert model.report_["prior"]["yes"] == pytest.approx(rare["yes"].mean(), rel=0.2)


def test_shares_and_a_sample_of_the_rows_serve_as_counts_do():
    total = pl.col("yes") + pl.col("no")
    shares = [(pl.col(label) / total).round(3) for label in ("no", "yes")]
    model = fit({name: edited(one, *shares) for name, one in reports(DATA).items()})
    assert share_of_gain(model, TEST) > 0.9
    assert not warned(model)
    for noise in 0, 5:
        model = fit(reports(DATA, noise), ROWS[:2000])
        assert share_of_gain(model, TEST) > 0.85
        assert list(warned(model)) == ["aggregate_totals_differ"]


def campaigns(count, seed):
    random, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(0, 1.5, 1500)
    chance = expit(effects[codes := random.integers(1500, size=count)] - 1)
    names = [f"autumn sale no {code}" for code in codes]
    return pl.DataFrame(
        {"name": names, "chance": chance, "yes": 1 * (random.random(count) < chance)}
    )


def test_a_key_of_many_values_is_learned_and_is_no_free_text():
    data = campaigns(15_000, 1)
    table = data.group_by("name").agg(pl.sum("yes"))
    aggregates = {"a": {"table": table, "by": "name", "labels": "yes", "rest": "no"}}
    model = fit(aggregates, features(data))
    assert share_of_gain(model, campaigns(15_000, 2)) > 0.65
    assert model.is_unfamiliar([{"name": "autumn sale no 1499"}, {"name": "x"}]).tolist() == [0, 1]


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_ordinary_bags_learn_a_category_beyond_its_commonest_values(method, tmp_path):
    data, test = (
        campaigns(15_000, seed).with_columns(hour=np.arange(15_000) / 7 % 24) for seed in (1, 2)
    )
    model = MeanMapClassifier(method, columns={"name": "category"})
    model.fit(features(data), bags=data["yes"], proportions={0: {"no": 1}, 1: {"yes": 1}})
    model.save(tmp_path / "model")
    assert share_of_gain(MeanMapClassifier.load(tmp_path / "model"), test) > 0.5


def test_more_rows_than_the_trees_take(monkeypatch):
    monkeypatch.setattr("meanmap.core.fit.preparation.MAX_UNSAMPLED_ROWS", 100)
    monkeypatch.setattr("meanmap.core.fit.preparation.SAMPLE_ROWS", 1000)
    monkeypatch.setattr("meanmap.core.fit.stagewise.boosting.MAX_ROWS", 2000)
    assert share_of_gain(fit(reports(DATA)), TEST) > 0.9


@pytest.mark.parametrize(
    ("aggregate", "options", "code"),
    [
        (edited(report(DATA, ["device"]), pl.col("device") + "s"), {}, "aggregates_match_no_row"),
        (edited(report(DATA, ["age"]), pl.col("age") + " ish 4"), {}, "aggregates_match_no_row"),
        (report(DATA, ["device"]), {"columns": {"device": "ignore"}}, "unknown_column"),
        (report(DATA, ["device"]), {"penalty": "l1"}, "invalid_options"),
    ],
)
def test_what_cannot_be_fitted_is_refused(aggregate, options, code):
    with pytest.raises(InputError) as raised:
        fit({"a": aggregate}, options=options)
    assert raised.value.code == code
