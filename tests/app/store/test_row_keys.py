import pytest

from meanmap.app.store.row_keys import row_keys
from meanmap.core.data.frames import as_table


def key(cell):
    return row_keys(as_table([{"x": cell}]))


@pytest.mark.parametrize(
    "spellings",
    [
        [1234.5, "1234.50", "$1,234.5", "1 234.5"],
        [7, 7.0, "7"],
        ["2024-03-14", "2024/03/14", "14 March 2024", "2024-03-14T00:00:00"],
        [True, "yes", "TRUE"],
        [None, "", "NA"],
    ],
)
def test_spellings_of_one_value_share_a_key(spellings):
    assert all(key(cell) == key(spellings[0]) for cell in spellings)


@pytest.mark.parametrize("cells", [("01", "1"), (2**53, 2**53 + 1), ("1e2", "100"), (0, None)])
def test_codes_that_are_equal_only_as_floats_do_not(cells):
    assert key(cells[0]) != key(cells[1])
