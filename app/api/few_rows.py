"""A short cut for the plainest predictions: a message or a few rows of numbers, with no options.

For one row, the general path's parts, notes and templates take longer than the model does.
"""

import orjson

from meanmap.app import media_types
from meanmap.app.api import outputs
from meanmap.app.api.requests.predictions import PredictQuery
from meanmap.app.api.scored import Scored
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.formats import json_numbers
from meanmap.app.inputs.reading import Reading
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.encoder import Encoder

MAX_BYTES = {media_types.JSON: 4096, media_types.MESSAGE: 32_768}


def predict(
    query: PredictQuery, accept: str, loaded: LoadedModel, limits: Limits, body: Body
) -> tuple[bytes, Scored] | None:
    """Return the reply in JSON and what it scored, or None if it needs the general path."""
    if not (
        query.model_fields_set <= {"model", "version"}
        and 0 < body.size <= MAX_BYTES.get(body.media_type, 0)
        and outputs.negotiated(accept, outputs.FORMS) == media_types.JSON
    ):
        return None
    model, encoder = loaded.model, loaded.model.encoder
    encoded = _numbers(encoder, limits, body) if body.is_json else _message(encoder, limits, body)
    if encoded is None:
        return None
    rows, counts = [], dict[str, int]()
    for row in model.link(model.predictor(encoded)).tolist():
        label = model.labels[row.index(max(row))]
        rows.append({"label": label, "probabilities": dict(zip(model.labels, row, strict=True))})
        counts[label] = counts.get(label, 0) + 1
    reply = {"model": query.model, "version": loaded.number, "predictions": rows}
    return orjson.dumps(reply), Scored(counts, encoded)


def _numbers(encoder: Encoder, limits: Limits, body: Body) -> Encoded | None:
    numbers = encoder.takes_only_numbers and json_numbers.read(body.json(limits), encoder.columns)
    if not numbers or numbers.fields or len(numbers.matrix) > limits.max_prediction_rows:
        return None
    features = encoder.tabular.of_ordinary_numbers(numbers.matrix, numbers.names)
    return None if features is None else Encoded(features)


def _message(encoder: Encoder, limits: Limits, body: Body) -> Encoded | None:
    if encoder.row_kind != "mail" or encoder.embedder:
        return None
    (table,) = body.tables(Reading(limits, limits.max_prediction_bytes, limits.max_prediction_rows))
    encoded = encoder(table)
    return None if encoder.is_unfamiliar(encoded)[0] else encoded
