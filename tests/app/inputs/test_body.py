"""Every reader, by way of the body that chooses it."""

import io
import zipfile
from contextlib import suppress
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meanmap import InputError
from meanmap.app.errors import ApiError, TooLarge
from meanmap.app.inputs import reading
from meanmap.app.media_types import CSV, JSON_LINES, MAILBOX, PARQUET, XLSX
from meanmap.app.settings import Limits
from meanmap.core.data.cells import numbers
from meanmap.core.data.column_stats import column_stats
from meanmap.core.data.table import Table
from tests.support.data import mail_rows
from tests.support.files import every_form, parquet, read, workbook
from tests.support.mail import SPAM, as_mbox

FILES = dict(list(every_form(mail_rows(6, 0.5)).items())[1:]) | {MAILBOX: as_mbox([SPAM] * 6)}


def test_a_sheet_keeps_its_values():
    lines = [
        ["Sales"],
        [],
        [None, "when", "code", "x"],
        [None, datetime(2024, 2, 1), "02134", 1.234],
    ]
    lines += [[None, "13.02.2024", 7, "0,5"], [None, None, True]]
    columns = read(workbook(sales=lines[:4]), XLSX)
    assert (columns["when"], columns["code"]) == (["2024-02-01"], ["02134"])
    assert read(workbook(sales=lines), XLSX)["when"] == ["2024-02-01", "2024-02-13", ""]
    assert numbers(read(workbook(a=[["x", "y"], [1.234, "0,5"]]), XLSX)["x"]) == [1.234]


def test_percent_cells_keep_their_sign_and_formulas_need_values():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["A2"].number_format = "x", 0.125, "0.0%"
    book.save(file := io.BytesIO())
    assert read(file.getvalue(), XLSX) == {"x": ["12.5%"]}
    with pytest.raises(InputError, match="B2 is a formula"):
        read(workbook(a=[["x", "y"], [1, "=A2"]]), XLSX)
    with pytest.raises(InputError, match="B203 is a formula"):
        read(workbook(a=[["x", "y"], *[[1, 2], [3, None]] * 100, [], [1, "=A2"]]), XLSX)


def test_a_workbook_with_several_sheets_needs_one_named():
    data = workbook(Voters=[["a"], [1]], Results=[["b"], [2]])
    assert read(data, XLSX, sheet="results") == {"b": ["2"]}
    for sheet in (None, "other"):
        with pytest.raises(InputError, match="'Voters' and 'Results'"):
            read(data, XLSX, sheet=sheet)


def test_parquet_loses_only_pandas_s_index():
    rows = [{"*": 1, "when": datetime(2024, 2, 1), "ok": True, "__index_level_0__": 9}]
    assert read(parquet(rows), PARQUET) == {
        "*": [1],
        "when": ["2024-02-01 00:00:00"],
        "ok": ["True"],
    }


def test_parquet_whose_counts_of_rows_disagree_is_refused():
    data = parquet([{"a": number} for number in range(37)])
    before, _, after = data.rpartition(bytes([0x16, 2 * 37]))  # the row group's count, in Thrift
    with pytest.raises(InputError, match="not whole"):
        read(before + b"\x16\0" + after, PARQUET)


def test_json_lines_count_rows_across_parts(monkeypatch):
    monkeypatch.setattr(reading, "BYTES_PER_PART", 140)
    assert read(b'\xef\xbb\xbf"a"\r\n\n"b"', JSON_LINES) == {"text": ["a", "b"]}
    with pytest.raises(InputError, match="Row 4 lacks column 'a'"):
        read(b'{"a": 1}\n' * 3 + b"{}\n", JSON_LINES)
    with pytest.raises(InputError, match="Line 3 is not valid JSON"):
        read(b"[1]\n\n[1\n", JSON_LINES)


@pytest.mark.parametrize("media_type", FILES)
def test_every_reader_keeps_the_limits(media_type):
    with pytest.raises(TooLarge, match="more rows than the limit of 5"):
        read(FILES[media_type], media_type, max_rows=5)
    if media_type != MAILBOX:
        with pytest.raises(TooLarge, match="2 columns"):
            read(FILES[media_type], media_type, limits=Limits(max_columns=1))
    if media_type not in (PARQUET, XLSX):
        with pytest.raises(TooLarge, match="A row or message"):
            read(FILES[media_type], media_type, limits=Limits(max_row_bytes=9))


def test_what_a_packed_format_unpacks_to_counts():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 10**6)
    for data, media_type in ((file.getvalue(), XLSX), (parquet({"a": ["x" * 999] * 999}), PARQUET)):
        assert len(data) < 10**4
        with pytest.raises(TooLarge, match="unpacked"):
            read(data, media_type, max_bytes=10**5)


def read_or_refuse(data, media_type):
    with suppress(InputError, ApiError):
        columns = read(data, media_type)
        [length] = {len(column) for column in columns.values()}
        assert length
        if media_type != MAILBOX:
            column_stats(Table(columns, length))


@pytest.mark.parametrize("media_type", FILES)
@given(st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3), st.integers(0, 3)), max_size=3))
def test_a_damaged_file_is_read_or_refused(media_type, damage):
    data = bytearray(FILES[media_type])
    for place, inserted, removed in damage:
        data[(start := int(place * len(data))) : start + removed] = inserted
    read_or_refuse(bytes(data), media_type)


CELLS = [
    "",
    " ",
    "a",
    "b c",
    "1",
    "1,5",
    "1.234",
    "-",
    "--",
    "Total",
    "1/2/24",
    "31/31/24",
    "9e999",
]


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=3), max_size=6), st.sampled_from(";\t"))
def test_any_grid_is_read_or_refused(lines, separator):
    read_or_refuse("\n".join(map(separator.join, lines)).encode(), CSV)
