"""From a request's body to the reply of a loaded version. It runs inline, or in a helper."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

from meanmap.app import media_types
from meanmap.app.api import outputs, replies
from meanmap.app.api.requests import (
    EstimateQuery,
    PredictBody,
    PredictQuery,
    RowsBody,
    ServingQuery,
    one_statement,
)
from meanmap.app.errors import Invalid
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.body import Body
from meanmap.app.serving import Loaded
from meanmap.app.settings import Limits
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


def predict(query: PredictQuery, accept: str, loaded: Loaded, limits: Limits, body: Body) -> Answer:
    model, id_columns = loaded.model, [] if query.id_column is None else [query.id_column]
    table, envelope = _rows(PredictBody, query, id_columns, model.encoder, limits, body)
    prior = model.prior_for(table, one_statement(query, envelope), query.adapt)
    predictions = outputs.Predictions(
        model=query.model,
        version=loaded.number,
        labels=model.labels,
        ids=_ids(table, id_columns),
        probabilities=model.probabilities(table, prior),
        explanations=model.explanations(table, prior) if query.explain else None,
    )
    return Answer(*predictions.written(accept), predictions.counts())


def proportions(query: EstimateQuery, loaded: Loaded, limits: Limits, body: Body) -> Answer:
    table, _ = _rows(RowsBody, query, [], loaded.model.encoder, limits, body)
    estimate = loaded.model.proportions(table, query.confidence, query.method)
    reply = replies.Estimate(model=query.model, version=loaded.number, **asdict(estimate))
    return Answer(media_types.JSON, reply.model_dump_json().encode())


def _rows(
    form: type[Envelope],
    query: ServingQuery,
    ids: list[str],
    encoder: Encoder,
    limits: Limits,
    body: Body,
) -> tuple[Table, Envelope | None]:
    reading = query.for_prediction(limits, encoder.columns, ids)
    if not body.is_json:
        return stacked(list(body.tables(reading))), None
    data = body.json(limits.max_json_bytes)
    plain = encoder.takes_only_numbers and not ids and not _may_hold_booleans(data)
    envelope = envelopes.read(data, form, has_codes=not plain)
    whole_rows = (
        plain and envelope.messages is None and encoder.array_width in (None, len(encoder.columns))
    )
    if whole_rows and (table := as_numbers(envelope.rows, encoder.columns)):
        reading.check_rows(len(table))
        return table, envelope
    return envelope.table(reading), envelope


def _may_hold_booleans(data: bytes) -> bool:
    """Single letters first, since those are found at the speed of memory."""
    return (b"u" in data and b"true" in data) or (b"f" in data and b"false" in data)


def _ids(table: Table, id_columns: Collection[str]) -> list[Any] | None:
    for name in id_columns:
        if table.kind == "mail":
            messages = map(mime.parse, as_list(table.columns[MESSAGE]))
            return [message.header(name.lower()).strip() or None for message in messages]
        if table.kind != "table" or name not in (columns := table.respelled([name]).columns):
            detail = f"The rows lack column {quoted(name)}. Add it, or drop `id_column`."
            raise Invalid("missing_column", detail)
        return [cell.strip() if isinstance(cell, str) else cell for cell in as_list(columns[name])]
    return None
