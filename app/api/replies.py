"""What the service sends back."""

from datetime import datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from meanmap.app.inputs.notes import Note
from meanmap.app.settings import Limits
from meanmap.app.store import bags, tables, versions
from meanmap.core.features.table import RowKind
from meanmap.core.options import FitOptions

Item = TypeVar("Item")

Moment = Annotated[datetime, AfterValidator(tables.in_utc)]
ModelName = Annotated[str, Field(examples=["spam"])]
VersionNumber = Annotated[int, Field(examples=[3])]
Labels = Annotated[list[str], Field(examples=[["ham", "spam"]])]
ByLabel = Annotated[dict[str, float], Field(examples=[{"ham": 0.9, "spam": 0.1}])]
Notes = Annotated[
    list[Note],
    Field(description="What the reader of the file skipped, merged or assumed.", examples=[[]]),
]


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Page(Reply, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


class Fault(Reply):
    code: str
    detail: str


class Notice(Reply):
    code: str
    message: str


class Bag(Reply):
    name: str = Field(examples=["inbox"])
    row_count: int = Field(examples=[2500])
    proportions: ByLabel | None
    updated_at: Moment


class UploadedBag(Bag):
    notes: Notes = []


class Bags(Page[Bag]):
    skipped: list[str] = Field(examples=[[]])
    """The bags that were left out, for lack of rows or of results, or as totals."""
    notes: Notes


class Preview(Reply):
    row_kind: RowKind
    row_count: int
    columns: dict[str, str] = Field(examples=[{"links": "number", "sender": "category"}])
    rows: list[list[str]] = Field(examples=[[["7", "unknown"]]])
    """The first few, cut short. For mail, the subjects."""
    problems: list[Fault] = Field(examples=[[]])
    notes: Notes


class Model(Reply):
    name: ModelName
    labels: Labels
    row_kind: RowKind
    columns: list[str] = Field(examples=[["links", "sender"]])
    active_version: VersionNumber | None
    fittable: bool
    """Whether a fit with the default options would be accepted."""
    problems: list[Fault] = Field(examples=[[]])
    created_at: Moment

    @classmethod
    def of(cls, session: Session, model: tables.Model, limits: Limits) -> Self:
        outlook = bags.outlook(session, model, FitOptions(), limits)
        labels, columns = outlook.labels, model.columns
        if not columns and model.active_version:  # it has no bags, as after an import
            active = versions.get(session, model, model.active_version)
            labels, columns = active.labels, list(active.columns)
        return cls(
            name=model.name,
            labels=labels,
            row_kind=model.row_kind,
            columns=columns,
            active_version=model.active_version,
            fittable=not outlook.problems,
            problems=[Fault.model_validate(problem) for problem in outlook.problems],
            created_at=model.created_at,
        )


class Version(Reply):
    model: ModelName
    version: VersionNumber
    active: bool
    bags: list[str] = Field(examples=[["inbox", "trap"]])
    status: tables.Status
    progress: float = Field(ge=0, le=1)
    stage: str = Field(examples=["done"])
    error: Fault | None = Field(examples=[None])
    options: dict[str, Any] = Field(examples=[{"method": "auto", "target": "inbox"}])
    labels: Labels
    row_kind: RowKind
    columns: dict[str, str] = Field(examples=[{"links": "number", "sender": "category"}])
    """Until the version is ready, a column of free text may show as a category."""
    report: dict[str, Any] | None = Field(examples=[{"estimated_accuracy": None, "warnings": []}])
    """`estimated_accuracy` and `warnings` are stable. The rest may change between releases."""
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None

    @classmethod
    def of(cls, session: Session, model: tables.Model, version: tables.Version) -> Self:
        derived = {
            "model": model.name,
            "version": version.number,
            "active": version.number == model.active_version,
            "bags": versions.bag_names(session, version),
        }
        stored = {name: getattr(version, name) for name in cls.model_fields.keys() - derived.keys()}
        return cls.model_validate(derived | stored)


class Pruned(Reply):
    deleted: list[int]


class Reason(Reply):
    feature: str = Field(examples=["links"])
    weight: float = Field(examples=[0.31])
    """What the value adds to the probability of `label`, against its average or its absence."""


class Prediction(Reply):
    id: str | int | float | None = Field(None, examples=[None])
    """Only with `id_column`."""
    line: int | None = Field(None, examples=[None])
    """Only with `lines`."""
    label: str = Field(examples=["ham"])
    probabilities: ByLabel
    explanation: list[Reason] | None = None
    """Only with `explain`."""


class Predictions(Reply):
    model: ModelName
    version: VersionNumber
    predictions: list[Prediction]
    notes: Notes = []
    """Only if there are any. With CSV and Parquet, they are in the header `Meanmap-Notes`."""


class Estimate(Reply):
    model: ModelName
    version: VersionNumber
    row_count: int = Field(examples=[250])
    proportions: ByLabel
    intervals: dict[str, tuple[float, float]] = Field(
        examples=[{"ham": [0.86, 0.94], "spam": [0.06, 0.14]}]
    )
    confidence: float = Field(examples=[0.95])
    warnings: list[Notice] = Field(examples=[[]])
    notes: Notes


class Health(Reply):
    status: str = "ok"


class Workers(Health):
    workers: int
    queued_fits: int
