"""What an answer rests on: how much each column and each token adds to each probability."""

from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.bins import NO_BIN
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError
from meanmap.core.features.encoded import Encoded
from meanmap.core.model.model import Model

MAX_REASONS = 5
MAX_CELLS = 100_000  # that are explained at once, since each takes a prediction
CELLS_PER_TEXT = 20
INTEGRATION_STEPS = 16


class Reason(TypedDict):
    feature: str
    weight: float


class Attributions(NamedTuple):
    """An entry for each feature that a row has."""

    features: Ints  # positions in the encoder's `feature_names`
    rows: Ints
    changes: Floats  # entries × labels


def max_explained_rows(model: Model) -> int:
    encoder = model.encoder
    cells = len(encoder.tabular.columns) + (1 + CELLS_PER_TEXT) * len(encoder.sparse_blocks)
    return max(MAX_CELLS // cells, 1)


def explain(model: Model, table: Table, prior: Floats | None = None) -> list[list[Reason]]:
    """Return, for each row, the columns and tokens that most moved its likeliest label."""
    encoder = model.encoder
    if len(table) > (limit := max_explained_rows(model)):
        detail = f"This model explains at most {limit:,} rows at a time. Send fewer."
        raise InputError("too_many_rows", detail)
    likeliest = model.link(model.predictor(encoded := encoder(table)), prior).argmax(axis=1)
    features, rows, changes = attributions(model, encoded, prior)
    weights = changes[np.arange(len(rows)), likeliest[rows]]
    reasons: list[list[Reason]] = [[] for _ in range(len(table))]
    for entry in np.argsort(-np.abs(weights), kind="stable"):
        if weights[entry] and len(own := reasons[rows[entry]]) < MAX_REASONS:
            name = encoder.feature_names[features[entry]]
            own.append(Reason(feature=name, weight=float(weights[entry])))
    return reasons


def attributions(model: Model, rows: Encoded, prior: Floats | None = None) -> Attributions:
    """Return each column's effect against its average, and each token's by integrated gradients.

    Among hundreds of tokens, taking out one changes nothing. So each is weighed all along the way
    from a row with no tokens to the row as it is, and together they make up that difference.
    """
    tabular, scores = model.encoder.tabular, model.predictor(rows)
    actual, everyone = model.link(scores, prior), np.arange(len(rows))
    found = [Attributions(everyone[:0], everyone[:0], actual[:0])]
    for column, name in enumerate(tabular.columns):
        averaged = np.where(tabular.column_of_feature == column, tabular.means, rows.dense)
        is_its_own = [bins.column == name for bins in model.encoder.bins]
        codes = None if rows.codes is None else np.where(is_its_own, NO_BIN, rows.codes)
        without = replace(rows, dense=averaged, codes=codes)
        changes = actual - model.link(model.predictor(without), prior)
        found.append(Attributions(np.full(len(rows), column), everyone, changes))
    if rows.sparse is not None and (weights := model.predictor.sparse_weights) is not None:
        held, together = rows.sparse.tocoo(), weights @ rows.sparse.T
        step = weights[:, held.col] * held.data / (2 * INTEGRATION_STEPS)
        changes = np.zeros(step.T.shape)
        for missing in (np.arange(INTEGRATION_STEPS) + 0.5) / INTEGRATION_STEPS:
            partway = (scores - missing * together)[:, held.row]
            changes += model.link(partway + step, prior) - model.link(partway - step, prior)
        found.append(Attributions(held.col + len(tabular.columns), held.row, changes))
    return Attributions(*map(np.concatenate, zip(*found, strict=True)))
