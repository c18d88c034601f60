"""What the user says of an aggregate beside its table."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_COUNT = 1e15


class AggregateOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    by: list[str] = Field(min_length=1, examples=[["sender"]])
    """The key columns, which the table shares with the rows."""

    labels: list[str] = Field([], examples=[["spam", "ham"]])
    """The columns that count each label or, in long form, the values of `label_column`."""

    total_column: str | None = None
    """The number of rows in each cell."""

    unit: Literal["count", "percent", "fraction"] | None = None
    """By default counts, unless the figures carry a `%` or are evidently fractions."""

    rest: str | None = None
    """The label of the rows that the others do not count."""

    noise: float = Field(0, ge=0, le=MAX_COUNT, allow_inf_nan=False)
    """The standard deviation that was added to each count."""

    bag: str | None = None
    """The bag whose rows the table counts. By default, all the bags to learn from."""

    @model_validator(mode="after")
    def _noise_is_for_counts(self) -> Self:
        if self.noise and self.unit not in (None, "count"):
            raise ValueError(f"`noise` is for counts, so `unit` cannot be {self.unit}")
        return self
