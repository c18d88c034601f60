"""Writes predictions as JSON, CSV or Parquet."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
import orjson
import polars as pl
from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.api.scored import Scored
from meanmap.app.replies import Note
from meanmap.app.store import chunks
from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.cells import Column, as_list
from meanmap.core.data.table import Table
from meanmap.core.features.encoded import Encoded
from meanmap.core.model.explanations import Reason

FORMS = (media_types.JSON, media_types.CSV, media_types.PARQUET)
ROWS_PER_BLOCK = 50_000  # that are written at once, which bounds the scratch memory
MAX_HEADER_BYTES = 3000  # nginx passes 4 kB of headers in all
MAX_LINES_IN_HEADER = 50

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


@dataclass(frozen=True)
class Predictions:
    model: str
    version: int
    labels: list[str]
    probabilities: Floats
    is_unfamiliar: Mask
    flags_every_row: bool  # a table gains a column only if asked, as its readers may count them
    ids: Sequence[Any] | None
    id_type: pl.DataType | None
    lines: Ints | None
    explanations: list[list[Reason]] | None
    sample: Encoded | None  # none if every row is bad
    errors: list[str | None] | None = None  # a row that has one has no answer
    headers: Sequence[dict[str, str | None]] = ()  # of messages

    def with_errors(self, errors: list[str | None]) -> Self:
        """Return these answers, which are the good rows', with gaps for the bad ones."""
        is_good = np.array([error is None for error in errors])
        probabilities = np.full((len(errors), len(self.labels)), np.nan)
        is_unfamiliar = np.zeros(len(errors), bool)
        probabilities[is_good], is_unfamiliar[is_good] = self.probabilities, self.is_unfamiliar
        spread = replace(self, probabilities=probabilities, is_unfamiliar=is_unfamiliar)
        if self.explanations is not None:
            reasons = iter(self.explanations)
            spread = replace(spread, explanations=[[] if bad else next(reasons) for bad in errors])
        return replace(spread, errors=errors)

    def scored(self) -> Scored | None:
        answered = self._likeliest if self.errors is None else self._likeliest[self._is_good]
        counts = zip(self.labels, np.bincount(answered).tolist(), strict=False)
        by_label = {label: count for label, count in counts if count}
        return None if self.sample is None else Scored(by_label, self.sample)

    def written(self, accept: str, notes: list[Note]) -> tuple[str, bytes]:
        """Return the media type and the content: the first form that `accept` names, or JSON."""
        if (form := negotiated(accept, FORMS)) == media_types.JSON:
            return form, self.json_start() + self.json_items() + _json_end(notes)
        return form, self.csv(has_header=True) if form == media_types.CSV else self._parquet()

    @cached_property
    def _likeliest(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=1))

    @cached_property
    def _is_good(self) -> Mask:
        return np.array([error is None for error in self.errors or ()])

    def _blocks(self) -> Iterator[slice]:
        starts = range(0, len(self.probabilities), ROWS_PER_BLOCK)
        return (slice(start, start + ROWS_PER_BLOCK) for start in starts)

    def json_start(self) -> bytes:
        """Begin `replies.Predictions`, which is written without the cost of validating it."""
        return b'{"model":%s,"version":%d,"predictions":[' % (
            orjson.dumps(self.model),
            self.version,
        )

    def json_items(self) -> bytes:
        return b"{%s}" % b"},{".join(map(self._json_rows, self._blocks()))

    def _json_rows(self, rows: slice) -> bytes:
        """Fill a `%` template for each row, since a dict for each takes three times as long."""
        by_label = _templates(tuple(self.labels))
        templates = [by_label[likeliest] for likeliest in self._likeliest[rows].tolist()]
        for row, error in enumerate((self.errors or [])[rows]):
            if error is not None:
                templates[row] = b'"label":null,"probabilities":null,"error":' + _literal(error)
        extras = {
            b"id": (self.ids or [])[rows],
            b"headers": self.headers[rows],
            b"line": [] if self.lines is None else self.lines[rows].tolist(),
            b"explanation": (self.explanations or [])[rows],
        }
        for key, values in extras.items():
            for row, value in enumerate(values):
                templates[row] += b',"%s":%s' % (key, _literal(value))
        is_unfamiliar = self.is_unfamiliar[rows]
        for row in (is_unfamiliar | self.flags_every_row).nonzero()[0].tolist():
            templates[row] += b',"unfamiliar":' + _literal(bool(is_unfamiliar[row]))
        probabilities = self.probabilities[rows]
        if self.errors is not None:
            probabilities = probabilities[self._is_good[rows]]
        numbers = orjson.dumps(probabilities.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        return b"},{".join(templates) % tuple(numbers.split(b",") if numbers else ())

    def csv(self, has_header: bool) -> bytes:
        columns = self._columns() | {
            name: column.cast(pl.String) for name, column in self._last_columns().items()
        }
        writer = csv.writer(text := io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""))
        if has_header:
            writer.writerow(columns)
        for rows in self._blocks():
            cells = (map(as_text, as_list(column[rows])) for column in columns.values())
            writer.writerows(zip(*cells, strict=True))
        return text.detach().getvalue()

    def frame(self) -> pl.DataFrame:
        """Return a table whose types do not depend on what this batch happens to hold."""
        types = {"id": self.id_type or pl.String, "explanation": pl.String}
        columns = self._columns() | self._last_columns()
        return pl.DataFrame(
            [pl.Series(name, of, types.get(name), strict=False) for name, of in columns.items()]
        )

    def _parquet(self) -> bytes:
        file = io.BytesIO()
        typed = chunks.typed(Table(self._columns(), len(self.probabilities)))
        pl.DataFrame(typed.columns | self._last_columns()).write_parquet(file, statistics=False)
        return file.getvalue()

    def _columns(self) -> dict[str, Column]:
        columns: dict[str, Column] = {} if self.ids is None else {"id": self.ids}
        for name in self.headers[0] if self.headers else ():
            values = [found[name] for found in self.headers]
            columns[f"header_{name}"] = pl.Series(values, dtype=pl.String)
        if self.lines is not None:
            columns["line"] = pl.Series(self.lines)
        columns["label"] = self._answered(pl.Series(self.labels).gather(self._likeliest))
        for label, column in zip(self.labels, self.probabilities.T, strict=True):
            columns[f"p_{label}"] = self._answered(pl.Series(column))
        if self.explanations is not None:
            columns["explanation"] = [_in_one_cell(reasons) for reasons in self.explanations]
        return columns

    def _last_columns(self) -> dict[str, pl.Series]:
        columns = {}
        if self.flags_every_row:
            columns["unfamiliar"] = self._answered(pl.Series(self.is_unfamiliar))
        if self.errors is not None:
            columns["error"] = pl.Series(self.errors, dtype=pl.String)
        return columns

    def _answered(self, column: pl.Series) -> pl.Series:
        """Return the column with null for each bad row."""
        if self.errors is None:
            return column
        return pl.select(pl.when(pl.Series(self._is_good)).then(column)).to_series()


