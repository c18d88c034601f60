"""From a request's body to the reply of a loaded version. It runs inline, or in a helper."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.api import outputs
from meanmap.app.api.embedding import embedded
from meanmap.app.api.requests import (
    EstimateQuery,
    PredictQuery,
    RowsBody,
    ScaledPredictBody,
    Statement,
    one_statement,
)
from meanmap.app.errors import Invalid
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.formats import json_numbers
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits
from meanmap.core.arrays import Ints, Mask
from meanmap.core.data.cells import as_list
from meanmap.core.data.table import FILE_NAME, MESSAGE, Table
from meanmap.core.errors import quoted
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.text import mime
from meanmap.core.model.explanations import explain

Envelope = TypeVar("Envelope", bound=RowsBody)


@dataclass(frozen=True)
class Answer:
    media_type: str
    content: bytes
    label_counts: dict[str, int] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


def predict(
    query: PredictQuery, accept: str, loaded: LoadedModel, limits: Limits, body: Body
) -> Answer:
    model, id_columns = loaded.model, [] if query.id_column is None else [query.id_column]
    reading = query.for_prediction(limits, model.encoder.columns, id_columns)
    tables, envelope = rows_in(ScaledPredictBody, reading, model.encoder, body)
    known = _known_result(query, envelope)
    held = list(tables) if query.adapt and model.encoder.embedder else []  # to embed them once
    stated = None if known else stated_prior(query, envelope)
    prior = model.prior_for(held or tables, stated, query.adapt)
    if held:
        tables = iter(held)
    elif query.adapt:  # which has used up the rows
        reading = query.for_prediction(limits, model.encoder.columns, id_columns)
        reading = _with_weights(reading, model.encoder)
        tables = envelope.tables(body.size, reading) if envelope else body.tables(reading)
    ids: list[Any] = []
    lines: list[Ints] = []

    def remembered() -> Iterator[Table]:
        """Yield the tables, and keep of each only what the reply repeats."""
        for table in tables:
            ids.extend(_ids(table, id_columns))
            lines.append(table.line_numbers)
            yield table

    kept = list(remembered()) if query.explain else None
    explanations = explain(model, Table.concat(kept), prior) if kept else None
    probabilities, is_unfamiliar = model.predict(kept or remembered(), prior, known)
    note_unfamiliar(reading.notes, lines, is_unfamiliar)
    predictions = outputs.Predictions(
        model=query.model,
        version=loaded.number,
        labels=model.labels,
        probabilities=probabilities,
        is_unfamiliar=is_unfamiliar,
        flags_every_row=query.unfamiliar,
        ids=ids if id_columns else None,
        lines=np.concatenate(lines) if query.lines else None,
        explanations=explanations,
        notes=reading.notes.written(),
    )
    media_type, content = predictions.written(accept)
    return Answer(media_type, content, predictions.counts(), predictions.headers(media_type))


def proportions(query: EstimateQuery, loaded: LoadedModel, limits: Limits, body: Body) -> Answer:
    reading = query.for_prediction(limits, loaded.model.encoder.columns)
    tables, _ = rows_in(RowsBody, reading, loaded.model.encoder, body)
    estimate = asdict(loaded.model.proportions(tables, query.confidence, query.method))
    reply = {"model": query.model, "version": loaded.number, **estimate}
    return Answer(media_types.JSON, to_json(reply | {"notes": reading.notes.written()}))


def stated_prior(query: Statement, envelope: Statement | None) -> dict[str, float] | None:
    detail = "A `prior` cannot be a range. Give each label one number, or use `adapt`."
    return _exactly(query, envelope, detail)


def _known_result(query: PredictQuery, body: ScaledPredictBody | None) -> dict[str, float] | None:
    if not query.proportion and (body is None or body.proportions is None):
        return None
    if query.prior or query.adapt or (body and body.prior is not None):
        detail = "`proportion` says what these rows add up to, so drop `prior` and `adapt`."
        raise Invalid("invalid_request", detail)
    return _exactly(query, body, "Here a `proportion` cannot be a range. Give one number.")


def _exactly(query: Statement, envelope: Statement | None, refusal: str) -> dict[str, float] | None:
    # A range is refused first, or the error might be advice on how to complete it.
    for given in (query.stated(), envelope and envelope.stated()):
        for value in given.values() if isinstance(given, dict) else ():
            if isinstance(value, list) or ".." in str(value):
                raise Invalid("invalid_proportions", refusal)
    return stated.exactly() if (stated := one_statement(query, envelope)) else None


def note_unfamiliar(notes: Notes, lines: list[Ints], is_unfamiliar: Mask) -> None:
    """Note those rows, given the line numbers of each table in turn."""
    if is_unfamiliar.any():
        message = "The model knows none of these values or words, so its answer is a guess."
        notes.add("unfamiliar_rows", message, np.concatenate(lines)[is_unfamiliar].tolist())


def rows_in(
    form: type[Envelope], reading: Reading, encoder: Encoder, body: Body
) -> tuple[Iterator[Table], Envelope | None]:
    """Return the body's rows as the encoder takes them, and if it is JSON its other fields."""
    tables, envelope = _as_sent(form, _with_weights(reading, encoder), encoder, body)
    return embedded(tables, encoder, reading.limits) if encoder.embedder else tables, envelope


def _as_sent(
    form: type[Envelope], reading: Reading, encoder: Encoder, body: Body
) -> tuple[Iterator[Table], Envelope | None]:
    if not body.is_json:
        return body.tables(reading), None
    data, columns = body.json(reading.limits), encoder.columns
    only_numbers = reading.needed == encoder.tabular.number_columns  # and no ids or weights
    if only_numbers and encoder.array_width in (None, len(columns)):
        fields, table = json_numbers.read(data, columns) or ({}, None)
        if table and "messages" not in fields and "images" not in fields:
            reading.check_rows(len(table))
            return iter([table]), envelopes.validated(fields, form)
    envelope = envelopes.read(data, form)
    return envelope.tables(body.size, reading), envelope


def _with_weights(reading: Reading, encoder: Encoder) -> Reading:
    if not (names := encoder.weight_columns):
        return reading
    counts = [name for name in names if encoder.kinds[name] == "count"]
    return replace(reading, optional=names, count_columns=counts)


def _ids(table: Table, id_columns: Collection[str]) -> list[Any]:
    for name in id_columns:
        if table.kind == "mail":
            messages = map(mime.parse, as_list(table.columns[MESSAGE]))
            return [message.header(name.lower()).strip() or None for message in messages]
        if table.kind == "image":
            if name != FILE_NAME:
                detail = f"Images have no column {quoted(name)}. Set `id_column` to {FILE_NAME}."
                raise Invalid("missing_column", detail)
            return list(table.columns[FILE_NAME])
        if table.kind != "table" or name not in (columns := table.respelled([name]).columns):
            detail = f"The rows lack column {quoted(name)}. Add it, or drop `id_column`."
            raise Invalid("missing_column", detail)
        return [cell.strip() if isinstance(cell, str) else cell for cell in as_list(columns[name])]
    return []
