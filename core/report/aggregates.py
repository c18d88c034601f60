"""The report's parts on aggregates, and what takes the place of those that need disjoint bags."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from meanmap.core.aggregates.contradictions import contradictions, overall_shares
from meanmap.core.aggregates.matching import Matched, MatchedTable
from meanmap.core.arrays import Mask
from meanmap.core.errors import Notice, listed, quoted
from meanmap.core.report.summary import FitSummary, Report

MAX_TABLES_WARNED_OF = 5  # under one code
MAX_UNKNOWN_SHARE = 0.1  # of a table's rows
MAX_INFERRED_SHARE = 0.25  # of the features' importance
MIN_GAIN = 10.0  # in log-likelihood, which the best step of three stages may seem to gain by chance
NOT_APPLICABLE = "This is measured only for disjoint bags, and not for aggregates."


def aggregate_entries(matched: Matched) -> list[Report]:
    return [
        {
            "name": table.aggregate.name,
            "by": table.aggregate.by,
            "cell_count": len(table.cells),
            "matched_cells": int(np.count_nonzero(sizes := table.reconciled.counts.sizes)),
            "suppressed_cells": int(np.sum(~table.reconciled.counts.is_known & (sizes > 0))),
            "row_count": round(sizes.sum()),
            "noise": table.aggregate.noise,
        }
        for table in matched.tables
    ]


def in_place_of_bags(fit: FitSummary, matched: Matched) -> Report:
    """Return the entries that would otherwise rest on disjoint bags."""
    encoder = fit.model.encoder
    summary = "The aggregates show the effects of their key columns directly."
    if others := sorted(set(encoder.columns) - {bins.column for bins in encoder.bins}):
        summary += (
            f" No aggregate has {listed(others)} as a key. Those effects were inferred from how "
            "cells differ, which may not be how the rows within a cell differ."
        )
    nothing = {"summary": NOT_APPLICABLE}
    return {
        "assumption": {"holds": fit.assumption.holds, "summary": summary},
        "conditioning": dict.fromkeys(["rank", "condition_number", "labelled_rows"]) | nothing,
        "sensitivity": {"safe_shift": None, "changes": [], **nothing},
    }


def aggregate_warnings(fit: FitSummary) -> Iterator[Notice]:
    if (summary := fit.search.aggregates) is None:
        return
    for check in (_contradictions, _totals, _unmatched, _shared_ends, _unknown):
        yield from islice(check(fit, summary.matched), MAX_TABLES_WARNED_OF)
    if summary.gain < MIN_GAIN:
        yield Notice(
            code="no_better_than_prior",
            message="The aggregates' cells differ by no more than chance and noise would make "
            "them, so the model does not clearly beat guessing from the prior.",
        )


def inferred_effects(fit: FitSummary, features: list[Report]) -> Iterator[Notice]:
    """Warn if the model leans on columns of which only the differences between cells tell."""
    keys = {bins.column for bins in fit.model.encoder.bins}
    others = {one["feature"]: one["importance"] for one in features if one["feature"] not in keys}
    leans = sum(others.values()) > MAX_INFERRED_SHARE * sum(one["importance"] for one in features)
    if keys and leans and fit.bags.is_stated.sum() < 2:
        yield Notice(
            code="effects_inferred_from_cells",
            message=f"The model leans on {listed(others, 5)}, which no aggregate has as a key. "
            "Cells with other values of those have other labels, but that need not hold of the "
            "rows within a cell. Add such an aggregate, or check the model on a few labelled rows.",
        )


def _contradictions(fit: FitSummary, matched: Matched) -> Iterator[Notice]:
    if fit.inputs.census.is_survey:  # whose cells each have their own error
        return
    advice = "Correct one, or state any `noise` or rounding. The fit took a middle way."
    for tables, rows, label, counts in contradictions(matched, len(fit.bags.labels)):
        yield Notice(
            code="aggregates_contradict",
            message=f"Aggregates {listed(table.aggregate.name for table in tables)} count "
            f"{counts[0]:,.0f} and {counts[1]:,.0f} of {quoted(fit.bags.labels[label])} among "
            f"{rows}. They may be of different periods or people, or have labels swapped. {advice}",
        )
    bags = fit.bags
    for table in matched.tables:
        if bags.is_stated[table.bags].any() and (found := overall_shares(table, matched)):
            (shares, tolerance), weights = found, bags.sizes * table.bags
            stated = shares.clip(
                *(np.average(ends, 0, weights) for ends in (bags.lower, bags.upper))
            )
            if (gaps := np.abs(stated - shares)).max() > tolerance:
                label = int(gaps.argmax())
                yield Notice(
                    code="aggregates_contradict",
                    message=f"Aggregate {quoted(table.aggregate.name)} makes its rows "
                    f"{shares[label]:.1%} {quoted(bags.labels[label])}, but the proportions of bag "
                    f"{listed(bags.names[table.bags])} make them {stated[label]:.1%}. {advice}",
                )


def _totals(fit: FitSummary, matched: Matched) -> Iterator[Notice]:
    if fit.inputs.census.is_survey:  # which says that the rows are a sample
        return
    for table in matched.tables:
        counts, published, is_totalled, differs = table.reconciled
        if len(cells := np.flatnonzero(differs & (counts.sizes > 0))):
            worst = cells[np.abs(published - counts.sizes)[cells].argmax()]
            effect = (
                "The counts were scaled to the rows, which is sound if those are a random sample."
                if is_totalled[worst]
                else "Such cells were left out, and the others may be as wrong. If the rows are a "
                "sample, give each cell's total."
            )
            yield Notice(
                code="aggregate_totals_differ",
                message=f"In aggregate {quoted(table.aggregate.name)}, {len(cells):,} of "
                f"{len(differs):,} cells do not count as many people as they have rows. That of "
                f"{table.key(worst)} counts {published[worst]:,.0f}, and has "
                f"{counts.sizes[worst]:,.0f}. {effect} Otherwise check the rows, the ends of "
                "ranges, `bag` and `noise`.",
            )


def _unmatched(fit: FitSummary, matched: Matched) -> Iterator[Notice]:
    for table in matched.tables:
        if len(cells := np.flatnonzero(_matches_no_row(table, matched))):
            cells = cells[np.argsort(-table.reconciled.published[cells], kind="stable")]
            yield Notice(
                code="cells_match_no_row",
                message=f"In aggregate {quoted(table.aggregate.name)}, {len(cells):,} of "
                f"{len(table.cells):,} cells match no row and were left out, such as those of "
                f"{'; '.join(map(table.key, cells[:3]))}. Spell keys as the rows do, or as ranges "
                "such as 18-24 and 65+, and upload every row that was counted.",
            )


def _matches_no_row(table: MatchedTable, matched: Matched) -> Mask:
    """Return the empty cells that count people, or may, and have a value that no row has."""
    counts, published, is_totalled, differs = table.reconciled
    is_foreign = (matched.sizes[table.keys[1:]] == 0).any(axis=0)
    may_count = (published != 0) | ~is_totalled & (
        table.aggregate.lower != table.aggregate.upper
    ).all(axis=1)[table.lines]
    return np.asarray((counts.sizes == 0) & (differs | is_foreign & may_count))


def _shared_ends(fit: FitSummary, matched: Matched) -> Iterator[Notice]:
    unconfirmed = {
        table.aggregate.name
        for table in matched.tables
        if table.reconciled.differs.any() or not table.reconciled.is_totalled.any()
    }
    for name, column, value in matched.keys.shared_ends:
        if name in unconfirmed:
            yield Notice(
                code="ranges_share_an_end",
                message=f"In aggregate {quoted(name)}, two ranges of {quoted(column)} both have "
                f"{value:g}. Rows with such a value were put in the higher range. If they were "
                "counted in the lower one, write the ranges as (10, 20].",
            )


def _unknown(fit: FitSummary, matched: Matched) -> Iterator[Notice]:
    for table in matched.tables:
        counts, rows = table.reconciled.counts, matched.sizes[table.margins[-1, 0]]
        share = 1 - counts.sizes @ counts.is_informative / max(rows, 1e-9)
        if share > MAX_UNKNOWN_SHARE and counts.is_informative.any():
            yield Notice(
                code="cells_unknown",
                message=f"Aggregate {quoted(table.aggregate.name)} says nothing of {share:.0%} of "
                "its rows, whose cells are left out or suppressed. They were taken to be like the "
                "rest. If they are hidden for having a low count, the model overrates that label: "
                "list them, with 0 or a bound such as <5.",
            )
