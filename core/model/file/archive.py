"""Writes and reads the file."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from meanmap.core.errors import InputError
from meanmap.core.model.crosstab import Crosstab
from meanmap.core.model.file import schema, upgrades
from meanmap.core.model.file.validation import validate_crosstab, validate_model
from meanmap.core.model.model import Model
from meanmap.core.options import FitOptions

MODEL, ORIGIN, CROSSTABS = "model.json", "origin.json", "crosstabs.json"

_CHECKS = ConfigDict(
    arbitrary_types_allowed=True, allow_inf_nan=False, revalidate_instances="always"
)
_TYPES = TypeAdapter(dict[str, Model], config=_CHECKS)
_CROSSTAB_TYPES = TypeAdapter(list[Crosstab], config=_CHECKS)


class Origin(BaseModel):
    """How the model came about. Predicting needs none of it."""

    options: FitOptions
    bags: list[str]
    aggregates: list[str] = []
    report: dict[str, Any]


@dataclass(frozen=True)
class ModelArtifact:
    model: Model
    origin: Origin
    crosstabs: list[Crosstab] = field(default_factory=list)


def dump(artifact: ModelArtifact) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:

        def store(name: str, content: str | bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)

        def encode(value: Any) -> dict[str, Any]:
            if not isinstance(value, np.ndarray):
                return schema.to_record(value)
            np.save(file := io.BytesIO(), value, allow_pickle=False)
            store(name := f"{len(archive.namelist())}.npy", file.getvalue())
            return {"$array": name}

        store(MODEL, json.dumps({"format": schema.FORMAT, "model": artifact.model}, default=encode))
        store(ORIGIN, artifact.origin.model_dump_json())
        if artifact.crosstabs:
            store(CROSSTABS, json.dumps(artifact.crosstabs, default=encode))
    return buffer.getvalue()


def load_model(data: bytes) -> Model:
    """Return the model in a file that this service wrote or has validated."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if (number := json.loads(text := archive.read(MODEL))["format"]) > schema.FORMAT:
            detail = f"This model has format {int(number)}. Upgrade meanmap to read it."
            raise InputError("newer_format", detail)
        model = json.loads(text, object_hook=_decoder(archive))["model"]
        if number == 1:
            model = upgrades.from_format_1(model, json.loads(archive.read(ORIGIN))["report"])
    return _TYPES.validate_python({"model": model})["model"]


def load_crosstabs(data: bytes) -> list[Crosstab]:
    """Return the cross-tabulations in such a file. They stand apart, as predicting needs none."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        text = archive.read(CROSSTABS) if CROSSTABS in archive.namelist() else "[]"
        return _CROSSTAB_TYPES.validate_python(json.loads(text, object_hook=_decoder(archive)))


def _decoder(archive: zipfile.ZipFile) -> Callable[[dict[str, Any]], Any]:
    unread = set(archive.namelist())

    def decode(fields: dict[str, Any]) -> Any:
        if (name := fields.get("$array")) and str(name).endswith(".npy"):
            unread.remove(name)  # or a small file could unpack one large array again and again
            return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
        # A user's column may be named `$type`, but what is stored under it names no record.
        is_record = isinstance(name := fields.get("$type"), str) and name in schema.RECORDS
        return schema.from_record(str(name), fields) if is_record else fields

    return decode


def unpacked_size(data: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def load_untrusted(data: bytes, max_bytes: int) -> ModelArtifact:
    try:
        if unpacked_size(data) > max_bytes:
            detail = f"The file unpacks to more than the limit of {max_bytes:,} bytes."
            raise InputError("invalid_model_file", detail)
        model = load_model(data)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            origin = Origin.model_validate_json(archive.read(ORIGIN))
        validate_model(model, origin.bags, origin.report)
        for crosstab in (crosstabs := load_crosstabs(data)):
            validate_crosstab(crosstab)
    except Exception as error:  # a damaged file can raise nearly anything
        if isinstance(error, InputError) and error.code in ("newer_format", "invalid_model_file"):
            raise
        detail = "The file is damaged, or is not a version that meanmap exported."
        raise InputError("invalid_model_file", detail) from None
    return ModelArtifact(model, origin, crosstabs)
