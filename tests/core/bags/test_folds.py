import numpy as np

from meanmap.core.bags.folds import Folds, thin
from tests.support.data import Task

SMALL_BAGS = [[share, 1 - share] for share in np.tile([0.2, 0.5, 0.7], 100)]


def folds_per_bag(task):
    folds = Folds.deal(task.sample())
    return {len(set(folds.fold_of_row[task.bags == bag])) for bag in set(task.bags)}


def test_few_bags_are_split_even_if_one_is_tiny():
    assert folds_per_bag(Task.of([[1, 0], [0.3, 0.7]], [10, 5000])) == {5}


def test_many_small_bags_are_held_out_whole():
    assert folds_per_bag(Task.of(SMALL_BAGS, 10)) == {1}


def test_there_are_no_folds_when_a_bag_cannot_spare_a_row():
    assert Folds.deal(Task.of([[1, 0], [0.5, 0.5]], [1, 100]).sample()) is None


def test_thinning_spares_a_small_bag_that_matters():
    task = Task.of([[1, 0], [0.3, 0.7]], [100, 49_900])
    assert np.bincount(task.bags[thin(task.sample(), 5000)]).tolist() == [100, 4990]


def test_thinning_keeps_small_bags_whole():
    task = Task.of(SMALL_BAGS, 10)
    kept = np.bincount(task.bags[thin(task.sample(), 1000)])
    assert (set(kept), kept.sum()) == ({0, 10}, 1000)
