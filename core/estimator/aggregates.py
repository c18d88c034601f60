"""Reads the estimator's argument `aggregates`: tables in wide form, each with its options."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import ValidationError

from meanmap.core.aggregates.published.lines import Lines
from meanmap.core.aggregates.published.options import AggregateOptions
from meanmap.core.data.frames import as_table
from meanmap.core.errors import InputError, concerning, in_words, listed, quoted
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.proportions import check_name


@dataclass(frozen=True)
class PublishedTables:
    aggregates: list[Aggregate]
    originals: dict[str, Any]  # the labels that were given as numbers, by their text

    @classmethod
    def read(cls, given: Mapping[Any, Mapping[str, Any]]) -> Self:
        if not isinstance(given, Mapping) or not all(
            isinstance(fields, Mapping) and "table" in fields for fields in given.values()
        ):
            detail = '`aggregates` must be a dict, as in {name: {"table": frame, "by": [column]}}.'
            raise InputError("invalid_request", detail)
        aggregates, originals = [], dict[str, Any]()
        for name, fields in sorted(given.items(), key=lambda item: str(item[0])):
            with concerning(f"Aggregate {quoted(name)}"):
                aggregates.append(_aggregate(check_name(str(name), "name of an aggregate"), fields))
            named = [*_as_list(fields.get("labels")), *_as_list(fields.get("rest"))]
            originals |= {str(label): label for label in named}
        return cls(aggregates, originals)

    @property
    def labels(self) -> list[Any]:
        return [self.originals.get(y, y) for one in self.aggregates for y in one.labels]

    def spelled(self, names: Mapping[Any, str]) -> list[Aggregate]:
        """Return the aggregates with each label's one text, which 0 and 0.0 share."""
        texts = {str(label): names[label] for label in self.labels}
        return [replace(one, labels=[texts[y] for y in one.labels]) for one in self.aggregates]


def _aggregate(name: str, fields: Mapping[str, Any]) -> Aggregate:
    values = {key: value for key, value in fields.items() if key != "table" and value is not None}
    values |= {key: list(map(str, _as_list(values.get(key)))) for key in ("by", "labels")}
    values |= {key: str(values[key]) for key in ("total_column", "rest", "bag") if key in values}
    try:
        options = AggregateOptions.model_validate(values)
    except ValidationError as error:
        raise InputError("invalid_request", in_words(error.errors())) from None
    frame = fields["table"]
    if hasattr(frame, "reset_index"):  # pandas leaves the keys of a `groupby` in the index
        levels = [level for level in frame.index.names if str(level) in options.by]
        frame = frame.reset_index([level for level in levels if level not in frame])
    needed = [*options.by, *options.labels, *filter(None, [options.total_column])]
    table = as_table(frame).respelled(needed)
    if absent := [column for column in needed if column not in table.columns]:
        detail = f"There is no column {listed(absent)}. Choose from {listed(table.columns, 30)}."
        raise InputError("missing_column", detail)
    return Lines.of_wide(table, options).aggregate(name, options)


def _as_list(value: Any) -> list[Any]:
    """Return one name, or several, as a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
