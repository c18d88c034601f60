"""What may be wrong with a fit. The codes are stable."""

from collections import Counter
from collections.abc import Iterator

from meanmap.core.errors import Notice, listed
from meanmap.core.features.columns import mixed_columns
from meanmap.core.report.fit import Fit


def warnings(fit: Fit) -> Iterator[Notice]:
    yield from mixed_columns(fit.survey, fit.options.columns)
    spellings = Counter(label.casefold() for label in fit.bags.labels)
    if twins := [label for label in fit.bags.labels if spellings[label.casefold()] > 1]:
        yield Notice(
            code="labels_differ_in_case",
            message=f"{listed(twins)} were learned as different labels. If they are one, spell it "
            "the same way in every bag.",
        )
    if fit.sample.differences is not None:
        yield Notice(
            code="underdetermined",
            message="There are too few bags for the labels, so `label_order` filled the gap by "
            "taking neighbouring labels to be alike. The model is biased where they are not.",
        )
    if estimated := fit.bags.names_where(~fit.sample.known):
        yield Notice(
            code="prior_estimated",
            message=f"The proportions of {listed(estimated)} were estimated from the rows, and set "
            "the prior. Check them under `bags`, and state them if you know better.",
        )
    if not fit.trials and fit.options.regularization is None:
        yield Notice(
            code="too_few_rows",
            message="The bags are too small to hold any rows out, so the kernel and the "
            "regularisation are defaults that nothing has checked. Add rows.",
        )
    if not fit.solution.converged:
        yield Notice(
            code="not_converged",
            message="The solver stopped short of a minimum, so the probabilities may be extreme. "
            "Raise `regularization`, or leave it to validation.",
        )
