import numpy as np
import pytest

from meanmap.core.evidence.folds import Folds
from meanmap.core.evidence.subsample import subsample
from tests.support.data import Task

SMALL_BAGS = [[share, 1 - share] for share in np.tile([0.2, 0.5, 0.7], 100)]


def folds_per_bag(task):
    folds = Folds.split(task.evidence())
    return {len(set(folds.fold_of_row[task.bags == bag])) for bag in set(task.bags)}


def test_few_bags_are_split_even_if_one_is_tiny():
    assert folds_per_bag(Task.of([[1, 0], [0.3, 0.7]], [10, 5000])) == {5}


def test_many_small_bags_are_held_out_whole():
    assert folds_per_bag(Task.of(SMALL_BAGS, 10)) == {1}


def test_there_are_no_folds_when_a_bag_cannot_spare_a_row():
    assert Folds.split(Task.of([[1, 0], [0.5, 0.5]], [1, 100]).evidence()) is None


def test_a_subsample_spares_a_small_bag_that_matters():
    task = Task.of([[1, 0], [0.3, 0.7]], [100, 49_900])
    assert np.bincount(task.bags[subsample(task.evidence(), 5000, seed=0)[0]]).tolist() == [
        100,
        4990,
    ]


def test_a_subsample_keeps_small_bags_whole():
    task = Task.of(SMALL_BAGS, 10)
    kept = np.bincount(task.bags[subsample(task.evidence(), 1000, seed=0)[0]])
    assert (set(kept), kept.sum()) == ({0, 10}, 1000)


def test_a_subsample_keeps_large_bags_in_proportion_beside_small_ones():
    task = Task.of([[0.5, 0.5], [0.9, 0.1], *[[0.25, 0.75]] * 5000], [60_000, 20_000, *[4] * 5000])
    sizes = np.bincount(task.bags[subsample(task.evidence(), 10_000, seed=0)[0]])
    assert (list(sizes[:2]), set(sizes[2:])) == ([6000, 2000], {0, 4})
    assert sizes.sum() == pytest.approx(10_000, abs=8)


def test_a_subsample_of_many_large_bags_has_many_of_them():
    task = Task.of([[share, 1 - share] for share in np.linspace(0.2, 0.8, 100)], 2000)
    sizes = np.bincount(task.bags[subsample(task.evidence(), 5000, seed=0)[0]])
    assert (np.count_nonzero(sizes), sizes.sum()) == (50, 5000)
