"""Requests that store bags, aggregates and feedback."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import (
    Field,
    field_validator,
)

from meanmap.app.api.requests.common import (
    BagName,
    ModelInQuery,
    Strict,
)
from meanmap.app.api.requests.rows import ReadingQuery, RowsBody
from meanmap.app.api.requests.statements import StatedOrRanges, Statement, label_pairs
from meanmap.app.inputs.names import check_bag_name
from meanmap.app.inputs.reading import Mark
from meanmap.app.inputs.results.options import AggregateLayout, ResultsOptions
from meanmap.app.inputs.results.wide import chosen_labels
from meanmap.app.replies import OtherBags, Role
from meanmap.core.errors import InputError


class BagStatement(Statement):
    role: Role | None = None
    """`train` by default. A bag of `feedback` or a `check` must have only one label."""


def one_role(query: BagStatement, body: BagStatement | None) -> Role | None:
    in_body = body.role if body else None
    if query.role and in_body and query.role != in_body:
        raise InputError("invalid_request", "The query and the body differ in `role`. Keep one.")
    return query.role or in_body


class ProportionsQuery(BagStatement):
    proportion: list[str] = Field([], examples=[["spam:0.1", "ham:0.9"]])
    """`label:value` or `label:low..high`, once for each label. For bodies that are not JSON."""

    def stated(self) -> object:
        return label_pairs(self.proportion)


class BagQuery(ReadingQuery, ProportionsQuery):
    label_column: str | None = None
    """Splits a labelled table into the pure bags `{bag}/{label}`. The reply then lists them."""


class ForgetQuery(ReadingQuery):
    model: ModelInQuery


class FeedbackQuery(ForgetQuery):
    label: str = Field(examples=["spam"])
    """The true label of every row."""


class ProportionsBody(BagStatement):
    proportions: StatedOrRanges = None

    def stated(self) -> object:
        return self.proportions


class BagBody(ProportionsBody, RowsBody):
    pass


class NamedBagBody(BagBody):
    name: BagName


class BagsBody(Strict):
    bags: list[NamedBagBody] = Field(min_length=1, fail_fast=True)


class TwoTablesForm(ReadingQuery, ResultsOptions):
    """Beside the files `rows` and `proportions`. With `group_columns`, `rows` may hold both."""

    proportions_sheet: str | None = None
    """If it differs from `sheet`."""

    proportions_decimal: Mark | Literal["auto"] | None = None
    """If it differs from `decimal`. `auto` takes the mark that the results show."""

    other_bags: OtherBags = "keep"
    """What to do if the model has bags to learn from that these tables do not replace."""


class AggregateQuery(ReadingQuery, AggregateLayout):
    @field_validator("bag")
    @classmethod
    def _is_a_name(cls, bag: str | None) -> str | None:
        return bag if bag is None else check_bag_name(bag)

    def among(self, columns: Collection[str]) -> Self:
        """Return the query with `by` split at commas, unless one of these columns is so named."""
        return self.model_copy(update={"by": list(dict.fromkeys(chosen_labels(self.by, columns)))})
