"""A short cut for the plainest prediction: a few rows of numbers, in JSON, with no options.

For one row, the general path's tables, parts and notes take twice as long as all of this.
"""

import orjson

from meanmap.app import media_types
from meanmap.app.api import outputs
from meanmap.app.api.requests import PredictQuery
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.formats import json_numbers
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits
from meanmap.core.features.encoded import Encoded

MAX_BYTES = 4096


def predict(
    query: PredictQuery, accept: str, loaded: LoadedModel, limits: Limits, body: Body
) -> tuple[bytes, dict[str, int]] | None:
    """Return the reply and its labels' counts, or None if the request needs the general path."""
    model, encoder = loaded.model, loaded.model.encoder
    if not (
        encoder.takes_only_numbers
        and query.model_fields_set <= {"model", "version"}
        and body.is_json
        and body.size <= MAX_BYTES
        and outputs.negotiated(accept, outputs.FORMS) == media_types.JSON
    ):
        return None
    numbers = json_numbers.read(body.json(limits), encoder.columns)
    if not numbers or numbers.fields or len(numbers.matrix) > limits.max_prediction_rows:
        return None
    if (features := encoder.tabular.of_ordinary_numbers(numbers.matrix, numbers.names)) is None:
        return None
    rows, counts = [], dict[str, int]()
    for row in model.link(model.predictor(Encoded(features))).tolist():
        label = model.labels[row.index(max(row))]
        rows.append({"label": label, "probabilities": dict(zip(model.labels, row, strict=True))})
        counts[label] = counts.get(label, 0) + 1
    reply = {"model": query.model, "version": loaded.number, "predictions": rows}
    return orjson.dumps(reply), counts
