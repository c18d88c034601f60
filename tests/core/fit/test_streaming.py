"""Fits a partition at a time, made small by lowering the sizes of the sample and the partitions."""

from functools import partial

import numpy as np
import polars as pl
import psutil
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from meanmap import InputError, MeanMapClassifier
from meanmap.core.evidence import stream
from meanmap.core.executors.scratch import Scratch
from meanmap.core.fit import candidates, preparation
from meanmap.core.fit.streaming import boosting, network, partitions, race
from tests.support.data import Task, blobs

EFFECTS = np.random.default_rng(0).normal(0, 3, 400)


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(preparation, "MAX_UNSAMPLED_ROWS", 1000)
    monkeypatch.setattr(preparation, "SAMPLE_ROWS", 800)
    monkeypatch.setattr(partitions, "MAX_ROWS", 5000)
    monkeypatch.setattr(stream, "SOURCE_ROWS", 7000)
    monkeypatch.setattr(network, "BATCH_ROWS", 512)
    monkeypatch.setattr(race, "MAX_EPOCHS", 12)
    every = candidates.column_candidates
    monkeypatch.setattr(candidates, "column_candidates", lambda options: every(options)[:2])


def places(count, seed):
    random = np.random.default_rng(seed)
    (a, b), place = random.normal(size=(2, count)), random.integers(400, size=count)
    labels = 4 * a * b + EFFECTS[place] + random.logistic(size=count) > 0
    return pl.DataFrame({"a": a, "b": b, "place": [f"p{at}" for at in place]}), labels * 1


def stated(bags, labels):
    shares = np.bincount(bags, labels) / np.bincount(bags)
    return {bag: {0: 1 - share, 1: share} for bag, share in enumerate(shares)}


def fitted(rows, bags, labels, **options):
    return MeanMapClassifier(**options).fit(rows, bags=bags, proportions=stated(bags, labels))


def test_what_only_all_the_rows_can_teach_is_learned_and_kept(tmp_path):
    (rows, labels), (new, truth) = places(40_000, 1), places(5000, 2)
    bags = np.random.default_rng(3).permutation(len(rows)) // 4  # scattered over the sources
    fitted(rows, bags, labels).save(tmp_path / "model")
    model = MeanMapClassifier.load(tmp_path / "model")
    accuracy, estimate = model.score(new, truth.astype(str)), model.report_["estimated_accuracy"]
    assert accuracy > 0.83  # either the product or the places alone give about 0.73
    assert estimate["low"] < accuracy < estimate["high"]
    assert "category effects" in model.report_["chosen"]
    assert model.predict_proba(new).max(axis=1).mean() == pytest.approx(accuracy, abs=0.02)


def test_the_model_depends_neither_on_the_threads_nor_on_how_the_rows_are_read(
    monkeypatch, tmp_path
):
    rows, labels = places(12_000, 1)
    bags = np.arange(len(rows)) // 4
    in_memory = fitted(rows, bags, labels).predict_proba(rows[:100])
    for part, own in enumerate(rows.with_columns(bag=bags).iter_slices(5001)):
        own.write_parquet(tmp_path / f"{part}.parquet")
    with threadpool_limits(2):
        on_disk = MeanMapClassifier().fit(tmp_path, bags="bag", proportions=stated(bags, labels))
    assert_allclose(on_disk.predict_proba(rows[:100].lazy()), in_memory, atol=1e-6)


@pytest.mark.parametrize("trap_size", [300, 3])
def test_a_small_trap_serves_every_partition_and_leaves_the_prior_alone(trap_size):
    task = Task.of([[0, 1], [0.9, 0.1]], [trap_size, 30_000], draw=partial(blobs, distance=3))
    model, in_target = task.fit("auto", target=1), task.bags == 1
    assert model.report_["prior"]["1"] == pytest.approx(0.1)
    if trap_size > 100:
        assert model.score(task.rows[in_target], task.labels[in_target]) > 0.95
        assert model.predict_proba(task.rows[in_target])[:, 1].mean() == pytest.approx(
            0.1, abs=0.02
        )


def test_a_label_that_few_small_bags_have_is_learned():
    shares = np.random.default_rng(0).multinomial(8, [0.5, 0.5, 0], 4000) / 8
    shares[::200] = 0, 0.25, 0.75
    task = Task.of(shares, 8, draw=partial(blobs, distance=6))
    test = Task.of([[0, 0, 1]], 200, draw=partial(blobs, distance=6), seed=1)
    assert task.fit("auto").score(test.rows, test.labels) > 0.7


