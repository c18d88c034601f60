"""JSON bodies, which are parsed whole, and the fields of forms."""

import base64
import codecs
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any, TypeVar, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from meanmap.app.errors import TooLarge
from meanmap.app.inputs.reading import check_size
from meanmap.app.settings import Limits
from meanmap.core.errors import InputError, in_words, listed

Envelope = TypeVar("Envelope", bound=BaseModel)

# About what Python needs for a value, a key, a text's two quotation marks, a list and a dict.
BYTES_PER_SIGN = {b",": 40, b":": 40, b'"': 10, b"[": 110, b"{": 230}
MAX_FIELDS = 100
ROW_FIELDS = ("rows", "messages", "images")  # of which a body has one


def check_json(file: IO[bytes], size: int, limits: Limits) -> None:
    """Refuse JSON that is too large to parse whole, judging by a count of its punctuation."""
    check_size(size, limits.max_json_bytes)
    if size <= min(limits.max_json_rows, limits.max_helper_bytes // max(BYTES_PER_SIGN.values())):
        return
    counts = dict.fromkeys(BYTES_PER_SIGN, 0)
    advice = "Send it in parts, or as JSON Lines, CSV or Parquet, which are read as they come."
    while block := file.read(2**20):
        counts = {sign: count + block.count(sign) for sign, count in counts.items()}
        if counts[b"["] + counts[b"{"] > limits.max_json_rows + 2:  # two are the body and its list
            detail = f"The JSON has over {limits.max_json_rows:,} rows, lists or objects."
            raise TooLarge("too_many_rows", f"{detail} {advice}")
        memory = 2 * size + sum(BYTES_PER_SIGN[sign] * count for sign, count in counts.items())
        if memory > limits.max_helper_bytes:
            detail = f"This JSON would take over {limits.max_helper_bytes:,} bytes of memory."
            raise TooLarge("body_too_large", f"{detail} {advice}")


def read(data: bytes, envelope: type[Envelope]) -> Envelope:
    """Return the body's fields. No body at all is an empty object."""
    if not isinstance(fields := parse(data or b"{}", "The body"), dict):
        expected = ", ".join(f'"{name}": …' for name in envelope.model_fields)
        raise InputError("invalid_request", f"The body must be an object: {{{expected}}}.")
    return validated(fields, envelope)


def from_form(given: dict[str, list[str]], envelope: type[Envelope]) -> Envelope:
    """Return the fields of a query or a form, where only a list's name may repeat."""
    lists = {
        name
        for name, field in envelope.model_fields.items()
        if get_origin(field.annotation) is list
    }
    return validated(
        {
            name: values if name in lists or values[1:] else values[0]
            for name, values in given.items()
        },
        envelope,
    )


def validated(fields: dict[str, Any], envelope: type[Envelope]) -> Envelope:
    if len(fields) > MAX_FIELDS:  # each would make an error of its own
        fields = dict(islice(fields.items(), MAX_FIELDS))
    try:
        return envelope.model_validate(fields)
    except ValidationError as error:
        detail = in_words(error.errors())
    if "rows" in envelope.model_fields and fields.keys().isdisjoint(ROW_FIELDS):
        detail = (
            f'The body has {listed(fields)}, but no "rows". Send {{"rows": [{{"a": 1, "b": 2}}]}}, '
            'with an object for each row, as pandas writes with orient="records".'
        )
    raise InputError("invalid_request", detail)


def parse(data: bytes, subject: str) -> Any:
    try:
        # NaN and Infinity are not JSON, but Python writes them: let the error name their cell.
        return from_json(data.removeprefix(codecs.BOM_UTF8), allow_inf_nan=True)
    except ValueError as error:
        raise InputError("invalid_json", f"{subject} is not valid JSON: {error}.") from None


def from_base64(texts: Iterable[Any], noun: str, code: str) -> Iterator[bytes]:
    """Yield the bytes of each text. An error has this `code`, and calls the text a `noun`."""
    for number, text in enumerate(texts, 1):
        try:
            yield base64.b64decode("".join(str.split(text)), validate=True)
        except (TypeError, ValueError):
            detail = f"{noun} {number} is not base64. Encode its raw bytes so."
            raise InputError(code, detail) from None
