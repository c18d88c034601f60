"""Puts the report together."""

from dataclasses import asdict

import numpy as np

from meanmap.core.evidence.assumption import with_misfits
from meanmap.core.evidence.misfits import misfit_p_values
from meanmap.core.model.explanations import attributions
from meanmap.core.report import conditioning
from meanmap.core.report.accuracy import estimates
from meanmap.core.report.aggregates import aggregate_entries, in_place_of_bags, inferred_effects
from meanmap.core.report.guarantees import guarantees
from meanmap.core.report.labelled import with_labelled_rows
from meanmap.core.report.summary import FitSummary, Report
from meanmap.core.report.warnings import warnings

MAX_FEATURES = 20
MAX_LEAKY_TOKENS = 100
MAX_WORST_BAGS, WORST_BAG_SIGNIFICANCE = 10, 0.01
CELLS_TO_WEIGH = 10_000  # each takes a prediction

# After these warnings, the bags' proportions do not give the class means.
UNSOUND = {
    "bag_contradicts_others",
    "bags_differ_beyond_labels",
    "counts_differ_from_rows",
    "proportions_doubtful",
    "underdetermined",
}
ASSUMPTION = {
    True: "The bags are consistent with rows of one label looking alike in every bag.",
    False: "The bags contradict the assumption that rows of one label look alike in every bag.",
    None: "Whether rows of one label look alike in every bag cannot be tested: that takes more "
    "bags than labels, each with several rows and exact proportions. The estimates that use no "
    "labels assume that they do.",
}


def write_report(fit: FitSummary) -> Report:
    fit = _with_worst_bags(fit)
    search, penalized = fit.search, fit.search.penalized
    matched = search.aggregates and search.aggregates.matched
    features = _feature_importances(fit)
    found = [*warnings(fit), *inferred_effects(fit, features)]
    is_sound = UNSOUND.isdisjoint(warning["code"] for warning in found)
    report = {
        "warnings": found,
        **estimates(fit, is_sound),
        "estimated_proportions": conditioning.estimated_proportions(fit, is_sound),
        "worst_bags": list(fit.worst_bags),
        "method": search.method,
        "candidates": search.candidates,
        "chosen": max(search.candidates, key=lambda one: one["weight"], default={}).get("name"),
        "kernel": penalized and penalized.kernel,
        "regularization": penalized and penalized.regularization,
        "converged": search.converged,
        "columns": fit.model.encoder.kinds,
        "embedding": (embedder := fit.model.encoder.embedder) and asdict(embedder),
        "features": features,
        "giveaway_tokens": fit.inputs.leaky_tokens[:MAX_LEAKY_TOKENS],
        "prior": fit.by_label(fit.model.prior),
        "bags": conditioning.bag_entries(fit),
        "aggregates": aggregate_entries(matched) if matched else [],
        **(in_place_of_bags(fit, matched) if matched else _of_disjoint_bags(fit)),
        "bounds": guarantees(fit),
    }
    return with_labelled_rows(fit, report)


def _of_disjoint_bags(fit: FitSummary) -> Report:
    sample_bags = fit.inputs.sample_evidence.bags.with_estimates(fit.bags.by_name)
    return {
        "assumption": {"holds": fit.assumption.holds, "summary": ASSUMPTION[fit.assumption.holds]},
        "conditioning": conditioning.conditioning(fit.bags, fit.inputs.row_counts),
        "sensitivity": conditioning.sensitivity(sample_bags, fit.bag_means),
    }


def _with_worst_bags(fit: FitSummary) -> FitSummary:
    """Return the summary with what the held-out rows say of each bag."""
    p_values = misfit_p_values(fit.search.held_out) if fit.search.held_out else {}
    features, evidence = fit.inputs.sample_rows.clipped_sketch, fit.inputs.sample_evidence
    assumption = with_misfits(fit.assumption, p_values, features, evidence)
    unlikely = (name for name, p_value in p_values.items() if p_value < WORST_BAG_SIGNIFICANCE)
    worst = list(dict.fromkeys([*assumption.misstated_bags, *unlikely]))[:MAX_WORST_BAGS]
    return fit._replace(assumption=assumption, worst_bags=worst)


def _feature_importances(fit: FitSummary) -> list[Report]:
    """Return the columns and tokens that move the most probability, on average over some rows."""
    encoder = fit.model.encoder
    width = len(encoder.tabular.columns) + len(encoder.sparse_blocks)
    rows = fit.inputs.sample_rows.slice(0, np.clip(CELLS_TO_WEIGH // width, 10, 500))
    features, positions, changes = attributions(fit.model, rows)
    weights = fit.inputs.sample_evidence.weights[: len(rows)]
    changes *= weights[positions, None] / weights.sum()
    moved = np.bincount(features, np.abs(changes).sum(axis=1)) / 2
    return [
        {
            "feature": encoder.feature_names[feature],
            "importance": float(moved[feature]),
            # A column's values point in different directions, but a token has only one.
            "label": fit.bags.labels[changes[features == feature].sum(axis=0).argmax()]
            if feature >= len(encoder.tabular.columns)
            else None,
        }
        for feature in np.argsort(-moved)[:MAX_FEATURES]
    ]
