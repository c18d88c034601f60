"""Rows that may not fit in memory: a Polars lazy frame, or the path of Parquet files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from meanmap.core.arrays import Ints
from meanmap.core.data.column_stats import TableStats, column_stats, merged
from meanmap.core.data.frames import as_table
from meanmap.core.data.schema import Schema
from meanmap.core.data.table import Table
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.estimator.arguments import StatedBags, stated_kinds
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.folds import rank_in_bag
from meanmap.core.evidence.labelled import LabelledRows, Role
from meanmap.core.evidence.stream import SOURCE_ROWS, BaggedRows, Stream
from meanmap.core.executors.executor import Arrays
from meanmap.core.executors.scratch import Scratch
from meanmap.core.options import FitOptions

BAG = "\0bag"  # the column of each row's bag, apart from any of the user's


def as_lazy(rows: Any) -> pl.LazyFrame | None:
    """Return the rows as a lazy frame if they are one, or the path of a Parquet file or folder."""
    if not isinstance(rows, PathLike):
        return rows if isinstance(rows, pl.LazyFrame) else None
    path = Path(rows)
    files = sorted(path.rglob("[!._]*.parquet")) if path.is_dir() else [path] * path.exists()
    if not files:
        raise InputError("invalid_rows", f"There is no Parquet file at {quoted(path)}.")
    return pl.scan_parquet(files, glob=False, hive_partitioning=path.is_dir())


@dataclass(frozen=True)
class LazyRows:
    frame: pl.LazyFrame  # with `BAG`
    bags: pl.Series  # each once

    @classmethod
    def of(cls, frame: pl.LazyFrame, column: Any, otherwise: str) -> Self:
        """Return the rows with their bags from that column, or with None, all in one bag."""
        names = frame.collect_schema().names()
        if column is not None and not (isinstance(column, str) and column in names):
            detail = f"For rows on disk, `bags` names a column. Choose from {listed(names, 30)}."
            raise InputError("invalid_bags", detail)
        frame = (
            frame.rename({column: BAG})
            if column
            else frame.with_columns(**{BAG: pl.lit(otherwise)})
        )
        bags = frame.select(pl.col(BAG).unique().sort()).collect(engine="streaming")[BAG]
        if not len(bags):
            raise InputError("no_rows", "There are no rows. Send at least one.")
        return cls(frame, bags)

    def stream(self, given: StatedBags, used: Bags, options: FitOptions) -> Stream:
        """Return the rows of the `used` bags, which are read once and kept in a scratch file."""
        scratch, sizes, stats = Scratch(), np.zeros(len(used.names), np.int64), TableStats()
        position = {name: at for at, name in enumerate(used.names)}
        positions = np.array([position.get(name, -1) for name in given.names])[given.index]
        sources, lengths = [], []
        for frame, index in self._batches(positions):
            numbers = sizes[index] + rank_in_bag(index) + 1
            sizes += np.bincount(index, minlength=len(sizes))
            locate = partial(_located, numbers, used.names[index])
            stats = merged(stats, column_stats(as_table(frame), locate))
            frame.write_ipc(file := BytesIO())
            arrays: Arrays = {"rows": np.frombuffer(file.getbuffer(), np.uint8), "bags": index}
            sources.append(partial(_read, scratch.write(arrays | {"numbers": numbers})))
            lengths.append(len(frame))
        schema = Schema.infer(stats, stated_kinds(frame, frame.columns, options), "table")
        bags = replace(used, sizes=sizes * 1.0, squared_weights=sizes * 1.0)
        return Stream(schema, bags, sources, lengths)

    def labelled(self, given: StatedBags, role: Role) -> LabelledRows | None:
        has_role = np.array([given.roles.get(name) == role for name in given.names])[given.index]
        if not has_role.any():
            return None
        frames, indexes = zip(*self._batches(np.where(has_role, given.index, -1)), strict=True)
        table = Table.concat(list(map(as_table, frames)))
        return replace(given, index=np.concatenate(indexes)).labelled(table, role)

    def _batches(self, positions: Ints) -> Iterator[tuple[pl.DataFrame, Ints]]:
        """Yield the rows of the bags whose position is not −1, and those positions."""
        placed = self.frame.with_columns(
            pl.col(BAG).replace_strict(self.bags, pl.Series(positions))
        )
        for batch in placed.filter(pl.col(BAG) >= 0).collect_batches(chunk_size=SOURCE_ROWS):
            yield batch.drop(BAG), batch[BAG].to_numpy()


def _located(numbers: Ints, bags: Any, position: int) -> tuple[int, str]:
    return int(numbers[position]), bags[position]


def _read(stored: Callable[[], Arrays]) -> BaggedRows:
    arrays = stored()
    table = as_table(pl.read_ipc(arrays["rows"].tobytes()))
    places = arrays["bags"].copy(), arrays["numbers"].copy()
    return BaggedRows(table, *places, RowWeights.ones(len(table)))
