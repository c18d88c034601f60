"""From a request's body to the reply of a loaded version. It runs inline, or in a helper."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

import numpy as np

from meanmap.app import media_types
from meanmap.app.api import outputs, replies
from meanmap.app.api.requests import (
    EstimateQuery,
    PredictBody,
    PredictQuery,
    RowsBody,
    one_statement,
)
from meanmap.app.errors import Invalid
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.reading import Reading
from meanmap.app.serving import Loaded
from meanmap.app.settings import Limits
from meanmap.core.arrays import Ints
from meanmap.core.errors import quoted
from meanmap.core.features.cells import as_list
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.shapes import as_numbers
from meanmap.core.features.table import MESSAGE, Table, stacked
from meanmap.core.features.text import mime

Envelope = TypeVar("Envelope", bound=RowsBody)


@dataclass(frozen=True)
class Answer:
    media_type: str
    content: bytes
    label_counts: dict[str, int] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


def predict(query: PredictQuery, accept: str, loaded: Loaded, limits: Limits, body: Body) -> Answer:
    model, id_columns = loaded.model, [] if query.id_column is None else [query.id_column]
    reading = query.for_prediction(limits, model.encoder.columns, id_columns)
    tables, envelope = _rows(PredictBody, reading, model.encoder, body)
    prior = model.prior_for(tables, one_statement(query, envelope), query.adapt)
    if query.adapt:  # which has used up the rows
        reading = query.for_prediction(limits, model.encoder.columns, id_columns)
        tables = envelope.tables(body.size, reading) if envelope else body.tables(reading)
    ids: list[Any] = []
    lines: list[Ints] = []

    def remembered() -> Iterator[Table]:
        """Of rows that have been scored, only what the reply repeats is kept."""
        for table in tables:
            ids.extend(_ids(table, id_columns))
            if query.lines:
                lines.append(table.line_numbers)
            yield table

    rows = stacked(list(remembered())) if query.explain else remembered()
    explanations = model.explanations(rows, prior) if query.explain else None
    predictions = outputs.Predictions(
        model=query.model,
        version=loaded.number,
        labels=model.labels,
        probabilities=model.probabilities(rows, prior),
        ids=ids if id_columns else None,
        lines=np.concatenate(lines) if query.lines else None,
        explanations=explanations,
        notes=reading.notes.written(),
    )
    media_type, content = predictions.written(accept)
    return Answer(media_type, content, predictions.counts(), predictions.headers(media_type))


def proportions(query: EstimateQuery, loaded: Loaded, limits: Limits, body: Body) -> Answer:
    reading = query.for_prediction(limits, loaded.model.encoder.columns)
    tables, _ = _rows(RowsBody, reading, loaded.model.encoder, body)
    estimate = asdict(loaded.model.proportions(tables, query.confidence, query.method))
    notes = reading.notes.written()
    reply = replies.Estimate(model=query.model, version=loaded.number, notes=notes, **estimate)
    return Answer(media_types.JSON, reply.model_dump_json().encode())


def _rows(
    form: type[Envelope], reading: Reading, encoder: Encoder, body: Body
) -> tuple[Iterator[Table], Envelope | None]:
    if not body.is_json:
        return body.tables(reading), None
    data = body.json(reading.limits)
    has_ids = len(reading.expected) > len(encoder.columns)
    plain = encoder.takes_only_numbers and not has_ids and not _may_hold_booleans(data)
    envelope = envelopes.read(data, form, has_codes=not plain)
    whole_rows = (
        plain and envelope.messages is None and encoder.array_width in (None, len(encoder.columns))
    )
    if whole_rows and (table := as_numbers(envelope.rows, encoder.columns)):
        reading.check_rows(len(table))
        return iter([table]), envelope
    return envelope.tables(body.size, reading), envelope


def _may_hold_booleans(data: bytes) -> bool:
    """Single letters first, since those are found at the speed of memory."""
    return (b"u" in data and b"true" in data) or (b"f" in data and b"false" in data)


def _ids(table: Table, id_columns: Collection[str]) -> list[Any]:
    for name in id_columns:
        if table.kind == "mail":
            messages = map(mime.parse, as_list(table.columns[MESSAGE]))
            return [message.header(name.lower()).strip() or None for message in messages]
        if table.kind != "table" or name not in (columns := table.respelled([name]).columns):
            detail = f"The rows lack column {quoted(name)}. Add it, or drop `id_column`."
            raise Invalid("missing_column", detail)
        return [cell.strip() if isinstance(cell, str) else cell for cell in as_list(columns[name])]
    return []
