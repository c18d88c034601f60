"""From the body of an inference request to its reply. It runs inline, or in a helper."""

import io
from typing import Any, cast, get_args

import numpy as np
import orjson

from meanmap.app import media_types
from meanmap.app.api import inference, outputs
from meanmap.app.api.open_inference import messages, rows, tensors
from meanmap.app.api.open_inference.messages import InferenceRequest, OutputName, OutputTensor
from meanmap.app.api.requests.predictions import PredictQuery
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.body import Body
from meanmap.app.inputs.reading import Reading
from meanmap.app.replies import Note
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits
from meanmap.core.errors import InputError, concerning, quoted

JSON_LENGTH = "Inference-Header-Content-Length"  # where binary tensors follow the JSON


def answer(
    model: str, json_length: int | None, loaded: LoadedModel, limits: Limits, body: Body
) -> inference.Answer:
    query, encoder = PredictQuery(model=model), loaded.model.encoder
    reading = query.for_prediction(limits, encoder.columns)
    request, arrays = _read(body, json_length, reading)
    tables = rows.tables(arrays, encoder, reading)
    predictions = inference.of_tables(tables, query, loaded, reading)
    head, binary = _written(request, predictions, reading.notes.written())
    if not binary:
        return inference.Answer(media_types.JSON, head, predictions.scored())
    headers = {JSON_LENGTH: str(len(head))}
    return inference.Answer(media_types.BINARY, head + binary, predictions.scored(), headers)


def described(labels: list[str], row_count: int = -1) -> dict[OutputName, messages.TensorMetadata]:
    """Return the output tensors, without their data. A parameter cannot be a list."""
    return {
        "label": {"name": "label", "datatype": "BYTES", "shape": [row_count]},
        "probabilities": {
            "name": "probabilities",
            "datatype": "FP64",
            "shape": [row_count, len(labels)],
            "parameters": {"labels": orjson.dumps(labels).decode()},
        },
    }


def _read(
    body: Body, json_length: int | None, reading: Reading
) -> tuple[InferenceRequest, dict[str, Any]]:
    """Return the request and its arrays. Clients differ in Content-Type, so that is ignored."""
    if json_length and json_length > body.size:
        raise InputError("invalid_request", f"{JSON_LENGTH} is more than the body's length.")
    file = body.rewound()
    head, binary = file.read(json_length or -1), io.BytesIO(file.read())
    envelopes.check_json(io.BytesIO(head), len(head), reading.limits)
    request, arrays = envelopes.read(head, InferenceRequest), {}
    reading.check_columns(len(request.inputs))
    for tensor in request.inputs:
        with concerning(f"Tensor {quoted(tensor.name)}"):
            if tensor.name in arrays:
                raise InputError("duplicate_column", "It comes twice. Give each its own name.")
            if 0 in tensor.shape:
                raise InputError("no_rows", "It is empty. Send at least one row.")
            reading.check_rows(tensor.shape[0])
            arrays[tensor.name] = tensors.read(tensor, binary)
    if binary.read(1):
        raise InputError("invalid_tensor", "The body has bytes that no `binary_data_size` counts.")
    return request, arrays


def _written(
    request: InferenceRequest, predictions: outputs.Predictions, notes: list[Note]
) -> tuple[bytes, bytes]:
    """Return the reply's JSON, and the binary tensors that follow it."""
    labels, probabilities = predictions.labels, predictions.probabilities
    likeliest, binary = probabilities.argmax(axis=1), b""
    reply = messages.InferenceResponse(
        model_name=predictions.model, model_version=str(predictions.version), outputs=[]
    )
    for name, is_binary in _requested(request).items():
        tensor = cast(OutputTensor, described(labels, len(probabilities))[name])
        if is_binary:
            numbers = probabilities.astype("<f8", copy=False)
            data = (
                tensors.packed_strings(labels, likeliest) if name == "label" else numbers.tobytes()
            )
            tensor.setdefault("parameters", {})["binary_data_size"] = len(data)
            binary += data
        else:
            elements = np.array(labels, object)[likeliest] if name == "label" else probabilities
            tensor["data"] = elements.ravel().tolist()
        reply["outputs"].append(tensor)
    if request.id is not None:
        reply["id"] = request.id
    if notes:
        reply["parameters"] = {"notes": orjson.dumps(notes).decode()}
    return orjson.dumps(reply), binary


def _requested(request: InferenceRequest) -> dict[OutputName, bool]:
    """Return the outputs that were asked for, and whether each is to be binary."""
    by_default = bool(request.parameters and request.parameters.binary_data_output)
    found = {}
    for output in request.outputs or ():
        own = output.parameters.binary_data if output.parameters else None
        found[output.name] = by_default if own is None else own
    return found or dict.fromkeys(get_args(OutputName), by_default)
