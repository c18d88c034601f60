"""What may be wrong with a fit. The codes are stable."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from meanmap.core.data import cells
from meanmap.core.errors import Notice, listed, quoted
from meanmap.core.evidence.bounds import effective_sample_size
from meanmap.core.report.aggregates import aggregate_warnings
from meanmap.core.report.contradictions import contradictions, misstated_bags
from meanmap.core.report.input_warnings import input_warnings
from meanmap.core.report.summary import FitSummary

MIN_LABELLED_ROWS_PER_LABEL = 10
PRIOR_SHIFT = 0.05


def warnings(fit: FitSummary) -> list[Notice]:
    """Return the warnings, with the gravest first."""
    of_evidence = (contradictions, _of_the_bags, _of_the_validation, _of_the_prior)
    checks = (
        *((aggregate_warnings, misstated_bags) if fit.search.aggregates else of_evidence),
        _of_the_solver,
        input_warnings,
        _of_the_labels,
    )
    return [warning for check in checks for warning in check(fit)] + fit.search.warnings


def _of_the_bags(fit: FitSummary) -> Iterator[Notice]:
    if fit.bags.is_underdetermined:
        yield Notice(
            code="underdetermined",
            message="There are too few bags for the labels, so `label_order` filled the gap by "
            "taking neighbouring labels to be alike. The model is biased where they are not.",
        )
        return
    worth, rows = effective_sample_size(fit.bags), float(fit.inputs.row_counts @ fit.bags.is_stated)
    if worth < min(MIN_LABELLED_ROWS_PER_LABEL * len(fit.bags.labels), 0.05 * rows):
        yield Notice(
            code="proportions_too_alike",
            message=f"The bags' proportions differ so little that their {rows:,.0f} rows say about "
            f"as much as {worth:.0f} labelled ones. Add a bag with very different proportions.",
        )


def _of_the_validation(fit: FitSummary) -> Iterator[Notice]:
    if fit.search.held_out is None:
        yield Notice(
            code="too_few_rows",
            message="The bags are too small to hold any rows out, so nothing about this model has "
            "been validated. Add rows.",
        )
    # A misstated bag is the cause, if there is one: the columns did tell the others apart.
    elif not fit.search.held_out.beats_prior and not fit.assumption.misstated_bags:
        yield Notice(
            code="no_better_than_prior",
            message="On held-out rows the model does not clearly beat guessing from the prior. The "
            "columns may say nothing of the labels, or the bags are too small or too alike.",
        )


def _of_the_solver(fit: FitSummary) -> Iterator[Notice]:
    if not fit.search.converged:
        yield Notice(
            code="not_converged",
            message="The solver stopped short of a minimum, so the probabilities may be extreme. "
            "Raise `regularization`, or leave it to validation.",
        )


def _of_the_prior(fit: FitSummary) -> Iterator[Notice]:
    if estimated := list(fit.bags.names[~fit.bags.is_stated]):
        yield Notice(
            code="prior_estimated",
            message=f"The proportions of {listed(estimated)} were estimated from the rows, and set "
            "the prior. Check `estimated_proportions`, and state them if you know better.",
        )
    pure = fit.bags.proportions.max(axis=1) == 1
    large = pure & (fit.bags.sizes > PRIOR_SHIFT * fit.bags.sizes.sum())
    if not fit.options.targets and large.any() and not pure.all():
        of_mixed = np.average(fit.bags.proportions, axis=0, weights=fit.bags.sizes * ~pure)
        label = (fit.model.prior - of_mixed).argmax()
        if fit.model.prior[label] - of_mixed[label] > PRIOR_SHIFT:
            yield Notice(
                code="pure_bag_in_prior",
                message=f"Pooling the pure bag {listed(fit.bags.names[large])} raises the "
                f"prior of {quoted(fit.bags.labels[label])} from {of_mixed[label]:.0%} to "
                f"{fit.model.prior[label]:.0%}. Set `target` to the bag that resembles the rows "
                "that you will predict.",
            )


def _of_the_labels(fit: FitSummary) -> Iterator[Notice]:
    spellings = {label: cells.category(label) or label.casefold() for label in fit.bags.labels}
    counts = Counter(spellings.values())
    if twins := [label for label, spelling in spellings.items() if counts[spelling] > 1]:
        yield Notice(
            code="labels_differ_in_case",
            message=f"{listed(twins)} were learned as different labels. If they are one, spell it "
            "the same way in every bag.",
        )
