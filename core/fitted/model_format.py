"""A version as one file: a zip of JSON and .npy arrays, which holds no code.

`model.json` mirrors the `Model` dataclass field by field, so renaming a field changes the format.
"""

import io
import json
import zipfile
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, with_config

from meanmap.core.errors import InputError
from meanmap.core.fitted.model import Model
from meanmap.core.fitted.vetting import vet
from meanmap.core.options import FitOptions

FORMAT = 1
MODEL, ORIGIN = "model.json", "origin.json"


class Origin(BaseModel):
    """How the model came about. Predicting needs none of it."""

    options: FitOptions
    bags: list[str]
    report: dict[str, Any]


@dataclass(frozen=True)
class Saved:
    model: Model
    origin: Origin


@with_config(ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
@dataclass(frozen=True)
class _Manifest:
    format: int
    model: Model


_MANIFEST = TypeAdapter(_Manifest)


def dump(saved: Saved) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def store(name: str, content: str | bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)

        def store_array(array: Any) -> dict[str, str]:
            np.save(file := io.BytesIO(), array, allow_pickle=False)
            store(name := f"{len(archive.namelist())}.npy", file.getvalue())
            return {"$array": name}

        store(MODEL, json.dumps(asdict(_Manifest(FORMAT, saved.model)), default=store_array))
        store(ORIGIN, saved.origin.model_dump_json())
    return buffer.getvalue()


def load_model(data: bytes) -> Model:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unread = set(archive.namelist())

        def restore_array(fields: dict[str, Any]) -> Any:
            if not isinstance(name := fields.get("$array"), str):
                return fields
            unread.remove(name)  # or a small file could unpack one large array again and again
            return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)

        manifest = json.loads(archive.read(MODEL), object_hook=restore_array)
    if manifest["format"] > FORMAT:
        detail = f"This model has format {int(manifest['format'])}. Upgrade meanmap to read it."
        raise InputError("newer_format", detail)
    return _MANIFEST.validate_python(manifest).model


def unpacked_size(data: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def load_untrusted(data: bytes, most_bytes: int) -> Saved:
    try:
        if unpacked_size(data) > most_bytes:
            detail = f"The file unpacks to more than the limit of {most_bytes:,} bytes."
            raise InputError("invalid_model_file", detail)
        model = load_model(data)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            origin = Origin.model_validate_json(archive.read(ORIGIN))
        vet(model, origin.bags, origin.report)
    except Exception as error:  # a damaged file can raise nearly anything
        if isinstance(error, InputError) and error.code in ("newer_format", "invalid_model_file"):
            raise
        detail = "The file is damaged, or is not a version that meanmap exported."
        raise InputError("invalid_model_file", detail) from None
    return Saved(model, origin)
