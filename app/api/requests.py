"""What clients send: names, queries and JSON envelopes. Anything unknown is refused."""

import re
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs

from fastapi import Header, Path, Query
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SkipValidation,
    StrictBool,
    field_validator,
    model_validator,
)

from meanmap.app.inputs import envelopes
from meanmap.app.inputs.formats import images, json_rows, mail
from meanmap.app.inputs.names import check_aggregate_name, check_bag_name
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Mark, Reading
from meanmap.app.inputs.results.options import AggregateLayout, ResultsOptions
from meanmap.app.inputs.results.wide import chosen_labels
from meanmap.app.replies import OtherBags, Role
from meanmap.app.settings import Limits
from meanmap.app.store.pages import Paging
from meanmap.core.data.dates import Order
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, concerning, quoted
from meanmap.core.evidence.proportions import LabelProportions, Unit, read_proportions
from meanmap.core.options import ColumnKind, FitOptions, Method

MODEL_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_VERSION = 2**31 - 1
# There is no `m`, which could be taken for months and would then delete far too much.
AGE_UNITS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks"}


BagName = Annotated[str, AfterValidator(check_bag_name)]
AggregateName = Annotated[str, AfterValidator(check_aggregate_name)]
Stated = Annotated[
    SkipValidation[dict[str, float | str] | None],
    Field(description="A fraction or a percentage for each label. They add up to 1."),
]
StatedOrRanges = Annotated[
    SkipValidation[dict[str, float | str | list[float | str]] | None],
    Field(description="A fraction, a percentage or a range `[low, high]` for each label."),
]
ModelInQuery = Annotated[str, Field(pattern=MODEL_NAME, examples=["spam"])]

ModelInPath = Annotated[str, Path(pattern=MODEL_NAME, examples=["spam"])]
BagInPath = Annotated[BagName, Path(examples=["inbox"])]
AggregateInPath = Annotated[AggregateName, Path(examples=["by-sender"])]
VersionInPath = Annotated[int, Path(ge=1, le=MAX_VERSION, examples=[1])]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat within a day gets the first reply."),
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


NoQuery = Annotated[Strict, Query()]


class ReadingQuery(Strict):
    """How to read a file, where that is ambiguous."""

    sheet: str | None = None
    """Of a workbook that has several."""

    decimal: Mark | None = None
    """The decimal mark, if the file does not show it."""

    dates: Order | None = None
    """The order in dates such as 01/02/2024, if the file does not show it."""

    charset: str | None = Field(None, examples=["windows-1250"])
    """The encoding of a CSV file, if it is not recognised."""

    def for_upload(self, limits: Limits) -> Reading:
        return Reading(limits, limits.max_upload_bytes, limits.max_rows, *self._options())

    def for_prediction(
        self,
        limits: Limits,
        columns: list[str],
        ids: Collection[str] = (),
        notes: Notes | None = None,
    ) -> Reading:
        return Reading(
            limits,
            limits.max_prediction_bytes,
            limits.max_prediction_rows,
            *self._options(),
            expected=[*columns, *ids],
            verbatim=[name for name in ids if name not in columns],
            purpose="prediction",
            keeps_file_names=True,
            notes=notes or Notes(),
        )

    def _options(self) -> tuple[str | None, Mark | None, Order | None, str | None]:
        return self.sheet, self.decimal, self.dates, self.charset


class PreviewQuery(ReadingQuery):
    results: bool = False
    """Read it as a table of results, whose totals stay until it is matched with rows."""

    count_column: str | None = None
    weight_column: str | None = None
    """Read these columns as an upload that declares them does."""

    @property
    def kinds(self) -> dict[str, ColumnKind]:
        named: dict[ColumnKind, str | None] = {
            "count": self.count_column,
            "weight": self.weight_column,
        }
        return {name: kind for kind, name in named.items() if name}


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


def _pairs(texts: list[str]) -> dict[str, str] | None:
    values: dict[str, str] = {}
    for text in texts:
        label, colon, value = text.rpartition(":")
        if not colon or label in values:
            detail = f"Cannot use {quoted(text)}. Give each label once, as in spam:0.1."
            raise InputError("invalid_proportions", detail)
        values[label] = value
    return values or None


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
        return _pairs(self.proportion)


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


