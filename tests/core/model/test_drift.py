from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from meanmap import MeanMapClassifier
from meanmap.core.data.frames import as_table
from meanmap.core.features.encoded import Encoded, Reservoir
from tests.support import mail
from tests.support.data import mail_rows

STATED = {0: {"spam": 0.9, "ham": 0.1}, 1: {"spam": 0.2, "ham": 0.8}}


def people(size, spam_share, seed, first_day=date(2026, 1, 1)):
    random, is_spam = np.random.default_rng(seed), np.arange(size) < size * spam_share
    return pl.DataFrame(
        {
            "age": random.normal(45 - 15 * is_spam, 8).round(),
            "links": random.poisson(1 + 4 * is_spam),
            "region": random.choice(["north", "south", "east", ""], size),
            "day": [first_day + timedelta(int(days)) for days in random.integers(90, size=size)],
            "note": mail.texts(size, spam_share, seed),
        }
    )


def fitted(method):
    rows, bags = pl.concat([people(600, 0.9, 0), people(600, 0.2, 1)]), np.arange(1200) // 600
    classifier = MeanMapClassifier(method, kernel="linear", columns={"note": "text"})
    return classifier.fit(rows, bags=bags, proportions=STATED)


@pytest.fixture(scope="module", params=["auto", "mean_map"])
def classifier(request):
    return fitted(request.param)


def summary(classifier, rows):
    return classifier._model.summarize(classifier._model.predict([as_table(rows)]).sample)


def drift(classifier, rows):
    return classifier._model.drift(summary(classifier, rows))


@pytest.mark.parametrize("share", [0, 0.03, 0.5, 0.95, 1])
def test_other_proportions_are_no_drift_and_are_estimated(classifier, share):
    found = drift(classifier, rows := people(1000, share, 5))
    assert (found.row_count, found.is_mixture, found.columns) == (1000, True, [])
    low, high = found.intervals["spam"]
    assert low - 1e-3 <= share <= high + 1e-3
    of_rows = classifier.estimate_proportions(rows).proportions
    assert found.proportions == pytest.approx(of_rows, abs=0.005)


CHANGES = {
    "months": pl.col("age") * 12,
    "no numbers": pl.lit(None, float).alias("links"),
    "no categories": pl.lit(None, str).alias("region"),
    "no dates": pl.lit(None, pl.Date).alias("day"),
    "no texts": pl.lit("").alias("note"),
    "new category": pl.when(pl.int_range(pl.len()) % 10 > 0)
    .then("region")
    .otherwise(pl.lit("west"))
    .alias("region"),
    "new spam": pl.col("note").str.replace_all("casino|pills|cheap|bonus", "crypto"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_column_is_named_and_no_other(classifier, change):
    rows, name = (
        people(1000, 0.4, 6).with_columns(CHANGES[change]),
        CHANGES[change].meta.output_name(),
    )
    found = drift(classifier, rows)
    assert (found.is_mixture, [column["name"] for column in found.columns]) == (False, [name])
    warnings = {
        one["code"]: one["message"] for one in classifier.estimate_proportions(rows).warnings
    }
    assert f"a change in '{name}'" in warnings["not_a_mixture"]


@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_a_column_that_misleads_the_model_does_not_implicate_the_only_other(method):
    rows, bags = mail_rows(400, 0.9) + mail_rows(400, 0.2, seed=1), np.arange(800) // 400
    classifier = MeanMapClassifier(method, kernel="linear").fit(rows, bags=bags, proportions=STATED)
    found = drift(
        classifier, pl.DataFrame(mail_rows(1000, 0.2, 2)).with_columns(pl.col("links") * 12)
    )
    assert [column["name"] for column in found.columns] == ["links"]


def test_later_dates_are_drift_once_they_may_mislead(classifier):
    soon = drift(classifier, people(1000, 0.4, 7, date(2026, 3, 25)))
    assert soon.is_mixture == (classifier.method == "auto")
    late = drift(classifier, people(1000, 0.4, 7, date(2027, 7, 1)))
    assert [column["name"] for column in late.columns] == ["day"]


def test_a_message_gives_the_shares_in_the_columns_own_unit(classifier):
    (column,) = drift(classifier, people(1000, 0.4, 6).with_columns(CHANGES["months"])).columns
    oldest = max(people(600, 0.9, 0)["age"].max(), people(600, 0.2, 1)["age"].max())
    assert column["message"] == f"100% of the rows are above {oldest:.0f}, and 0% should."


def test_summaries_add_up_and_do_not_grow_with_the_rows(classifier):
    rows = people(300, 0.3, 8)
    parts = [summary(classifier, part) for part in (rows[:1], rows[1:])]
    assert_allclose(sum(parts), summary(classifier, rows), atol=1e-6)


def test_a_few_rows_get_no_verdict(classifier):
    assert drift(classifier, people(10, 0.3, 8)).is_mixture is None


def test_a_reservoir_is_an_even_sample_of_all_its_blocks():
    reservoir, rows = Reservoir(1000), Encoded(np.arange(20_000.0)[:, None])
    for start in range(0, len(rows), 700):
        reservoir.add(rows.slice(start, start + 700))
    kept = reservoir.rows().dense[:, 0]
    assert len(set(kept)) == 1000
    assert_allclose(np.histogram(kept, 4, (0, 20_000))[0], 250, atol=80)
