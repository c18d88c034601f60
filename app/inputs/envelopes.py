"""JSON bodies."""

import codecs
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from meanmap.app.inputs.body import JSON, Body
from meanmap.core.errors import InputError, in_words

Envelope = TypeVar("Envelope", bound=BaseModel)


def read(body: Body, envelope: type[Envelope]) -> Envelope:
    """No body at all is an empty object."""
    if body.size and not body.is_json:
        raise body.unsupported(JSON)
    try:
        # NaN and Infinity are not JSON, but Python writes them: let the error name their cell.
        fields = from_json(body.read().removeprefix(codecs.BOM_UTF8) or b"{}", allow_inf_nan=True)
    except ValueError as error:
        raise InputError("invalid_json", f"The body is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        expected = ", ".join(f'"{name}": …' for name in envelope.model_fields)
        raise InputError("invalid_request", f"The body must be an object: {{{expected}}}.")
    try:
        return envelope.model_validate(fields)
    except ValidationError as error:
        raise InputError("invalid_request", in_words(error.errors())) from None
