"""What may be wrong with a fit's columns and cells. The codes are stable."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from meanmap.core.data import booleans, cells
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.errors import Notice, listed, quoted
from meanmap.core.report.summary import FitSummary

MIN_DISTINCT = 50  # values of a column that identifies its rows
MAX_COLUMNS_WARNED_OF = 10  # under one code
# A spelling that is rarer than either, among those of its category, is taken for a slip.
MIN_SPELLING_ROWS, MIN_SPELLING_SHARE = 5, 0.05
_IDENTIFIER = re.compile(r"(^|[\W_])(id|key|index|row|unnamed)($|[\W_])", re.IGNORECASE)
_COUNT = re.compile(
    r"(n|num|number|total)?[\W_]*(of)?[\W_]*(n|counts?|freq|frequency|voters|people|persons"
    r"|respondents|pop|population)",
    re.IGNORECASE,
)
_WEIGHT = re.compile(
    r"(survey|sample|sampling|person|design|final|fnl|post|common|per|p)?[\W_]*"
    r"(weights?|wgtp?|wt)[\W_]*(post|\d*)",
    re.IGNORECASE,
)


def input_warnings(fit: FitSummary) -> Iterator[Notice]:
    schema = fit.inputs.schema
    if leaky := fit.inputs.leaky_tokens:
        yield Notice(
            code="giveaway_tokens",
            message=f"{listed(leaky)} mark some bags far more cleanly than their labels "
            "could, so they were left out. Look for something that is added to one bag's rows, "
            "such as a footer. If they are true signs of a label, a proportion is far too high.",
        )
    tabular = fit.model.encoder.tabular
    inferred = [name for name in tabular.columns if name not in {*schema.stated, *tabular.vectors}]
    keys = {bins.column for bins in fit.model.encoder.bins}
    if identifiers := [name for name in inferred if name not in keys and _identifies(fit, name)]:
        yield Notice(
            code="identifier_column",
            message=f"Column {listed(identifiers)} seems to identify rows or bags, which teaches "
            "the model bags in place of labels. Set it to `ignore` in `columns`, or give its kind.",
        )
    yield from _of_weights(fit, [name for name in inferred if schema.kinds[name] == "number"])
    yield from _of_mixed_columns(schema)
    yield from islice(_of_outliers(fit), MAX_COLUMNS_WARNED_OF)
    yield from islice(_of_letter_case(fit), MAX_COLUMNS_WARNED_OF)


def _of_weights(fit: FitSummary, numbers: list[str]) -> Iterator[Notice]:
    """Warn of features that are named as counts or weights are, or add up to the bags' counts."""
    schema, census, drawn = fit.inputs.schema, fit.inputs.census, fit.inputs.drawn
    totals = fit.bags.counts.sum(axis=1)
    is_counted = np.isfinite(totals) & (totals > 1.5 * census.weights)

    def adds_up(name: str) -> bool:
        if len(drawn.table) < census.rows.sum() or not is_counted.any():
            return False
        sums = np.bincount(drawn.bag_index, cells.numbers(drawn.table.columns[name]))
        return bool(np.mean(np.abs(sums / totals - 1)[is_counted] < 0.05) > 0.8)

    for name in numbers:
        is_count = _COUNT.fullmatch(name) or adds_up(name)
        kind: Kind | None = "count" if is_count else "weight" if _WEIGHT.fullmatch(name) else None
        if kind and not schema.of_kind(kind) and schema.stats[name].low >= 0:
            meaning = "how many people a row stands for" if is_count else "a survey weight"
            yield Notice(
                code="weight_used_as_feature",
                message=f"Column {quoted(name)} was learned from as a number. If it is {meaning}, "
                f"the model is wrong: give it the kind `{kind}` in `columns`. If it describes the "
                "row, confirm the kind `number`.",
            )


