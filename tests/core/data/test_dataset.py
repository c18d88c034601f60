import numpy as np
import polars as pl
import pytest

from meanmap.core.data import dataset
from meanmap.core.data.cells import as_list
from meanmap.core.data.dataset import Partitions
from meanmap.core.data.table import Table


@pytest.fixture
def partitions(monkeypatch):
    monkeypatch.setattr(dataset, "PARTITION_ROWS", 4)
    pieces = [pl.Series([0]), pl.Series([1.5, 2.0]), ["3", 4, 5, 6, 7, 8, None]]
    return Partitions.of([Table({"x": piece}, len(piece)) for piece in pieces])


def test_pieces_of_any_size_and_type_become_even_partitions(partitions):
    assert list(map(len, partitions.compute())) == [4, 4, 2]
    assert partitions.collect().columns["x"] == [0, 1.5, 2.0, "3", 4, 5, 6, 7, 8, None]


def test_a_map_is_applied_only_to_the_rows_that_are_taken(partitions):
    seen = []
    lazy = partitions.map(lambda table: seen.extend(as_list(table.columns["x"])) or table)
    taken = lazy.take(np.array([1, 3, 8]))
    assert (seen, len(taken)) == ([], 3)
    assert taken.collect().columns["x"] == seen == [1.5, "3", 8]
