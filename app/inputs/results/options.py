"""The form fields that say how a table of results is laid out."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from meanmap.core.evidence.proportions import Unit


class ResultsOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    bag_column: list[str] = Field(["bag"], min_length=1)
    """The columns that name a bag in both tables. Several are joined by `/`."""

    proportions_bag_column: list[str] = []
    """Their names in `proportions`, in the same order, if they differ."""

    labels: list[str] = []
    """The columns of `proportions` to use or, in long form, the values of `label_column`."""

    label_column: str | None = None
    """For long form, which has a line for each bag and label: the column of the labels."""

    value_column: str | None = None
    """For long form: the column of the counts or shares."""

    total_column: str | None = None
    """What the counts are out of. `rest` names what is left."""

    where: list[str] = Field([], examples=[["office:President"]])
    """`column:value`. Only such lines of `proportions` are read. It may repeat."""

    unit: Unit | None = None
    rest: str | None = None

    unmatched: Literal["error", "skip"] = "error"
    """What to do about bags that have no rows, or no results."""

    @property
    def key_columns(self) -> list[str]:
        """The columns that name a bag in the table of results."""
        return self.proportions_bag_column or self.bag_column

    @property
    def are_counts(self) -> bool:
        return self.unit == "count" or self.total_column is not None

    @field_validator("bag_column", "proportions_bag_column", "labels")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.label_column is None) != (self.value_column is None):
            raise ValueError("`label_column` and `value_column` go together")
        if len(self.key_columns) != len(self.bag_column):
            raise ValueError("Give `proportions_bag_column` once for each `bag_column`")
        if self.total_column is not None and self.unit == "percent":
            raise ValueError("`total_column` is for counts, so `unit` cannot be percent")
        return self