def test_labels_that_the_rows_say_nothing_of_are_not_claimed():
    rows, _ = places(20_000, 1)
    model = fitted(rows, np.arange(len(rows)) // 4, places(20_000, 2)[1])
    assert "no_better_than_prior" in [warning["code"] for warning in model.report_["warnings"]]
    assert model.predict_proba(rows).max() < 0.6


def test_copies_in_two_large_bags_are_not_tested_on_each_other():
    rows = pl.concat([pl.DataFrame(np.random.default_rng(0).normal(size=(600, 20)))] * 15)
    bags = np.tile(np.arange(600) // 300, 15)
    model = MeanMapClassifier().fit(rows, bags=bags, proportions={0: {0: 1}, 1: {1: 1}})
    assert model.report_["estimated_accuracy"]["low"] < 0.55


def test_counts_and_survey_weights_of_rows_on_disk_set_the_prior():
    rows, _ = places(6000, 1)
    bags, counts = (np.arange(len(rows)) % 3 == 0) * 1, np.arange(len(rows)) % 2 * 4
    proportions = {0: {0: 0.3, 1: 0.7}, 1: {0: 0.9, 1: 0.1}, 2: {1: 1}}
    checks = rows[:5].with_columns(bag=pl.lit(2, pl.Int64), n=pl.lit(1, pl.Int64), w=1.0)
    frame = rows.with_columns(bag=bags, n=counts, w=0.5 + 0.5 * bags)
    model = MeanMapClassifier(columns={"n": "count", "w": "weight"}, kernel="linear").fit(
        pl.concat([frame, checks]).lazy(), bags="bag", proportions=proportions, roles={2: "check"}
    )
    assert model.report_["prior"]["1"] == pytest.approx(0.4)
    assert [bag["row_count"] for bag in model.report_["bags"]] == [8000, 4000]
    assert model.report_["measured_accuracy"] is not None


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_a_whole_source_may_have_counts_of_0(method):
    rows, _ = places(21_000, 1)
    labels, bags = (rows["a"] > 0).to_numpy(), np.arange(len(rows)) // 4
    counted = rows.with_columns(n=(np.arange(len(rows)) // 7000 != 1) * 1)
    model = fitted(counted, bags, labels, method=method, columns={"n": "count"})
    assert model.score(rows, labels * 1) > 0.9


@pytest.mark.parametrize("size", [50, 3000])
def test_bags_that_are_real_groupings_keep_their_rates(size):
    random = np.random.default_rng(0)
    bags = np.arange(60_000) // size
    x = random.normal(size=(60_000, 2)) + random.normal(size=(bags.max() + 1, 2))[bags]
    chances = 1 / (1 + np.exp(-x[:, 0]))
    model = fitted(x, bags, random.random(len(x)) < chances)
    assert np.abs(model.predict_proba(x)[:, 1] - chances).mean() < 0.07


@pytest.mark.parametrize(
    ("rows", "bags", "message"),
    [
        (pl.LazyFrame({"x": [1, 2]}), [0, 1], "`bags` names a column. Choose from 'x'"),
        (pl.LazyFrame({"x": [1.0, np.inf], "bag": [0, 1]}), "bag", "row 1 of bag '1' holds 'inf'"),
        (None, "bag", "no Parquet file"),
    ],
)
def test_faults_in_rows_on_disk_are_named(rows, bags, message, tmp_path):
    with pytest.raises(InputError, match=message):
        MeanMapClassifier().fit(
            tmp_path if rows is None else rows, bags=bags, proportions={0: {0: 1}, 1: {1: 1}}
        )


def test_scratch_has_a_limit_and_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    scratch, descriptors = Scratch(max_bytes=1000), psutil.Process().num_fds()
    read = scratch.write({"some": np.arange(6.0).reshape(2, 3), "none": np.zeros((0, 2), "f")})
    assert {name: array.tolist() for name, array in read().items()} == {
        "some": [[0, 1, 2], [3, 4, 5]],
        "none": [],
    }
    with pytest.raises(InputError, match="MEANMAP_MAX_SCRATCH_BYTES"):
        scratch.write({"more": np.zeros(200)})
    assert not list(tmp_path.iterdir())
    del scratch, read
    assert psutil.Process().num_fds() <= descriptors


@pytest.mark.parametrize("group_size", [2, 10])
def test_trees_find_a_rule_whether_a_group_has_some_partitions_or_all(monkeypatch, group_size):
    monkeypatch.setattr(boosting, "MAX_PARTITIONS", group_size)
    monkeypatch.setattr(boosting, "MAX_TREES", 100)
    rows, new = np.random.default_rng(0).uniform(size=(2, 20_000, 8))
    labels, truth = ((20 * own[:, 0]).astype(int) % 2 for own in (rows, new))
    model = fitted(rows, np.arange(len(rows)) // 4, labels)
    assert model.report_["chosen"].endswith("trees")
    assert model.score(new, truth) > 0.9
