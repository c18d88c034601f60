"""A rival that was broken would flatter us."""

import numpy as np
import polars as pl
import pytest

from benchmarks.baselines.mcmc import mcmc
from benchmarks.baselines.simple import kde, majority, recalibration, sorting
from benchmarks.data import Labelled, Task, deal
from tests.support.data import blobs

PURE_AND_MIXED = [[0.5, 0], [0.5, 1]]
THREE_MIXED = [[0.7, 0.15, 0.15], [0.15, 0.7, 0.15], [0.15, 0.15, 0.7]]


def task(shares):
    random = np.random.default_rng(0)
    labels = random.integers(len(shares[0]), size=800)
    data = Labelled(pl.DataFrame(blobs(labels, random, distance=4)), labels)
    training, test = data.split(random, 0.3)
    bags = deal(training.labels, np.array(shares))
    return Task.of(training, bags, test, seed=0, target_last=True)


@pytest.mark.parametrize(
    ("rival", "shares"),
    [(rival, PURE_AND_MIXED) for rival in (kde, mcmc)]
    + [(rival, THREE_MIXED) for rival in (kde, mcmc, recalibration)]
    + [(sorting, [[0.5, 0], [0.5, 0.5]])],
)
def test_each_rival_solves_an_easy_task(rival, shares):
    easy = task(shares)
    assert easy.error(rival(easy.problem, easy.test.rows)) < 15
    assert easy.error(majority(easy.problem, easy.test.rows)) > 40


def test_dealing_gives_each_bag_its_share_of_each_label():
    labels = np.repeat([0, 1], [100, 10])
    bags = deal(labels, np.array([[0.5, 0], [0.2, 0.7]]))
    assert np.bincount(bags[:100] + 1).tolist() == [30, 50, 20]
    assert np.bincount(bags[100:] + 1).tolist() == [3, 0, 7]