def _of_mixed_columns(schema: Schema) -> Iterator[Notice]:
    """Warn of categories that are half numbers or dates, as when one file spells them otherwise."""
    for name in schema.of_kind("category", "text"):
        if name in schema.stated or (stats := schema.stats[name]).is_boolean:
            continue
        if stats.numeric + stats.dates >= max(stats.words, 1):
            is_dated = stats.dates >= stats.numeric
            held, cell = ("dates", stats.non_date) if is_dated else ("numbers", stats.non_number)
            yield Notice(
                code="mixed_column",
                message=f"Column {quoted(name)} holds {held}, but was read as categories, as "
                f"{cell}. Mend or empty such cells, or confirm the kind in `columns`.",
            )


def _of_outliers(fit: FitSummary) -> Iterator[Notice]:
    for found in fit.inputs.outliers:
        cell = found.furthest
        which = "a cell" if found.count == 1 else f"{found.count:,} cells"
        effect = (
            "The fit took the column's nearest other value instead, which predictions do not."
            if found.winsorized
            else "So many were kept as they are, and may drown out the rest of the column."
        )
        yield Notice(
            code="outlying_cells",
            message=f"Column {quoted(found.column)} has {which} far beyond all the others: {cell}. "
            f"{effect} If that is a slip, or stands for a missing value, leave such cells empty.",
        )


def _of_letter_case(fit: FitSummary) -> Iterator[Notice]:
    for name in fit.model.encoder.tabular.levels:
        if twins := _case_variants(fit.inputs.drawn.table.columns[name]):
            yield Notice(
                code="categories_differ_in_case",
                message=f"In column {quoted(name)}, {listed(twins)} were learned as one category, "
                "as case is ignored. If they mean different things, give them names that differ "
                "in more than case. If not, spell them the same way.",
            )


def _case_variants(column: cells.Column) -> list[str]:
    """Return the common spellings of the first category that has several, differing in case."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell, rows in Counter(cells.as_list(column)).items():
        if isinstance(cell, str) and len(cell) <= cells.MAX_NORMALIZED_LENGTH:
            spelling = cells.spelled_plainly(cell)
            spellings[spelling.casefold()][spelling] += rows
    for folded, counts in sorted(spellings.items()):
        enough = max(MIN_SPELLING_ROWS, MIN_SPELLING_SHARE * counts.total())
        common = sorted(spelling for spelling, rows in counts.items() if rows >= enough)
        if len(common) > 1 and cells.category(folded) not in ("", *booleans.WORDS):
            return common
    return []


def _identifies(fit: FitSummary, name: str) -> bool:
    """Return whether a column is constant within each bag, or seems to number or name the rows."""
    encoder, inputs, evidence = fit.model.encoder.tabular, fit.inputs, fit.inputs.sample_evidence
    column, kind = inputs.drawn.table.columns[name], inputs.schema.kinds[name]
    features = inputs.sample_rows.dense[:, encoder.column_of_feature == encoder.columns.index(name)]
    in_mixed_bags = evidence.bags.sizes @ (evidence.bags.proportions.max(axis=1) < 1)
    if in_mixed_bags >= MIN_DISTINCT and np.ptp(features, axis=0).any():
        deviations = features - evidence.bag_means(features)[evidence.bag_index]
        if np.abs(deviations).max() < 1e-9:
            return True

    if kind == "date":
        return False
    if kind == "category":
        values = [value for value in cells.categories(column) if value]
        return len(set(values)) > max(MIN_DISTINCT, 0.9 * len(values))
    numbers = cells.numbers(column)
    if (numbers != numbers.round()).any() or (distinct := len(np.unique(numbers))) <= MIN_DISTINCT:
        return False
    if _IDENTIFIER.search(name) and distinct > 0.9 * len(numbers):
        return True
    # Rows may be numbered afresh in each bag, so the largest bag sets how many must differ.
    enough = max(evidence.bags.sizes.max(), len(numbers) / 4)
    return bool(distinct >= enough and np.ptp(numbers) < 1.5 * distinct)
