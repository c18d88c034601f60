"""From labelled rows in a request's body to how well a loaded version does on them."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict

import numpy as np
from pydantic_core import to_json

from meanmap.app import media_types
from meanmap.app.api.inference import Answer, note_unfamiliar, rows_in, stated_prior
from meanmap.app.api.requests.predictions import EvaluateQuery, PredictBody
from meanmap.app.errors import Invalid
from meanmap.app.inputs import forms
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.labelled import LabelColumn
from meanmap.app.inputs.notes import Notes
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits
from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import concerning, listed, quoted
from meanmap.core.evidence.labelled import label_index
from meanmap.core.model.evaluation import Evaluation
from meanmap.core.model.model import Model

Scored = tuple[Floats, Ints, RowWeights, Notes]


def evaluate(query: EvaluateQuery, loaded: LoadedModel, limits: Limits, body: Body) -> Answer:
    model, is_form = loaded.model, body.media_type == media_types.MULTIPART
    if (query.label_column is not None) + (query.label is not None) + is_form != 1:
        raise Invalid(
            "invalid_request",
            "Give the rows' true labels in one way: with `label_column`, with `label`, or as a "
            "form whose files are named by their labels.",
        )
    scored: dict[str, Scored] = {}  # by what a message calls those rows
    with ExitStack() as files:
        if not is_form:
            scored[""] = _scored(query, model, limits, body, query.label)
        else:
            for label, file in _files(body, limits, files).items():
                with concerning(subject := f"The rows of {quoted(label)}"):
                    scored[subject] = _scored(query, model, limits, file, label)
    probabilities, truth, weights, _ = zip(*scored.values(), strict=True)
    found = Evaluation.of(
        model.labels,
        np.concatenate(probabilities),
        np.concatenate(truth),
        RowWeights.concat(weights),
    )
    notes = [note for subject, (*_, taken) in scored.items() for note in taken.written(subject)]
    reply = {"model": query.model, "version": loaded.number, **asdict(found), "notes": notes}
    return Answer(media_types.JSON, to_json(reply))


def _files(body: Body, limits: Limits, files: ExitStack) -> dict[str, Body]:
    form = forms.read(body, limits.max_prediction_bytes, files)
    if form.fields or not form.files:
        detail = "The form must hold only files, each named by its label. Put options in the query."
        raise Invalid("invalid_request", detail)
    return form.files


def _scored(
    query: EvaluateQuery, model: Model, limits: Limits, body: Body, label: str | None
) -> Scored:
    """Return the rows' probabilities, true labels' positions and weights, with the notes."""
    names = [] if query.label_column is None else [query.label_column]
    if found_among(model.encoder.columns, names):
        detail = f"The model learned from column {listed(names)}."
        raise Invalid("invalid_request", f"{detail} Check `label_column`, or refit without it.")
    reading = query.for_prediction(limits, model.encoder.columns, names)
    tables, envelope = rows_in(PredictBody, reading, model.encoder, body)
    prior = model.prior_for([], stated_prior(query, envelope), adapt=False)
    truth: list[Ints] = []
    lines: list[Ints] = []
    weights: list[RowWeights] = []

    def labelled() -> Iterator[tuple[Table, Ints]]:
        if label is not None:
            position = label_index([label], model.labels)
            yield from ((table, position.repeat(len(table))) for table in tables)
            return
        column = LabelColumn(names[0], model.labels, reading)
        for table, positions in column.split(tables):
            yield table, label_index(column.labels, model.labels)[positions]

    def remembered() -> Iterator[Table]:
        for table, positions in labelled():
            weights.append(model.encoder.row_weights(table, 1 + sum(map(len, truth))))
            truth.append(positions)
            lines.append(table.line_numbers)
            yield table

    probabilities, is_unfamiliar, _ = model.predict(remembered(), prior)
    note_unfamiliar(reading.notes, lines, is_unfamiliar)
    return probabilities, np.concatenate(truth), RowWeights.concat(weights), reading.notes
