"""The form fields that say how a table of results is laid out."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from meanmap.app.inputs.results.wide import chosen_labels
from meanmap.core.aggregates.published.options import AggregateOptions
from meanmap.core.evidence.proportions import Unit


class Layout(BaseModel):
    """What the results of bags and an aggregate's table have in common."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    labels: list[str] = []
    """The columns of the results to use or, in long form, the values of `label_column`."""

    label_column: str | None = None
    """For long form, which has a line for each key and label: the column of the labels."""

    value_column: str | None = None
    """For long form: the column of the counts or shares."""

    total_column: str | None = None
    """What the counts are out of. `rest` names what is left."""

    where: list[str] = Field([], examples=[["office:President"]])
    """`column:value`. Only such lines of the results are read. It may repeat."""

    @model_validator(mode="after")
    def _long_form_is_whole(self) -> Self:
        if (self.label_column is None) != (self.value_column is None):
            raise ValueError("`label_column` and `value_column` go together")
        return self


class AggregateLayout(AggregateOptions, Layout):
    pass


class ResultsOptions(Layout):
    bag_column: list[str] = Field(["bag"], min_length=1)
    """The columns that name a bag in both tables. Several are joined by `/`."""

    proportions_bag_column: list[str] = []
    """Their names in `proportions`, in the same order, if they differ."""

    group_columns: list[str] = []
    """Columns of `rows` that each count one group. A line becomes a row for each of them, with
    the columns `group` and `count`."""

    count_column: str | None = None
    """The column of `rows` that says how many people a row stands for."""

    weight_column: str | None = None
    """The column of `rows` that holds survey weights."""

    covariate_columns: list[str] = []
    """The other columns of `rows` to keep. By default all, but none if it holds the results too."""

    unit: Unit | Literal["auto"] | None = None
    """`auto` takes the results for counts unless they are evidently shares. It is the default with
    `group_columns`, `count_column` or `weight_column`."""

    rest: str | None = None
    """The label that takes what is left: with counts and no total, of each bag's people."""

    unmatched: Literal["error", "skip"] = "error"
    """What to do about bags that have no rows, or no results."""

    @property
    def key_columns(self) -> list[str]:
        """The columns that name a bag in the table of results."""
        return self.proportions_bag_column or self.bag_column

    @property
    def key_option(self) -> str:
        return "proportions_bag_column" if self.proportions_bag_column else "bag_column"

    @property
    def count_columns(self) -> list[str]:
        """The names that a column of counts may have, before the header shows what a comma is."""
        groups = [*self.group_columns, *chosen_labels(self.group_columns, ())]
        return [self.count_column] if self.count_column else groups

    @property
    def counts_people(self) -> bool:
        return bool(self.group_columns or self.count_column)

    @property
    def describes_people(self) -> bool:
        """Whether the rows are counts or a survey, or else were sent to be cross-tabulated."""
        return self.counts_people or bool(self.weight_column) or self.unit == "auto"

    @property
    def infers_unit(self) -> bool:
        return self.describes_people and self.stated_unit is None

    @property
    def stated_unit(self) -> Unit | None:
        return None if self.unit == "auto" else self.unit

    def result_columns(self, offered: Collection[str]) -> list[str]:
        """Return the names of the columns that hold results, in a table with these columns."""
        labels = [] if self.label_column else chosen_labels(self.labels, offered)
        return [*labels, *filter(None, [self.label_column, self.value_column, self.total_column])]

    @property
    def are_counts(self) -> bool:
        return self.unit == "count" or self.total_column is not None

    @field_validator("bag_column", "proportions_bag_column", "labels", "group_columns")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.key_columns) != len(self.bag_column):
            raise ValueError("Give `proportions_bag_column` once for each `bag_column`")
        if self.total_column is not None and self.unit == "percent":
            raise ValueError("`total_column` is for counts, so `unit` cannot be percent")
        if self.group_columns and self.count_column:
            raise ValueError("Give `group_columns` or `count_column`, not both")
        count = "count" if self.group_columns else self.count_column
        if self.weight_column and self.weight_column in (count, *self.bag_column):
            raise ValueError("`weight_column` cannot be the count or the key as well")
        return self
