"""Hypothesis strategies for the bodies that each of our parsers reads."""

import base64
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import strategies as st

from meanmap.app import media_types
from tests.support.data import mail_rows
from tests.support.files import every_form, xlsx, zipped
from tests.support.mail import SPAM, as_mbox
from tests.support.oversized import sheet

SAMPLES = every_form(mail_rows(6, 0.5))
NAMES = ["bag", "Bag", "links", "sender", "yes", "no", "label", "n", "Total", "P1", "p01", "P2", ""]
FIGURES = [
    "0",
    "1",
    "2",
    "3",
    "400",
    "500",
    "900",
    "-1",
    "1,5",
    "1.234",
    "12%",
    "1e308",
    "inf",
    "0.5",
]
ODDITIES = [
    " ",
    "-",
    "---",
    "X",
    "(X)",
    "NA",
    "1/2/24",
    "31/31/24",
    "Source: us",
    '"',
    '"a"b',
    "\0",
]
ODDITIES += ["a b", "a\nb", "a;b", "..", "Unnamed: 0", "é", "²", "٣", "_xD800_", "=A1", "x" * 300]

names, figures = st.sampled_from(NAMES), st.sampled_from(FIGURES)
cells = names | figures | st.sampled_from(ODDITIES) | st.text(max_size=4)


@st.composite
def damaged(draw, originals):
    data = bytearray(draw(originals))
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.integers(0, 3))] = draw(st.binary(max_size=3))
    return bytes(data)


@st.composite
def grids(draw, header=None):
    """Mostly a table, with a few lines of anything among its own."""
    header = header or draw(st.just(["links", "sender"]) | st.lists(names, min_size=1, max_size=4))
    row = st.tuples(*(draw(st.sampled_from([names, figures, cells])) for _ in header)).map(list)
    grid = [header, *draw(st.lists(row, max_size=6))]
    for line in draw(st.lists(st.lists(cells, max_size=4), max_size=2)):
        grid.insert(draw(st.integers(0, len(grid))), line)
    return grid


@st.composite
def delimited(draw):
    separator, end = draw(st.sampled_from(",;\t| ")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = end.join(map(separator.join, draw(grids())))
    return text.encode(draw(st.sampled_from(["utf-8", "utf-16", "cp1251"])), "replace")


@st.composite
def workbooks(draw):
    formats = st.integers(0, 81) | st.text('0#%\\"_;[]- dy.', max_size=6)
    numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9, 10**6)
    place = st.tuples(st.integers(0, 4), st.integers(0, 3))

    def change(book, sheet):
        for at, number, style in draw(st.lists(st.tuples(place, numbers, formats), max_size=3)):
            sheet.write(*at, number, book.add_format({"num_format": style}))
        if draw(st.booleans()):
            (row, column), (down, right) = draw(place), draw(place.filter(any))
            sheet.merge_range(
                row, column, row + down, column + right, draw(cells), book.add_format()
            )

    return xlsx(draw(grids()), change)


SHEET_XML = (
    b'<row r="1"><c r="A1" t="s"><v>0</v></c><c t="inlineStr"><is><t>b</t></is></c></row>'
    b'<row><c r="A2" t="b"><v>1</v></c><c r="B2"><f>1</f><v>2.5</v></c></row>'
    b'<mergeCell ref="A2:B3"/>'
)


@st.composite
def parquet(draw):
    whole = st.integers(-(2**31), 2**31 - 1)
    columns = [
        (cells, pa.string()),
        (cells, pa.dictionary(pa.int32(), pa.string())),
        (st.binary(max_size=3), pa.binary()),
        (st.floats(width=32), pa.float32()),
        (st.booleans(), pa.bool_()),
        (whole, pa.date32()),
        (whole, pa.duration("s")),
        (whole, pa.timestamp("s", draw(st.sampled_from([None, "+05:30", "Mars/Base"])))),
        (st.lists(whole, max_size=1), pa.list_(pa.int32())),
    ]
    size, header = draw(st.integers(0, 4)), draw(grids())[0]
    arrays = [
        pa.array(draw(st.lists(values | st.none(), min_size=size, max_size=size)), kind)
        for values, kind in (draw(st.sampled_from(columns)) for _ in header)
    ]
    pq.write_table(pa.table(arrays, header), file := io.BytesIO(), compression="none")
    return file.getvalue()


