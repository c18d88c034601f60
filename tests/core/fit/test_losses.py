from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import Folds
from meanmap.core.fit.candidates import LOSSES
from meanmap.core.fit.losses import likelihoods
from meanmap.core.fit.losses.loss import linear_objective
from meanmap.core.fit.losses.mean_map import MeanMapLoss
from meanmap.core.model.links import LINKS
from tests.support.data import Task

FEW = Task.of([[0.6, 0.2, 0.2], [0.1, 0.7, 0.2], [0, 0, 1], [0.3, 0.3, 0.4]], 20)
SMALL = Task.of(np.random.default_rng(0).multinomial(4, [0.5, 0.3, 0.2], size=60) / 4, 4)
POINT = np.random.default_rng(0).normal(size=(5, 3, 4)) / 4

each_loss = pytest.mark.parametrize("name", LOSSES)
each_task = pytest.mark.parametrize("task", [FEW, SMALL], ids=["few", "small"])


@pytest.fixture(autouse=True)
def exact_tilts(monkeypatch):
    monkeypatch.setattr(likelihoods, "NEWTON_TOLERANCE", 1e-9)


def assert_gradient_is_right(loss, step, tolerance):
    def slope(direction):
        return (loss(POINT + step * direction)[0] - loss(POINT - step * direction)[0]) / (2 * step)

    numerical = [slope(unit.reshape(POINT.shape)) for unit in np.eye(POINT.size)]
    assert np.abs(numerical).max() > 100 * tolerance
    assert_allclose(loss(POINT)[1].ravel(), numerical, atol=tolerance)


def assert_same(one, other, tolerance):
    assert one[0] == pytest.approx(other[0], abs=tolerance)
    assert_allclose(one[1], other[1], atol=tolerance)


@pytest.mark.parametrize("target", [None, 3])
@pytest.mark.parametrize("entropy", LINKS)
def test_the_mean_map_s_gradient_matches_finite_differences(entropy, target):
    evidence = FEW.evidence(target)
    loss = MeanMapLoss.of(evidence, Folds.split(evidence).masks, entropy)
    assert_gradient_is_right(linear_objective(loss, [FEW.rows]), step=1e-6, tolerance=1e-7)


@each_task
@each_loss
@pytest.mark.parametrize("noise", [0, 2], ids=["exact", "noisy"])
def test_every_gradient_matches_finite_differences(name, task, noise):
    """The tolerance is wider, since these work in single precision."""
    evidence = task.evidence()
    evidence = replace(
        evidence, bags=replace(evidence.bags, variances=evidence.bags.variances + noise)
    )
    loss = LOSSES[name](evidence, Folds.split(evidence).masks)
    assert_gradient_is_right(linear_objective(loss, [task.rows]), step=1e-2, tolerance=2e-4)


@each_loss
def test_a_fold_s_loss_knows_nothing_of_its_held_out_rows(name):
    masks = Folds.split(FEW.evidence()).masks[:1]
    clean, spoiled = (
        linear_objective(LOSSES[name](FEW.evidence(), masks), [rows])(POINT[:1])
        for rows in (FEW.rows, np.where(masks.T, FEW.rows, 9))
    )
    assert_same(clean, spoiled, 1e-12)


@each_task
@each_loss
def test_a_loss_is_the_same_over_partitions_that_cut_through_its_bags(name, task):
    order = np.random.default_rng(0).permutation(len(task.rows))
    rows, evidence = task.rows[order], task.evidence().take(order)
    whole, parted = (
        linear_objective(LOSSES[name](evidence, Folds.split(evidence).masks), partitions)(POINT)
        for partitions in ([rows], np.split(rows, [1, 30, 37]))
    )
    assert_same(whole, parted, 1e-6)


@each_loss
def test_a_row_of_weight_three_counts_as_three_rows(name):
    counts, bags = np.random.default_rng(0).integers(1, 4, len(FEW.rows)), FEW.evidence().bags
    weighted = Evidence.disjoint(bags, FEW.bags, RowWeights(counts * 1.0, counts * 1.0)), FEW.rows
    repeated = Evidence.disjoint(bags, FEW.bags.repeat(counts)), FEW.rows.repeat(counts, axis=0)
    one, other = (
        linear_objective(LOSSES[name](evidence, evidence.every_row), [rows])(POINT[:1])
        for evidence, rows in (weighted, repeated)
    )
    assert_same(one, other, 1e-6)
