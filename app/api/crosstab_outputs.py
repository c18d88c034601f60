"""Writes a cross-tabulation as JSON or CSV."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import polars as pl
from fastapi import Response

from meanmap.app import media_types
from meanmap.app.api.outputs import MAX_HEADER_BYTES, as_text, negotiated
from meanmap.app.replies import Notice
from meanmap.core.model.crosstab import Crosstab


def response(crosstab: Crosstab, per_bag: bool, accept: str) -> Response:
    if negotiated(accept, (media_types.JSON, media_types.CSV)) == media_types.JSON:
        return Response(orjson.dumps(crosstab.table(per_bag)), media_type=media_types.JSON)
    headers = {"Meanmap-Warnings": _in_header(crosstab.warnings)} if crosstab.warnings else {}
    return Response(_csv(crosstab.columns(per_bag)), 200, headers, media_types.CSV)


def _csv(columns: Mapping[str, Sequence[Any]]) -> bytes:
    def harmless(cells: Sequence[Any]) -> pl.Series:
        if (column := pl.Series(cells, strict=False)).dtype != pl.String:
            return column
        return column.replace({text: as_text(text) for text in column.drop_nulls().unique()})

    frame = pl.DataFrame({str(as_text(name)): harmless(of) for name, of in columns.items()})
    return frame.write_csv(line_terminator="\r\n").encode()


def _in_header(warnings: Sequence[Notice]) -> str:
    """Return them as JSON, with the messages cut until it fits, so that no warning is lost."""
    length = MAX_HEADER_BYTES
    while True:
        cut = [
            {**one, "message": one["message"][:length] + "…" * (len(one["message"]) > length)}
            for one in warnings
        ]
        if len(text := json.dumps(cut, separators=(",", ":"))) <= MAX_HEADER_BYTES or not length:
            return text
        length = length * 3 // 4