def in_pieces(
    batches: Iterator[Predictions], accept: str, notes: Callable[[], list[Note]]
) -> Iterator[bytes]:
    """Yield one file of all the batches, in the form that `accept` names, a batch at a time."""
    match negotiated(accept, FORMS):
        case media_types.JSON:
            for number, batch in enumerate(batches):
                yield (b"," if number else batch.json_start()) + batch.json_items()
            yield _json_end(notes())
        case media_types.CSV:
            yield from (batch.csv(has_header=not number) for number, batch in enumerate(batches))
        case _:
            yield from _parquet_pieces(batch.frame().to_arrow() for batch in batches)


def _parquet_pieces(tables: Iterator[Any]) -> Iterator[bytes]:
    import pyarrow.parquet as pq  # which takes memory that most processes can spare

    first, file = next(tables), io.BytesIO()
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            yield file.getvalue()
            file.truncate(file.seek(0))  # Arrow keeps its own count of the bytes
    yield file.getvalue()


def _json_end(notes: list[Note]) -> bytes:
    return b'],"notes":%s}' % orjson.dumps(notes) if notes else b"]}"


def headers(media_type: str, notes: list[Note]) -> dict[str, str]:
    """Return a header with as many notes as fit, since a table has no place for them."""
    if media_type == media_types.JSON or not notes:
        return {}
    shown = [{**note, "lines": note["lines"][:MAX_LINES_IN_HEADER]} for note in notes]
    shown.sort(key=lambda note: note["code"] not in ("skipped_lines", "unfamiliar_rows"))
    while len(text := json.dumps(shown, separators=(",", ":"))) > MAX_HEADER_BYTES:
        shown.pop()
    return {"Meanmap-Notes": text}


@lru_cache(64)
def negotiated(accept: str, offered: tuple[str, ...]) -> str:
    """Return the first of the offered media types that `accept` names, or else the first."""
    forms = map(media_types.named, accept.split(","))
    return next((form for form in forms if form in offered), offered[0])


@lru_cache(256)
def _templates(labels: tuple[str, ...]) -> list[bytes]:
    """Return a row's JSON for each likeliest label, with `%s` in place of each probability."""
    names = list(map(_literal, labels))
    probabilities = b",".join(name + b":%s" for name in names)
    return [b'"label":' + name + b',"probabilities":{' + probabilities + b"}" for name in names]


def _literal(value: object) -> bytes:
    """Return the value as JSON that a `%` template leaves alone."""
    return to_json(value, inf_nan_mode="null").replace(b"%", b"%%")


def _in_one_cell(reasons: list[Reason]) -> str:
    return "; ".join(f"{reason['feature']} {reason['weight']:+.3f}" for reason in reasons)


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a user's text as a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
