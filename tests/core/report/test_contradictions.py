import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from meanmap import MeanMapClassifier
from tests.support import mail
from tests.support.data import Task, warning_codes


def messages_of(classifier):
    return {warning["code"]: warning["message"] for warning in classifier.report_["warnings"]}


def filter_stated_as(share):
    rows, bags = mail.texts(300, 1) + mail.texts(600, 0.2, 1), ["trap"] * 300 + ["inbox"] * 600
    stated = {"trap": {"spam": 1}, "inbox": {"spam": share, "ham": 1 - share}}
    return MeanMapClassifier(target="inbox").fit(rows, bags=bags, proportions=stated)


def test_a_true_share_is_not_doubted():
    assert messages_of(filter_stated_as(0.2)) == {}


@pytest.mark.parametrize("share", [0.4, 0.1])
def test_a_wrong_share_is_doubted_with_what_the_rows_suggest(share):
    classifier = filter_stated_as(share)
    message = messages_of(classifier)["proportions_doubtful"]
    assert f"'inbox' is taken to be {share:.1%} 'spam'" in message
    assert float(message.split("suggest ")[1].split("%")[0]) == pytest.approx(20, abs=1.5)
    assert classifier.report_["estimated_accuracy"] is classifier.report_["thresholds"] is None
    repeated = classifier.estimate_proportions(mail.texts(100, 0.5, 2)).warnings
    assert "proportions_doubtful" in [warning["code"] for warning in repeated]


def test_tumours_whose_share_is_overstated_get_no_accuracy():
    rows, is_benign = load_breast_cancer(return_X_y=True)
    malignant, benign = np.flatnonzero(is_benign == 0), np.flatnonzero(is_benign)
    chosen, bags = np.r_[malignant[:170], benign[:160]], ["sure"] * 80 + ["screened"] * 250
    stated = {"sure": {"malignant": 1}, "screened": {"malignant": 0.7, "benign": 0.3}}  # it is 36%
    classifier = MeanMapClassifier().fit(rows[chosen], bags=bags, proportions=stated)
    assert "proportions_doubtful" in warning_codes(classifier)
    assert classifier.report_["estimated_accuracy"] is None
    assert np.median(classifier.predict_proba(rows).min(axis=1)) > 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_one_bag_of_fifty_with_swapped_counts_is_named(seed):
    task = Task.of(np.random.default_rng(seed).dirichlet(np.ones(4), 50), 30, seed)
    stated, bag = task.proportions, int(np.argmax(task.matrix[:, 0] - task.matrix[:, 1]))
    stated[bag] |= {0: stated[bag][1], 1: stated[bag][0]}
    classifier = MeanMapClassifier(kernel="linear")
    classifier.fit(task.rows, bags=task.bags, proportions=stated)
    assert classifier.report_["worst_bags"][0] == str(bag)
    assert f"bag '{bag}'" in messages_of(classifier)["bag_contradicts_others"]
