"""Divides the rows that `fit` is given into those of the bags, the feedback and the checks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from meanmap.core.data.frames import as_table
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import InputError
from meanmap.core.estimator import arguments
from meanmap.core.estimator.arguments import LabelNames, Stated, StatedBags
from meanmap.core.estimator.lazy import LazyRows, as_lazy
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.labelled import LabelledRows, Role
from meanmap.core.evidence.stream import Stream
from meanmap.core.evidence.stream_sample import with_texts
from meanmap.core.features.pretrained import choice
from meanmap.core.fit.selection import Progress
from meanmap.core.options import FitOptions

ONLY_BAG = "rows"  # the name of all the rows, if aggregates come without bags

Divided = tuple[Stream, LabelledRows | None, LabelledRows | None]


class Statement(NamedTuple):
    """What the arguments of `fit` say of its rows."""

    bags: Any
    proportions: Mapping[Any, Stated | None]
    names: LabelNames
    roles: Mapping[Any, Role]
    aggregates: Sequence[Aggregate]
    sample_weight: Any

    def of(self, bags: Any, row_count: int) -> StatedBags:
        return StatedBags.read(row_count, bags, self.proportions, self.names, self.roles)


def read_rows(rows: Any, stated: Statement, options: FitOptions, progress: Progress) -> Divided:
    if (lazy := as_lazy(rows)) is not None:
        return _on_disk(lazy, stated, options)
    table = as_table(rows)
    given = stated.of([ONLY_BAG] * len(table) if stated.bags is None else stated.bags, len(table))
    weights = arguments.read_sample_weight(stated.sample_weight, len(table))
    is_used, evidence = given.evidence(weights, options, stated.aggregates)
    training = table if is_used.all() else table.take(np.flatnonzero(is_used))
    stream = arguments.read_stream(rows, training, evidence, options)
    if source := choice.source_for(options.embedding, table.kind, allowed=None):
        columns = choice.embedded_columns((stream := with_texts(stream)).schema)
        report = choice.counting(progress, len(table) * len(columns))
        embeddings = choice.for_fit(source).embed(table, columns, report)
        table, stream = (
            replace(table, embeddings=embeddings),
            stream.with_embeddings(embeddings[is_used]),
        )
    return stream, given.labelled(table, "feedback"), given.labelled(table, "check")


def _on_disk(frame: pl.LazyFrame, stated: Statement, options: FitOptions) -> Divided:
    if stated.sample_weight is not None or options.embedding:
        detail = "Rows on disk take no `sample_weight` or `embedding`."
        advice = "Give them a column of the kind `count`, `weight` or `vector`."
        raise InputError("invalid_options", f"{detail} {advice}")
    rows = LazyRows.of(frame, stated.bags, ONLY_BAG)
    given = stated.of(rows.bags.to_list(), count := len(rows.bags))  # as if each had one row
    _, evidence = given.evidence(RowWeights.ones(count), options, stated.aggregates)
    stream = rows.stream(given, evidence.bags, options)
    return stream, rows.labelled(given, "feedback"), rows.labelled(given, "check")
