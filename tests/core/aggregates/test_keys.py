import numpy as np
import pytest

from meanmap.core.aggregates.ranges import date_ranges, number_ranges
from meanmap.core.data import dates
from meanmap.core.data.bins import MISSING


def holders(ranges, value):
    return sorted(key for key, (start, end) in ranges.items() if start <= value < end)


@pytest.mark.parametrize(
    ("key", "inside", "outside"),
    [
        ("18-24", [18, 24], [17, 25]),
        ("18 – 24", [18, 24], [17, 25]),
        ("Aged 18 to 24 Years", [18, 24], [17, 25]),
        ("18 to under 25", [18, 24.9], [25]),
        ("65+", [65, 1e9], [64.9]),
        ("65 years and over", [65, 99], [64]),
        ("over 65", [65.1], [65]),
        ("Under 5 years", [-1, 4.9], [5]),
        ("17 or younger", [17], [18]),
        ("≤ 17", [17], [17.5]),
        ("[18, 25)", [18, 24.9], [25]),
        ("(18, 25]", [25], [18]),
        ("(-inf, -1.5]", [-9, -1.5], [-1]),
        ("-10 to -5", [-10, -5], [0, 5]),
        ("-10--5", [-10, -5], [0, 5]),
        ("$10,000 to $14,999", [10_000, 14_999], [10, 14]),
        ("10k-20k", [15_000], [15]),
        ("7", [7], [7.1]),
        ("007", [7], [0]),
        ("yes", [1], [0]),
        ("", [MISSING], [0]),
        ("Unknown", [MISSING], [0]),
    ],
)
def test_a_key_holds_the_numbers_that_it_names(key, inside, outside):
    ranges = number_ranges([key]).ranges
    assert [value for value in inside + outside if holders(ranges, value)] == inside


@pytest.mark.parametrize("key", ["young", "24-18", "1-2 million", "1,5-2,5", "10-20k", "18-24-30"])
def test_a_key_that_might_be_misread_is_not_read(key):
    assert number_ranges([key]).ranges == {}


def test_percentages_are_fractions_as_they_are_in_rows():
    assert holders(number_ranges(["10-20%", "20%+"]).ranges, 0.15) == ["10-20%"]


def test_neighbouring_ranges_leave_no_gap_and_do_not_overlap():
    ages = number_ranges(["18-24", "25-34", "45-54", ""])
    assert [holders(ages.ranges, age) for age in (24.5, 25, 40)] == [["18-24"], ["25-34"], []]
    assert not ages.doubtful
    tens = number_ranges(["0-10", "10-20"])
    assert [holders(tens.ranges, value) for value in (10, 20)] == [["10-20"], ["10-20"]]
    assert tens.doubtful == [10]


def test_a_bracket_is_taken_at_its_word():
    assert holders(number_ranges(["(0, 10]", "11-20"]).ranges, 10) == ["(0, 10]"]
    assert holders(number_ranges(["0", "0-5", "1"]).ranges, 0) == ["0", "0-5"]


def test_dates_are_keyed_by_day_month_quarter_year_or_span():
    keys = ["2024-03-31", "2024-03", "March 2024", "2024-Q1", "2024", "2024-03-25 to 2024-03-31"]
    ranges = date_ranges([*keys, "2024-04", "01/02/2024"]).ranges
    evening, next_day = dates.days(["2024-03-31 23:00", "2024-04-01"])
    assert holders(ranges, evening) == sorted(keys)
    assert holders(ranges, next_day) == ["2024", "2024-04"]
    assert "01/02/2024" not in ranges


def test_one_key_settles_the_order_of_day_and_month_for_all():
    ranges = date_ranges(["01/02/2024", "13/02/2024"]).ranges
    assert holders(ranges, np.ravel(dates.days(["2024-02-01"]))[0]) == ["01/02/2024"]
