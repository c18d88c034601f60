"""The replies, as the dicts that JSON makes of them."""

from typing import Any, Literal, NotRequired, TypedDict


class Fault(TypedDict):
    code: str
    detail: str


class Notice(TypedDict):
    code: str
    message: str


class Note(TypedDict):
    code: str
    message: str
    lines: list[int]


class Bag(TypedDict):
    name: str
    row_count: int
    proportions: dict[str, float] | None
    updated_at: str
    notes: NotRequired[list[Note]]  # in the reply to an upload


class Bags(TypedDict):
    items: list[Bag]
    skipped: list[str]
    notes: list[Note]


class Model(TypedDict):
    name: str
    labels: list[str]
    row_kind: Literal["table", "text", "mail"]
    columns: list[str]
    active_version: int | None
    fittable: bool
    problems: list[Fault]
    created_at: str


class Version(TypedDict):
    model: str
    version: int
    active: bool
    bags: list[str]
    status: Literal["queued", "running", "ready", "failed", "cancelled"]
    progress: float
    stage: str
    error: Fault | None
    options: dict[str, Any]
    labels: list[str]
    row_kind: Literal["table", "text", "mail"]
    columns: dict[str, str]
    report: dict[str, Any] | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class Reason(TypedDict):
    feature: str
    weight: float


class Prediction(TypedDict):
    id: NotRequired[str | int | float | None]
    line: NotRequired[int]
    label: str
    probabilities: dict[str, float]
    explanation: NotRequired[list[Reason]]


class Predictions(TypedDict):
    model: str
    version: int
    predictions: list[Prediction]
    notes: NotRequired[list[Note]]


class Estimate(TypedDict):
    model: str
    version: int
    row_count: int
    proportions: dict[str, float]
    intervals: dict[str, list[float]]
    confidence: float
    warnings: list[Notice]
    notes: list[Note]


class Preview(TypedDict):
    row_kind: Literal["table", "text", "mail"]
    row_count: int
    columns: dict[str, str]
    rows: list[list[str]]
    problems: list[Fault]
    notes: list[Note]
