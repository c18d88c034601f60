import pytest

from meanmap import InputError
from meanmap.app.inputs import reading
from meanmap.core.data.cells import numbers
from tests.support.files import read


@pytest.mark.parametrize(
    ("text", "how", "expected"),
    [
        ("a;b\n1,5;x\n1.234;y\n", {}, [1.5, 1234]),
        ("a;b\n1.234,5 €;x\n-12,5%;y\n", {}, [1234.5, -0.125]),
        ("a;b\n1.234;0,5\n7;1\n", {}, [1234, 7]),
        ("a;b\n1.234;0.5\n7;1\n", {}, [1.234, 7]),
        ("a;b\n1.234;x\n", {"decimal": "comma"}, [1234]),
        ("a;b\n1,234;x\n", {"decimal": "comma"}, [1.234]),
        ("a;b\n1 234,5;x\n", {}, [1234.5]),
        ('a,b\n"1,234",x\n"12,34,567",y\n', {}, [1234, 1234567]),
        ('a,b\n"1,5",x\n"1,234",y\n', {}, [1.5, 1.234]),
        ("a\tb\n1.234\tx, y\n", {}, [1.234]),
    ],
)
def test_numbers(text, how, expected):
    assert numbers(read(text.encode(), **how)["a"]).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "how", "expected"),
    [
        (["01/02/2024", "13/02/2024"], {}, ["2024-02-01", "2024-02-13"]),
        (["1/2/24 3:05 PM", "2/13/24"], {}, ["2024-01-02 15:05:00", "2024-02-13"]),
        (["03/25/58", "03/25/49"], {}, ["1958-03-25", "2049-03-25"]),
        (["01.02.2024"], {}, ["2024-02-01"]),
        (["01/02/2024"], {"dates": "dmy"}, ["2024-02-01"]),
        (["02/02/2024"], {}, ["2024-02-02"]),
    ],
)
def test_dates(cells, how, expected):
    assert read("\n".join(["a", *cells]).encode(), **how)["a"] == expected


def test_names_and_prose_are_left_alone():
    columns = read(b"ward;note;x\n1.100;1,000;0,5\n1.200;hi;1\n1.300;ho;2\n", verbatim=["Ward"])
    assert (columns["ward"][0], columns["note"][0]) == ("1.100", "1,000")


@pytest.mark.parametrize(
    ("text", "how", "message"),
    [
        ("a;b\n1.234;x\n", {}, "'a' holds '1.234', which can be read in two ways. Set `decimal`"),
        ("a\tb\n1,234\tx\n", {}, "'1,234'.*`decimal`"),
        ('a,b\n1.250,"1,2"\n', {}, "'1.250'.*`decimal`"),
        ("a,b\n01/02/2024,x\n", {}, "'01/02/2024'.*`dates`"),
    ],
)
def test_what_is_ambiguous_is_refused(text, how, message):
    with pytest.raises(InputError, match=message):
        read(text.encode(), **how)


def test_a_late_cell_that_shows_an_earlier_part_was_misread_is_refused(monkeypatch):
    monkeypatch.setattr(reading, "BYTES_PER_PART", 1)
    with pytest.raises(InputError, match="'1,5'"):
        read(b'a,b\n"1,234",x\n"1,5",y\n')
    with pytest.raises(InputError, match="'1,5'"):
        read(b'a,b\n1.234,x\n"1,5",y\n')
