"""The replies of the HTTP API, as the server makes them and the client returns them.

This imports no pydantic, so that the client starts quickly. The server's schemas come from here.
"""

from typing import Annotated, Any, Generic, Literal, NotRequired, TypeVar

from typing_extensions import TypedDict

Item = TypeVar("Item")


class Example:
    """Gives a field an example, and other keywords of JSON Schema, in the OpenAPI document."""

    def __init__(self, value: object, **keywords: str) -> None:
        self._keywords = {"examples": [value], **keywords}

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | self._keywords


RowKind = Literal["table", "text", "mail", "image"]
Role = Literal["train", "feedback", "check"]
KeyRole = Literal["admin", "predict", "feedback", "metrics"]
OtherBags = Literal["keep", "error", "delete"]
Status = Literal["queued", "running", "ready", "failed", "cancelled"]
Timestamp = Annotated[str, Example("2026-01-31T12:00:00Z", format="date-time")]
ModelName = Annotated[str, Example("spam")]
VersionNumber = Annotated[int, Example(3)]
Labels = Annotated[list[str], Example(["ham", "spam"])]
ByLabel = Annotated[dict[str, float], Example({"ham": 0.9, "spam": 0.1})]
Proportions = Annotated[dict[str, float | list[float]], Example({"ham": 0.9, "spam": 0.1})]
Kinds = Annotated[dict[str, str], Example({"links": "number", "sender": "category"})]


class Fault(TypedDict):
    code: str
    detail: str


class Notice(TypedDict):
    code: str
    message: str


class Note(Notice):
    """What the reader of a file skipped, merged or assumed."""

    lines: list[int]


Faults = Annotated[list[Fault], Example([])]
Notes = Annotated[list[Note], Example([])]


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    next_cursor: Annotated[str | None, Example(None)]


class Bag(TypedDict):
    """It has `counts` if they were sent, and `notes` in the reply to an upload.

    A proportion that was stated as a range is a list of its two ends.
    """

    name: Annotated[str, Example("inbox")]
    row_count: Annotated[int, Example(2500)]
    proportions: Proportions | None
    role: NotRequired[Role]  # absent only where a key repeats a reply of an earlier release
    counts: NotRequired[Annotated[dict[str, float], Example({"ham": 2250, "spam": 250})]]
    updated_at: Timestamp
    notes: NotRequired[Notes]


class Bags(Page[Bag]):
    """`skipped` are the bags that were left out, for lack of rows or of results, or as totals."""

    skipped: Annotated[list[str], Example([])]
    notes: Notes


class Aggregate(TypedDict):
    """`bag` is null if it counts the rows of all bags. It has `notes` in the reply to an upload."""

    name: Annotated[str, Example("by-sender")]
    by: Annotated[list[str], Example(["sender"])]
    labels: Labels
    unit: Literal["count", "fraction"]
    noise: Annotated[float, Example(17)]
    bag: Annotated[str | None, Example(None)]
    cell_count: Annotated[int, Example(240)]
    updated_at: Timestamp
    notes: NotRequired[Notes]


class Feedback(Bag):
    """The label's bag, and how many of the rows were new, had another label, or had this one."""

    added: int
    relabelled: int
    repeated: int


class Forgotten(TypedDict):
    """`forgotten` is how many of the rows were feedback."""

    forgotten: int
    notes: Notes


class Preview(TypedDict):
    """`rows` are the first few, cut short. They are subjects for mail, and names for images.

    `column_names` are in the order of the cells, which the keys of a JSON object may lose.
    """

    row_kind: RowKind
    row_count: int
    columns: Kinds
    column_names: Annotated[list[str], Example(["links", "sender"])]
    rows: Annotated[list[list[str]], Example([["7", "unknown"]])]
    problems: Faults
    notes: Notes


class BagsPreview(TypedDict):
    """`row_counts` has each bag that the upload would create or replace."""

    row_counts: Annotated[dict[str, int], Example({"inbox": 2500})]
    skipped: Annotated[list[str], Example([])]
    notes: Notes


class Model(TypedDict):
    """It is `fittable` if a fit with the default options would be accepted.

    `declared_kinds` are the counts and weights that uploads named. Every fit takes them as such.
    `inferred_kinds` are what a default fit would take, but free text shows as a category.
    `embeddings` are those that the server allows as the fit option `embedding`.
    """

    name: ModelName
    labels: Labels
    row_kind: RowKind
    columns: Annotated[list[str], Example(["links", "sender"])]
    declared_kinds: Annotated[dict[str, str], Example({})]
    inferred_kinds: Kinds
    embeddings: Annotated[list[str], Example(["facebook/dinov2-small"])]
    active_version: VersionNumber | None
    fittable: bool
    problems: Faults
    created_at: Timestamp


class Version(TypedDict):
    """Until it is ready, a column of free text may show as a category.

    `held_back` says why `strict` kept it from becoming active. Of the `report`, `warnings`,
    `estimated_accuracy`, `measured_accuracy`, `estimated_proportions` and `embedding` are stable.
    """

    model: ModelName
    version: VersionNumber
    active: bool
    held_back: NotRequired[Annotated[Fault | None, Example(None)]]  # as a bag's `role`
    bags: Annotated[list[str], Example(["inbox", "trap"])]
    aggregates: NotRequired[Annotated[list[str], Example([])]]  # as a bag's `role`
    status: Status
    progress: Annotated[float, Example(1)]
    stage: Annotated[str, Example("done")]
    error: Annotated[Fault | None, Example(None)]
    options: Annotated[dict[str, Any], Example({"method": "auto", "target": "inbox"})]
    labels: Labels
    row_kind: RowKind
    columns: Kinds
    report: Annotated[dict[str, Any] | None, Example({"estimated_accuracy": None, "warnings": []})]
    created_at: Timestamp
    started_at: Timestamp | None
    finished_at: Timestamp | None


