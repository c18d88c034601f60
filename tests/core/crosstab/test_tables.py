import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from meanmap import InputError, MeanMapClassifier
from tests.support.elections import SHARES, Election

PLAIN = Election.of(SHARES)


@pytest.fixture(scope="module")
def plain():
    return PLAIN.fit()


def field(table, name, labels=2):
    values = np.array([cell[name] for cell in table["cells"]])
    return values.reshape(-1, labels, *values.shape[1:])


def covers(table, truth):
    low, high = np.moveaxis(field(table, "interval"), -1, 0)
    return (low - 1e-9 <= truth) & (truth <= high + 1e-9)


def codes(table):
    return [warning["code"] for warning in table["warnings"]]


def test_the_table_is_near_the_truth_and_its_intervals_say_something(plain):
    table = plain.crosstab("group")
    assert [(cell["group"], cell["label"]) for cell in table["cells"][:3]] == [
        ({"group": "g0"}, 0),
        ({"group": "g0"}, 1),
        ({"group": "g1"}, 0),
    ]
    assert_allclose(field(table, "proportion"), PLAIN.truth, atol=0.04)
    assert covers(table, PLAIN.truth).all()
    assert np.ptp(field(table, "interval"), axis=2).max() < 0.2
    assert (table["confidence"], table["warnings"]) == (0.95, [])


def test_counts_add_up_to_both_margins(plain):
    counts = field(plain.crosstab(per_bag=True), "count").reshape(PLAIN.people.shape)
    assert_allclose(counts.sum(axis=2), PLAIN.people.sum(axis=2))
    assert_allclose(counts.sum(axis=1), PLAIN.people.sum(axis=1), atol=1e-6)
    assert_allclose(field(plain.crosstab(), "count"), counts.sum(axis=0))


def test_the_bounds_are_those_of_duncan_and_davis(plain):
    groups, votes = PLAIN.people.sum(axis=2)[..., None], PLAIN.people.sum(axis=1)[:, None]
    least = np.maximum(groups + votes - groups.sum(axis=1, keepdims=True), 0)
    expected = np.stack([least, np.minimum(groups, votes)], axis=-1)
    for per_bag, axes in (True, ()), (False, 0):
        table, shares = plain.crosstab(per_bag=per_bag), expected.sum(axes)
        shares = (shares / groups.sum(axes)[..., None]).reshape(-1, 2, 2)
        assert_allclose(field(table, "bounds"), shares, atol=1e-9)
        low, high = np.moveaxis(field(table, "interval"), -1, 0)
        assert (shares[..., 0] - 1e-9 <= low).all()
        assert (high <= shares[..., 1] + 1e-9).all()


def test_each_bags_intervals_cover_its_own_table():
    election = Election.of(SHARES, bag_effect=0.3, group_effect=0.3)
    table = election.fit().crosstab(per_bag=True)
    truth = election.people / election.people.sum(axis=2, keepdims=True)
    assert covers(table, truth.reshape(-1, 2)).mean() > 0.92


def test_intervals_allow_for_people_who_lean_as_their_neighbours_do():
    election = Election.of(SHARES, bags=600, context=0.7, bag_effect=0.1)
    table = election.fit().crosstab()
    assert np.abs(field(table, "proportion") - election.truth).max() > 0.04
    assert covers(table, election.truth).all()


@pytest.mark.parametrize("concentrations", [[3, 3, 0.01], [3000, 3000, 3000]])
def test_a_small_or_evenly_spread_group_gets_its_bounds_and_a_warning(concentrations):
    election = Election.of(SHARES, concentrations=concentrations, bag_effect=0.5)
    table = election.fit().crosstab()
    assert codes(table) == ["group_not_estimable"]
    assert "'g2'" in table["warnings"][0]["message"]
    assert_allclose(field(table, "interval")[2], field(table, "bounds")[2])


def test_those_who_did_not_vote_are_named_and_widen_the_intervals():
    election = Election.of([[0.72, 0.18, 0.1], [0.1, 0.3, 0.6], [0.3, 0.3, 0.4]])
    voted = election.people[..., :2]
    table = election.tabulate(voted.sum(axis=1)).table()
    assert codes(table) == ["totals_differ"]
    assert f"{voted.sum():,}" in table["warnings"][0]["message"]
    assert covers(table, voted.sum(axis=0) / voted.sum(axis=(0, 2))[:, None]).all()
    assert election.tabulate(election.people.sum(axis=1)).warnings == []


def test_a_range_widens_the_bounds_and_is_warned_of():
    rows = [{"group": group, "count": n} for group, n in zip("abab", (90, 10, 20, 80), strict=True)]
    stated = {0: {"yes": 0.9, "no": 0.1}, 1: {"yes": (0.1, 0.4), "no": (0.6, 0.9)}}
    classifier = MeanMapClassifier(columns={"count": "count"}, crosstabs=[["group"]])
    table = classifier.fit(rows, bags=[0, 0, 1, 1], proportions=stated).crosstab()
    assert "results_estimated" in codes(table)
    assert table["cells"][3]["bounds"] == pytest.approx([0, (10 + 40) / 90])


