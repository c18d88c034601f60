import pytest

from meanmap import InputError
from meanmap.app.inputs import reading
from tests.support import files

CLEAN = 'zip,town\n02134,"Åre, N"\n1.10,\n'
COLUMNS = {"zip": ["02134", "1.10"], "town": ["Åre, N", ""]}


def read(text, encoding="utf-8", charset=None):
    return files.read(text.encode(encoding), "text/csv" + f"; charset={charset}" * bool(charset))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("town\n", "town\n---,-\n"),
        CLEAN.replace("town\n", "town\n,-\n"),
        CLEAN.rstrip("\n"),
        "zip;town\n02134;Åre, N\n1.10;\n",
        "sep=;\nzip;town\n02134;Åre, N\n1.10;\n",
        "zip\ttown\n02134\tÅre, N\n1.10\t\n",
        '\n\nzip , town\n\n02134, "Åre, N"\n,\n1.10,\n , \n',
        ',zip,town\n0,02134,"Åre, N"\n1,1.10,\n',
        'Unnamed: 0,zip,town\n0,02134,"Åre, N"\n1,1.10,\n',
        ',,zip,town,,\n,,02134,"Åre, N",,\n,,1.10,,,\n',
        "Towns\n" + CLEAN,
        "Towns of the north,\nSecond edition,\n,\n" + CLEAN,
        "Exported,2024-03-01\n" + CLEAN,
        "Towns, by code\n\n" + CLEAN,
        CLEAN + "\nSource: our survey\nAll rights reserved,\n",
        CLEAN + "Source: our survey,\n* in part,\n",
        CLEAN.replace("1.10", "zip,town\n1.10"),
    ],
)
def test_every_layout_gives_the_same_cells(text):
    assert read(text) == COLUMNS


@pytest.mark.parametrize(
    ("town", "encoding"),
    [
        *(("Åre", encoding) for encoding in ("cp1252", "utf-16", "utf-16-le", "utf-16-be")),
        *((town, "cp1252") for town in ("München", "café", "£3 €4", "it\u2019s", "São Paulo")),
        ("+AGE-", "ascii"),
    ],
)
def test_the_encoding_is_found(town, encoding):
    assert read(f"zip,town\n1,{town}\n", encoding)["town"] == [town]


def test_a_named_charset_is_believed():
    assert read("a,b\n1,Łódź\n", "cp1250", "windows-1250")["b"] == ["Łódź"]
    with pytest.raises(InputError, match="charset="):
        read(CLEAN, "cp1252", "utf-8")


@pytest.mark.parametrize("separator", [";", "\t"])
def test_commas_in_every_line_do_not_outvote_the_separator(separator):
    text = "town, state|size, m2\nA, B|1,5\nC, D|2,5\n".replace("|", separator)
    assert read(text) == {"town, state": ["A, B", "C, D"], "size, m2": ["1.5", "2.5"]}


def test_rows_that_look_like_layout_are_kept():
    assert read("a,b\nv,w\n-,-\n\nlone words,\nx,y\n")["a"] == ["v", "-", "lone words", "x"]
    assert read('a,b\nx,1\n"two\nlines",\n')["a"] == ["x", "two\nlines"]


@pytest.mark.parametrize("charset", ["utf-7", "rot13", "klingon"])
def test_what_is_no_charset_is_refused(charset):
    with pytest.raises(InputError, match="is unknown"):
        read(CLEAN, charset=charset)


def test_rows_are_counted_across_parts(monkeypatch):
    monkeypatch.setattr(reading, "BYTES_PER_PART", 30)
    with pytest.raises(InputError, match=r"Row 8 \(line 9\)"):
        read("a,b\n" + "1,2\n" * 7 + "3\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n", r"Row 2 \(line 3\) has 1 cells, but the header \(line 1\) has 2"),
        ("a,b\n1,2\n3,4,5\n", r"Row 2 \(line 3\) has 3 cells"),
        ("a\n1,2\n3,4\n", r"Row 1 \(line 2\) has 2 cells"),
        ('a,b\n1,"2\n3,4\n', "quotation marks"),
        ("a,a\n1,2\n", "'a' appears twice"),
        ("a,,b\n1,2,3\n", "Column 2 has no name"),
        ("1.5,2\n3,4\n", "Line 1 holds values"),
        ("25,red\n30,blue\n41,red\n", "Line 1 holds values"),
        ("tags\na|b\nc|d\ne|f\n", "holds the separator"),
        ("Unnamed: 0\n1\n2\n", "only an index"),
        ("a,b\nx,1\ny,2\nTotal,7\nSource: census,\n", "Line 4 begins with 'Total'"),
        ("height,weight\ncm,kg\n170,60\n180,80\n", "Lines 1 and 2 both look like a header"),
        ("a,b\nx,1\ny,2\nTotal,7\n", "Line 4 begins with 'Total'"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
