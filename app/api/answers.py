"""From a request's body to the reply of a loaded version. It runs inline, or in a helper."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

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
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.reading import Reading
from meanmap.app.serving import Loaded
from meanmap.app.settings import Limits
from meanmap.core.errors import quoted
from meanmap.core.features.cells import as_list
from meanmap.core.features.table import Table, stacked


@dataclass(frozen=True)
class Answer:
    media_type: str
    content: bytes
    label_counts: dict[str, int] = field(default_factory=dict)


def predict(query: PredictQuery, accept: str, loaded: Loaded, limits: Limits, body: Body) -> Answer:
    model, id_columns = loaded.model, [] if query.id_column is None else [query.id_column]
    envelope = body.envelope(PredictBody, limits.max_json_bytes) if body.is_json else None
    table = _table(envelope, body, query.for_prediction(limits, model.encoder.columns, id_columns))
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
    envelope = body.envelope(RowsBody, limits.max_json_bytes) if body.is_json else None
    table = _table(envelope, body, query.for_prediction(limits, loaded.model.encoder.columns))
    estimate = loaded.model.proportions(table, query.confidence, query.method)
    reply = replies.Estimate(model=query.model, version=loaded.number, **asdict(estimate))
    return Answer(media_types.JSON, reply.model_dump_json().encode())


def _table(envelope: RowsBody | None, body: Body, reading: Reading) -> Table:
    return envelope.table(reading) if envelope else stacked(list(body.tables(reading)))


def _ids(table: Table, id_columns: Collection[str]) -> list[Any] | None:
    for name in id_columns:
        if table.kind != "table" or name not in (columns := table.respelled([name]).columns):
            detail = f"The rows lack column {quoted(name)}. Add it, or drop `id_column`."
            raise Invalid("missing_column", detail)
        return [cell.strip() if isinstance(cell, str) else cell for cell in as_list(columns[name])]
    return None
