"""Checks a fit without reading a row, so that bags which cannot be fitted are refused at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from meanmap.app.settings import Limits
from meanmap.app.store import bags, rows
from meanmap.app.store.tables import Model
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.errors import InputError
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.identifiability import identifiability_problems
from meanmap.core.options import FitOptions


@dataclass(frozen=True)
class FitPreflight:
    """What a fit of a model's bags would work with, and what would stop it."""

    bags: Sequence[Any]  # as `store.bags.summaries` returns them
    labels: list[str]
    columns: dict[str, Kind]
    problems: list[InputError]


def preflight(session: Session, model: Model, options: FitOptions, limits: Limits) -> FitPreflight:
    by_name = {bag.name: bag for bag in bags.summaries(session, model)}
    labels = sorted({label for bag in by_name.values() for label in bag.proportions or ()})
    if len(labels) > limits.max_labels:
        detail = f"The bags name {len(labels):,} labels, and the limit is {limits.max_labels:,}."
        return FitPreflight(
            [], labels, {}, [InputError("too_many_labels", f"{detail} Merge some.")]
        )

    sizes = {name: bag.row_count for name, bag in by_name.items()}
    used = Bags.of(bags.stated_proportions(by_name.values()), sizes, options)
    problems = list(identifiability_problems(used, options))
    try:
        unused = [by_name[name].id for name in by_name.keys() - set(used.names)]
        stats = rows.column_stats(session, model, unused)
        kinds = Schema.infer(stats, options.columns, model.row_kind).kinds
    except InputError as problem:
        kinds, problems = {}, [*problems, problem]
    return FitPreflight([by_name[name] for name in used.names], labels, kinds, problems)
