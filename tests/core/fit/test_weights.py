import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from meanmap import InputError, MeanMapClassifier
from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.subsample import subsample
from tests.support.data import Task, evidence_of, warning_codes

TASK = Task.of([[0.8, 0.2], [0.2, 0.8], [0.5, 0.5]], 150)
RANDOM = np.random.default_rng(0)
ROWS = pl.DataFrame(TASK.rows.round(0), list("abcd")).with_columns(
    shop=RANDOM.choice(["x", "y", "z"], 450),
    note=pl.Series([f"{RANDOM.choice(['good', 'bad'])} and cheap {y}" for y in TASK.labels]),
)
COUNTS = RANDOM.integers(0, 4, 450)
REPEATED = np.arange(450).repeat(COUNTS)
KINDS = {"note": "ignore", "n": "count"}


def fit(rows, bags=TASK.bags, proportions=TASK.proportions, sample_weight=None, **options):
    classifier = MeanMapClassifier(**{"kernel": "linear"} | options)
    return classifier.fit(rows, bags=bags, proportions=proportions, sample_weight=sample_weight)


def flat(report):
    """Return the numbers of a report, in order."""
    if isinstance(report, dict | list):
        parts = report.values() if isinstance(report, dict) else report
        return [number for part in parts for number in flat(part)]
    return [report] if isinstance(report, int | float) else []


@pytest.fixture(scope="module")
def counted():
    return fit(ROWS.with_columns(n=COUNTS), columns=KINDS)


@pytest.mark.parametrize(
    ("note", "options"),
    [("ignore", {}), ("ignore", {"method": "mean_map", "kernel": "rbf"}), ("text", {})],
)
def test_a_count_of_three_gives_what_three_rows_give(note, options):
    options = options | {"crosstabs": [["shop"]]}
    repeated = fit(ROWS[REPEATED], TASK.bags[REPEATED], columns={"note": note}, **options)
    counted = fit(ROWS.with_columns(n=COUNTS), columns=KINDS | {"note": note}, **options)
    assert_allclose(counted.predict_proba(ROWS), repeated.predict_proba(ROWS), atol=1e-4)
    assert_allclose(flat(counted.report_), flat(repeated.report_), rtol=1e-3, atol=1e-4)
    assert counted.report_["warnings"] == repeated.report_["warnings"]


def test_whole_sample_weights_are_counts(counted):
    weighted = fit(ROWS, sample_weight=COUNTS, columns={"note": "ignore"})
    assert_allclose(weighted.predict_proba(ROWS), counted.predict_proba(ROWS))


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_counts_hold_in_a_sets_proportions(counted, method):
    expected = vars(counted.estimate_proportions(ROWS[REPEATED], method=method))
    for found in (
        counted.estimate_proportions(ROWS.with_columns(N=COUNTS).to_dicts(), method=method),
        counted.estimate_proportions(ROWS, method=method, sample_weight=COUNTS),
    ):
        ends = np.array([*found.intervals.values()])
        assert_allclose(ends, [*expected["intervals"].values()], atol=1e-6)
        assert (found.row_count, found.warnings) == (COUNTS.sum(), expected["warnings"])


def test_counts_hold_in_an_evaluation(counted):
    expected = counted.evaluate(ROWS[REPEATED], TASK.labels[REPEATED])
    found = counted.evaluate(ROWS.with_columns(n=COUNTS), TASK.labels)
    assert_allclose(flat(vars(found)), flat(vars(expected)))


def test_predictions_add_up_to_a_known_result_and_keep_their_order(counted):
    scaled = counted.predict_proba(ROWS.with_columns(n=COUNTS), proportions={0: 0.1, 1: 0.9})
    assert_allclose(np.average(scaled, 0, COUNTS), [0.1, 0.9])
    odds = np.diff(np.log(scaled / counted.predict_proba(ROWS)))
    assert np.ptp(odds) < 1e-4


