"""Reads the estimator's arguments, in which bags, labels and columns may be numbers or text."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, get_args

import numpy as np

from meanmap.core.arrays import Ints, Mask
from meanmap.core.data.column_stats import column_stats
from meanmap.core.data.frames import categorical_columns
from meanmap.core.data.names import found_among
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.data.table import SPARSE, Table
from meanmap.core.data.weights import RowWeights, checked
from meanmap.core.errors import InputError, concerning, listed, quoted
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.identifiability import identifiability_problems
from meanmap.core.evidence.labelled import LabelledRows, Role
from meanmap.core.evidence.proportions import LabelProportions, read_proportions
from meanmap.core.evidence.stream import Stream
from meanmap.core.options import FitOptions, parse_options

Stated = Mapping[Any, float | str | Sequence[float]]
LabelNames = dict[Any, str]

MAX_DENSIFIED_COLUMNS = 256
MIN_DENSIFIED_SHARE = 0.25  # of cells that are not 0


def label_names(proportions: Mapping[Any, Stated | None], others: Iterable[Any] = ()) -> LabelNames:
    """Return the text for each label, in sorted order. Equal labels, such as 0 and 0.0, are one."""
    if not isinstance(proportions, Mapping):
        detail = "`proportions` must be a dict, as in {bag: {label: fraction}}."
        raise InputError("invalid_proportions", detail)
    given: list[Any] = [bag for bag in proportions.values() if hasattr(bag, "items")]
    stated = (label for bag in given for label, _ in bag.items())
    labels = {str(label): label for label in (*others, *stated)}
    names = {labels[name]: name for name in sorted(labels, key=len, reverse=True)}
    are_numbers = all(isinstance(label, Real) for label in names)
    return dict(sorted(names.items(), key=lambda pair: pair[0 if are_numbers else 1]))


def read_stated(stated: Stated | None, names: LabelNames, subject: str) -> LabelProportions | None:
    if stated is None:
        return None
    with concerning(subject):
        if not hasattr(stated, "items"):
            raise InputError("invalid_proportions", "Give a dict from label to fraction.")
        return read_proportions({names.get(y, str(y)): value for y, value in stated.items()})


def read_options(parameters: dict[str, Any], names: LabelNames) -> FitOptions:
    values = {
        key: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        for key, value in parameters.items()
        if value is not None
    }
    for key, texts in (("target", {}), ("label_order", names)):
        if isinstance(value := values.get(key), list | tuple | range):
            values[key] = [texts.get(item, str(item)) for item in value]
        elif value is not None:
            values[key] = str(value)
    if isinstance(tables := values.get("crosstabs"), list | tuple):
        values["crosstabs"] = [
            list(map(str, by)) if isinstance(by, list | tuple) else by for by in tables
        ]
    if isinstance(values.get("columns"), Mapping):
        values["columns"] = {str(name): kind for name, kind in values["columns"].items()}
    return parse_options(values)


@dataclass(frozen=True)
class StatedBags:
    """The arguments `bags`, `proportions` and `roles`, with every name as text."""

    names: list[str]  # of the bags that have rows
    index: Ints  # of each row's bag among them
    stated: dict[str, LabelProportions | None]
    roles: dict[str, Role]  # of the bags that are not for training
    labels: list[str]

    @classmethod
    def read(
        cls,
        row_count: int,
        bags: Iterable[Hashable],
        proportions: Mapping[Any, Stated | None],
        names: LabelNames,
        roles: Mapping[Any, Role],
    ) -> Self:
        bag_names, index = _factorized(bags)
        stated = {
            str(bag): read_stated(of, names, f"Bag {quoted(bag)}")
            for bag, of in proportions.items()
        }
        if len(index) != row_count:
            detail = f"There are {row_count} rows, but `bags` has {len(index)}. Give each a bag."
            raise InputError("invalid_bags", detail)
        others: dict[str, Role] = {str(bag): role for bag, role in roles.items() if role != "train"}
        for bag, role in others.items():
            if role not in get_args(Role) or not ((own := stated.get(bag)) and own.pure_label):
                detail = "A role is train, feedback or check, and the last two need a pure bag."
                raise InputError(
                    "invalid_role", f"Bag {quoted(bag)} cannot be {quoted(role)}. {detail}"
                )
        return cls(bag_names, index, stated, others, list(dict.fromkeys(names.values())))

    def labelled(self, table: Table, role: Role) -> LabelledRows | None:
        bags = [self.stated[name] if self.roles.get(name) == role else None for name in self.names]
        labels = np.array([(bag and bag.pure_label) or "" for bag in bags], dtype=object)
        rows = np.flatnonzero(labels.astype(bool)[self.index])
        return LabelledRows(table.take(rows), list(labels[self.index[rows]])) if len(rows) else None

    def evidence(
        self,
        weights: RowWeights,
        options: FitOptions | None = None,
        aggregates: Sequence[Aggregate] = (),
    ) -> tuple[Mask, Evidence]:
        """Return which rows are for training, and the evidence on them. A score has no options."""
        rows_by_bag = zip(self.names, np.bincount(self.index).tolist(), strict=True)
        sizes = {name: size for name, size in rows_by_bag if name not in self.roles}
        stated = {name: of for name, of in self.stated.items() if name not in self.roles}
        targets = options.targets_among({*sizes, *stated}) if options else set()
        counted = {name for name in sizes if any(one.bag in (None, name) for one in aggregates)}
        if unstated := sorted(sizes.keys() - stated - targets - counted):
            detail = f"`proportions` lacks bag {listed(unstated)}. State them, or None to skip it."
            raise InputError("invalid_bags", detail)

        present = {label for name in sizes if (own := stated.get(name)) for label in own.fractions}
        present = present.union(*(aggregate.labels for aggregate in aggregates))
        labels = [name for name in self.labels if name in present or not options]
        if unknown := sorted(present - set(labels)):
            raise InputError("invalid_proportions", f"The model has no label {listed(unknown)}.")
        # Bags without rows are usual in cross-validation, and matter only if the fit needs them.
        empty = sorted(stated.keys() - sizes)
        sizes = dict.fromkeys(targets & set(empty), 0) | sizes
        used = Bags.of(stated, sizes, options or FitOptions(), labels, aggregates)
        if (
            options
            and empty
            and (not used.sizes.all() or any(identifiability_problems(used, options, aggregates)))
        ):
            raise InputError("empty_bag", f"Bag {listed(empty)} has no rows. Add some, or drop it.")
        position = {name: at for at, name in enumerate(used.names)}
        index = np.array([position.get(name, -1) for name in self.names])[self.index]
        rows = (index >= 0) & (weights.nonempty().weights > 0)
        return rows, Evidence.disjoint(used, index[rows], weights.take(rows))


def read_sample_weight(sample_weight: Any, row_count: int) -> RowWeights:
    """Return whole numbers as counts, as scikit-learn takes them, and others as survey weights."""
    if sample_weight is None:
        return RowWeights.ones(row_count)
    if (given := np.asarray(sample_weight)).shape != (row_count,):
        detail = f"`sample_weight` has the shape {given.shape}. Give each of {row_count} rows one."
        raise InputError("invalid_weight", detail)
    weights = checked(given.tolist(), "`sample_weight` takes weights", lambda at: (at + 1, None))
    return RowWeights(weights, np.sign(weights) if (weights % 1).any() else weights)


def stated_kinds(rows: Any, columns: Collection[str], options: FitOptions) -> dict[str, Kind]:
    """Return the kinds that the options state, and those that a data frame's types do."""
    stated: dict[str, Kind] = {**options.columns}
    typed = set(categorical_columns(rows)) - found_among(columns, stated)
    return stated | dict.fromkeys(typed, "category")


def read_stream(rows: Any, table: Table, evidence: Evidence, options: FitOptions) -> Stream:
    """Return the table of these rows as a stream. A wide and thinly filled matrix stays sparse."""
    stated = stated_kinds(rows, table.columns, options)
    if table.is_sparse:
        is_thin = rows.nnz < MIN_DENSIFIED_SHARE * np.prod(rows.shape)
        needs_dense = stated or options.kernel not in ("auto", "linear")
        if is_thin and rows.shape[1] > MAX_DENSIFIED_COLUMNS and not needs_dense:
            stated[SPARSE] = "sparse"
        else:
            table = table.densified()
    return Stream.of(table, Schema.infer(column_stats(table), stated, table.kind), evidence)


def _factorized(bags: Iterable[Hashable]) -> tuple[list[str], Ints]:
    """Return the bags' names, and each row's position among them."""
    if isinstance(bags, np.ndarray) and bags.dtype.kind in "iub" and bags.ndim == 1:
        distinct = np.unique(bags)
        return list(map(str, distinct)), np.searchsorted(distinct, bags)
    found: dict[str, int] = {}
    index = [found.setdefault(str(bag), len(found)) for bag in bags]
    return list(found), np.array(index, dtype=np.int64)
