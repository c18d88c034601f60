"""Rows in a JSON body, and the parameters that say how to read a file of them."""

from collections.abc import Collection, Iterator
from typing import Any

from pydantic import (
    Field,
    SkipValidation,
)

from meanmap.app.api.requests.common import (
    Strict,
)
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.formats import images, json_rows, mail
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Mark, Reading
from meanmap.app.settings import Limits
from meanmap.core.data.dates import Order
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError
from meanmap.core.options import ColumnKind


class ReadingQuery(Strict):
    """How to read a file, where that is ambiguous."""

    sheet: str | None = None
    """Of a workbook that has several."""

    decimal: Mark | None = None
    """The decimal mark, if the file does not show it."""

    dates: Order | None = None
    """The order in dates such as 01/02/2024, if the file does not show it."""

    charset: str | None = Field(None, examples=["windows-1250"])
    """The encoding of a CSV file, if it is not recognised."""

    def for_upload(self, limits: Limits) -> Reading:
        return Reading(limits, limits.max_upload_bytes, limits.max_rows, *self._options())

    def for_prediction(
        self,
        limits: Limits,
        columns: list[str],
        ids: Collection[str] = (),
        notes: Notes | None = None,
    ) -> Reading:
        return Reading(
            limits,
            limits.max_prediction_bytes,
            limits.max_prediction_rows,
            *self._options(),
            expected=[*columns, *ids],
            verbatim=[name for name in ids if name not in columns],
            purpose="prediction",
            keeps_file_names=True,
            notes=notes or Notes(),
        )

    def _options(self) -> tuple[str | None, Mark | None, Order | None, str | None]:
        return self.sheet, self.decimal, self.dates, self.charset


class PreviewQuery(ReadingQuery):
    results: bool = False
    """Read it as a table of results, whose totals stay until it is matched with rows."""

    count_column: str | None = None
    weight_column: str | None = None
    """Read these columns as an upload that declares them does."""

    @property
    def kinds(self) -> dict[str, ColumnKind]:
        named: dict[ColumnKind, str | None] = {
            "count": self.count_column,
            "weight": self.weight_column,
        }
        return {name: kind for kind, name in named.items() if name}


class RowsBody(Strict):
    rows: SkipValidation[list[dict[str, Any]] | list[list[Any]] | list[str] | None] = None
    """Objects, with columns by name; arrays, with columns by position; or texts."""

    messages: SkipValidation[list[str] | None] = None
    """In place of `rows`: raw mail, in base64."""

    images: SkipValidation[list[str] | None] = None
    """In place of `rows`: JPEG, PNG, WebP or GIF files, in base64."""

    def tables(self, body_size: int, reading: Reading) -> Iterator[Table]:
        if sum(getattr(self, name) is not None for name in envelopes.ROW_FIELDS) != 1:
            detail = "The body needs either 'rows' or 'messages' or 'images'."
            raise InputError("invalid_request", detail)
        if self.images is not None:
            return images.from_base64(self.images, reading)
        if self.rows is None:
            return iter([mail.from_base64(self.messages, reading)])
        return reading.limited(json_rows.read_list(self.rows, body_size, reading))