def test_a_covariate_takes_what_is_its_own():
    """Only age matters, and the old live where group g0 does."""
    random = np.random.default_rng(0)
    of_group = random.beta(2, 2, 150)
    old = (0.6 * of_group + 0.4 * random.random(150))[:, None]
    chances = np.stack([of_group, 1 - of_group], 1)[:, :, None] * np.stack([old, 1 - old], 2)
    counts = random.multinomial(800, chances.reshape(150, 4)).reshape(150, 2, 2)
    yes = random.binomial(counts, [0.85, 0.15])
    bags, groups, ages = np.nonzero(counts)
    rows = pl.DataFrame({"group": groups, "age": ages, "count": counts[bags, groups, ages]})
    stated = {bag: {0: n / 800, 1: 1 - n / 800} for bag, n in enumerate(yes.sum(axis=(1, 2)))}

    def error(age):
        columns = {"group": "category", "age": age, "count": "count"}
        classifier = MeanMapClassifier(kernel="linear", columns=columns, crosstabs=[["group"]])
        table = classifier.fit(rows, bags=bags, proportions=stated).crosstab()
        return abs(table["cells"][0]["proportion"] - yes[:, 0].sum() / counts[:, 0].sum())

    assert error("category") < 0.02
    assert error("ignore") > 0.08


def test_a_small_weighted_sample_gets_wider_intervals_that_cover(plain):
    random = np.random.default_rng(0)
    chances = np.array([0.3, 0.03, 0.1])
    drawn = random.binomial(PLAIN.people.sum(axis=2), chances)
    bags, groups = np.nonzero(drawn)
    rows = pl.DataFrame({"group": groups, "n": drawn[bags, groups], "w": 1 / chances[groups]})
    columns = {"group": "category", "n": "count", "w": "weight"}
    classifier = MeanMapClassifier(columns=columns, crosstabs=[["group"]])
    table = classifier.fit(rows, bags=bags, proportions=PLAIN.proportions).crosstab()
    assert covers(table, PLAIN.truth).all()
    assert_allclose(field(table, "count").sum(axis=1), drawn.sum(axis=0) / chances)
    widths = (np.ptp(field(one, "interval"), axis=2) for one in (table, plain.crosstab()))
    assert (next(widths) > next(widths)).all()


def test_groups_are_what_the_model_tells_apart_as_most_rows_spell_them():
    rows = pl.DataFrame(
        {
            "Home": ["Town", "town ", "Town", None, "farm", "Town"] * 4,
            "rooms": [10.0, 10.0, 2.0, 2.0, 2.0, 10.0] * 4,
        }
    )
    classifier = MeanMapClassifier("mean_map", kernel="linear", crosstabs=[["rooms", "home"]])
    stated = {0: {"y": 0.25, "n": 0.75}, 1: {"y": 0.75, "n": 0.25}}
    classifier.fit(rows, bags=np.arange(24) // 12, proportions=stated)
    assert [cell["group"] for cell in classifier.crosstab("HOME", "rooms")["cells"][::2]] == [
        {"rooms": "2", "Home": "farm"},
        {"rooms": "2", "Home": "Town"},
        {"rooms": "2", "Home": None},
        {"rooms": "10", "Home": "Town"},
    ]


@pytest.mark.parametrize(
    ("by", "code"),
    [(["count"], "unknown_column"), (["x"], "too_many_groups"), ([], "invalid_options")],
)
def test_what_cannot_be_tabulated_is_refused(by, code):
    rows = pl.DataFrame({"x": np.arange(600.0), "count": 2})
    classifier = MeanMapClassifier(columns={"count": "count"}, crosstabs=[by])
    with pytest.raises(InputError) as raised:
        classifier.fit(rows, bags=np.arange(600) % 2, proportions={0: {0: 1}, 1: {1: 1}})
    assert raised.value.code == code


def test_a_table_that_was_not_asked_for_says_which_were(plain):
    with pytest.raises(InputError, match="This version has: 'group'"):
        plain.crosstab("age")


def test_the_tables_go_with_the_file_and_are_checked(plain, tmp_path):
    plain.save(path := tmp_path / "model")
    loaded = MeanMapClassifier.load(path).crosstab(per_bag=True)
    assert_allclose(field(loaded, "interval"), field(plain.crosstab(per_bag=True), "interval"))
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(damaged := io.BytesIO(), "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "crosstabs.json":
                [table] = json.loads(content)
                content = json.dumps([table | {"groups": table["groups"][1:]}])
            new.writestr(name, content)
    with pytest.raises(InputError, match="damaged"):
        MeanMapClassifier.load(damaged.getvalue())


def test_a_covariate_of_noise_leaves_no_group_unanimous():
    random = np.random.default_rng(0)
    states, shares = np.arange(40).repeat(200), random.uniform(0.05, 0.6, 40)
    is_minority = random.random(len(states)) < shares[states] / (2 - shares[states])
    rows = pl.DataFrame({"minority": is_minority, "noise": random.integers(2, size=len(states))})
    stated = {state: {0: 0.65 - 0.55 * p, 1: 0.35 + 0.55 * p} for state, p in enumerate(shares)}
    classifier = MeanMapClassifier(crosstabs=[["minority"]]).fit(
        rows, bags=states, proportions=stated, sample_weight=np.where(is_minority, 2.5, 1.25)
    )
    table = classifier.crosstab()
    assert_allclose(field(table, "proportion")[:, 1], [0.35, 0.9], atol=0.05)
    assert covers(table, np.array([[0.65, 0.35], [0.1, 0.9]])).all()
