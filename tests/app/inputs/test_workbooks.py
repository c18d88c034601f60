"""Workbooks as Excel and other programs save them, by way of /preview."""

import pytest

from meanmap.app.media_types import CSV, XLSX
from tests.support.api import assert_problem
from tests.support.files import noted, workbook, xlsx


def merging(*areas):
    def change(book, sheet):
        for area, value in areas:
            sheet.merge_range(area, value, book.add_format())

    return change


@pytest.mark.parametrize("query", [{}, {"decimal": "comma"}])
def test_text_cells_follow_their_decimal_mark_and_numbers_need_none(preview, query):
    data = workbook(a=[["x", "y"], ["65.696", "1,18"], [65.696, 1.185]])
    assert preview(data, XLSX, **query)["rows"] == [["65696", "1.18"], ["65.696", "1.185"]]


def test_a_merged_header_is_joined_with_the_line_below(preview):
    rows = [[], [], ["", "early", "day", "early", "day"], ["P1", 1, 2, 3, 4], ["P2", 5, 6, 7, 8]]
    areas = [("A1:E1", "Results"), ("A2:A3", "ward"), ("B2:C2", "Ames"), ("D2:E2", "Boone")]
    reply = preview(xlsx(rows, merging(*areas)), XLSX)
    assert list(reply["columns"]) == ["ward", "Ames early", "Ames day", "Boone early", "Boone day"]
    assert (reply["row_count"], noted(reply)) == (2, [1])


def test_merged_cells_share_their_value(preview):
    rows = [["county", "a", "b"], ["", 1, 2], ["", 3, 4], ["Elm"], [], [], []]
    areas = [("A2:A3", "Ash"), ("B4:C4", 7), ("A5:A6", "Oak"), ("B5:B6", 8), ("C5:C6", 9)]
    reply = preview(xlsx(rows, merging(*areas)), XLSX)
    assert list(map(" ".join, reply["rows"])) == ["Ash 1 2", "Ash 3 4", "Elm 7 7", "Oak 8 9"]


def test_a_formula_that_nothing_has_calculated_is_refused(post, preview):
    rows = [["a", "b", "c"], [6, 3]]
    data = xlsx(rows, lambda _, sheet: sheet.write_formula("C2", "=A2/B2"))
    assert_problem(post(data, XLSX), 422, "invalid_workbook", "C2 is a formula")
    data = xlsx(rows, lambda _, sheet: sheet.write_formula("C2", "=A2/B2", None, 2))
    assert preview(data, XLSX)["rows"] == [["6", "3", "2"]]


def test_a_formula_that_excel_calculated_may_be_zero(preview):
    def change(book, sheet):
        sheet.write_formula("B2", "=A2-A2")
        book.calc_on_load = False

    assert preview(xlsx([["a", "b"], [6]], change), XLSX)["rows"] == [["6", "0"]]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (12.5, r"0.0\%", "12.5%"),
        (12.5, '0.0" %"', "12.5%"),
        (0.125, "0.0%_)", "12.5%"),
        (-0.125, "0%;[Red](0%)", "-12.5%"),
        (12.5, "0.0_%", "12.5"),
        (2134, "00000", "02134"),
        (21340001, r"00000\-0000", "02134-0001"),
        (2134.5, "00000", "2134.5"),
        (45323, 31, "2024-02-01"),
        (45323, 57, "2024-02-01"),
        ("a\rb", "@", "a\rb"),
    ],
)
def test_a_cell_means_what_excel_shows(preview, value, number_format, shown):
    def change(book, sheet):
        sheet.write("B2", value, book.add_format({"num_format": number_format}))

    assert preview(xlsx([["a", "b"], ["x"]], change), XLSX)["rows"] == [["x", shown]]


@pytest.mark.parametrize(
    ("media_type", "status", "code"),
    [
        ("application/vnd.ms-excel", 415, "unsupported_media_type"),
        (XLSX, 422, "invalid_workbook"),
        (CSV, 422, "invalid_workbook"),
    ],
)
def test_an_old_workbook_is_named(post, media_type, status, code):
    reply = post(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600), media_type)
    assert_problem(reply, status, code, "old .xls", "Save it as .xlsx")
