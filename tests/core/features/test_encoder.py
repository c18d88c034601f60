from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from meanmap import InputError
from meanmap.core.data.column_stats import column_stats
from meanmap.core.data.frames import as_table
from meanmap.core.data.schema import Schema
from meanmap.core.data.table import Table
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.tabular import TabularEncoder

PEOPLE = [
    {"age": 20, "town": "Ayr"},
    {"age": 40, "town": "ayr "},
    {"age": None, "town": ""},
    {"age": "NA", "town": None},
    {"age": float("nan"), "town": "Wick"},
]


def encoding(rows, **stated):
    table = as_table(rows)
    encoder, *_ = Encoder.fit(table, Schema.infer(column_stats(table), stated, "table"), None)
    return lambda rows: encoder(as_table(rows, encoder.columns)).dense


def test_numbers_missing_values_and_categories():
    # The features: age, age is missing, town is missing, town is Ayr.
    expected = [[-1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 1, 0], [0, 1, 0, 0]]
    assert_allclose(encoding(PEOPLE)(PEOPLE), expected)


def test_unseen_categories_extra_columns_and_respelled_names_are_fine():
    rows = [{" Town": "Oban", "AGE": "50", "notes": [1]}, {" Town": "AYR", "AGE": 30.0}]
    assert_allclose(encoding(PEOPLE)(rows), [[2, 0, 0, 0], [0, 0, 0, 1]])


def test_a_full_stop_and_full_width_change_no_cell():
    typed = [{"town": "Ayr.", "age": "\uff13\uff10\uff0e\uff10"}, {"town": "\uff21yr", "age": 30}]
    assert_allclose(encoding(PEOPLE)(typed), [[0, 0, 0, 1]] * 2)


def test_a_category_keeps_its_leading_zeros_but_not_a_float_s_point():
    encode = encoding([{"zip": code} for code in ["02134", "2134"] * 2], zip="category")
    rows = [{"zip": code} for code in ["02134", 2134, 2134.0, "2134.0"]]
    assert encode(rows).tolist() == [[1, 0], [0, 1], [0, 1], [0, 1]]


def test_categories_and_names_that_look_the_same_are():
    encode = encoding([{"café": town} for town in ["São Paulo", "Ayr"] * 2])
    assert encode([{"cafe\u0301": "Sa\u0303o\u00a0Paulo"}]).tolist() == [[0, 1]]


def test_true_means_the_same_in_json_and_csv():
    encode = encoding([{"flag": value} for value in [True, False, 1, 0] * 2])
    assert encode([{"flag": True}, {"flag": "TRUE"}, {"flag": 1}]).tolist() == [[0, 1]] * 3


@pytest.mark.parametrize("cell", [1e300, "1e300", "-1.5E+200", 10**400], ids=range(4))
def test_a_number_that_is_too_large_is_called_so(cell):
    with pytest.raises(InputError, match=r"row 2 holds .* too large"):
        encoding([[1], [cell]])
    with pytest.raises(InputError, match=r"row 2 holds .* too large"):
        encoding([[1], [2]])([[1], [cell]])


def test_a_huge_cell_is_a_category_as_it_is_written():
    huge = "É  a" * 10_000
    encode = encoding([[huge], [f" {huge} "], [" " * 20_000], [None]], **{"0": "category"})
    assert encode([[huge], [huge.lower()], [""]]).tolist() == [[0, 1], [0, 0], [1, 0]]


def test_an_absurd_number_overflows_nothing():
    assert np.isfinite(encoding([[1e-140], [2e-140]])([[1e149]]) ** 2).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"age": 1}], "Row 1 lacks column 'town'"),
        ([PEOPLE[0], {"age": 1}], "Row 2 lacks column 'town'"),
        ([{}], "'age' and 'town'"),
        ([[20, "Ayr"]], "send objects"),
        ([], "no rows"),
        ([PEOPLE[0], [20, "Ayr"]], "Row 2 is not an object"),
        ([{"age": [1], "town": ""}], "Row 1 has a list in column 'age'"),
        *(
            ([PEOPLE[0], {"age": age, "town": ""}], "'age' takes finite numbers, but row 2 holds")
            for age in ("old", "1,5", "1_000", True, float("inf"), "-Infinity", 1e200, 10**400)
        ),
    ],
)
def test_a_bad_row_is_named(rows, message):
    with pytest.raises(InputError, match=message):
        encoding(PEOPLE)(rows)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2, 3]], "have 3 values, but the model's have 2"),
        ([[1, 2], [3]], "Row 2 has 1 values"),
        ([{"a": 1, "b": 2}], "send arrays"),
        (np.zeros(2), "2 dimensions"),
    ],
)
def test_arrays_must_be_as_long_as_the_model_s(rows, message):
    with pytest.raises(InputError, match=message):
        encoding([[1, 2], [3, 4]])(rows)


def test_a_float32_category_is_the_same_as_its_decimal():
    narrow = Table({"dose": pl.Series([0.1, 0.1, 0.7, 0.7], dtype=pl.Float32)}, 4)
    encoder = TabularEncoder.fit(narrow, Schema({"dose": "category"}, {}, {}))
    as_released = replace(encoder, levels={"dose": ["0.10000000149011612", "0.699999988079071"]})
    for encode in (encoder, as_released):
        assert encode(Table({"dose": [0.1, "0.7"]}, 2)).tolist() == [[1, 0], [0, 1]]
        assert encode(narrow)[1:3].tolist() == [[1, 0], [0, 1]]
