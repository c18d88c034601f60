import numpy as np
import polars as pl
import pytest

from meanmap import InputError, MeanMapClassifier
from meanmap.core.data.cells import numbers
from meanmap.core.data.column_stats import column_stats, merged
from meanmap.core.data.frames import as_table
from meanmap.core.data.schema import Schema


def stats_of(cells):
    return column_stats(as_table([{"x": cell} for cell in cells]))


def column_kinds(stats, stated):
    return Schema.infer(stats, stated, "table").kinds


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
    assert column_kinds(stats_of(cells), {}) == {"x": kind}


@pytest.mark.parametrize("odd", ["1,5", "1,234", "1.234,5", "12 34", "1e999"])
def test_a_number_that_may_mean_two_things_is_not_read_as_a_category(odd):
    with pytest.raises(InputError, match="row 1 holds"):
        column_kinds(stats_of([odd, odd]), {})


def test_a_stray_word_among_numbers_is_refused_unless_the_kind_is_stated():
    stats = stats_of([*range(30), "3O"])
    with pytest.raises(InputError, match=r"row 31 holds '3O'.*`columns`"):
        column_kinds(stats, {})
    assert column_kinds(stats, {"X ": "category"}) == {"x": "category"}


@pytest.mark.parametrize(
    ("cells", "held", "named"),
    [
        ([1, 2, 3, "4+"], "numbers", "row 4 holds '4+'"),
        ([31, 32, "old", "young"], "numbers", "row 3 holds 'old'"),
        (["2024-09-26", "2024-09-27", 45561, 45562], "dates", "row 3 holds '45561'"),
        (["2024-09-26", "2024-09-27", "2024-09-28", "soon"], "dates", "row 4 holds 'soon'"),
        ([45561, 45562, 45563, "2024-09-26"], "numbers", "row 4 holds '2024-09-26'"),
    ],
)
def test_many_other_cells_among_numbers_or_dates_make_categories_with_a_warning(cells, held, named):
    def report(**options):
        classifier = MeanMapClassifier(kernel="linear", **options)
        rows, proportions = [[cell] for cell in cells], {0: {"a": 1}, 1: {"b": 1}}
        return classifier.fit(rows, bags=[0, 0, 1, 1], proportions=proportions).report_

    assert report()["columns"] == {"0": "category"}
    assert f"holds {held}, but was read as categories, as {named}" in str(report()["warnings"])
    assert "mixed_column" not in str(report(columns={0: "category"})["warnings"])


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
        stats_of([1, "inf"])


def test_a_matrix_has_the_statistics_of_its_columns():
    matrix = np.random.default_rng(0).normal(size=(9, 3))
    assert column_stats(as_table(matrix)) == column_stats(as_table(matrix.tolist()))


def test_statistics_add_up():
    assert merged(stats_of([1, 5]), stats_of([None, -2])) == stats_of([1, 5, None, -2])
    assert merged(stats_of([1, "a"]), stats_of(["b", 2])) == stats_of([1, "a", "b", 2])