class Column(TypedDict):
    """`categories` are those that the version knows, the commonest first, up to a limit."""

    name: Annotated[str, Example("sender")]
    kind: Annotated[str, Example("category")]
    example: Annotated[str | None, Example("known")]
    categories: Annotated[list[str], Example(["known", "unknown"])]
    category_count: Annotated[int, Example(2)]


class Pruned(TypedDict):
    """`deleted` are versions. With `bags`, it also has the matching bags that went and stayed.

    It has `deleted_aggregates` if any counted only a bag that went.
    """

    deleted: list[int]
    deleted_bags: NotRequired[list[str]]
    kept_bags: NotRequired[list[str]]
    deleted_aggregates: NotRequired[list[str]]


class Reason(TypedDict):
    """`weight` is what the value adds to the label's probability, against an average one."""

    feature: Annotated[str, Example("links")]
    weight: Annotated[float, Example(0.31)]


class Prediction(TypedDict):
    """It has `id`, `headers`, `line` and `explanation` only if they were asked for.

    It has `unfamiliar` if the row holds nothing that the model knows, or if that was asked for.
    """

    id: NotRequired[str | int | float | None]
    headers: NotRequired[dict[str, str | None]]
    line: NotRequired[int]
    label: Annotated[str, Example("ham")]
    probabilities: ByLabel
    explanation: NotRequired[list[Reason]]
    unfamiliar: NotRequired[bool]


class Predictions(TypedDict):
    """It has `notes` only if there are any. With CSV and Parquet they are in `Meanmap-Notes`."""

    model: ModelName
    version: VersionNumber
    predictions: list[Prediction]
    notes: NotRequired[Notes]


class PredictionSummary(TypedDict):
    """How a streamed prediction ended. `row_count` includes the rows that have an `error`."""

    model: ModelName
    version: VersionNumber
    row_count: int
    error_count: int
    notes: Notes


class Estimate(TypedDict):
    model: ModelName
    version: VersionNumber
    row_count: Annotated[int, Example(250)]
    proportions: ByLabel
    intervals: Annotated[dict[str, list[float]], Example({"spam": [0.06, 0.14]})]
    confidence: Annotated[float, Example(0.95)]
    warnings: Annotated[list[Notice], Example([])]
    notes: Notes


class MovedColumn(TypedDict):
    name: Annotated[str, Example("links")]
    message: str


class Drift(TypedDict):
    """`is_mixture` is false if the rows have drifted, and null if they could not be tested.

    Until there is traffic to report on, `row_count` is 0, and the times and estimates are null.
    """

    model: ModelName
    version: VersionNumber
    row_count: Annotated[int, Example(1000)]
    first_at: Timestamp | None
    last_at: Timestamp | None
    proportions: ByLabel | None
    intervals: Annotated[dict[str, list[float]], Example({"spam": [0.08, 0.12]})] | None
    is_mixture: bool | None
    columns: Annotated[list[MovedColumn], Example([])]
    warnings: Annotated[list[Notice], Example([])]


class CrosstabCell(TypedDict):
    """`proportion` is within the group, and `bounds` are what the totals alone allow it.

    It has `bag` only with `per_bag`.
    """

    bag: NotRequired[str]
    group: Annotated[dict[str, str | None], Example({"party": "Green"})]
    label: Annotated[str, Example("yes")]
    count: Annotated[float, Example(812.4)]
    proportion: Annotated[float, Example(0.08)]
    interval: Annotated[list[float], Example([0.03, 0.15])]
    bounds: Annotated[list[float], Example([0.0, 0.61])]


class Crosstab(TypedDict):
    """With CSV, the `warnings` are in the header `Meanmap-Warnings`."""

    cells: list[CrosstabCell]
    confidence: Annotated[float, Example(0.95)]
    warnings: Annotated[list[Notice], Example([])]


class Accuracy(TypedDict):
    """`low` and `high` are the ends of a 95% interval."""

    value: Annotated[float, Example(0.96)]
    low: Annotated[float, Example(0.93)]
    high: Annotated[float, Example(0.98)]


class Rates(TypedDict):
    precision: float | None
    recall: float | None


class Threshold(TypedDict):
    """What is flagged from this probability on: of the label's rows, and of the others."""

    threshold: float
    catch_rate: float | None
    catch_rate_interval: list[float]
    false_positive_rate: float | None
    false_positive_rate_interval: list[float]


class Evaluation(TypedDict):
    """`confusion` weighs rows by true label, and then by predicted. A rate of no rows is null."""

    model: ModelName
    version: VersionNumber
    row_count: Annotated[int, Example(250)]
    accuracy: Accuracy
    log_loss: Annotated[float, Example(0.12)]
    confusion: Annotated[dict[str, dict[str, float]], Example({"spam": {"ham": 3, "spam": 47}})]
    labels: dict[str, Rates]
    thresholds: dict[str, list[Threshold]]
    notes: Notes


class Key(TypedDict):
    """`models` are names, or patterns with `*` for any text."""

    name: Annotated[str, Example("mail-team")]
    role: KeyRole
    models: Annotated[list[str], Example(["mail-*"])]
    created_at: Timestamp


class NewKey(Key):
    """`key` is the secret, which is not stored and never shown again."""

    key: Annotated[str, Example("meanmap_9f2c…")]


class Health(TypedDict):
    status: Annotated[str, Example("ok")]


class Workers(Health):
    workers: int
    queued_fits: int
