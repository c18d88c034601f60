"""Small bodies that stand for far more than a server should take."""

import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from meanmap.app.media_types import CSV, JSON, JSON_LINES, PARQUET, XLSX
from tests.support.files import xlsx

MIB = 2**20


def packed(start, repeated, mebibytes, end=b""):
    """Members of a gzip file may follow one another, so each is packed only once."""
    middle = gzip.compress(repeated * (MIB // len(repeated)))
    return gzip.compress(start) + middle * mebibytes + gzip.compress(end)


def parquet(array, **options):
    table = pa.table({"text": array})
    pq.write_table(table, file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


def repeated_text(text, **options):
    array = pa.DictionaryArray.from_arrays(pa.array([0] * 5000, pa.int8()), [text])
    return parquet(array, **options)


def with_parts(data, **parts):
    """The zip archive, with other content for each part whose name holds one of these words."""
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            changed = (content for word, content in parts.items() if word in name)
            new.writestr(name, next(changed, None) or old.read(name))
    return file.getvalue()


def sheet(rows, shared=b"<si><t>a</t></si>", **parts):
    space = b' xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    return with_parts(
        xlsx([["a"]]),
        sheet1=b"<worksheet%s<sheetData>%s</sheetData></worksheet>" % (space, rows),
        sharedStrings=b"<sst%s%s</sst>" % (space, shared),
        **parts,
    )


SHARED_CELL = b'<row><c t="s"><v>0</v></c></row>'

# Each has its type, the code of its refusal, and what makes it.
BODIES = {
    "a dictionary": (PARQUET, "body_too_large", lambda: repeated_text("x" * MIB)),
    "a dictionary, with no Arrow schema": (
        PARQUET,
        "body_too_large",
        lambda: repeated_text("x" * MIB, store_schema=False),
    ),
    "a dictionary of bytes": (PARQUET, "body_too_large", lambda: repeated_text(b"x" * MIB)),
    "a long Parquet cell": (PARQUET, "row_too_large", lambda: parquet(["x" * 100 * MIB])),
    "Parquet nulls": (PARQUET, "too_many_rows", lambda: parquet(pa.nulls(51_000_000))),
    "JSON arrays": (JSON, "too_many_rows", lambda: packed(b'{"rows":[', b"[1],", 100, b"[1]]}")),
    "JSON objects": (
        JSON,
        "body_too_large",
        lambda: packed(b'{"rows":[', b'{"a":1},', 100, b"1]}"),
    ),
    "a wide JSON row": (JSON, "body_too_large", lambda: packed(b'{"rows":[[', b"1,", 100, b"1]]}")),
    "a JSON text": (JSON, "row_too_large", lambda: packed(b'{"rows":["', b"x", 20, b'"]}')),
    "a JSON cell": (
        JSON,
        "row_too_large",
        lambda: packed(b'{"rows":[{"text":"', b"x", 20, b'"}]}'),
    ),
    "a wide JSON line": (JSON_LINES, "too_many_columns", lambda: packed(b"[", b"1,", 15, b"1]")),
    "a long line": (CSV, "row_too_large", lambda: packed(b"", b"1,", 100)),
    "ten million columns": (CSV, "row_too_large", lambda: packed(b"", b"a,", 20, b"\n1\n")),
    "seven million columns": (CSV, "too_many_columns", lambda: packed(b"", b"a,", 14, b"\n1\n")),
    "a long cell": (CSV, "row_too_large", lambda: packed(b"text\n", b"x", 120)),
    "a cell of many lines": (
        CSV,
        "row_too_large",
        lambda: packed(b'a,text\n1,"', b"\n", 100, b'"'),
    ),
    "a wide sheet": (
        XLSX,
        "too_many_columns",
        lambda: sheet(b"<row>%s</row>" % (b"<c><v>1</v></c>" * 3_000_000)),
    ),
    "a distant row": (XLSX, "too_many_rows", lambda: sheet(b'<row r="2000000000"/>')),
    "a shared string": (
        XLSX,
        "body_too_large",
        lambda: sheet(SHARED_CELL * 5000, b"<si><t>%s</t></si>" % (b"x" * MIB)),
    ),
    "styles": (
        XLSX,
        "body_too_large",
        lambda: sheet(SHARED_CELL, styles=b"<a>%s</a>" % (b"<xf/>" * 5_000_000)),
    ),
}
