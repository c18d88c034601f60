import pytest

from meanmap import InputError
from meanmap.app.store import chunks
from meanmap.core.features.cells import as_list, categories
from meanmap.core.features.table import as_table


def round_trip(*uploads):
    packed = [chunk for rows in uploads for chunk in chunks.Upload.of([as_table(rows)]).chunks]
    table = chunks.joined([chunks.unpack(chunk) for chunk in packed], list(uploads[0][0]), "table")
    return {name: as_list(column) for name, column in table.columns.items()}


def test_cells_and_names_stay_as_they_were_sent():
    row = {"*": "02134", "^a.*$": "1.10", "": 0.1 + 0.2, "a\0b": 7, "empty": None}
    assert round_trip([row]) == {name: [cell] for name, cell in row.items()}


def test_uploads_of_different_types_lose_nothing():
    cells = [1, 2.5, 2**53 + 1, 10**30, "x", None, 1e-7, 1e22]
    assert categories(round_trip(*([{"a": cell}] for cell in cells))["a"]) == categories(cells)


def test_a_large_upload_is_cut_into_chunks_and_its_rows_still_counted(monkeypatch):
    monkeypatch.setattr(chunks, "CELLS_PER_CHUNK", 4)
    rows = [{"a": number, "b": "x"} for number in range(5)]
    assert len(chunks.Upload.of([as_table(rows)]).chunks) == 3
    assert round_trip(rows)["a"] == list(range(5))
    with pytest.raises(InputError, match="row 6"):
        round_trip([*rows, {"a": float("inf"), "b": "x"}])
