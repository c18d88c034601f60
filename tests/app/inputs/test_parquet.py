"""Parquet's types, by way of /preview."""

import io
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meanmap.app.media_types import PARQUET
from tests.support.api import assert_problem

KEY = uuid.UUID(int=2**100 + 7)
NOON = datetime(2024, 2, 1, 12, tzinfo=UTC)


def written(array, **options):
    pq.write_table(pa.table({"a.b": array}), file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    ("value", "kind", "shown"),
    [
        ("röd".encode(), pa.binary(), "röd"),
        ("red", pa.dictionary(pa.int8(), pa.string()), "red"),
        ("red", pa.string_view(), "red"),
        (KEY.bytes, pa.uuid(), str(KEY)),
        (KEY.bytes, pa.binary(16), str(KEY)),
        (Decimal("1.25"), pa.decimal256(50, 2), "1.25"),
        (1_000_000_001, pa.timestamp("ns"), "1970-01-01 00:00:01"),
        (2**64 - 1, pa.uint64(), str(2**64 - 1)),
        (0.5, pa.float16(), "0.5"),
        (None, pa.null(), ""),
    ],
    ids=str,
)
def test_each_type_is_read(preview, value, kind, shown, store_schema):
    data = written(pa.array([value, None], kind), store_schema=store_schema)
    assert preview(data, PARQUET)["rows"] == [[shown], [""]]


def test_a_time_keeps_the_clock_of_its_zone(preview):
    reply = preview(written(pa.array([NOON], pa.timestamp("us", "+05:30"))), PARQUET)
    assert (reply["rows"], reply["columns"]) == ([["2024-02-01 17:30:00+05:30"]], {"a.b": "date"})


@pytest.mark.parametrize(
    ("value", "kind", "code"),
    [
        (b"\x89PNG", pa.binary(), "invalid_parquet"),
        (b"abc", pa.binary(3), "invalid_parquet"),
        (2**31 - 1, pa.date32(), "invalid_parquet"),
        (["a"], pa.list_(pa.string()), "invalid_rows"),
        ([[1]], pa.list_(pa.list_(pa.int8())), "invalid_rows"),
    ],
    ids=str,
)
def test_what_is_no_text_or_number_is_refused_by_its_column(post, value, kind, code):
    assert_problem(post(written(pa.array([value], kind)), PARQUET), 422, code, "'a.b'")


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_texts_are_read_however_they_are_coded(preview, encoding):
    data = written(["red", "reed"] * 50, use_dictionary=False, column_encoding=encoding)
    reply = preview(data, PARQUET)
    assert (reply["row_count"], reply["rows"][:2]) == (100, [["red"], ["reed"]])


def test_a_footer_on_which_arrow_ends_the_process_is_refused_as_damaged(post, preview):
    whole = written([1, 2])
    # In Thrift, the empty histogram of repetition levels becomes one of two counts.
    before, after = whole.split(b"\x06\x19\x26")
    longer = before + b"\x26\x02\x02\x19\x26" + after
    footer = int.from_bytes(whole[-8:-4], "little") + 2
    reply = post(longer[:-8] + footer.to_bytes(4, "little") + b"PAR1", PARQUET)
    assert_problem(reply, 413, "out_of_memory", "damaged")
    assert preview(whole, PARQUET)["row_count"] == 2


def test_a_text_that_is_not_utf8_is_refused_by_its_column(post):
    table = pa.table({"town": pa.array([b"K\xf6ln"]).view(pa.string())})
    pq.write_table(table, file := io.BytesIO())
    assert_problem(post(file.getvalue(), PARQUET), 422, "invalid_parquet", "'town'")
