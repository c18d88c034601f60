"""A model as bytes: a zip of JSON and .npy arrays, which holds no code.

The JSON mirrors the `Model` dataclass field by field, so renaming a field changes the format.
"""

import io
import json
import zipfile
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, with_config

from meanmap.core.model import Model

FORMAT = 1
MANIFEST = "model.json"


@with_config(ConfigDict(arbitrary_types_allowed=True))
@dataclass(frozen=True)
class _Manifest:
    format: int
    model: Model


def dump_model(model: Model) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def store_array(array: Any) -> dict[str, str]:
            name = f"{len(archive.namelist())}.npy"
            with archive.open(name, "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
            return {"$array": name}

        manifest = json.dumps(asdict(_Manifest(FORMAT, model)), default=store_array)
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
    return buffer.getvalue()


def load_model(data: bytes) -> Model:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:

        def restore_array(fields: dict[str, Any]) -> Any:
            if not isinstance(name := fields.get("$array"), str):
                return fields
            with archive.open(name) as file:
                return np.lib.format.read_array(file, allow_pickle=False)

        manifest = json.loads(archive.read(MANIFEST), object_hook=restore_array)
    if manifest["format"] > FORMAT:
        raise ValueError(f"This model has format {manifest['format']}. Upgrade meanmap to read it.")
    return TypeAdapter(_Manifest).validate_python(manifest).model