values = st.recursive(
    cells | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
rows = st.lists(values | st.fixed_dictionaries({"links": values, "sender": values}), max_size=4)
MAIL_PARTS = [
    b"\n",
    b"\r\n",
    b"From a\n",
    b">From b\n",
    b"X-Status: D\n",
    b"Subject: =?x?q?=FF?=\n",
]
MAIL_PARTS += [b"Content-Type: multipart/mixed; boundary=a\n", b"--a\n", b"caf\xe9 <b>", SPAM]
MAIL_PARTS += [
    b"Content-Type: text/html; charset=unknown-8bit\n",
    b"Content-Type: message/rfc822\n",
]
MAIL_PARTS += [b"Content-Transfer-Encoding: base64\n", b"X-Mozilla-Status: 0009\n"]
messages = damaged(st.lists(st.sampled_from(MAIL_PARTS), max_size=10).map(b"".join))
envelopes = st.one_of(
    st.fixed_dictionaries({"rows": rows}, optional={"proportions": values, "rest": cells}),
    st.fixed_dictionaries({"messages": st.lists(messages.map(base64.b64encode).map(bytes.decode))}),
    st.dictionaries(st.sampled_from(["rows", "messages", "prior", "unit", "data"]), values),
)

# By parser: the type, and the bodies.
# One white pixel, which needs no Pillow to write.
GIF = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs=")
entry_names = st.sampled_from(
    ["a.gif", "b/c", "d/", "é.jpg", ".e", "../f.png", "xl/workbook.xml", "."]
)
archives = st.builds(
    zipped,
    st.dictionaries(entry_names, damaged(st.just(GIF)), max_size=3),
    st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]),
)

FILES = {
    "csv": (media_types.CSV, damaged(delimited())),
    "xlsx": (
        media_types.XLSX,
        workbooks()
        | damaged(st.just(SHEET_XML)).map(sheet)
        | damaged(st.just(SAMPLES[media_types.XLSX])),
    ),
    "parquet": (media_types.PARQUET, damaged(parquet())),
    "json": (media_types.JSON, damaged(envelopes.map(json.dumps).map(str.encode))),
    "json_lines": (
        media_types.JSON_LINES,
        damaged(rows.map(lambda rows: "\n".join(map(json.dumps, rows)).encode())),
    ),
    "message": (media_types.MESSAGE, messages),
    "image": (media_types.GIF, damaged(st.just(GIF))),
    "archive": (media_types.ZIP, damaged(archives)),
    "mailbox": (media_types.MAILBOX, damaged(st.lists(messages, max_size=3).map(as_mbox))),
}


@st.composite
def two_tables(draw):
    """The files and the fields of a form."""
    is_long = draw(st.booleans())
    header = ["bag", "label", "n", "sender"] if is_long else ["bag", "yes", "no", "n"]
    fields = (
        {"label_column": "label", "value_column": "n"} if is_long else {"labels": ["yes", "no"]}
    )
    optional = {
        "labels": st.lists(names, max_size=2),
        "total_column": names,
        "rest": names,
        "where": st.tuples(names, cells).map(":".join),
        "unmatched": st.just("skip"),
    }
    unit = {"unit": st.sampled_from(["count", "", "percent"])}
    fields |= draw(st.fixed_dictionaries(unit, optional=optional))
    keys = st.sampled_from(["P1", "P2", "p01", "Total", ""])
    line = st.tuples(keys, names if is_long else figures, figures | cells, figures | names)
    results = draw(grids(header) | st.lists(line, max_size=8).map(lambda lines: [header, *lines]))
    people = [["bag", "links"], *draw(st.lists(st.tuples(keys, figures), min_size=1, max_size=4))]
    files = {"rows": people, "proportions": results}
    ways = [{}, {"count_column": "links"}, {"weight_column": "links"}, {"group_columns": "links"}]
    fields |= draw(st.sampled_from([*ways, {"group_columns": "n"}]))
    if fields.get("group_columns") == "n":  # one table holds both
        files = {"rows": results}
    return {name: "\n".join(map("\t".join, grid)).encode() for name, grid in files.items()}, fields
