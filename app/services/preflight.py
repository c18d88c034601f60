"""Checks a fit without reading a row, so that bags which cannot be fitted are refused at once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from meanmap.app.services import admission
from meanmap.app.settings import Limits
from meanmap.app.store import aggregates, bags, rows
from meanmap.app.store.tables import Model, StoredAggregate
from meanmap.core.data.column_stats import TableStats
from meanmap.core.data.names import found_among
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.errors import InputError, listed
from meanmap.core.evidence.aggregates import key_columns
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.identifiability import identifiability_problems
from meanmap.core.features.pretrained import choice
from meanmap.core.options import FitOptions, matching


@dataclass(frozen=True)
class FitPreflight:
    """What a fit of a model's bags would work with, and what would stop it."""

    labels: list[str]
    columns: dict[str, Kind]
    problems: list[InputError]
    aggregates: Sequence[StoredAggregate] = ()
    unused: Collection[str] = ()  # the names of the bags that it would leave out


def with_declared_kinds(options: FitOptions, model: Model) -> FitOptions:
    """Return the options with the kinds that uploads declared, unless `columns` overrules them."""
    declared = model.declared_kinds or {}
    overruled = found_among(declared, options.columns)
    kinds = {name: kind for name, kind in declared.items() if name not in overruled}
    return options.model_copy(update={"columns": kinds | options.columns})


def preflight(session: Session, model: Model, options: FitOptions, limits: Limits) -> FitPreflight:
    every, tables = bags.summaries(session, model), aggregates.outlines(session, model)
    if len(labels := bags.labels_of(every, tables)) > limits.max_labels:
        detail = f"The model has {len(labels):,} labels, and the limit is {limits.max_labels:,}."
        return FitPreflight(labels, {}, [InputError("too_many_labels", f"{detail} Merge some.")])

    train = {bag.name: bag for bag in every if bag.role == "train"}
    labelled = [bag for bag in every if bag.role != "train"]
    _check_targets(options, train, [bag.name for bag in labelled])
    sizes = {name: bag.row_count for name, bag in train.items()}
    try:
        of_fit = Bags.of(bags.stated_proportions(train.values()), sizes, options, aggregates=tables)
    except InputError as problem:  # such as an aggregate whose bag is gone
        return FitPreflight(labels, {}, [problem])
    used = [train[name] for name in of_fit.names]
    problems = list(identifiability_problems(of_fit, options, tables))
    problems += [
        admission.unknown_label(bag.name, label, labels)
        for bag in labelled
        if labels and (label := bags.pure_label(bag)) not in labels
    ]

    def stats_of(some: Sequence[Any]) -> TableStats:
        others = {bag.id for bag in every} - {bag.id for bag in some}
        return rows.column_stats(session, model, others)

    try:
        schema = Schema.infer(stats_of(used), options.columns, model.row_kind)
        kinds = schema.kinds
        is_embedded = choice.source_for(options.embedding, model.row_kind, limits.embeddings)
        # Only the rows can show whether an inferred category is a text.
        if is_embedded and set(schema.of_kind("category")) <= set(schema.stated):
            choice.embedded_columns(schema)
        for by in options.crosstabs:
            schema.crosstab_columns(by)
        for table in tables:
            key_columns(table, schema)
        if labelled:
            admission.check_cells(session, model, stats_of(labelled), kinds)
    except InputError as problem:
        kinds, problems = {}, [*problems, problem]
    return FitPreflight(labels, kinds, problems, tables, train.keys() - of_fit.names)


def _check_targets(options: FitOptions, train: Collection[str], labelled: list[str]) -> None:
    for target in options.targets:
        if not matching(target, train) and (found := matching(target, labelled)):
            detail = f"Bag {listed(found)} holds checks or feedback, which cannot be a `target`."
            raise InputError("unknown_target", f"{detail} Choose from {listed(sorted(train))}.")
