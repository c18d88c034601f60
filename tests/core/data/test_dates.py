from datetime import date, datetime, timedelta

import numpy as np
import pytest

from meanmap import InputError, MeanMapClassifier
from meanmap.core.data.dates import moment


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-13 15:05",
        "2024-02-13T15:05:00+09:00",
        "2024/2/13 15:05:00",
        "13.02.2024 15:05",
        "13/02/2024 15:05",
        "2/13/24 3:05 PM",
        "13-Feb-24 15:05",
        "February 13, 2024 15:05",
        "Tue, 13 Feb 2024 15:05:00 GMT",
    ],
)
def test_spellings(text):
    assert moment(text) == datetime(2024, 2, 13, 15, 5)


@pytest.mark.parametrize(
    "text", ["01/02/2024", "2024-02-30", "13/13/2024", "1.2.10", "May", "2024"]
)
def test_nothing_is_guessed(text):
    assert moment(text) is None


def test_a_model_learns_weekends_and_knows_them_in_another_year():
    days = [date(2024, 1, 1) + timedelta(offset) for offset in range(280)]
    rest, work = ([day for day in days if (day.weekday() > 4) == wanted] for wanted in (1, 0))
    classifier = MeanMapClassifier(kernel="linear").fit(
        [{"day": day} for day in [*rest[::2], *rest[1::2], *work]] + [{"day": None}],
        bags=np.arange(281) >= 40,
        proportions={False: {"rest": 1}, True: {"rest": 1 / 6, "work": 5 / 6}},
    )
    assert (classifier.report_["columns"], classifier.report_["features"][0]["feature"]) == (
        {"day": "date"},
        "day",
    )
    assert list(classifier.predict([{"day": "2025-03-01"}, {"day": "4 Mar 2025"}])) == [
        "rest",
        "work",
    ]
    with pytest.raises(InputError, match="row 1 holds '03/04/2025'"):
        classifier.predict([{"day": "03/04/2025"}])
