"""Texts and mail through the whole estimator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from meanmap import InputError, MeanMapClassifier
from tests.support.data import mail_rows, warning_codes
from tests.support.mail import COMMON, HAM, SPAM, WORDS, messages, texts

TRUTH = ["spam"] * 100 + ["ham"] * 100


def fit(trap, inbox, share=0.2, **options):
    return MeanMapClassifier(target="inbox", **options).fit(
        [*trap, *inbox],
        bags=["trap"] * len(trap) + ["inbox"] * len(inbox),
        proportions={"trap": {"spam": 1}, "inbox": {"spam": share, "ham": 1 - share}},
    )


@pytest.mark.parametrize("rows", [texts, messages])
@pytest.mark.parametrize("options", [{}, {"method": "mean_map"}, {"entropy": "quadratic"}], ids=str)
def test_it_learns_and_is_stored_whole(rows, options, tmp_path):
    classifier, test = fit(rows(100, 1, 1), rows(200, 0.2, 2), **options), rows(200, 0.5, 3)
    assert classifier.score(test, TRUTH) > 0.95
    assert_allclose(classifier.predict_proportions(test), [0.5, 0.5], atol=0.06)
    assert not warning_codes(classifier)
    classifier.save(tmp_path / "a")
    assert_array_equal(
        MeanMapClassifier.load(tmp_path / "a").predict_proba(test), classifier.predict_proba(test)
    )


def test_tokens_explain_an_answer():
    classifier = fit(messages(100, 1, 1), messages(200, 0.2, 2))
    for raw, spam in ((SPAM, True), (HAM, False)):
        first = classifier.explain([raw])[0][0]
        assert first["feature"].removeprefix("subject:") in WORDS[spam]
        assert first["weight"] > 0
    for entry in classifier.report_["features"][:5]:
        assert entry["feature"].removeprefix("subject:") in WORDS[entry["label"] == "spam"]


@pytest.mark.parametrize("marked", ["trap", "inbox"])
def test_a_token_that_gives_away_a_bag_is_left_out_and_named(marked):
    footers = {"trap": "", "inbox": "", marked: "scanned"}
    classifier = fit(
        messages(100, 1, 1, footer=footers["trap"]), messages(200, 0.2, 2, footer=footers["inbox"])
    )
    assert classifier.report_["giveaway_tokens"] == ["scanned"]
    assert warning_codes(classifier) == {"giveaway_tokens"}
    assert classifier.score(messages(200, 0.5, 3, footer=footers["inbox"]), TRUTH) > 0.95


def test_a_share_stated_twice_too_high_costs_no_token():
    assert not fit(texts(300, 1, 1), texts(1000, 0.1, 2), share=0.2).report_["giveaway_tokens"]


def test_noise_is_not_mistaken_for_skill():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefgh"), 4)) for _ in range(1500)]
    rows = [" ".join(random.choice(words, 15)) for _ in range(800)]
    shares = random.binomial(8, 0.5, 100) / 8
    classifier = MeanMapClassifier().fit(
        rows,
        bags=np.arange(800) // 8,
        proportions={bag: {"a": share, "b": 1 - share} for bag, share in enumerate(shares)},
    )
    assert "no_better_than_prior" in warning_codes(classifier)
    assert np.abs(classifier.predict_proba(rows[::-1]) - 0.5).mean() < 0.1


@pytest.mark.parametrize("telling", ["note", "links"])
def test_a_text_column_beside_numbers_and_categories(telling):
    def rows(size, share, seed):
        notes = texts(size, share if telling == "note" else 0, seed)
        values = mail_rows(size, share if telling == "links" else 0, seed)
        return [{**row, "note": note} for row, note in zip(values, notes, strict=True)]

    classifier = fit(rows(100, 1, 1), rows(200, 0.2, 2), kernel="linear")
    assert classifier.report_["columns"] == {
        "links": "number",
        "sender": "category",
        "note": "text",
    }
    assert classifier.report_["features"][0]["feature"].startswith(telling)
    assert classifier.score(rows(200, 0.5, 3), TRUTH) > 0.9
    for share, label in ((1, "spam"), (0, "ham")):  # the other columns may be missing
        blank = {"note": None} if telling == "links" else {"links": None, "sender": None}
        predicted = classifier.predict([row | blank for row in rows(100, share, 4)])
        assert np.mean(predicted == label) > 0.7


def test_long_answers_to_a_question_stay_categories():
    answers = [{"answer": f"Neither agree nor {word}"} for word in COMMON[:4]] * 10
    assert fit(answers, answers, kernel="linear").report_["columns"] == {"answer": "category"}


def test_the_order_of_the_rows_changes_nothing():
    trap, inbox = texts(50, 1, 1), texts(100, 0.2, 2)
    one, other = fit(trap, inbox), fit(trap[::-1], inbox[::-1])
    assert_array_equal(one.predict_proba(inbox), other.predict_proba(inbox))


@pytest.mark.parametrize("rows", [["a", "b", "c", "d"], ["", "", None, ""], [b""] * 4, ["a b"] * 4])
def test_rows_that_say_nothing_give_the_prior(rows):
    assert_allclose(fit(rows[:2], rows[2:]).predict_proba(rows[:1]), [[0.8, 0.2]], atol=0.01)


def test_a_model_takes_its_own_kind_of_row():
    of_texts, of_mail = (fit(rows(20, 1), rows(20, 0.2)) for rows in (texts, messages))
    assert_array_equal(of_texts.predict_proba([{"Text": "cash"}]), of_texts.predict_proba(["cash"]))
    with pytest.raises(InputError, match="Send strings"):
        of_texts.predict([SPAM])
    with pytest.raises(InputError, match="Send raw messages"):
        of_mail.predict(["cash"])
