"""What the labelled rows say: the checks, and the feedback that the model did not learn."""

from collections.abc import Iterator

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.errors import Notice
from meanmap.core.evidence.duplicates import COMMON, duplicate_groups
from meanmap.core.features.encoded import BLOCK_ROWS, Encoded, EncodedLabelled
from meanmap.core.model.evaluation import Evaluation
from meanmap.core.report.summary import FitSummary, Report

MAX_SHARE = 0.2  # of the checks that may be left out, or of the feedback that may stay wrong


def with_labelled_rows(fit: FitSummary, report: Report) -> Report:
    """Return the report with `measured_accuracy`, and the warnings that labelled rows give."""
    measured, warnings = None, list[Notice]()
    if checks := fit.checks:
        is_new = ~_were_learned(fit, checks)
        if (rows := checks.weights.take(is_new)).weights.any():
            probabilities, labels = _probabilities(fit, checks.rows)[is_new], checks.labels[is_new]
            measured = Evaluation.of(fit.model.labels, probabilities, labels, rows).accuracy
            mix = np.bincount(labels, rows.weights, len(fit.model.labels)) / rows.weights.sum()
            warnings += _of_the_estimate(fit, report, measured, mix)
        if 1 - is_new.mean() > MAX_SHARE:
            message = (
                f"{np.sum(~is_new):,} of the {len(is_new):,} checks are also feedback or in a pure "
                "bag, so they were left out of `measured_accuracy`. Check on other rows."
            )
            warnings.append(Notice(code="checks_in_training", message=message))
    if fit.feedback:
        warnings += _of_the_feedback(fit, fit.feedback)
    return report | {"measured_accuracy": measured, "warnings": warnings + report["warnings"]}


def _probabilities(fit: FitSummary, rows: Encoded) -> Floats:
    blocks = (rows.slice(start, start + BLOCK_ROWS) for start in range(0, len(rows), BLOCK_ROWS))
    return np.vstack([fit.model.link(fit.model.predictor(block)) for block in blocks])


def _were_learned(fit: FitSummary, checks: EncodedLabelled) -> Mask:
    """Return which checks are copies of rows whose labels the fit was given."""
    evidence = fit.inputs.sample_evidence
    parts = [(checks.rows, checks.weights), (fit.inputs.sample_rows, evidence.row_weights)]
    parts += [(fit.feedback.rows, fit.feedback.weights)] if fit.feedback else []
    part = np.arange(len(parts)).repeat([len(rows) for rows, _ in parts])
    is_labelled = part == 2
    is_labelled[part == 1] = evidence.rows_in(evidence.bags.lower.max(axis=1) == 1)
    counts = np.concatenate([weights.counts for _, weights in parts])
    groups = duplicate_groups(np.vstack([rows.sketch for rows, _ in parts]), part, counts)
    return np.isin(groups[part == 0], groups[is_labelled & (groups != COMMON)])


def _of_the_estimate(
    fit: FitSummary, report: Report, measured: dict[str, float], mix: Floats
) -> Iterator[Notice]:
    """Compare the two accuracies for the checks' own `mix` of labels."""
    if estimated := report["estimated_accuracy"]:
        expected = mix @ [label["recall"] for label in report["labels"].values()]
        margin = (estimated["value"] - estimated["low"]) * np.max(mix / fit.model.prior)
        if measured["high"] < expected - margin:
            yield Notice(
                code="checks_contradict_estimate",
                message=f"The model is right on {measured['value']:.1%} of the checks, where the "
                f"bags promised {expected:.1%}. The bags' rows are not typical of their labels, or "
                "the checks are harder. Trust `measured_accuracy`.",
            )


def _of_the_feedback(fit: FitSummary, feedback: EncodedLabelled) -> Iterator[Notice]:
    is_wrong = _probabilities(fit, feedback.rows).argmax(axis=1) != feedback.labels
    if is_wrong.mean() > MAX_SHARE:
        yield Notice(
            code="feedback_not_learned",
            message=f"The model is still wrong on {is_wrong.sum():,} of {len(is_wrong):,} rows of "
            "feedback. Its columns do not set them apart from many rows with another label.",
        )
