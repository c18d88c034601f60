"""Puts request bodies in the OpenAPI document.

Routes read their own bodies, since these may be CSV, packed or huge, so FastAPI cannot see them.
"""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from meanmap.app import media_types
from meanmap.app.api import access
from meanmap.app.api.open_inference.messages import InferenceRequest
from meanmap.app.api.problems import Problem
from meanmap.app.api.requests import bags, keys, predictions, rows, versions
from meanmap.app.inputs.body import READABLE, TABLES

REFERENCE = "#/components/schemas/{model}"

_FILE = {"type": "string", "format": "binary"}
_ROWS = [{"links": 7, "sender": "unknown"}, {"links": 0, "sender": "colleague"}]
_CSV = "links,sender\n7,unknown\n0,colleague\n"
_EXAMPLES: dict[type[BaseModel], dict[str, Any]] = {
    bags.BagBody: {"proportions": {"spam": 0.1, "ham": 0.9}, "rows": _ROWS},
    bags.BagsBody: {
        "bags": [
            {"name": "trap", "proportions": {"spam": 1}, "rows": _ROWS[:1]},
            {"name": "inbox", "proportions": {"spam": "50%"}, "rest": "ham", "rows": _ROWS},
        ]
    },
    rows.RowsBody: {"rows": _ROWS},
    predictions.PredictBody: {"rows": _ROWS},
    predictions.ScaledPredictBody: {"rows": _ROWS},
    bags.ProportionsBody: {"proportions": {"spam": 0.15, "ham": 0.85}},
    versions.FitBody: {"target": "inbox"},
    versions.ActiveBody: {"version": 1},
    versions.PruneBody: {"keep": 5},
    InferenceRequest: {
        "inputs": [
            {"name": "links", "shape": [2], "datatype": "FP64", "data": [7, 0]},
            {"name": "sender", "shape": [2], "datatype": "BYTES", "data": ["unknown", "colleague"]},
        ]
    },
    keys.KeyBody: {"name": "mail-team", "role": "admin", "models": ["mail-*"]},
}


def body(
    envelope: type[BaseModel], *, tables: bool = False, required: bool = True
) -> dict[str, Any]:
    """Return a route's `openapi_extra`."""
    schema = {"$ref": REFERENCE.format(model=envelope.__name__)}
    content: dict[str, Any] = {media_types.JSON: {"schema": schema, "example": _EXAMPLES[envelope]}}
    if tables:
        content |= {media_type: {"schema": _FILE} for media_type in READABLE}
        content[media_types.CSV] = {"schema": {"type": "string"}, "example": _CSV}
    return {"requestBody": {"required": required, "content": content}}


def many_bags() -> dict[str, Any]:
    form = bags.TwoTablesForm.model_json_schema()
    form["properties"] = {"rows": _FILE, "proportions": _FILE, **form["properties"]}
    extra = body(bags.BagsBody)
    schema = {**form, "required": ["rows"]}
    extra["requestBody"]["content"][media_types.MULTIPART] = {"schema": schema}
    return extra


def aggregate() -> dict[str, Any]:
    extra = body(rows.RowsBody, tables=True)
    content = extra["requestBody"]["content"]
    for media_type in set(READABLE) - set(TABLES):
        del content[media_type]
    content[media_types.JSON]["example"] = {"rows": [{"sender": "unknown", "spam": 70, "ham": 9}]}
    content[media_types.CSV]["example"] = "sender,spam,ham\nunknown,70,9\ncolleague,<5,120\n"
    return extra


def labelled_rows() -> dict[str, Any]:
    extra = body(predictions.PredictBody, tables=True)
    form = {
        "type": "object",
        "description": "A file for each label.",
        "additionalProperties": _FILE,
    }
    extra["requestBody"]["content"][media_types.MULTIPART] = {"schema": form}
    return extra


def install(app: FastAPI) -> None:
    generate = app.openapi

    def with_bodies() -> dict[str, Any]:
        document = generate()
        models: list[type[BaseModel]] = [Problem, *_EXAMPLES]
        _, schemas = models_json_schema(
            [(model, "validation") for model in models], ref_template=REFERENCE
        )
        document["components"]["schemas"].update(schemas["$defs"])
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if access.is_open(path) else [{"key": []}, {}]
        return document

    app.openapi = with_bodies  # type: ignore[method-assign]
