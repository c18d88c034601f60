"""Predictions as JSON, CSV or Parquet. They skip the reply schema, which would cost too much."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import orjson
import polars as pl
from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.inputs.notes import Note
from meanmap.app.store import chunks
from meanmap.core.arrays import Floats, Ints
from meanmap.core.features.cells import Column, as_list
from meanmap.core.features.table import Table
from meanmap.core.fitted.model import Reason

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
    ids: Sequence[Any] | None
    lines: Ints | None
    explanations: list[list[Reason]] | None
    notes: list[Note]

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self._likeliest).tolist()
        return {label: count for label, count in zip(self.labels, counts, strict=False) if count}

    def written(self, accept: str) -> tuple[str, bytes]:
        """In the first form that `accept` names, or else as JSON."""
        writers = {
            media_types.JSON: self._json,
            media_types.CSV: self._csv,
            media_types.PARQUET: self._parquet,
        }
        named = (item.partition(";")[0].strip() for item in accept.lower().split(","))
        forms = (media_types.ALIASES.get(name, name) for name in named)
        form = next((form for form in forms if form in writers), media_types.JSON)
        return form, writers[form]()

    def headers(self, media_type: str) -> dict[str, str]:
        """A table has no place for the notes, so as many as fit go into a header."""
        if media_type == media_types.JSON or not self.notes:
            return {}
        notes = [asdict(note) | {"lines": note.lines[:MAX_LINES_IN_HEADER]} for note in self.notes]
        notes.sort(key=lambda note: note["code"] != "skipped_lines")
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
        rows = b"},{".join(map(self._json_rows, self._blocks()))
        notes = b',"notes":' + to_json(self.notes) if self.notes else b""
        parts = (to_json(self.model), self.version, rows, notes)
        return b'{"model":%s,"version":%d,"predictions":[{%s}]%s}' % parts

    def _json_rows(self, rows: slice) -> bytes:
        """Numbers go into templates, since a dict for each row would take most of the time."""
        numbers = orjson.dumps(self.probabilities[rows].ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
        by_label = _templates(tuple(self.labels))
        templates: Iterable[bytes] = map(by_label.__getitem__, self._likeliest[rows].tolist())
        if self.lines is not None:
            lines = self.lines[rows].tolist()
            templates = (b'"line":%d,%s' % pair for pair in zip(lines, templates, strict=True))
        if self.ids is not None:
            ids = map(_literal, self.ids[rows])
            templates = (b'"id":%s,%s' % pair for pair in zip(ids, templates, strict=True))
        if self.explanations is not None:
            pairs = zip(templates, map(_literal, self.explanations[rows]), strict=True)
            templates = (b'%s,"explanation":%s' % pair for pair in pairs)
        return b"},{".join(templates) % tuple(numbers[1:-1].split(b","))

    def _csv(self) -> bytes:
        columns = self._columns()
        writer = csv.writer(text := io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""))
        writer.writerow(columns)
        for rows in self._blocks():
            cells = (map(_as_text, as_list(column[rows])) for column in columns.values())
            writer.writerows(zip(*cells, strict=True))
        return text.detach().getvalue()

    def _parquet(self) -> bytes:
        return chunks.pack(Table(self._columns(), len(self.probabilities)))

    def _columns(self) -> dict[str, Column]:
        columns: dict[str, Column] = {} if self.ids is None else {"id": self.ids}
        if self.lines is not None:
            columns["line"] = pl.Series(self.lines)
        columns["label"] = pl.Series(self.labels).gather(self._likeliest)
        columns |= {f"p_{label}": self.probabilities[:, at] for at, label in enumerate(self.labels)}
        if self.explanations is not None:
            columns["explanation"] = [_in_one_cell(reasons) for reasons in self.explanations]
        return columns


@lru_cache(256)
def _templates(labels: tuple[str, ...]) -> list[bytes]:
    """For a row of each likeliest label."""
    names = list(map(_literal, labels))
    probabilities = b",".join(name + b":%s" for name in names)
    return [b'"label":' + name + b',"probabilities":{' + probabilities + b"}" for name in names]


def _literal(value: object) -> bytes:
    """As JSON that a template leaves alone."""
    return to_json(value, inf_nan_mode="null").replace(b"%", b"%%")


def _in_one_cell(reasons: list[Reason]) -> str:
    return "; ".join(f"{reason['feature']} {reason['weight']:+.3f}" for reason in reasons)


def _as_text(cell: object) -> object:
    """Keeps a spreadsheet from running a user's text as a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
