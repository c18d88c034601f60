"""An aggregate: a published table of label counts, by the values of some of the rows' columns."""

from dataclasses import dataclass
from typing import Protocol

from meanmap.core.arrays import Floats
from meanmap.core.data.schema import Schema
from meanmap.core.errors import quoted


class AggregateOutline(Protocol):
    """What can be known of an aggregate without reading its cells."""

    @property
    def name(self) -> str: ...

    @property
    def by(self) -> list[str]: ...

    @property
    def labels(self) -> list[str]: ...

    @property
    def bag(self) -> str | None: ...


@dataclass(frozen=True)
class Aggregate:
    """Each count lies between `lower` and `upper`, which are equal if it was published.

    A suppressed count, or one that is left to `rest`, lies between 0 and infinity.
    """

    name: str
    keys: dict[str, list[str]]  # by column: each cell's value or range, as it was written
    labels: list[str]
    lower: Floats  # cells × labels
    upper: Floats
    totals: Floats  # each cell's published number of rows, or NaN
    is_share: bool = False  # whether the figures are fractions of a cell, and not counts
    noise: float = 0.0  # the standard deviation that was added to each count
    bag: str | None = None  # whose rows it counts, if not those of all the bags

    @property
    def by(self) -> list[str]:
        return list(self.keys)


def key_columns(aggregate: AggregateOutline, schema: Schema) -> list[str]:
    """Return the aggregate's key columns as the rows spell them, unless one cannot be a key."""

    def fault(wrong: str) -> str:
        return (
            f"Aggregate {quoted(aggregate.name)} is by {wrong}, but a key must be a column "
            "of categories, numbers or dates that the fit does not ignore."
        )

    return schema.grouping_columns(aggregate.by, fault)
