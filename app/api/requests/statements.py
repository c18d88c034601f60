"""Proportions and priors, as a query or a body states them."""

from typing import Annotated

from pydantic import (
    Field,
    SkipValidation,
)

from meanmap.app.api.requests.common import Strict
from meanmap.core.errors import InputError, quoted
from meanmap.core.evidence.proportions import LabelProportions, Unit, read_proportions

Stated = Annotated[
    SkipValidation[dict[str, float | str] | None],
    Field(description="A fraction or a percentage for each label. They add up to 1."),
]
StatedOrRanges = Annotated[
    SkipValidation[dict[str, float | str | list[float | str]] | None],
    Field(description="A fraction, a percentage or a range `[low, high]` for each label."),
]


class Statement(Strict):
    """What may stand beside proportions or a prior."""

    unit: Unit | None = None
    """If the values are not fractions."""

    rest: str | None = None
    """The label that takes what is left."""

    def stated(self) -> object:
        """Return the values by label, as they were sent."""
        raise NotImplementedError

    def read(self) -> LabelProportions | None:
        stated = self.stated()
        if stated is None and self.unit is None and self.rest is None:
            return None
        if not isinstance(stated, dict):
            detail = (
                'State the proportions by label, as in {"spam": 0.1, "ham": 0.9} or spam:0.1. '
                "Put `unit` and `rest` beside them: all in the body, or all in the query."
            )
            raise InputError("invalid_proportions", detail)
        return read_proportions(stated, self.unit, self.rest)


def one_statement(query: Statement, body: Statement | None) -> LabelProportions | None:
    in_query, in_body = query.read(), body.read() if body else None
    if in_query and in_body:
        detail = "There are proportions in the query and in the body. Keep one of them."
        raise InputError("invalid_proportions", detail)
    return in_query or in_body


def label_pairs(texts: list[str]) -> dict[str, str] | None:
    values: dict[str, str] = {}
    for text in texts:
        label, colon, value = text.rpartition(":")
        if not colon or label in values:
            detail = f"Cannot use {quoted(text)}. Give each label once, as in spam:0.1."
            raise InputError("invalid_proportions", detail)
        values[label] = value
    return values or None
