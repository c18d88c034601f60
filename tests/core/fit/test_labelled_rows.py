import numpy as np
import pytest
from numpy.testing import assert_allclose

from meanmap import InputError, MeanMapClassifier
from tests.support import mail
from tests.support.data import Task, warning_codes

TASK = Task.of([[0.8, 0.2], [0.2, 0.8]], 500)
NEW, TEST = Task.of([[0.5, 0.5]], 1000, seed=1), Task.of([[0.5, 0.5]], 5000, seed=2)


def fit(role, rows, labels, **options):
    pure = {2 + label: {label: 1} for label in set(labels.tolist())}
    return MeanMapClassifier(kernel="linear", **options).fit(
        np.vstack([TASK.rows, rows]),
        bags=np.r_[TASK.bags, 2 + labels],
        proportions=TASK.proportions | pure,
        roles=dict.fromkeys(pure, role),
    )


@pytest.fixture(scope="module")
def plain():
    return TASK.fit("auto", kernel="linear")


@pytest.mark.parametrize("entropy", ["shannon", "quadratic"])
def test_corrections_come_out_right_and_leave_the_rest_alone(entropy, tmp_path):
    before = TASK.fit("auto", kernel="linear", entropy=entropy)
    is_wrong = before.predict(NEW.rows) != NEW.labels
    rows, labels = NEW.rows[is_wrong], NEW.labels[is_wrong]
    after = fit("feedback", rows, labels, entropy=entropy)
    assert len(labels) > 20
    assert after.score(rows, labels) >= 0.95
    assert after.score(TEST.rows, TEST.labels) > before.score(TEST.rows, TEST.labels) - 0.005
    for field in "prior", "estimated_accuracy", "conditioning":
        assert after.report_[field] == before.report_[field]
    after.save(tmp_path / "model")
    loaded = MeanMapClassifier.load(tmp_path / "model")
    assert_allclose(loaded.predict_proba(rows), after.predict_proba(rows), atol=1e-6)


def test_feedback_of_one_label_does_not_make_it_commoner(plain):
    rows = NEW.rows[NEW.labels == 0]
    after = fit("feedback", rows, np.zeros(len(rows), dtype=int))
    shares = [np.mean(one.predict(TEST.rows) == 0) for one in (plain, after)]
    assert shares[1] == pytest.approx(shares[0], abs=0.01)


def test_feedback_teaches_words_that_the_bags_lack():
    missed = [f"meeting {word} bitcoin wallet airdrop" for word in mail.COMMON]
    rows = mail.texts(100, 1) + mail.texts(200, 0.2, 1) + missed
    stated = {0: {"spam": 1}, 1: {"spam": 0.2, "ham": 0.8}, 2: {"spam": 1}}
    bags = np.repeat([0, 1, 2], [100, 200, len(missed)])
    before = MeanMapClassifier().fit(rows[:300], bags=bags[:300], proportions=stated)
    after = MeanMapClassifier().fit(rows, bags=bags, proportions=stated, roles={2: "feedback"})
    new = ["meeting: an airdrop for your bitcoin wallet", "meeting notes for the team"]
    assert before.predict(new).tolist() == ["ham", "ham"]
    assert after.predict(new).tolist() == ["spam", "ham"]


def test_feedback_that_cannot_be_learned_is_warned_of():
    rows = np.tile(NEW.rows[:10], (2, 1))
    assert "feedback_not_learned" in warning_codes(fit("feedback", rows, np.repeat([0, 1], 10)))


def test_checks_measure_the_model_and_do_not_change_it(plain):
    checked = fit("check", NEW.rows, NEW.labels)
    assert_allclose(checked.predict_proba(TEST.rows), plain.predict_proba(TEST.rows), atol=0)
    assert checked.report_["measured_accuracy"] == plain.evaluate(NEW.rows, NEW.labels).accuracy
    assert plain.report_["measured_accuracy"] is None
    assert warning_codes(checked) == set()


def test_checks_show_that_the_bags_are_not_typical():
    harder = NEW.rows + np.outer(NEW.labels == 0, [-2, 1, 0, 0])
    assert warning_codes(fit("check", harder, NEW.labels)) == {"checks_contradict_estimate"}


def test_checks_that_a_pure_bag_holds_are_left_out():
    task = Task.of([[1, 0], [0.2, 0.8], [0, 1]], [100, 300, 30])
    classifier = MeanMapClassifier("mean_map", kernel="linear").fit(
        np.vstack([task.rows, task.rows[:50]]),
        bags=np.r_[task.bags, [3] * 50],
        proportions=task.proportions | {3: {0: 1}},
        roles={2: "check", 3: "check"},
    )
    assert "checks_in_training" in warning_codes(classifier)
    expected = classifier.evaluate(task.rows[-30:], task.labels[-30:]).accuracy
    assert classifier.report_["measured_accuracy"] == expected


@pytest.mark.parametrize("roles", [{0: "check"}, {0: "test"}])
def test_a_role_that_a_bag_cannot_have_is_refused(roles):
    classifier = MeanMapClassifier()
    with pytest.raises(InputError) as refusal:
        classifier.fit(TASK.rows, bags=TASK.bags, proportions=TASK.proportions, roles=roles)
    assert refusal.value.code == "invalid_role"