def test_survey_weights_undo_a_biased_sample_at_any_scale():
    task = Task.of([[0.8, 0.2], [0.2, 0.8]], 3000)
    chances = np.where(task.rows[:, 0] > 1.2, 0.15, 0.9)
    drawn = np.random.default_rng(0).random(6000) < chances
    rows, bags, weights = task.rows[drawn], task.bags[drawn], 1 / chances[drawn]
    plain, weighted, scaled = (
        fit(rows, bags, task.proportions, given, method="mean_map")
        for given in (None, weights, 1234.5 * weights)
    )
    assert plain.predict_proportions(task.rows)[0] > 0.6
    assert weighted.predict_proportions(task.rows)[0] == pytest.approx(0.5, abs=0.03)
    assert_allclose(scaled.predict_proba(rows), weighted.predict_proba(rows), atol=1e-6)
    assert [bag["row_count"] for bag in scaled.report_["bags"]] == np.bincount(bags).tolist()


def test_survey_weights_widen_intervals_by_the_effective_sample_size():
    task = Task.of([[0.8, 0.2], [0.2, 0.8]], 2000)
    weights = np.where(np.arange(4000) % 4, 1e-9, 1.5)  # as if three rows in four were not there
    weighted = fit(task.rows, task.bags, task.proportions, weights)
    fewer, full = (fit(task.rows[::n], task.bags[::n], task.proportions) for n in (4, 1))

    def widths(classifier, rows, **options):
        accuracy = classifier.report_["estimated_accuracy"]
        share = classifier.estimate_proportions(rows, **options).intervals[0]
        return np.array([accuracy["high"] - accuracy["low"], np.ptp(share)])

    found = widths(weighted, task.rows, sample_weight=weights)
    assert_allclose(found, widths(fewer, task.rows[::4]), rtol=0.3)
    assert (found > 1.5 * widths(full, task.rows)).all()
    assert weighted.report_["conditioning"]["labelled_rows"] == pytest.approx(
        fewer.report_["conditioning"]["labelled_rows"], abs=1
    )


@pytest.mark.parametrize("differ", [False, True])
def test_large_counts_are_held_out_in_part_so_that_noise_is_not_taken_for_signal(differ):
    random = np.random.default_rng(0)
    mixes = [random.dirichlet([20] * 30) if differ else np.full(30, 1 / 30) for _ in range(2)]
    counts = np.concatenate([random.multinomial(30_000, mix) for mix in mixes])
    rows = pl.DataFrame({"kind": [f"k{n % 30}" for n in range(60)], "n": counts})
    stated = {0: {0: 0.8, 1: 0.2}, 1: {0: 0.2, 1: 0.8}}
    classifier = fit(rows, np.arange(60) // 30, stated, columns={"n": "count"})
    assert ("no_better_than_prior" in warning_codes(classifier)) != differ


def test_a_subsample_draws_people_and_not_rows():
    counts = np.where(np.arange(40_000) < 2, 20_000.0, 1)
    evidence = evidence_of(np.arange(40_000) % 2, [[0.8, 0.2], [0.2, 0.8]])
    rows, part = subsample(evidence.take(np.arange(40_000), RowWeights(counts, counts)), 4000, 0)
    assert (list(rows[:2]), list(part.bags.sizes)) == ([0, 1], pytest.approx([2000, 2000]))
    assert_allclose(part.weights[:2], 1000, rtol=0.08)


@pytest.mark.parametrize("cell", ["-1", "", "X", "1,5"])
def test_a_count_that_is_no_count_is_named(cell):
    counts = ["0"] * 152 + [cell] + ["1"] * 297
    with pytest.raises(InputError, match=f"Column 'n' is a count, but row .* holds '{cell}'"):
        fit(ROWS.with_columns(n=pl.Series(counts)), columns=KINDS)


@pytest.mark.parametrize(
    ("name", "kind"), [("Count", "count"), ("n_voters", "count"), ("survey weight", "weight")]
)
def test_a_count_or_weight_among_the_features_is_warned_of_until_confirmed(name, kind):
    rows = ROWS.drop("note").with_columns(**{name: COUNTS, "word_count": COUNTS})
    options = {"method": "mean_map", "regularization": 1.0}
    warnings = fit(rows, **options).report_["warnings"]
    [message] = [one["message"] for one in warnings if one["code"] == "weight_used_as_feature"]
    assert f"Column {name!r}" in message
    assert f"`{kind}`" in message
    confirmed = fit(rows, columns={name: "number"}, **options)
    assert "weight_used_as_feature" not in warning_codes(confirmed)
