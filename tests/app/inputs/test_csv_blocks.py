"""Past its first part, a file is read a block at a time wherever its lines are plain."""

import pytest

from meanmap import InputError
from meanmap.app.inputs import reading
from meanmap.app.inputs.formats.csv_blocks import BlockReader
from meanmap.app.inputs.notes import Notes
from tests.support import files

ROWS = "p,q,r\n" * 500


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(reading, "BYTES_PER_PART", 10_000)


def read_around(line, **how):
    """Return the rows that are not those of `ROWS`, of a file that has this as its line 502."""
    columns = files.read(f"a,b,c\n{ROWS}{line}\n{ROWS}".encode(), charset="utf-8", **how)
    rows = list(zip(*columns.values(), strict=True))
    assert rows.count(("p", "q", "r")) == 1000
    return [row for row in rows if row != ("p", "q", "r")]


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("x,,\n", ("x", "", "")),
        ("x,NA,z", ("x", "NA", "z")),
        ('"x,""y""","",z z \r\n', ('x,"y"', "", "z z ")),
        ("\ufeffx,#,\\\n", ("\ufeffx", "#", "\\")),
        ("x^,é,\u2028\n", ("x^", "é", "\u2028")),  # which begins as zlib's data does
    ],
)
def test_plain_lines_are_taken_as_a_block(line, cells):
    assert BlockReader(iter([line]), ",").take(3, lambda rows: True).rows() == [cells]


@pytest.mark.parametrize(
    "line",
    ["x,y\n", "x,y,z,\n", "x,y,z,\0\n", "\n", "x, y,z\n", 'x,y"",z\n', '"x"y,,\n', 'x,y,"\n'],
)
def test_other_lines_are_left_unread(line):
    blocks = BlockReader(iter(["p,q,r\n", line]), ",")
    assert blocks.take(3, lambda rows: True) is None
    assert list(blocks) == [(1, "p,q,r\n"), (2, line)]


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ('x, "y,y",z', ("x", "y,y", "z")),
        ('x,"y\r\ny",z', ("x", "y\r\ny", "z")),
        ('x,5" disk,z', ("x", '5" disk', "z")),
        (",,z", ("", "", "z")),
        ("Source: a survey,,", ("Source: a survey", "", "")),
    ],
)
def test_an_odd_row_among_plain_ones_keeps_its_cells(line, cells):
    assert read_around(line) == [cells]


@pytest.mark.parametrize("line", ["", ",,", '"",\x1c,\xa0', "a,b,c"])
def test_a_line_that_is_no_row_is_skipped_and_noted(line):
    assert read_around(line, notes=(notes := Notes())) == []
    assert [note["lines"] for note in notes.written()] == [[502]]


@pytest.mark.parametrize("line", ["x,y", "x,y,z,w"])
def test_a_ragged_row_is_counted_past_the_blocks(line):
    with pytest.raises(InputError, match=r"Row 501 \(line 502\)"):
        read_around(line)


@pytest.mark.parametrize("ending", ["Source: a survey;\n", "Total;1250,0\n"])
def test_conventions_footnotes_and_totals_hold_in_blocks(ending):
    columns = files.read(("day;size\n" + "13/02/2024;2,5\n" * 500 + ending).encode())
    assert columns == {"day": ["2024-02-13"] * 500, "size": ["2.5"] * 500}
