"""Writes predictions as JSON, CSV or Parquet."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import orjson
import polars as pl
from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.replies import Note
from meanmap.app.store import chunks
from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.cells import Column, as_list
from meanmap.core.data.table import Table
from meanmap.core.model.explanations import Reason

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
    lines: Ints | None
    explanations: list[list[Reason]] | None
    notes: list[Note]

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self._likeliest).tolist()
        return {label: count for label, count in zip(self.labels, counts, strict=False) if count}

    def written(self, accept: str) -> tuple[str, bytes]:
        """Return the media type and the content: the first form that `accept` names, or JSON."""
        writers = {
            media_types.JSON: self._json,
            media_types.CSV: self._csv,
            media_types.PARQUET: self._parquet,
        }
        form = negotiated(accept, list(writers))
        return form, writers[form]()

    def headers(self, media_type: str) -> dict[str, str]:
        """Return a header with as many notes as fit, since a table has no place for them."""
        if media_type == media_types.JSON or not self.notes:
            return {}
        notes = [{**note, "lines": note["lines"][:MAX_LINES_IN_HEADER]} for note in self.notes]
        notes.sort(key=lambda note: note["code"] not in ("skipped_lines", "unfamiliar_rows"))
        while len(text := json.dumps(notes, separators=(",", ":"))) > MAX_HEADER_BYTES:
            notes.pop()
        return {"Meanmap-Notes": text}

    @cached_property
    def _likeliest(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=1))

    def _blocks(self) -> Iterator[slice]:
        starts = range(0, len(self.probabilities), ROWS_PER_BLOCK)
        return (slice(start, start + ROWS_PER_BLOCK) for start in starts)

    def _json(self) -> bytes:
        """Return `replies.Predictions`, without the cost of validating it."""
        predictions = orjson.Fragment(b"[{%s}]" % b"},{".join(map(self._json_rows, self._blocks())))
        reply = {"model": self.model, "version": self.version, "predictions": predictions}
        return orjson.dumps(reply | {"notes": self.notes} if self.notes else reply)

    def _json_rows(self, rows: slice) -> bytes:
        """Fill a `%` template for each row, since a dict for each takes three times as long."""
        by_label = _templates(tuple(self.labels))
        templates = [by_label[likeliest] for likeliest in self._likeliest[rows].tolist()]
        extras = {
            b"id": (self.ids or [])[rows],
            b"line": [] if self.lines is None else self.lines[rows].tolist(),
            b"explanation": (self.explanations or [])[rows],
        }
        for key, values in extras.items():
            for row, value in enumerate(values):
                templates[row] += b',"%s":%s' % (key, _literal(value))
        is_unfamiliar = self.is_unfamiliar[rows]
        for row in (is_unfamiliar | self.flags_every_row).nonzero()[0].tolist():
            templates[row] += b',"unfamiliar":' + _literal(bool(is_unfamiliar[row]))
        numbers = orjson.dumps(self.probabilities[rows].ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
        return b"},{".join(templates) % tuple(numbers[1:-1].split(b","))

    def _csv(self) -> bytes:
        columns = self._columns()
        if self.flags_every_row:
            columns["unfamiliar"] = pl.Series(self.is_unfamiliar).cast(pl.String)
        writer = csv.writer(text := io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""))
        writer.writerow(columns)
        for rows in self._blocks():
            cells = (map(as_text, as_list(column[rows])) for column in columns.values())
            writer.writerows(zip(*cells, strict=True))
        return text.detach().getvalue()

    def _parquet(self) -> bytes:
        file = io.BytesIO()
        typed = chunks.typed(Table(self._columns(), len(self.probabilities)))
        frame = pl.DataFrame(typed.columns)
        if self.flags_every_row:
            frame = frame.with_columns(unfamiliar=self.is_unfamiliar)
        frame.write_parquet(file, statistics=False)
        return file.getvalue()

    def _columns(self) -> dict[str, Column]:
        columns: dict[str, Column] = {} if self.ids is None else {"id": self.ids}
        if self.lines is not None:
            columns["line"] = pl.Series(self.lines)
        columns["label"] = pl.Series(self.labels).gather(self._likeliest)
        columns |= {f"p_{label}": self.probabilities[:, at] for at, label in enumerate(self.labels)}
        if self.explanations is not None:
            columns["explanation"] = [_in_one_cell(reasons) for reasons in self.explanations]
        return columns


def negotiated(accept: str, offered: Sequence[str]) -> str:
    """Return the first of the offered media types that `accept` names, or else the first."""
    named = (item.partition(";")[0].strip() for item in accept.lower().split(","))
    forms = (media_types.ALIASES.get(name, name) for name in named)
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
