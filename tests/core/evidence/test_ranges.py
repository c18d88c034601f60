from dataclasses import replace

import numpy as np
import pytest

from meanmap import InputError, MeanMapClassifier
from tests.support import mail
from tests.support.data import Task, warning_codes

ANY = (0, 1)
UNKNOWN = {0: ANY, 1: ANY}
TRAP_AND_INBOX = Task.of([[1, 0], [0.2, 0.8]], [300, 900])


def fit(task, proportions, method="auto", rows=None, **options):
    classifier = MeanMapClassifier(method, kernel="linear", **options)
    rows = task.rows if rows is None else rows
    return classifier.fit(rows, bags=task.bags, proportions=proportions)


def estimate(classifier, bag, label):
    found = classifier.report_["estimated_proportions"][str(bag)]
    return found["proportions"][str(label)], *found["intervals"][str(label)]


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_an_unknown_share_is_estimated_and_becomes_the_prior(method):
    classifier = fit(TRAP_AND_INBOX, {0: {0: 1}, 1: UNKNOWN}, method, target=1)
    share, low, high = estimate(classifier, 1, 0)
    assert share == pytest.approx(0.2, abs=0.03)
    assert low < 0.2 < high < low + 0.12
    assert classifier.report_["prior"]["0"] == share
    assert list(classifier.report_["estimated_proportions"]) == ["1"]
    assert warning_codes(classifier) == set()

    test, given = Task.of([[0.2, 0.8]], 5000, seed=1), TRAP_AND_INBOX.fit(method, target=1)
    assert classifier.score(test.rows, test.labels) > given.score(test.rows, test.labels) - 0.01


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_a_new_set_s_interval_allows_for_a_wrongly_estimated_share(method):
    def drawn(size, share):  # labels that overlap everywhere make the estimate too high
        return random.normal(size=(size, 1)) + 1.2 * (np.arange(size) < share * size)[:, None]

    random = np.random.default_rng(0)
    task = replace(
        Task.of([[1, 0], [0.2, 0.8]], 4000), rows=np.vstack([drawn(4000, 1), drawn(4000, 0.2)])
    )
    classifier = fit(task, {0: {0: 1}, 1: UNKNOWN}, method, target=1)
    low, high = classifier.estimate_proportions(drawn(50_000, 0.2)).intervals[0]
    assert estimate(classifier, 1, 0)[0] > 0.25
    assert low < 0.2 < high


def test_an_unknown_share_of_texts():
    rows, bags = mail.texts(200, 1) + mail.texts(600, 0.1, seed=1), ["trap"] * 200 + ["in"] * 600
    stated = {"trap": {"spam": 1}, "in": {"spam": "0..1", "ham": "0..1"}}
    classifier = MeanMapClassifier().fit(rows, bags=bags, proportions=stated)
    share, low, high = estimate(classifier, "in", "spam")
    assert share == pytest.approx(0.1, abs=0.01)
    assert low < 0.1 < high


def test_three_labels():
    task = Task.of([[1, 0, 0], [0, 1, 0], [0.2, 0.1, 0.7]], [300, 300, 900])
    classifier = fit(task, {0: {0: 1}, 1: {1: 1}, 2: dict.fromkeys(range(3), ANY)})
    for label, truth in enumerate(task.matrix[2]):
        share, low, high = estimate(classifier, 2, label)
        assert share == pytest.approx(truth, abs=0.04)
        assert low < truth < high


def test_two_ranges_that_do_not_overlap_need_no_pure_bag():
    task = Task.of([[0.7, 0.3], [0.1, 0.9]], 600)
    classifier = fit(task, {0: {0: (0.5, 1), 1: ANY}, 1: {0: (0, 0.5), 1: ANY}})
    found = [estimate(classifier, bag, 0)[0] for bag in (0, 1)]
    assert found == pytest.approx([0.7, 0.1], abs=0.04)


def test_small_bags_whose_shares_are_known_by_quarters():
    shares = np.random.default_rng(0).integers(0, 21, 40) / 20
    lows = np.minimum(shares // 0.25 / 4, 0.75)
    stated = {bag: {0: (low, low + 0.25), 1: ANY} for bag, low in enumerate(lows)}
    classifier = fit(Task.of(np.column_stack([shares, 1 - shares]), 20), stated, "mean_map")
    found, low, high = np.transpose([estimate(classifier, bag, 0) for bag in stated])
    assert np.abs(found - shares).mean() < np.abs(lows + 0.125 - shares).mean()
    assert np.mean((low - 1e-9 <= shares) & (shares <= high + 1e-9)) >= 0.85
    assert (lows - 1e-9 <= low).all()
    assert (high <= lows + 0.25 + 1e-9).all()


def test_noise_says_nothing_of_the_share():
    noise = np.random.default_rng(0).normal(size=TRAP_AND_INBOX.rows.shape)
    classifier = fit(TRAP_AND_INBOX, {0: {0: 1}, 1: UNKNOWN}, rows=noise)
    assert estimate(classifier, 1, 0)[1:] == (0, 1)
    assert "no_better_than_prior" in warning_codes(classifier)


@pytest.mark.parametrize("stated", [(0.4, 0.6), (0.01, 0.05)])
def test_a_range_that_leaves_out_the_truth_is_doubted_and_not_narrowed(stated):
    classifier = fit(TRAP_AND_INBOX, {0: {0: 1}, 1: {0: stated, 1: ANY}}, target=1)
    assert warning_codes(classifier) == {"proportions_doubtful"}
    assert estimate(classifier, 1, 0)[1:] == pytest.approx(stated)


@pytest.mark.parametrize(
    "proportions",
    [
        {0: UNKNOWN, 1: UNKNOWN},
        {0: {0: (0.3, 1), 1: ANY}, 1: {0: (0, 0.6), 1: ANY}},
        {0: {0: 1}, 1: dict.fromkeys(range(3), ANY)},
    ],
)
def test_ranges_under_which_labels_could_be_swapped_are_refused(proportions):
    with pytest.raises(InputError, match="could be swapped") as refusal:
        fit(TRAP_AND_INBOX, proportions)
    assert refusal.value.code == "proportions_unidentifiable"


def test_a_mixed_bag_with_no_proportions_is_pointed_to_a_range():
    with pytest.raises(InputError, match=r"`spam:0\.\.1`"):
        fit(TRAP_AND_INBOX, {0: {"spam": 1}, 1: None})
