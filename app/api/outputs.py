"""Predictions as JSON, CSV or Parquet. They skip the reply schema, which would cost too much."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import orjson
import polars as pl
from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.store import chunks
from meanmap.core.arrays import Floats, Ints
from meanmap.core.features.cells import Column, as_list
from meanmap.core.features.table import Table
from meanmap.core.fitted.model import Reason

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


@dataclass(frozen=True)
class Predictions:
    model: str
    version: int
    labels: list[str]
    ids: Sequence[Any] | None
    probabilities: Floats
    explanations: list[list[Reason]] | None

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

    @cached_property
    def _likeliest(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=1))

    def _json(self) -> bytes:
        """Numbers go into templates, since a dict for each row would take most of the time."""
        numbers = orjson.dumps(self.probabilities.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
        by_label = _templates(tuple(self.labels))
        templates: Iterable[bytes] = map(by_label.__getitem__, self._likeliest.tolist())
        if self.ids is not None:
            ids = map(_literal, self.ids)
            templates = (b'"id":%s,%s' % pair for pair in zip(ids, templates, strict=True))
        if self.explanations is not None:
            pairs = zip(templates, map(_literal, self.explanations), strict=True)
            templates = (b'%s,"explanation":%s' % pair for pair in pairs)
        rows = b"},{".join(templates) % tuple(numbers[1:-1].split(b","))
        parts = (to_json(self.model), self.version, rows)
        return b'{"model":%s,"version":%d,"predictions":[{%s}]}' % parts

    def _csv(self) -> bytes:
        columns = self._columns()
        csv.writer(buffer := io.StringIO()).writerows(
            [
                columns,
                *zip(*(map(_as_text, as_list(cells)) for cells in columns.values()), strict=True),
            ]
        )
        return buffer.getvalue().encode()

    def _parquet(self) -> bytes:
        return chunks.pack(Table(self._columns(), len(self.probabilities)))

    def _columns(self) -> dict[str, Column]:
        columns: dict[str, Column] = {} if self.ids is None else {"id": self.ids}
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
