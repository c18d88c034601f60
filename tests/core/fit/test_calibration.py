"""Calibrating and weighing scores, when a label is so rare that the search starts far off."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.fit.calibration import fit_scale_and_shifts
from meanmap.core.fit.losses.likelihoods import CountLoss, MixtureLoss
from meanmap.core.fit.streaming.holdout import Holdout


def rare_label(count, bag_size, mean, spread):
    """Return the true scores, centred on the prior as a fit's are, and the bags."""
    random, bags = np.random.default_rng(0), np.arange(count) // bag_size
    noise = 0.95 * random.normal(size=count) + 0.3 * random.normal(size=bags[-1] + 1)[bags]
    odds = mean + spread * noise
    shares = np.bincount(bags, random.random(count) < expit(odds)) / np.bincount(bags)
    stated = Bags.exact(np.arange(len(shares)), np.c_[1 - shares, shares], ["no", "yes"])
    evidence = Evidence.disjoint(stated, bags, RowWeights(np.ones(count), np.ones(count)))
    scores = np.outer([-0.5, 0.5], odds - odds.mean())
    return scores + np.log(evidence.bags.prior)[:, None], evidence


@pytest.mark.parametrize("case", [(3000, 500, -7, 3), (3000, 500, -4, 1), (40_000, 16, -11, 4)])
def test_a_rare_label_keeps_its_share(case):
    scores, evidence = rare_label(*case)
    scale, shifts = fit_scale_and_shifts(scores, evidence, CountLoss)
    shares = softmax(scale * scores + shifts[:, None], axis=0).mean(axis=1)
    assert shares == pytest.approx(evidence.bags.prior, rel=0.3)


@pytest.mark.parametrize("likelihood", [CountLoss, MixtureLoss])
@pytest.mark.parametrize(("mean", "spread"), [(-7, 3), (-11, 4)])
def test_true_scores_keep_their_scale(likelihood, mean, spread):
    scale, _ = fit_scale_and_shifts(*rare_label(40_000, 16, mean, spread), likelihood)
    assert scale == pytest.approx(1, abs=0.15)


def test_a_large_fit_gives_weight_to_true_scores():
    scores, evidence = rare_label(3000, 500, -7, 3)
    [weight], gain = Holdout(None, None, evidence, CountLoss).stacked(scores[None])
    assert weight > 0.5
    assert gain > 0
