import polars as pl
import pytest

from meanmap import InputError
from meanmap.core.features.cells import numbers
from meanmap.core.features.columns import column_kinds, merged, mixed_columns, survey
from meanmap.core.features.shapes import as_table


def surveyed(cells):
    return survey(as_table([{"x": cell} for cell in cells]))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1, "2.5", " 3e2 ", None, "", "N/A", "?"], "number"),
        (["a", "b", 1], "category"),
        ([True, False], "category"),
        (["INF", "OF"], "category"),
        (["1_1", "1_2"], "category"),
        ([None, ""], "category"),
        (["2024-03-01", "1 Mar 2024", "NA"], "date"),
        (["1.2.10", "12-10-05"], "category"),
    ],
)
def test_inferred_kinds(cells, kind):
    assert column_kinds(surveyed(cells), {}) == {"x": kind}


@pytest.mark.parametrize("odd", ["1,5", "1,234", "1.234,5", "12 34", "1e999"])
def test_a_number_that_may_mean_two_things_is_not_read_as_a_category(odd):
    with pytest.raises(InputError, match="row 1 holds"):
        column_kinds(surveyed([odd, odd]), {})


def test_a_stray_word_among_numbers_is_refused_unless_the_kind_is_stated():
    tallies = surveyed([*range(30), "3O"])
    with pytest.raises(InputError, match=r"row 31 holds '3O'.*`columns`"):
        column_kinds(tallies, {})
    assert column_kinds(tallies, {"X ": "category"}) == {"x": "category"}


def test_many_words_among_numbers_make_categories_with_a_warning():
    tallies = surveyed([1, 2, 3, "4+"])
    assert column_kinds(tallies, {}) == {"x": "category"}
    assert "row 4 holds '4+'" in mixed_columns(tallies, {})[0]["message"]
    assert not mixed_columns(tallies, {"x": "category"})


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1,234.5", 1234.5),
        ("1,234,567", 1234567),
        ("1\u202f234", 1234),
        ("1'234.5", 1234.5),
        ("12.3 %", 0.123),
        ("-$3", -3),
        ("$-3", -3),
        ("($7.50)", -7.5),
        ("−2 €", -2),
    ],
)
def test_a_number_as_a_spreadsheet_shows_it(text, number):
    assert numbers([text]).tolist() == numbers(pl.Series([text])).tolist() == [number]


def test_infinity_is_refused_at_once():
    with pytest.raises(InputError, match="row 2 holds 'inf'"):
        surveyed([1, "inf"])


def test_surveys_add_up():
    assert merged(surveyed([1, "a"]), surveyed(["b", 2])) == surveyed([1, "a", "b", 2])
