"""A tensor's elements, in JSON or in the binary tensor extension."""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from meanmap.app.api.open_inference.messages import Datatype, InputTensor
from meanmap.core.errors import InputError

LENGTH_BYTES = 4  # before each element of a binary tensor of BYTES
# What JSON may hold, by numpy's kind of type. Null is a missing value.
_ELEMENTS: dict[str, set[type]] = {
    "b": {bool},
    "i": {int},
    "u": {int},
    "f": {int, float, type(None)},
    "O": {str, type(None)},
}


def read(tensor: InputTensor, binary: io.BytesIO) -> Any:
    """Return the tensor as an array. If it is binary, it takes the next bytes of `binary`."""
    dtype, count = _dtype(tensor.datatype), math.prod(tensor.shape)
    size = tensor.parameters.binary_data_size if tensor.parameters else None
    if size is None:
        elements = _from_json(tensor, dtype)
    elif tensor.data or len(data := binary.read(size)) < size:
        raise _invalid("`binary_data_size` must count bytes after the JSON, in place of `data`.")
    elif dtype.kind == "O":
        elements = np.fromiter(_strings(data, count), object)
    elif size != count * dtype.itemsize:
        raise _invalid(f"Its shape needs {count * dtype.itemsize:,} bytes, and it has {size:,}.")
    else:
        elements = np.frombuffer(data, dtype)
    if len(elements) != count:
        raise _invalid(f"Its shape needs {count:,} elements, and it has {len(elements):,}.")
    return elements.reshape(tensor.shape).astype(float if dtype.kind == "f" else dtype, copy=False)


def packed_strings(texts: Sequence[str], positions: Any) -> bytes:
    """Return a binary tensor of BYTES, of the texts at these positions."""
    packed = [len(raw).to_bytes(LENGTH_BYTES, "little") + raw for raw in map(str.encode, texts)]
    return b"".join(map(packed.__getitem__, positions.tolist()))


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    name = datatype.replace("FP", "float").replace("BYTES", "object").lower()
    return np.dtype(name).newbyteorder("<")


def _from_json(tensor: InputTensor, dtype: np.dtype[Any]) -> Any:
    if not isinstance(data := tensor.data, list):
        raise _invalid("It needs `data`, a list of its elements.")
    if tensor.shape[1:] and set(map(type, data)) == {list}:
        if set(map(len, data)) != {tensor.shape[1]}:
            raise _invalid(f"Its shape needs {tensor.shape[1]:,} elements in each row.")
        data = list(chain.from_iterable(data))
    misfit = _invalid(f"Some of its elements are not {tensor.datatype}. Check `datatype`.")
    if not set(map(type, data)) <= _ELEMENTS[dtype.kind]:
        raise misfit
    try:
        return np.array(data, float if dtype.kind == "f" else dtype)  # with all of JSON's digits
    except OverflowError:
        raise misfit from None


def _strings(data: bytes, count: int) -> Iterator[bytes]:
    end = 0
    for _ in range(count):
        start = end + LENGTH_BYTES
        if (end := start + int.from_bytes(data[end:start], "little")) > len(data):
            break
        yield data[start:end]
    if end != len(data):
        raise _invalid(f"Its bytes are not {count:,} elements, each after its length in 4 bytes.")


def _invalid(detail: str) -> InputError:
    return InputError("invalid_tensor", detail)
