"""From a request's body to the reply of a loaded version. It runs inline, or in a helper."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.api import few_rows, outputs
from meanmap.app.api.embedding import embedded
from meanmap.app.api.parts import Part, parts
from meanmap.app.api.requests.predictions import EstimateQuery, PredictQuery, ScaledPredictBody
from meanmap.app.api.requests.rows import RowsBody
from meanmap.app.api.requests.statements import Statement, one_statement
from meanmap.app.api.scored import Scored
from meanmap.app.errors import Invalid
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.formats import json_numbers
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits
from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.table import Table
from meanmap.core.features.encoder import Encoder
from meanmap.core.model.explanations import explain, max_explained_rows

Envelope = TypeVar("Envelope", bound=RowsBody)


@dataclass(frozen=True)
class Answer:
    media_type: str
    content: bytes
    scored: Scored | None = None  # only a prediction counts as traffic
    headers: dict[str, str] = field(default_factory=dict)


def predict(
    query: PredictQuery, accept: str, loaded: LoadedModel, limits: Limits, body: Body
) -> Answer:
    if reply := few_rows.predict(query, accept, loaded, limits, body):
        return Answer(media_types.JSON, *reply)
    (predictions,) = batches(query, loaded, limits, body, notes := Notes())
    found = notes.written()
    media_type, content = predictions.written(accept, found)
    return Answer(media_type, content, predictions.scored(), outputs.headers(media_type, found))


def batches(
    query: PredictQuery, loaded: LoadedModel, limits: Limits, body: Body, notes: Notes
) -> Iterator[outputs.Predictions]:
    """Yield the answers as one batch or, if they are streamed, one for each part of the file."""
    model, encoder = loaded.model, loaded.model.encoder
    reading = _reading(query, encoder, limits, body, notes)
    tables, envelope = _as_sent(ScaledPredictBody, reading, encoder, body)
    known = _known_result(query, envelope)
    is_whole = not query.stream or query.adapt or known is not None
    if is_whole and query.keep_going:
        detail = "`keep_going` needs `stream`."
        if query.stream:
            detail = "`adapt` and `proportion` need every row. Drop them, or `keep_going`."
        raise Invalid("invalid_request", detail)
    if query.explain and not is_whole:
        tables = _cut(tables, max_explained_rows(model))
    stated = None if known else stated_prior(query, envelope)
    found: Iterable[Part] = parts(tables, query.id_column, encoder, reading, query.header)
    first_pass = found
    if query.adapt and encoder.embedder:  # to embed them once
        first_pass = found = list(found)
    elif query.adapt:  # which reads the rows twice, and must take each note once
        trial = _reading(query, encoder, limits, body, Notes())
        tables = envelope.tables(body.size, trial) if envelope else body.tables(trial)
        first_pass = parts(tables, query.id_column, encoder, trial)
    prior = model.prior_for((part.table for part in first_pass), stated, query.adapt)
    for batch in [found] if is_whole else ([part] for part in found):
        yield _predictions(batch, query, loaded, prior, known, notes)


def of_tables(
    tables: Iterable[Table], query: PredictQuery, loaded: LoadedModel, reading: Reading
) -> outputs.Predictions:
    """Return the answers for rows that another protocol has read, under the version's prior."""
    found = parts(tables, query.id_column, loaded.model.encoder, reading)
    return _predictions(found, query, loaded, None, None, reading.notes)


def _reading(
    query: PredictQuery, encoder: Encoder, limits: Limits, body: Body, notes: Notes
) -> Reading:
    id_columns = [] if query.id_column is None else [query.id_column]
    reading = query.for_prediction(limits, encoder.columns, id_columns, notes)
    if query.stream:
        reading = replace(reading, bad_rows={}, keeps_going=query.keep_going)
    if query.keep_going:
        figures = [*encoder.tabular.number_columns, *encoder.tabular.date_columns]
        reading = replace(reading, figure_columns=figures)
    if query.takes_any_size(body.is_json):
        reading = replace(reading, max_bytes=limits.max_stream_bytes, max_rows=sys.maxsize)
    return _with_weights(reading, encoder)


def _cut(tables: Iterable[Table], size: int) -> Iterator[Table]:
    for table in tables:
        numbered = replace(table, lines=table.line_numbers)
        yield from (numbered.slice(start, start + size) for start in range(0, len(table), size))


def _predictions(
    batch: Iterable[Part],
    query: PredictQuery,
    loaded: LoadedModel,
    prior: Floats | None,
    known: dict[str, float] | None,
    notes: Notes,
) -> outputs.Predictions:
    model, id_type = loaded.model, None
    ids: list[Any] = []
    lines: list[Ints] = []
    errors: list[str | None] = []
    headers: list[dict[str, str | None]] = []

    def remembered() -> Iterator[Table]:
        """Yield the tables, and keep of each only what the reply repeats."""
        nonlocal id_type
        for part in batch:
            ids.extend(part.ids)
            lines.append(part.lines)
            errors.extend(part.errors or ())
            headers.extend(part.headers)
            id_type = part.id_type
            if len(part.table):
                yield part.table

    kept = list(remembered()) if query.explain or query.keep_going else None
    explanations = explain(model, Table.concat(kept), prior) if kept and query.explain else []
    if kept == []:  # every row is bad
        probabilities: Floats = np.empty((0, len(model.labels)))
        is_unfamiliar: Mask = np.empty(0, bool)
        sample = None
    else:
        probabilities, is_unfamiliar, sample = model.predict(kept or remembered(), prior, known)
    predictions = outputs.Predictions(
        model=query.model,
        version=loaded.number,
        labels=model.labels,
        probabilities=probabilities,
        is_unfamiliar=is_unfamiliar,
        flags_every_row=query.unfamiliar,
        ids=None if query.id_column is None else ids,
        id_type=id_type,
        lines=np.concatenate(lines) if query.lines else None,
        explanations=explanations if query.explain else None,
        headers=headers,
        sample=sample,
    )
    if query.keep_going:
        predictions = predictions.with_errors(errors)
    note_unfamiliar(notes, lines, predictions.is_unfamiliar)
    return predictions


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
        numbers = json_numbers.read(data, columns)
        if numbers and numbers.fields.keys().isdisjoint(envelopes.ROW_FIELDS):
            reading.check_rows(len(numbers.matrix))
            table = Table.of_numbers(numbers.matrix, numbers.names)
            return iter([table]), envelopes.validated({"rows": [], **numbers.fields}, form)
    envelope = envelopes.read(data, form)
    return envelope.tables(body.size, reading), envelope


def _with_weights(reading: Reading, encoder: Encoder) -> Reading:
    if not (names := encoder.weight_columns):
        return reading
    counts = [name for name in names if encoder.kinds[name] == "count"]
    return replace(reading, optional=names, count_columns=counts)