class RowsBody(Strict):
    rows: SkipValidation[list[dict[str, Any]] | list[list[Any]] | list[str] | None] = None
    """Objects, with columns by name; arrays, with columns by position; or texts."""

    messages: SkipValidation[list[str] | None] = None
    """In place of `rows`: raw mail, in base64."""

    images: SkipValidation[list[str] | None] = None
    """In place of `rows`: JPEG, PNG, WebP or GIF files, in base64."""

    def tables(self, body_size: int, reading: Reading) -> Iterator[Table]:
        if sum(getattr(self, name) is not None for name in envelopes.ROW_FIELDS) != 1:
            detail = "The body needs either 'rows' or 'messages' or 'images'."
            raise InputError("invalid_request", detail)
        if self.images is not None:
            return images.from_base64(self.images, reading)
        if self.rows is None:
            return iter([mail.from_base64(self.messages, reading)])
        return reading.limited(json_rows.read_list(self.rows, body_size, reading))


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


class FitBody(FitOptions):
    activate: StrictBool = True
    """Whether the version becomes active when ready, unless a later choice was made meanwhile."""

    strict: StrictBool = False
    """Whether the version stays inactive if it has a warning that the active one lacks, or is
    clearly worse on the checks."""

    like: Annotated[int, Field(ge=1, le=MAX_VERSION, strict=True)] | Literal["active"] | None = (
        Field(None, exclude=True)
    )
    """A version whose options, but for `activate`, are the defaults of this fit."""

    def fingerprint(self) -> str:
        if self.like is None:
            # These count only if set, so that a key from before they existed still matches.
            unset = {name for name in ("crosstabs", "embedding") if not getattr(self, name)}
            return self.model_dump_json(exclude=unset)
        return f"like {self.like} {self.model_dump_json(exclude_unset=True)}"


class ActiveBody(Strict):
    version: int = Field(ge=1, le=MAX_VERSION, strict=True)


class PruneBody(Strict):
    keep: int | None = Field(None, ge=0, le=MAX_VERSION, strict=True)
    """How many of the newest ready versions stay, beside the active one. By default, all stay."""

    bags: str | None = Field(None, min_length=1, max_length=200, examples=["inbox/*"])
    """The bags to delete if they are old: a name, or a pattern with `*` for any text."""

    older_than: str | None = Field(None, examples=["30d"])
    """The time since a bag last changed: a whole number, and s, h, d or w for its unit."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.bags is None) != (self.older_than is None):
            raise ValueError("`bags` and `older_than` go together")
        if self.bags is None and self.keep is None:
            raise ValueError("Give `keep` for versions, or `bags` and `older_than` for bags")
        if self.older_than is not None and not re.fullmatch("[0-9]{1,8}[shdw]", self.older_than):
            raise ValueError("Write `older_than` in hours, days or weeks, as in 12h, 30d or 4w")
        return self

    @property
    def age(self) -> timedelta:
        text = self.older_than or "0s"
        return timedelta(**{AGE_UNITS[text[-1]]: int(text[:-1])})


class ImportQuery(Strict):
    activate: bool = True


class PageQuery(Strict):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    """The `next_cursor` of the page before."""

    @property
    def paging(self) -> Paging:
        return Paging(self.limit, int(self.cursor or 0))


class VersionsQuery(PageQuery):
    bag: BagName | None = None
    """Only the versions that were fitted on this bag."""

    aggregate: AggregateName | None = None
    """Only the versions that were fitted on this aggregate."""


class WaitQuery(Strict):
    wait: float = Field(0, ge=0, le=86_400)
    """Seconds to wait for the fit to end."""


class CrosstabQuery(Strict):
    by: list[str] = Field([], examples=[["party"]])
    """The table's columns, in any order. A version with only one table needs none."""

    per_bag: bool = False
    """Give a table for each bag."""


class ServingQuery(ReadingQuery):
    model: ModelInQuery
    version: int | None = Field(None, ge=1, le=MAX_VERSION)
    """By default, the active one."""

    @classmethod
    def parse(cls, query: bytes) -> Self:
        given = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
        with concerning("In the query"):
            return envelopes.from_form(given, cls)


class PriorQuery(Statement, ServingQuery):
    prior: list[str] = Field([], examples=[["spam:0.3", "ham:0.7"]])
    """`label:value`, once for each label. Replaces the version's prior."""

    def stated(self) -> object:
        return _pairs(self.prior)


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
        return _pairs(self.proportion or self.prior)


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
