"""JSON bodies, which are parsed whole, and the fields of forms."""

import codecs
from contextlib import suppress
from typing import Any, TypeVar, get_origin

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from meanmap.core.errors import InputError, in_words

Envelope = TypeVar("Envelope", bound=BaseModel)


def read(data: bytes, envelope: type[Envelope], has_codes: bool = True) -> Envelope:
    """No body at all is an empty object."""
    if not isinstance(fields := parse(data or b"{}", "The body", has_codes), dict):
        expected = ", ".join(f'"{name}": …' for name in envelope.model_fields)
        raise InputError("invalid_request", f"The body must be an object: {{{expected}}}.")
    return _validated(fields, envelope)


def from_form(given: dict[str, list[str]], envelope: type[Envelope]) -> Envelope:
    """From a query or a form, where only a list's name may repeat."""
    lists = {
        name
        for name, field in envelope.model_fields.items()
        if get_origin(field.annotation) is list
    }
    return _validated(
        {
            name: values if name in lists or values[1:] else values[0]
            for name, values in given.items()
        },
        envelope,
    )


def _validated(fields: dict[str, Any], envelope: type[Envelope]) -> Envelope:
    try:
        return envelope.model_validate(fields)
    except ValidationError as error:
        raise InputError("invalid_request", in_words(error.errors())) from None


def parse(data: bytes, subject: str, has_codes: bool = True) -> Any:
    """orjson is quicker, but rounds integers beyond 64 bits, which may be a category's code."""
    if not has_codes:
        with suppress(ValueError):
            return orjson.loads(data)
    try:
        # NaN and Infinity are not JSON, but Python writes them: let the error name their cell.
        return from_json(data.removeprefix(codecs.BOM_UTF8), allow_inf_nan=True)
    except ValueError as error:
        raise InputError("invalid_json", f"{subject} is not valid JSON: {error}.") from None
