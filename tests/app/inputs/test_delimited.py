import io

import pytest

from meanmap import InputError
from meanmap.app.inputs import delimited
from meanmap.core.features.table import stacked

CLEAN = 'zip,town\n02134,"Åre, N"\n1.10,\n'
COLUMNS = {"zip": ["02134", "1.10"], "town": ["Åre, N", ""]}


def read(text, encoding="utf-8", charset=None):
    return stacked(list(delimited.read(io.BytesIO(text.encode(encoding)), charset))).columns


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("town\n", "town\n---,-\n"),
        CLEAN.rstrip("\n"),
        "zip;town\n02134;Åre, N\n1.10;\n",
        "zip\ttown\n02134\tÅre, N\n1.10\t\n",
        '\n\nzip , town\n\n02134, "Åre, N"\n,\n1.10,\n , \n',
        ',zip,town\n0,02134,"Åre, N"\n1,1.10,\n',
        'zip,town,,\n02134,"Åre, N",,\n1.10,,,\n',
    ],
)
def test_every_spelling_gives_the_same_cells(text):
    assert read(text) == COLUMNS


@pytest.mark.parametrize("charset", ["windows-1252", "utf-16"])
def test_another_encoding_must_be_named(charset):
    assert read(CLEAN, charset, charset) == COLUMNS
    with pytest.raises(InputError, match="charset="):
        read(CLEAN, charset)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_commas_in_every_line_do_not_outvote_the_separator(separator):
    text = "town, state|size, m2\nA, B|1,5\nC, D|2,5\n".replace("|", separator)
    assert read(text) == {"town, state": ["A, B", "C, D"], "size, m2": ["1,5", "2,5"]}


@pytest.mark.parametrize("charset", ["utf-7", "rot13", "klingon"])
def test_what_is_no_charset_is_refused(charset):
    with pytest.raises(InputError, match="is unknown"):
        read(CLEAN, charset=charset)


def test_rows_are_counted_across_parts(monkeypatch):
    monkeypatch.setattr(delimited, "CELLS_PER_TABLE", 4)
    with pytest.raises(InputError, match=r"Row 8 \(line 9\)"):
        read("a,b\n" + "1,2\n" * 7 + "3\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n", r"Row 2 \(line 3\) has 1 cells, but the header \(line 1\) has 2"),
        ("a,b\n1,2\n3,4,5\n", r"Row 2 \(line 3\) has 3 cells"),
        ('a,b\n1,"2\n3,4\n', "quotation marks"),
        ("a,a\n1,2\n", "'a' appears twice"),
        ("a,,b\n1,2,3\n", "Column 2 has no name"),
        ("1.5,2\n3,4\n", "Line 1 holds only numbers"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "Line 4 begins with 'Total'"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
