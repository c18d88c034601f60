import pytest

from meanmap import InputError
from meanmap.core.evidence.proportions import read_proportions

TENTH = {"spam": 0.1, "ham": 0.9}


@pytest.mark.parametrize(
    ("stated", "options"),
    [
        (TENTH, {}),
        ({"spam": "0.1", "ham": " 90 %"}, {}),
        ({"spam": 10, "ham": "90%"}, {"unit": "percent"}),
        ({"spam": 3, "ham": 27}, {"unit": "count"}),
        ({"spam": 0.1}, {"rest": "ham"}),
        ({"spam": 10}, {"unit": "percent", "rest": "ham"}),
    ],
)
def test_every_way_to_state_a_tenth(stated, options):
    assert read_proportions(stated, **options).fractions == TENTH


def test_rounded_figures_are_scaled_to_add_up():
    assert read_proportions(dict.fromkeys("abc", 0.33)).fractions == pytest.approx(
        dict.fromkeys("abc", 1 / 3)
    )


@pytest.mark.parametrize(
    ("stated", "options", "message"),
    [
        ({"spam": 0.1}, {}, "add up to 0.1, not 1.*`rest`"),
        ({"spam": 0.1, "ham": 0.88}, {}, "add up to 0.98"),
        ({"spam": 10, "ham": 90}, {}, "add up to 100, not 1.*percent"),
        ({"spam": 3, "ham": 27}, {}, "add up to 30, not 1.*count"),
        (TENTH, {"unit": "percent"}, "add up to 1%, not 100%"),
        ({"spam": 10}, {"rest": "ham"}, "add up to 10, not 1.*percent"),
        ({"spam": 1}, {"rest": "spam"}, "also `rest`"),
        ({"spam": 3}, {"unit": "count", "rest": "ham"}, "Counts leave nothing"),
        ({"spam": 0}, {"unit": "count"}, "add up to 0"),
        ({"spam": "3%"}, {"unit": "count"}, "percentage"),
        ({}, {}, "add up to 0"),
        ({"Z\ufffdrich": 1}, {}, "UTF-8"),
        ({" spam": 1}, {}, "cannot be a label"),
        ({"sp\nam": 1}, {}, "cannot be a label"),
        *(
            ({"spam": value}, {"rest": "ham"}, "proportion of 'spam'")
            for value in (-0.1, "0,1", "0_1", float("nan"), float("inf"), None, True, [1])
        ),
    ],
)
def test_nothing_is_guessed(stated, options, message):
    with pytest.raises(InputError, match=message):
        read_proportions(stated, **options)


@pytest.mark.parametrize(
    ("value", "unit"),
    [
        ([0.05, 0.3], None),
        ((0.05, 0.3), None),
        ("0.05..0.3", None),
        (" .05 .. .3 ", None),
        ("5..30%", None),
        ("5%..30%", None),
        ("5..30", "percent"),
    ],
)
def test_every_way_to_state_a_range(value, unit):
    found = read_proportions({"spam": value}, unit, rest="ham").fractions
    assert found == {"spam": [0.05, 0.3], "ham": [0.7, 0.95]}


def test_a_range_whose_ends_are_equal_is_exact():
    assert read_proportions({"spam": "0.1..0.1"}, rest="ham").fractions == TENTH


@pytest.mark.parametrize(
    ("stated", "options", "message"),
    [
        ({"spam": "0.3..0.05"}, {"rest": "ham"}, "lower end and then an upper"),
        ({"spam": [0.1, 0.2, 0.3]}, {"rest": "ham"}, "lower end and then an upper"),
        ({"spam": "5..30"}, {"rest": "ham"}, "beyond 100%"),
        ({"spam": "0.1.."}, {"rest": "ham"}, "Write a number"),
        ({"spam": "0..1"}, {}, "`rest`"),
        ({"spam": "0..0.2", "ham": 0.9}, {}, "`rest`"),
        ({"spam": "0.6..1", "ham": "0.5..1"}, {}, "lower ends add up to 1.1"),
        ({"spam": "3..5", "ham": 20}, {"unit": "count"}, "count cannot be a range"),
    ],
)
def test_a_range_that_cannot_be_is_refused(stated, options, message):
    with pytest.raises(InputError, match=message):
        read_proportions(stated, **options)
