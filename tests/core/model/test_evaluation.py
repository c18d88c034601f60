import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from meanmap import InputError, MeanMapClassifier
from meanmap.core.model.evaluation import is_clearly_worse
from tests.support import mail
from tests.support.data import Task, overlapping

TEST = Task.of([[0.5, 0.3, 0.2]], 400, seed=1, draw=overlapping)


@pytest.fixture(scope="module")
def classifier():
    return Task.of(0.7 * np.eye(3) + 0.1, 200, draw=overlapping).fit(kernel="linear")


def test_it_agrees_with_scikit_learn_and_scipy(classifier):
    found, predicted = classifier.evaluate(TEST.rows, TEST.labels), classifier.predict(TEST.rows)
    hits, probabilities = np.sum(predicted == TEST.labels), classifier.predict_proba(TEST.rows)
    expected = [hits / 400, *binomtest(hits, 400).proportion_ci()]
    assert list(found.accuracy.values()) == pytest.approx(expected)
    assert found.log_loss == pytest.approx(metrics.log_loss(TEST.labels, probabilities))
    confusion = [list(line.values()) for line in found.confusion.values()]
    assert confusion == metrics.confusion_matrix(TEST.labels, predicted).tolist()
    precision, recall, *_ = metrics.precision_recall_fscore_support(TEST.labels, predicted)
    assert found.labels["1"] == pytest.approx({"precision": precision[1], "recall": recall[1]})
    for line in found.thresholds["2"]:
        flagged = probabilities[:, 2] >= line["threshold"]
        assert line["catch_rate"] == flagged[TEST.labels == 2].mean()
        assert line["false_positive_rate"] == flagged[TEST.labels != 2].mean()


def test_a_rate_of_no_rows_is_unknown(classifier):
    found = classifier.evaluate(TEST.rows[:5], [0] * 5)
    assert found.labels["1"]["recall"] is found.thresholds["0"][0]["false_positive_rate"] is None
    assert found.thresholds["0"][0]["false_positive_rate_interval"] == [0, 1]


@pytest.mark.parametrize(("labels", "code"), [([0, 7], "unknown_label"), ([0], "invalid_labels")])
def test_labels_that_do_not_fit_are_refused(classifier, labels, code):
    with pytest.raises(InputError) as refusal:
        classifier.evaluate(TEST.rows[:2], labels)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("lost", "won", "is_worse"),
    [(0, 0, False), (4, 0, False), (5, 0, True), (0, 9, False), (12, 8, False), (15, 5, True)],
)
def test_a_model_is_clearly_worse_by_mcnemar_s_test(lost, won, is_worse):
    is_right = np.repeat([False, True, True], [lost, won, 100])
    other_is_right = np.repeat([True, False, True], [lost, won, 100])
    assert is_clearly_worse(is_right, other_is_right) is is_worse


def test_a_text_in_another_script_is_unfamiliar():
    rows, bags = mail.texts(100, 1) + mail.texts(100, 0.2, 1), [0] * 100 + [1] * 100
    stated = {0: {"spam": 1}, 1: {"spam": 0.2, "ham": 0.8}}
    english = MeanMapClassifier().fit(rows, bags=bags, proportions=stated)
    new = ["Вы выиграли миллион", "claim your prize", "", "миллион cash"]
    assert english.is_unfamiliar(new).tolist() == [True, False, True, False]
