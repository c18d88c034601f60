"""Requests that ask a version about new rows."""

from typing import Self
from urllib.parse import parse_qs

from pydantic import (
    Field,
)

from meanmap.app.api.requests.common import MAX_VERSION, ModelInQuery
from meanmap.app.api.requests.rows import ReadingQuery, RowsBody
from meanmap.app.api.requests.statements import Stated, Statement, label_pairs
from meanmap.app.inputs import envelopes
from meanmap.core.errors import concerning
from meanmap.core.options import Method


class ServingQuery(ReadingQuery):
    model: ModelInQuery
    version: int | None = Field(None, ge=1, le=MAX_VERSION)
    """By default, the active one."""

    @property
    def address(self) -> tuple[str, int | None]:
        return self.model, self.version

    @classmethod
    def parse(cls, query: bytes) -> Self:
        given = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
        with concerning("In the query"):
            return envelopes.from_form(given, cls)


class PriorQuery(Statement, ServingQuery):
    prior: list[str] = Field([], examples=[["spam:0.3", "ham:0.7"]])
    """`label:value`, once for each label. Replaces the version's prior."""

    def stated(self) -> object:
        return label_pairs(self.prior)


class EvaluateQuery(PriorQuery):
    label_column: str | None = None
    """The column that holds each row's true label."""

    label: str | None = None
    """The true label of every row."""


class PredictQuery(PriorQuery):
    proportion: list[str] = Field([], examples=[["yes:0.42", "no:0.58"]])
    """`label:value`, once for each label: the known result of these rows, to which their
    probabilities are scaled. It excludes `prior` and `adapt`."""

    adapt: bool = False
    """Estimate the prior from these rows, so that each answer depends on the others."""

    explain: bool = False
    """Also give the columns and tokens that weighed most for each row."""

    id_column: str | None = None
    """What to echo as each prediction's `id`: a column, a header of mail, or an image's `name`."""

    header: list[str] = Field([], max_length=20, examples=[["Subject", "From"]])
    """Of mail, the headers to echo as each prediction's `headers`."""

    lines: bool = False
    """Also give each row's `line` in its file or, in JSON and Parquet, its number."""

    unfamiliar: bool = False
    """Also say of every row whether it is `unfamiliar`, which in CSV and Parquet is a column."""

    stream: bool = False
    """Take a file beyond the limits of a prediction, and answer in batches, as JSON Lines."""

    keep_going: bool = False
    """With `stream`: give a bad row an `error` in place of its answer, and go on."""

    @property
    def needs_all_rows(self) -> bool:
        return self.adapt or bool(self.proportion)

    def takes_any_size(self, is_json: bool) -> bool:
        """Return whether memory stays bounded. JSON is parsed whole."""
        return self.stream and not (self.needs_all_rows or is_json)

    def stated(self) -> object:
        return label_pairs(self.proportion or self.prior)


class PredictBody(Statement, RowsBody):
    prior: Stated = None

    def stated(self) -> object:
        return self.prior


class ScaledPredictBody(PredictBody):
    proportions: Stated = None
    """The known result of these rows, to which their probabilities are scaled."""

    def stated(self) -> object:
        return self.prior if self.proportions is None else self.proportions


class EstimateQuery(ServingQuery):
    method: Method = "auto"
    """`mean_map` is the paper's equation (15)."""

    confidence: float = Field(0.95, gt=0, lt=1)
