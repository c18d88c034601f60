"""Puts the report together."""

import numpy as np

from meanmap.core.auto.candidates import unavailable_warnings
from meanmap.core.mean_map import MeanMapFit
from meanmap.core.report import mixing
from meanmap.core.report.accuracy import estimates
from meanmap.core.report.fit import Fit, Report
from meanmap.core.report.guarantees import guarantees
from meanmap.core.report.warnings import warnings

MOST_FEATURES = 20
MOST_GIVEAWAYS = 100
CELLS_TO_WEIGH = 10_000  # each takes a prediction

ASSUMPTION = {
    True: "The bags are consistent with rows of one label looking alike in every bag.",
    False: "The bags contradict the assumption that rows of one label look alike in every bag.",
    None: "Whether rows of one label look alike in every bag cannot be tested: that takes more "
    "bags than labels, and several rows in each. Every estimate here takes it on trust.",
}


def write_report(fit: Fit) -> Report:
    mean_map = fit.learned if isinstance(fit.learned, MeanMapFit) else None
    untried = [] if mean_map else unavailable_warnings(fit.options, fit.rows)
    return {
        "warnings": [*warnings(fit), *untried],
        **estimates(fit),
        "assumption": {"holds": fit.verdict.holds, "summary": ASSUMPTION[fit.verdict.holds]},
        "method": "mean_map" if mean_map else "auto",
        "candidates": fit.learned.candidates,
        "chosen": max(fit.learned.candidates, key=lambda c: c["weight"], default={}).get("name"),
        "kernel": mean_map and mean_map.scorer.kernel.name,
        "regularization": mean_map and mean_map.regularization,
        "converged": fit.learned.converged,
        "columns": fit.kinds,
        "features": _weightiest(fit),
        "giveaway_tokens": fit.giveaways[:MOST_GIVEAWAYS],
        "prior": fit.by_label(fit.model.prior),
        "bags": mixing.bag_entries(fit),
        "conditioning": mixing.conditioning(fit.bags, fit.everything),
        "sensitivity": mixing.sensitivity(fit.sample, fit.bag_means),
        "bounds": guarantees(fit),
    }


def _weightiest(fit: Fit) -> list[Report]:
    """By how much probability each column or token moves, on average over some rows."""
    encoder = fit.model.encoder
    rows = fit.rows[: np.clip(CELLS_TO_WEIGH // len(encoder.columns), 10, 500)]
    features, _, changes = fit.model.effects(rows)
    moved = np.bincount(features, np.abs(changes).sum(axis=1)) / (2 * len(rows))
    return [
        {
            "feature": encoder.feature_names[feature],
            "importance": float(moved[feature]),
            # A column's values point in different directions, but a token has only one.
            "label": fit.bags.labels[changes[features == feature].sum(axis=0).argmax()]
            if feature >= len(encoder.tabular.columns)
            else None,
        }
        for feature in np.argsort(-moved)[:MOST_FEATURES]
    ]
